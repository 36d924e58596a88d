# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A vendor's file that is no good makes its values unknown, is logged once, and raises nothing."""

import errno
import random

import pytest

from sim import platforms


def zeros_among_garbage(table):
    noise = bytearray(random.Random(1).randbytes(len(table)))
    noise[266:270] = bytes(4)
    return table[:4] + bytes(noise[4:])


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) * 2 // 3],
    "one-byte-short": lambda data: data[:-1],
    "oversized": lambda data: data + bytes(8192),
    "garbled": lambda data: random.Random(0).randbytes(len(data)),
    "garbled-body": zeros_among_garbage,
}
IDENTITY = "vendor", "product", "numa_node", "local_cpus"


def gaps(daemon, gpu):
    return [gap["source"] for gap in daemon.device(gpu)["unobserved"]]


@pytest.mark.parametrize("metrics", ["1.8", "1.9"])
@pytest.mark.parametrize("damage", [*DAMAGE, "read-fails", "vanishes"])
def test_bad_gpu_metrics_make_links_unknown_and_raise_nothing(daemon, metrics, damage):
    node = daemon.watch(platforms.mi300x(metrics=metrics))
    node.send(0, 1, 10)
    daemon.settle()
    gpu, link = node.addresses[0], node.link_ids(0, 1)[0]

    if damage == "read-fails":
        node.fail_reads(0, "gpu_metrics", errno.EIO)
    elif damage == "vanishes":
        node.remove_file(0, "gpu_metrics")
    else:
        node.override(0, "gpu_metrics", DAMAGE[damage](node.content(0, "gpu_metrics")))
    daemon.wait_for(lambda: daemon.link(link)["state"] == "unknown")
    daemon.expect_silence()
    assert daemon.link(link)["health"] == "unknown"
    assert daemon.get("Health") == "unknown"
    assert gaps(daemon, gpu) == ["gpu_metrics"]
    daemon.wait_for(lambda: daemon.metric("gpulink_link_up", device=gpu, link="xgmi5") == [])

    node.restore(0, "gpu_metrics")
    daemon.wait_for(lambda: daemon.get("Health") == "ok")
    assert daemon.log().count("gpu_metrics") == 1
    assert daemon.link(link)["counters"]["transmit_bytes"] == 10240
    assert daemon.link(link)["counters"]["down_events"] == 0
    assert daemon.events() == []


@pytest.mark.timewarp
@pytest.mark.parametrize("damage", ["truncated", "oversized", "garbled"])
@pytest.mark.parametrize(
    "name, source",
    [
        ("xgmi_port_num", "xgmi_port_num"),
        ("xgmi_num_hops", "xgmi_num_hops"),
        ("xgmi_num_links", "xgmi_num_links"),
        ("ras/aca_xgmi_wafl", "ras"),
        ("aer_dev_correctable", "aer"),
        ("current_link_width", "pcie_link"),
        ("nodes/2/properties", "kfd"),
        ("nodes/2/io_links/1/properties", "kfd"),
    ],
)
def test_a_bad_text_file_is_one_gap_and_raises_nothing(daemon, name, source, damage):
    node = daemon.watch(platforms.mi300x())
    device, name = (None, node.kfd_path(name)) if source == "kfd" else (0, name)
    data = node.content(device, name)
    with daemon.stopped():
        cut = data[: len(data) // 2 - 1] + data[:1]
        node.override(device, name, cut if damage == "truncated" else DAMAGE[damage](data))
    daemon.expect_silence()
    assert gaps(daemon, node.addresses[0]) == [source]
    assert daemon.log().count(f"cannot use {source}") == 1
    assert {path["weight"] for path in daemon.describe()["paths"].values()} == {15}


@pytest.mark.timewarp
@pytest.mark.parametrize("name", ["vendor", "device", "numa_node", "local_cpulist"])
def test_what_is_read_only_once_is_read_again_if_that_failed(daemon, name):
    def identity(gpu):
        return [daemon.device(node.addresses[gpu]).get(key) for key in IDENTITY]

    node = platforms.mi300x()
    node.fail_reads(0, name, errno.ENOMEM)
    daemon.watch(node)
    assert identity(0) != identity(1)
    node.restore(0, name)
    daemon.wait_for(lambda: identity(0) == identity(1))


@pytest.mark.timewarp
def test_a_hive_id_cut_short_is_not_another_hive(daemon):
    node = daemon.watch(platforms.mi210(kernel="6.1"))
    name = "xgmi_hive_info/xgmi_hive_id"
    with daemon.stopped():
        node.override(0, name, node.content(0, name)[:9])
    daemon.expect_silence()
    assert gaps(daemon, node.addresses[0]) == ["xgmi_hive_id"]


@pytest.mark.timewarp
def test_a_port_map_that_the_peer_contradicts_names_no_peer(daemon):
    node = platforms.mi300x()
    swapped = node.content(0, "xgmi_port_num").replace(b"01:05 ->  02:05", b"01:05 ->  02:06")
    node.override(0, "xgmi_port_num", swapped)
    daemon.watch(node)
    daemon.expect_silence()
    assert [daemon.link(id)["peer"] for id in node.link_ids(0, 1)] == ["", ""]
    assert daemon.link(node.link_ids(0, 2)[0])["peer"] == node.link_ids(0, 2)[1]


def test_a_failed_read_does_not_close_a_problem(daemon):
    node = daemon.watch(platforms.mi300x())
    link = node.link_ids(0, 1)[0]
    node.drop_cable(0, 1, one_end=True)
    daemon.expect(("link-down", link), ("path-weight-increased", node.path_id(0, 1)))
    node.override(0, "gpu_metrics", b"")
    daemon.wait_for(lambda: daemon.link(link)["state"] == "unknown")
    daemon.expect_silence()
    assert daemon.path(node.path_id(0, 1))["weight"] == 30


def test_a_hive_reset_raises_nothing_and_totals_carry_on(daemon):
    node = platforms.mi300x()
    node.send(0, 1, 700)
    daemon.watch(node)
    link = node.link_ids(0, 1)[0]
    node.begin_reset()
    daemon.wait_for(lambda: daemon.link(link)["state"] == "unknown")
    daemon.settle()
    node.end_reset()
    node.send(0, 1, 30)
    daemon.wait_for(lambda: daemon.link(link)["counters"]["transmit_bytes"] == 730 * 1024)
    daemon.expect_silence()
    assert daemon.log().count(f"{node.addresses[0]}: cannot use gpu_metrics") == 1


def test_a_hostile_name_stays_text(daemon):
    node = platforms.mi300x()
    node.override(0, "product_name", b'a"b\\c\nd\x1b[2J\xff\n')
    daemon.watch(node)
    assert daemon.device(node.addresses[0])["model"] == 'a"b\\c?d?[2J?'
    daemon.wait_for(lambda: daemon.metric("gpulink_device_info", model=r"a\"b\\c?d?[2J?") == [1])
