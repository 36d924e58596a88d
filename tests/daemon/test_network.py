# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""RDMA ports and Ethernet fabrics: what is read, what is raised, and what is left alone."""

import contextlib
import ctypes
import os

import pytest

from sim import network, platforms
from sim.nvidia.watching import wait_for_counters, wait_for_link
from sim.verdict import watch

from .harness import unread

# The GPUs' rows of `nvidia-smi topo -m` on an HGX node, from NVIDIA/nccl pull request 2150:
# the columns NIC0 to NIC7, CPU Affinity and NUMA Affinity.
CAPTURED_TOPOLOGY = """
PXB     NODE    NODE    NODE    SYS     SYS     SYS     SYS     0-63,128-191    0
NODE    PXB     NODE    NODE    SYS     SYS     SYS     SYS     0-63,128-191    0
NODE    NODE    PXB     NODE    SYS     SYS     SYS     SYS     0-63,128-191    0
NODE    NODE    NODE    PXB     SYS     SYS     SYS     SYS     0-63,128-191    0
SYS     SYS     SYS     SYS     PXB     NODE    NODE    NODE    64-127,192-255  1
SYS     SYS     SYS     SYS     NODE    PXB     NODE    NODE    64-127,192-255  1
"""


@contextlib.contextmanager
def noticing_opens(directory):
    """Yields a function that tells whether anything below the directory has been opened."""
    libc, in_open = ctypes.CDLL(None), 0x20
    directories = [path for path, _, _ in os.walk(directory)]
    descriptor = libc.inotify_init1(os.O_NONBLOCK)
    with open(descriptor, "rb", buffering=0) as events:
        assert all(libc.inotify_add_watch(descriptor, p.encode(), in_open) > 0 for p in directories)
        yield lambda: bool(events.read(65536))


def test_an_hgx_node_has_the_affinity_of_a_real_one_and_a_port_at_half_rate_is_degraded(daemon):
    node = watch(daemon, platforms.hgx_h200_nics())
    seen = daemon.describe()["devices"]
    rows = [
        [*(nic["distance"] for nic in gpu["nics"]), gpu["local_cpus"], str(gpu["numa_node"])]
        for gpu in map(seen.get, node.addresses)
    ]
    captured = [line.split() for line in CAPTURED_TOPOLOGY.strip().splitlines()]
    assert rows[: len(captured)] == captured
    for gpu, nic in zip(node.addresses, node.nics, strict=True):
        assert [each["name"] for each in seen[gpu]["nics"] if each["nearest"]] == [nic.name]
        assert (seen[nic.address]["role"], seen[nic.address]["serves"]) == ("fabric", [gpu])

    nic = node.nics[3]
    wait_for_link(daemon, nic.link_id, type="rdma", state="up", width=4, bandwidth=50 * 10**9)
    nic.set(gigabits=200)
    (event,) = daemon.expect(("link-degraded", nic.link_id))
    assert "200 Gb/s each way instead of 400" in event.message
    assert (event.details["nic"], event.details["gpus"]) == ("mlx5_3", node.addresses[3])
    assert daemon.get("Health") == "warning"
    nic.set(gigabits=400)
    daemon.expect(("link-restored", nic.link_id))
    daemon.expect_silence()


def test_a_port_that_goes_down_is_one_event_that_says_why_and_whose_it_is(daemon):
    node = daemon.watch(platforms.pcie_with_nics())
    nic = node.nics[1]
    nic.drop()
    (down,) = daemon.expect(("link-down", nic.link_id))
    assert (down.severity, down.details["reason"]) == ("critical", "port-down")
    assert down.message.endswith(f"(mlx5_1 serves {node.addresses[1]})")
    wait_for_link(daemon, nic.link_id, state="down", physical_state="polling")
    assert "bandwidth" not in daemon.link(nic.link_id)
    daemon.wait_for(
        lambda: daemon.metric("gpulink_link_up", device=nic.address, link="rdma1") == [0]
    )

    with daemon.stopped():
        pass
    nic.mend()
    daemon.expect(("link-up", nic.link_id))

    nic.set(state="INIT")
    (down,) = daemon.expect(("link-down", nic.link_id))
    assert down.details["cause"] == "no-subnet-manager"
    nic.mend()
    daemon.expect(("link-up", nic.link_id))
    daemon.expect_silence()
    assert daemon.link(nic.link_id)["counters"]["down_events"] == 2


