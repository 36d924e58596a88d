# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Mirrors go one way, do not outlast their sender, and cost the samplers nothing."""

import errno
import re

import pytest

from vm.netlink import Refusal
from vm.product import CLASS
from vm.reports import DEVICE, mirrored
from vm.workload import Workload

TRACE = "/sys/kernel/tracing/instances/mirror"
ROOM = 120  # beside eight GPUs


def switches(**fields):
    return [mirrored(f"switch{number}", 0, kind="switch", **fields) for number in range(ROOM)]


def devices(client):
    return {report["device"] for report in client.dump("report-get")}


def test_a_dump_can_be_limited_to_one_reader(module_node, netlink):
    client = netlink()
    client.do("report-set", mirrored())
    for reader, expected in ("amdgpu", module_node.addresses), ("nvml", [DEVICE]), ("rdma", []):
        reports = client.dump("report-get", {"reader": reader})
        assert [(r["device"], r["reader"]) for r in reports] == [(d, reader) for d in expected]
    with pytest.raises(Refusal) as caught:
        client.dump("report-get", {"reader": 99})
    assert caught.value.errno == errno.ERANGE


def test_the_daemon_does_not_fetch_mirrors(guest, product, node, netlink):
    """The mirror is larger than any buffer that the kernel would fill without it."""
    client = netlink()
    request = client.request("report-set", mirrored(links=40, kind="switch"))
    assert len(request) > 40_000
    client.send(request)
    product.settle()

    event, pid = f"{TRACE}/events/syscalls/sys_exit_recvmsg", product.unit("MainPID")

    # Switching a tracepoint patches the kernel, and an emulated processor that runs the code just
    # then may crash. So the daemon stands still, and the scheduler's tracepoints stay off.
    def switch(value):
        guest.run(f"kill -STOP {pid}; echo {value} >{event}/enable; kill -CONT {pid}")

    guest.write("/sys/kernel/tracing/options/record-cmd", "0")
    guest.run(f"mkdir {TRACE}")
    try:
        guest.write(f"{event}/filter", f"common_pid == {pid} && ret > 1000")
        switch(1)
        product.settle()
        product.settle()
        trace = guest.read(f"{TRACE}/trace")
    finally:
        switch(0)
        guest.run(f"rmdir {TRACE}")
    sizes = [int(size, 16) for size in re.findall(r"sys_recvmsg -> (0x\w+)", trace)]
    assert sizes and max(sizes) < 40_000


def test_expired_mirrors_make_room_for_a_new_device(product, module_node, netlink):
    client, gpu = netlink(), module_node.addresses[0]
    client.do("report-set", mirrored(gpu, lifetime_ms=1))
    reports = switches(lifetime_ms=1)
    reports[0]["lifetime-ms"] = 600_000
    client.send(*(client.request("report-set", report) for report in reports))
    assert len(devices(client)) == 128

    client.do("report-set", mirrored())
    assert devices(client) == {*module_node.addresses, "switch0", DEVICE}
    assert product.value(f"{CLASS}/switch1/kind") is None
    product.wait_for_file(f"{CLASS}/{gpu}/links/nvlink0/state", "unknown")


def test_expired_mirrors_make_room_for_a_gpu_that_appears(guest, product, module_node, netlink):
    client, directory = netlink(), f"{CLASS}/{module_node.addresses[6]}"
    module_node.remove(6)
    guest.wait_for(lambda: not guest.exists(directory))
    reports = [*switches(lifetime_ms=1), mirrored(kind="switch")]
    client.send(*(client.request("report-set", report) for report in reports))
    assert len(devices(client)) == 128

    module_node.add(6)
    product.wait_for_file(f"{directory}/state", "active")
    product.mend_hive()


@pytest.mark.full
def test_an_expired_mirror_reads_unknown_for_a_minute_and_goes(
    guest, product, module_node, netlink
):
    client, gpu = netlink(), module_node.addresses[0]
    began_usec = guest.call("wall_usec")
    for device in gpu, DEVICE:
        client.do("report-set", mirrored(device, lifetime_ms=1))
    product.wait_for_file(f"{CLASS}/{DEVICE}/links/nvlink0/state", "unknown")

    guest.wait_for(lambda: not guest.exists(f"{CLASS}/{DEVICE}"), timeout=90, interval=1)
    assert guest.call("wall_usec") - began_usec > 60 * 10**6
    assert product.value(f"{CLASS}/{gpu}/links/nvlink0/state") == "unknown"


def test_no_call_of_a_dump_does_the_work_for_all_reports(guest, module_node, netlink):
    """The samplers wait while a call holds the lock. Each should fill one buffer of about 100."""
    client = netlink()
    client.do("config-set", {"interval-ms": 60000})
    route = {"type": "nvlink", "weight": 15, "hops": 1, "links": 1, "bandwidth": 1}
    routes = [route | {"peer": f"gpu{number}"} for number in range(128)]
    for reader in "nvml", "rdma", "ethernet":
        for report in switches(reader=reader, route=routes):
            client.send(client.request("report-set", report))
    client.do("report-get", {"device": f"switch{ROOM - 1}", "reader": "ethernet"})

    first, whole = Workload(guest, client).run("dumps.first_call_and_whole", 10)
    assert first < whole / 20
