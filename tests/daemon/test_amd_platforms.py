# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the amdgpu and PCIe readers make of healthy machines, simulated and captured."""

import collections

import pytest

from sim import platforms
from sim.captures import capture
from sim.rocm_smi import rocm_smi_weights

AMD = ["mi50", "mi100", "mi210", "mi250x", "mi300a", "mi300x", "mi325x", "mi355x"]


def assert_healthy(daemon):
    daemon.expect_silence()
    assert daemon.get("Health") == "ok"
    assert "cannot use" not in daemon.log()


def gpus(description):
    return [id for id, device in description["devices"].items() if device["kind"] == "gpu"]


def xgmi_peers(description):
    return {
        id: link["peer"]
        for id, link in description["links"].items()
        if link["type"] == "xgmi" and "/" in link["peer"]
    }


def path_census(description):
    paths = description["paths"].values()
    return collections.Counter((path["type"], path["weight"]) for path in paths)


@pytest.mark.timewarp
@pytest.mark.parametrize("kernel", ["6.1", "6.12", "7.2"])
@pytest.mark.parametrize("platform", AMD)
def test_a_healthy_node_is_silent_and_has_the_weights_of_rocm_smi(daemon, platform, kernel):
    node = daemon.watch(platforms.ALL[platform](kernel=kernel))
    assert_healthy(daemon)
    description = daemon.describe()
    assert gpus(description) == sorted(node.addresses)
    if node.path(0, "xgmi_port_num") in node.snapshot():
        assert xgmi_peers(description) == node.peers()

    weights = rocm_smi_weights(node.root)
    xgmi_pairs = [pair for pair in weights if node.driver_weight(*pair)]
    assert len(xgmi_pairs) >= 12
    for pair in xgmi_pairs:
        path = description["paths"][node.path_id(*pair)]
        assert path["type"] == "xgmi"
        assert path["weight"] == path["baseline_weight"] == path["driver_weight"] == weights[pair]


def test_mi250x_has_long_routes_bundles_and_links_to_the_cpu(daemon):
    node = daemon.watch(platforms.mi250x())
    assert_healthy(daemon)
    description = daemon.describe()
    assert set(path_census(description)) == {("xgmi", 15), ("xgmi", 30), ("xgmi", 45)}
    detour = description["paths"][node.path_id(1, 7)]
    assert (detour["weight"], detour["hops"]) == (45, 2)
    bundles = [description["paths"][node.path_id(0, b)]["links"] for b in (1, 6, 2, 3)]
    assert bundles == [4, 2, 1, 0]

    to_cpu = description["links"][f"{node.addresses[0]}/xgmi_cpu0"]
    assert (to_cpu["peer"], to_cpu["state"], to_cpu["health"]) == ("cpu3", "unknown", "ok")
    assert description["devices"]["cpu3"]["kind"] == "cpu"
    assert daemon.metric("gpulink_link_up", link="xgmi_cpu0") == []


@pytest.mark.timewarp
@pytest.mark.parametrize("metrics", ["1.4", "1.5", "1.6", "1.7", "1.8", "1.9", "1.9-dkms"])
def test_each_revision_puts_traffic_on_the_right_port(daemon, metrics):
    node = platforms.mi300x(metrics=metrics)
    for peer in range(1, 8):
        node.send(0, peer, 1000 * peer)
    node.add_pcie_errors(0, replays=3, recoveries=5)
    daemon.watch(node)
    description = daemon.describe()

    for peer in range(1, 8):
        near, far = (description["links"][id] for id in node.link_ids(0, peer))
        assert near["counters"]["transmit_bytes"] == far["counters"]["receive_bytes"]
        assert near["counters"]["transmit_bytes"] == 1024000 * peer
        assert near["counters"]["receive_bytes"] == 0
        assert (near["state"], near["health"]) == ("up" if metrics >= "1.7" else "unknown", "ok")
        assert (near["width"], near["speed"], near["bandwidth"]) == (16, 32000, 64e9)
    device = description["devices"][node.addresses[0]]
    assert device["metrics_revision"] == metrics[:3]
    assert (device["counters"]["pcie_replays"], device["counters"]["pcie_recoveries"]) == (3, 5)


@pytest.mark.timewarp
@pytest.mark.parametrize("metrics", ["1.0", "1.1", "1.2", "1.3"])
def test_early_revisions_give_the_pcie_link_and_no_xgmi_counters(daemon, metrics):
    node = daemon.watch(platforms.mi100(metrics=metrics))
    description = daemon.describe()
    device = description["devices"][node.addresses[0]]
    assert (device["pcie_width"], device["pcie_speed"]) == (16, 16000)
    links = description["links"].values()
    assert not [link for link in links if link["type"] == "xgmi" and link["counters"]]