def test_a_roce_port_counts_bytes_and_congestion_and_what_it_lacks_is_absent(daemon):
    node = platforms.pcie_with_nics("Ethernet")
    nic = node.nics[0]
    node.remove_file(*nic.port_file("counters/symbol_error"))
    node.override(*nic.port_file("counters/port_rcv_errors"), "N/A (no PMA)\n")
    daemon.watch(node)
    nic.count(port_xmit_data=2**33, port_rcv_data=5, port_xmit_packets=7)
    nic.count(np_ecn_marked_roce_packets=10**7, np_cnp_sent=2, rp_cnp_handled=3, roce_adp_retrans=4)
    expected = {"transmit_bytes": 2**35, "receive_bytes": 20, "transmit_packets": 7}
    expected |= {"ecn_marked_packets": 10**7, "cnp_sent": 2, "cnp_handled": 3, "retransmissions": 4}
    wait_for_counters(daemon, nic.link_id, **expected)

    link = daemon.link(nic.link_id)
    assert (link["interface"], link["link_layer"]) == ("eth0", "ethernet")
    assert not {"symbol_errors", "receive_errors", "pfc_sent3"} & link["counters"].keys()
    assert unread(daemon.device(nic.address)) == []
    daemon.expect_silence()

    daemon.call("Reload")
    labels = {"device": nic.address, "kind": "ecn_marked_packets"}
    daemon.wait_for(lambda: daemon.metric("gpulink_link_congestion_total", **labels) == [10**7])
    assert daemon.metric("gpulink_link_errors_total", **labels) == []
    assert daemon.metric("gpulink_link_transmit_bytes_total", device=nic.address) == [2**35]
    assert daemon.metric(
        "gpulink_nic_affinity_info", device=node.addresses[0], nic=nic.address
    ) == [1]


def test_counters_at_their_maximum_are_flagged(daemon):
    node = platforms.pcie_with_nics()
    nic, clean = node.nics
    nic.count(link_downed=999, port_xmit_discards=10**6, port_xmit_wait=2**40)
    nic.count(excessive_buffer_overrun_errors=99, symbol_error=255, port_xmit_data=205143497464492)
    daemon.watch(node)

    pinned = {"link_downed", "transmit_discards", "transmit_wait", "buffer_overruns"}
    assert set(daemon.link(nic.link_id)["saturated"]) == pinned
    assert "saturated" not in daemon.link(clean.link_id)
    coverage = [daemon.device(each.address)["coverage"]["link_errors"] for each in node.nics]
    assert coverage == ["stale", "observed"]
    daemon.wait_for(lambda: daemon.metric("gpulink_link_counter_saturated") == [1] * 4)
    daemon.expect_silence()
    assert daemon.log().count("cannot use saturated_errors") == 1

    nic.drop()
    daemon.expect(("link-down", nic.link_id))
    nic.counts.clear()
    nic.mend()
    daemon.expect(("link-up", nic.link_id))
    daemon.wait_for(lambda: "saturated" not in daemon.link(nic.link_id))
    assert daemon.link(nic.link_id)["counters"]["link_downed"] == 255


@pytest.mark.parametrize("name", ["mlx5_1", "ib[1-9]", "9a:00.0"])
def test_an_excluded_nic_is_never_read(daemon, name):
    node = daemon.node = platforms.pcie_with_nics().in_directory(daemon.directory / "sysroot")
    daemon.config_file.write_text(f"[Daemon]\nExclude={name}\n")
    read, excluded = node.nics
    with (
        noticing_opens(node.root / read.function.path) as other_opened,
        noticing_opens(node.root / excluded.function.path / "infiniband") as ports_opened,
        noticing_opens(node.root / excluded.function.path / "net") as interface_opened,
    ):
        daemon.start()
        daemon.wait_for(other_opened)
        daemon.wait_for(lambda: excluded.address in daemon.describe()["devices"])
        daemon.settle()
        assert not ports_opened() and not interface_opened()
    assert daemon.device(excluded.address)["state"] == "excluded"
    assert (daemon.get("Health"), daemon.events()) == ("ok", [])


