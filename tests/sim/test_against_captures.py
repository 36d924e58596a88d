# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The simulator against what nobody here wrote: captures of real machines, and rocm-smi."""

import itertools
import struct
from xml.etree import ElementTree

import pytest

from sim import platforms
from sim.amd import metrics
from sim.captures import capture
from sim.rocm_smi import rocm_smi_weights

TOPOLOGY = "sys/class/kfd/kfd/topology"


def properties(path):
    return {key: int(value) for key, value in map(str.split, path.read_text().splitlines())}


def kfd_links(topology, kinds=("io_links", "p2p_links")):
    files = (path for kind in kinds for path in topology.glob(f"nodes/*/{kind}/*/properties"))
    return {(link["node_from"], link["node_to"]): link for link in map(properties, files)}


def types_and_weights(links):
    return {pair: (link["type"], link["weight"]) for pair, link in links.items()}


def table_rows(name):
    lines = capture(f"amd/smi-excerpts/{name}").read_text().splitlines()
    return [line.split()[1:] for line in lines[1:]]


@pytest.mark.parametrize("name", ["mi50", "mi100", "mi250x", "mi300a", "mi300x", "mi355x"])
def test_rocm_smi_prints_the_simulated_weights(name, tmp_path):
    node = platforms.ALL[name]().in_directory(tmp_path)
    pairs = itertools.permutations(node.addresses, 2)
    assert rocm_smi_weights(tmp_path) == {pair: node.driver_weight(*pair) for pair in pairs}


def test_rocm_smi_sees_the_same_in_simulated_and_captured_mi210(tmp_path):
    platforms.mi210().in_directory(tmp_path / "simulated")
    platforms.from_kfd_capture(capture("amd/kfd-mi210-2hives")).in_directory(tmp_path / "captured")
    weights = rocm_smi_weights(tmp_path / "captured")
    assert set(weights.values()) == {15, 72}
    assert rocm_smi_weights(tmp_path / "simulated") == weights


@pytest.mark.parametrize(("outcome", "weight"), [("more-hops", 30), ("no-hive", 40)])
def test_rocm_smi_sees_a_cable_that_is_dead_at_load(outcome, weight, tmp_path):
    node = platforms.mi300x().in_directory(tmp_path)
    node.reboot(dead=(0, 1), outcome=outcome)
    assert rocm_smi_weights(tmp_path)[tuple(node.addresses[:2])] == weight


def test_mi210_links_match_the_capture(tmp_path):
    platforms.mi210().in_directory(tmp_path)
    real = kfd_links(capture("amd/kfd-mi210-2hives/topology"))
    assert types_and_weights(kfd_links(tmp_path / TOPOLOGY)) == types_and_weights(real)


def test_cpx_links_match_the_capture(tmp_path):
    platforms.mi300x(partition="CPX").in_directory(tmp_path)
    real = types_and_weights(kfd_links(capture("amd/kfd-mi300x-cpx/topology"), ["io_links"]))
    simulated = types_and_weights(kfd_links(tmp_path / TOPOLOGY, ["io_links"]))
    # The real machine lacks its last partition.
    assert {pair: link for pair, link in simulated.items() if 65 not in pair} == real


@pytest.mark.parametrize(
    ("name", "gpus"), [("kfd-mi210-2hives", 8), ("kfd-mi300x-cpx", 8), ("kfd-apu-phoenix", 1)]
)
def test_a_captured_tree_is_served_unchanged(name, gpus, tmp_path):
    topology = capture(f"amd/{name}/topology")
    node = platforms.from_kfd_capture(topology.parent).in_directory(tmp_path)
    assert len(node.gpus) == gpus
    for path in filter(lambda path: path.is_file(), topology.rglob("*")):
        assert (tmp_path / TOPOLOGY / path.relative_to(topology)).read_bytes() == path.read_bytes()


@pytest.mark.parametrize(("revision", "name"), [("1.9", "mi300"), ("1.9-smu15", "smu15")])
def test_blank_metrics_match_the_kernels_definitions(revision, name):
    blank = capture(f"amd/metrics-1.9-synthetic/{name}-linux-7.2-blank.bin").read_bytes()
    assert metrics.encode(revision, {}) == blank


def test_dkms_metrics_have_the_offsets_seen_on_an_mi355x():
    node = platforms.mi355x(metrics="1.9-dkms")
    node.send(0, 4, 1234)
    node.send(2, 0, 5678)
    blob = node.content(0, "gpu_metrics")
    assert struct.unpack_from("<H8xH", blob, 228) == (16, 36)
    assert struct.unpack_from("<8Q", blob, 376) == (0, 0, 0, 5678, 0, 0, 0, 0)
    assert struct.unpack_from("<8Q", blob, 448) == (0, 1234, 0, 0, 0, 0, 0, 0)


def test_radeon_metrics_agree_with_a_real_card():
    real = capture("amd/metrics-consumer/rx7800xt.bin").read_bytes()
    simulated = platforms.radeon().content(0, "gpu_metrics")
    assert (simulated[:4], simulated[74:78]) == (real[:4], real[74:78])


def test_mi250x_weights_match_a_real_node():
    node = platforms.mi250x()
    for die, row in enumerate(table_rows("mi250-weights-rows0-2.txt")):
        assert [str(node.driver_weight(die, other)) for other in range(8)] == row


def test_mi250x_bandwidths_match_amds_sample(tmp_path):
    node = platforms.mi250x().in_directory(tmp_path)
    links = kfd_links(tmp_path / TOPOLOGY)
    rows = table_rows("mi250x-nodesbw.txt")
    for a, b in itertools.permutations(range(8), 2):
        link = links[node.kfd.sockets + a, node.kfd.sockets + b]
        assert f"{link['min_bandwidth']}-{link['max_bandwidth']}" == rows[a][b]


def test_mi355x_port_map_matches_a_real_board():
    real = capture("amd/mi355x-port-num")
    node = platforms.mi355x()
    assert node.content(0, "xgmi_port_num") == (real / "xgmi_port_num").read_bytes()
    assert platforms.from_port_map_capture(real).peers() == node.peers()


@pytest.mark.parametrize(
    ("name", "model"), [("mi50", "4p1h"), ("mi100", "4p3l"), ("mi250x", "8p1h_2")]
)
def test_cabling_matches_rccls_models(name, model):
    system = ElementTree.parse(capture(f"amd/rccl-graphs/topo_{model}.xml"))
    real = {
        (device.get("busid"), xgmi.get("target")): int(xgmi.get("count"))
        for device in system.iter("pci")
        for xgmi in device.findall("gpu/xgmi")
    }
    pairs = itertools.permutations(platforms.ALL[name]().gpus, 2)
    assert {(a.address, b.address): len(a.ports_to(b)) for a, b in pairs if a.ports_to(b)} == real