@pytest.mark.timewarp
def test_single_totals_are_not_taken_for_port_0(daemon):
    node = platforms.mi300x(metrics="1.9-smu15")
    node.send(0, 1, 5000)
    daemon.watch(node)
    links = daemon.describe()["links"]
    assert links[node.link_ids(0, 1)[0]]["state"] == "up"
    assert not [link for link in links.values() if "transmit_bytes" in link["counters"]]


def test_an_unknown_revision_leaves_topology_and_pcie_and_says_what_it_cannot_see(daemon):
    node = daemon.watch(platforms.mi300x(metrics="1.10"))
    daemon.expect_silence()
    description = daemon.describe()
    assert xgmi_peers(description) == node.peers()
    assert path_census(description) == {("xgmi", 15): 28}
    assert description["links"][node.pcie_link_ids(0)[0]]["state"] == "up"
    assert description["links"][node.link_ids(0, 1)[0]]["state"] == "unknown"
    assert description["health"] == "unknown"
    (gap,) = description["devices"][node.addresses[0]]["unobserved"]
    assert (gap["source"], gap["cause"]) == ("gpu_metrics", "unsupported")
    assert "1.10" in gap["detail"]
    assert daemon.log().count("revision 1.10") == 8


@pytest.mark.timewarp
@pytest.mark.parametrize("metrics", ["1.7", "1.9", None])
def test_a_virtual_function_has_no_link_state_and_is_healthy(daemon, metrics):
    node = daemon.watch(platforms.mi300x_vf(metrics=metrics))
    daemon.expect_silence()
    description = daemon.describe()
    assert description["health"] == "ok"
    assert description["devices"][node.addresses[0]]["virtual_function"]
    assert path_census(description) == {("xgmi", 15): 28}
    links = description["links"].values()
    assert {link["state"] for link in links if link["type"] == "xgmi"} <= {"unknown"}


@pytest.mark.parametrize("status", [0, 0xFFFF])
def test_the_spare_port_is_unused_whatever_it_reads(daemon, status):
    node = daemon.watch(platforms.mi355x(spare_port_status=status))
    assert_healthy(daemon)
    assert daemon.link(f"{node.addresses[0]}/xgmi0")["health"] == "unused"
    daemon.wait_for(lambda: daemon.metric("gpulink_link_up", link="xgmi1") == [1] * 8)
    assert daemon.metric("gpulink_link_up", link="xgmi0") == []


@pytest.mark.timewarp
@pytest.mark.parametrize("ras", ["legacy", "aca"])
def test_ras_counts_stand_in_for_xgmi_error(daemon, ras):
    node = platforms.mi300x(ras=ras)
    node.add_ras_errors(2, correctable=1533, uncorrectable=2)
    daemon.watch(node)
    counters = daemon.device(node.addresses[2])["counters"]
    assert (counters["xgmi_correctable"], counters["xgmi_uncorrectable"]) == (1533, 2)
    assert ("xgmi_deferred" in counters) == (ras == "aca")


def test_pcie_links_of_any_vendor_up_to_the_root_port(daemon):
    node = platforms.pcie_only()
    (own, port), (_, root_port) = node.function(0).links()
    port.max_width = 8
    node.set_pcie_link(0, width=4, speed=8)
    node.add_aer_errors(own, 7)
    node.add_aer_errors(root_port, 2, "nonfatal")
    daemon.watch(node)
    description = daemon.describe()

    assert gpus(description) == node.addresses
    first, second = (description["links"][id] for id in node.pcie_link_ids(0))
    assert (first["peer"], second["peer"]) == (port.address, root_port.address)
    assert [first[key] for key in ("width", "speed", "max_width", "max_speed")] == [
        *(4, 8000, 8, 32000)
    ]
    assert first["counters"]["aer_correctable"] == 7
    assert second["counters"]["peer_aer_nonfatal"] == 2
    assert round(second["bandwidth"] / 1e9) == 63
    distances = [description["paths"][node.path_id(0, b)]["distance"] for b in (1, 2)]
    assert distances == ["PIX", "SYS"]

    daemon.expect(("link-degraded", node.pcie_link_ids(0)[0]))
    node.stop_answering(3)
    (lost,) = daemon.expect(("device-lost", node.addresses[3]))
    assert lost.details["reason"] == "device-not-answering"
    assert [daemon.link(id)["state"] for id in node.pcie_link_ids(3)] == ["down", "up"]