def test_excluding_a_failed_nic_closes_its_problem_and_a_name_that_matches_nothing_is_logged(
    daemon,
):
    node = daemon.watch(platforms.pcie_with_nics())
    nic = node.nics[0].drop()
    daemon.expect(("link-down", nic.link_id))
    daemon.config_file.write_text("[Daemon]\nExclude=mlx5_0 mlx6_0\n")
    daemon.call("Reload")
    daemon.expect(("link-up", nic.link_id))
    daemon.expect_silence()
    assert daemon.get("Health") == "ok"
    assert daemon.metric("gpulink_device_present", device=nic.address) == [1]
    assert "Exclude=mlx6_0 names no interface" in daemon.log()
    assert "Exclude=mlx5_0" not in daemon.log()


def test_a_named_interface_is_judged_for_as_long_as_it_is_named(daemon):
    node = platforms.pcie_only()
    named, other = (
        network.add_lone_nic(node, bus, None, interface, layer="Ethernet", gigabits=200)
        for bus, interface in ((0x40, "hsn0"), (0x41, "eno1"))
    )
    daemon.watch(node, "[Network]\nFabric=hsn*\n")
    named.count(tx_bytes=123, rx_dropped=4)
    wait_for_counters(daemon, named.link_id, transmit_bytes=123, receive_discards=4)
    wait_for_link(daemon, named.link_id, type="ethernet", health="ok", bandwidth=25 * 10**9)
    assert other.address not in daemon.describe()["devices"]

    other.drop()
    named.drop()
    (down,) = daemon.expect(("link-down", named.link_id))
    assert down.details["nic"] == "hsn0"

    daemon.config_file.write_text("")
    daemon.call("Reload")
    daemon.expect(("link-up", named.link_id))
    daemon.expect_silence()
    assert daemon.get("Health") == "ok"


def test_a_nic_without_its_driver_is_not_lost_and_one_off_the_bus_is(daemon):
    node = daemon.watch(platforms.pcie_with_nics())
    nic = node.nics[0]
    with daemon.stopped():
        node.unbind(nic.address)
    assert daemon.device(nic.address)["state"] == "unbound"
    node.bind(nic.address)
    wait_for_link(daemon, nic.link_id, health="ok")
    daemon.expect_silence()

    with daemon.stopped():
        node.remove(nic.address)
    (lost,) = daemon.expect(("device-lost", nic.address))
    assert lost.details["gpus"] == node.addresses[0]
    node.add(nic.address)
    daemon.expect(("device-restored", nic.address))
    daemon.expect_silence()


def test_nics_keep_a_probe_only_once_there_is_one(daemon):
    node = platforms.pcie_only()
    nic = network.add_lone_nic(node, 0x40, "mlx5_0", "ib0")
    node.remove(nic.address)
    daemon.watch(node)
    daemon.wait_for(lambda: not daemon.probes("rdma"), "the probe's end")
    node.add(nic.address)
    daemon.wait_for(lambda: nic.link_id in daemon.describe()["links"])
    wait_for_link(daemon, nic.link_id, health="ok")
    assert len(daemon.probes("rdma")) == 1


def test_a_nic_that_has_not_been_read_yet_is_not_missing(daemon):
    node = platforms.pcie_with_nics()
    nic = node.nics[1]
    node.hang_reads(*nic.port_file("state"))
    daemon.watch(node, "[Network]\nFabric=mlx5_1\n")
    daemon.wait_for(lambda: daemon.link(node.nics[0].link_id)["health"] == "ok")
    assert daemon.get("Health") != "ok"
    node.restore(*nic.port_file("state"))
    daemon.wait_for(lambda: daemon.get("Health") == "ok")
    assert "device-lost" not in [event.kind for event in daemon.events()]


def test_a_nic_whose_read_hangs_gets_advice_for_a_nic(daemon):
    node = daemon.watch(platforms.pcie_with_nics())
    nic = node.nics[0]
    node.hang_reads(*nic.port_file("state"))
    (event,) = daemon.expect(("device-stalled", nic.address))
    assert event.details["reason"] == "read-hangs"
    assert "NIC" in event.details["action"] and "GPU" not in event.details["action"]
    node.restore(*nic.port_file("state"))
    daemon.expect(("device-restored", nic.address))