def test_a_node_without_gpus_is_ok(daemon):
    daemon.watch(platforms.no_gpus())
    assert daemon.describe()["devices"] == {}
    assert daemon.get("Health") == "ok"


def test_captured_mi210_in_two_hives(daemon):
    daemon.watch(platforms.from_kfd_capture(capture("amd/kfd-mi210-2hives"), kernel="6.1"))
    assert_healthy(daemon)
    description = daemon.describe()
    hives = collections.defaultdict(set)
    for id in gpus(description):
        hives[description["devices"][id]["hive"]].add(id[5:7])
    assert hives == {
        "12609507387757274807": {"63", "43", "03", "26"},
        "18091350218769748594": {"e3", "c3", "83", "a3"},
    }
    assert path_census(description) == {("xgmi", 15): 12, ("pcie", 72): 16}
    assert description["paths"]["0000:03:00.0-0000:26:00.0"]["bandwidth"] == 50e9


@pytest.mark.timewarp
@pytest.mark.parametrize("files", [{}, {"xgmi_files": set()}], ids=["with-hops", "kfd-alone"])
def test_captured_cpx_is_eight_gpus_and_28_paths(daemon, files):
    daemon.watch(platforms.from_kfd_capture(capture("amd/kfd-mi300x-cpx"), **files))
    assert_healthy(daemon)
    description = daemon.describe()
    assert [id[5:7] for id in gpus(description)] == ["05", "27", "47", "65", "85", "a7", "c7", "e5"]
    assert path_census(description) == {("xgmi", 15): 28}
    assert {path["driver_weight"] for path in description["paths"].values()} == {15}
    assert {(d["hive"], d["partition_mode"]) for d in description["devices"].values()} == {
        ("15188982192727901047", "CPX")
    }


@pytest.mark.timewarp
def test_a_captured_apu_has_only_pcie_links(daemon):
    daemon.watch(platforms.from_kfd_capture(capture("amd/kfd-apu-phoenix")))
    assert_healthy(daemon)
    description = daemon.describe()
    assert list(description["devices"]) == ["0000:64:00.0"]
    assert "hive" not in description["devices"]["0000:64:00.0"]
    assert {link["type"] for link in description["links"].values()} == {"pcie"}


@pytest.mark.timewarp
def test_captured_mi355x_port_map(daemon):
    node = daemon.watch(platforms.from_port_map_capture(capture("amd/mi355x-port-num")))
    assert_healthy(daemon)
    links = daemon.describe()["links"]
    for port, member in enumerate((5, 7, 3, 4, 2, 8, 6), start=1):
        link = links[f"{node.addresses[0]}/xgmi{port}"]
        assert link["peer"] == f"{node.addresses[member - 1]}/xgmi{port}"
        assert link["bandwidth"] == 72e9
    assert links[f"{node.addresses[0]}/xgmi0"]["peer"] == ""


@pytest.mark.parametrize(
    "name, revision, width, speed",
    [
        ("rx6900xt", "1.3", 16, 16000),
        ("rx7600s", "1.3", 8, 16000),
        ("rx7800xt", "1.3", 16, 16000),
        ("rx9070", "1.3", 16, 16000),
        ("phoenix", "2.1", None, None),
        ("strixpoint", "3.0", None, None),
    ],
)
def test_captured_gpu_metrics_give_their_revision_and_pcie_link(
    daemon, name, revision, width, speed
):
    blob = capture(f"amd/metrics-consumer/{name}.bin")
    node = daemon.watch(platforms.with_metrics_capture(platforms.radeon(), blob))
    assert_healthy(daemon)
    device = daemon.device(node.addresses[0])
    assert device["metrics_revision"] == revision
    assert (device.get("pcie_width"), device.get("pcie_speed")) == (width, speed)


@pytest.mark.timewarp
@pytest.mark.parametrize(
    "name, status_at, read_at", [("mi300", 524, 380), ("smu15", 504, None)], ids=["mi300", "smu15"]
)
def test_the_drivers_own_1_9_layout(daemon, name, status_at, read_at):
    table = bytearray(capture(f"amd/metrics-1.9-synthetic/{name}-linux-7.2-blank.bin").read_bytes())
    table[status_at + 2 : status_at + 16] = b"\1\0" * 7
    if read_at:
        table[read_at + 24 : read_at + 32] = (1366248931244).to_bytes(8, "little")
    node = platforms.mi300x()
    node.override(0, "gpu_metrics", bytes(table))
    daemon.watch(node)
    assert_healthy(daemon)
    link = daemon.link(f"{node.addresses[0]}/xgmi3")
    assert link["state"] == "up"
    assert link["counters"].get("receive_bytes") == (read_at and 1366248931244 * 1024)
