# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Devices and their drivers that come, go, reset, hang and sleep under the module."""

import errno
import itertools

import pytest

from sim import platforms
from vm.product import CLASS, UNLOAD, by_id, link_directory, summary


def sample_afresh(guest, client):
    """Have everything read that the module ever reads, and wait until it has been."""

    def times():
        return {(r["device"], r["reader"]): r.get("sampled-ns") for r in client.dump("report-get")}

    # The first round to end may have begun before the request.
    for _ in range(2):
        client.do("sample")
        before = times()
        guest.wait_for(lambda before=before: not before.items() & times().items())


def test_removing_a_gpu_is_one_event(guest, product, node):
    address, neighbour = node.addresses[3], node.addresses[0]
    node.remove(3)
    product.wait_for_event("device-lost", address)
    assert product.settle(but=[address])["health"] == "critical"
    assert summary(product.events()) == [("device-lost", address)]
    assert not guest.exists(f"{CLASS}/{address}")
    assert not guest.exists(f"{CLASS}/{neighbour}/paths/{address}")

    node.add(3)
    product.wait_until_healthy()
    product.settle()
    assert summary(product.events()) == [("device-lost", address), ("device-restored", address)]
    assert product.value(f"{CLASS}/{neighbour}/paths/{address}/weight") == "15"
    product.mend_hive()


def test_a_gpu_that_stops_answering_is_one_event(product, node):
    address = node.addresses[5]
    with product.polling(f"{CLASS}/{address}/state") as state:
        node.stop_answering(5)
        assert state() == "lost"
    product.wait_for_event("device-lost", address)
    product.settle()
    assert summary(product.events()) == [("device-lost", address)]
    node.answer_again(5)
    product.wait_until_healthy()


def test_the_vendor_driver_unloads_and_rebinds_while_it_is_sampled(guest, product, node):
    def reads():
        return node.read_counts(0)["gpu_metrics"]

    # A read that takes a whole interval is nearly always in progress.
    node.hang_reads(0, "gpu_metrics", 0.25)
    before = reads()
    guest.wait_for(lambda: reads() > before)
    guest.run("rmmod amdgpu")
    product.wait_until(lambda seen: {device["state"] for device in seen["devices"]} == {"unbound"})
    assert not guest.exists(link_directory(node.link_ids(0, 1)[0]))
    product.settle()
    node.restore(0, "gpu_metrics")
    guest.run("modprobe amdgpu")
    product.wait_until_healthy()

    node.unbind(4)
    product.wait_until(lambda seen: by_id(seen["devices"])[node.addresses[4]]["state"] == "unbound")
    product.settle()
    node.bind(4)
    product.wait_until_healthy()
    assert product.settle()["source"] == "kernel"
    assert product.events() == []
    product.mend_hive()


@pytest.mark.parametrize("error", ["EBUSY", pytest.param("EPERM", marks=pytest.mark.full)])
def test_a_hive_reset_is_no_drop_and_is_logged_once(product, node, error):
    def xgmi_states(seen):
        return {link["state"] for link in seen["links"] if link["id"] in node.peers()}

    for _ in range(2):
        with node.batch():
            node.begin_reset()
            for gpu in node.gpus:
                node.fail_reads(gpu, "gpu_metrics", getattr(errno, error))
        product.wait_until(lambda seen: xgmi_states(seen) == {"unknown"})
        with node.batch():
            node.end_reset()
            for gpu in node.gpus:
                node.restore(gpu, "gpu_metrics")
        product.wait_until_healthy()

    assert product.settle()["source"] == "kernel"
    assert product.events() == []
    logged = [line.partition(": ")[0] for line in product.log() if "gpu_metrics" in line]
    assert sorted(logged) == node.addresses


def test_a_hung_read_stalls_one_gpu_and_unloading_waits_for_it(guest, product, node):
    address, (link, _) = node.addresses[2], node.link_ids(6, 7)
    node.hang_reads(2, "gpu_metrics")
    product.wait_for_event("device-stalled", address)
    reads = node.read_counts(2)["gpu_metrics"]
    assert product.value(f"{link_directory(node.link_ids(2, 3)[0])}/state") == "unknown"
    node.drop_cable(6, 7)
    product.wait_for_event("link-down", link)
    product.settle(but=[address])
    assert node.read_counts(2)["gpu_metrics"] == reads

    with guest.spawn(UNLOAD) as unloading:
        product.wait_for_source("direct")
        product.settle(but=[address])
        assert unloading.poll().returncode is None
        assert product.value("/sys/module/gpulink/initstate") == "going"
        node.restore(2, "gpu_metrics")
        assert unloading.wait().returncode == 0
    product.wait_for_event("device-restored", address)
    assert summary(product.events()) == [
        ("device-restored", address),
        ("device-stalled", address),
        ("link-down", link),
        ("path-weight-increased", node.path_id(6, 7)),
    ]
    node.mend_cable(6, 7)


def test_a_real_aer_error_is_counted_on_its_link(guest, product, node):
    def counts():
        links = product.settle()["links"]
        return {link["id"]: link["counters"].get("aer_correctable") for link in links}

    product.expect_kernel_warnings(r"^(amdgpu 0000:fe|pcieport 0000:fd):00\.0: ")
    link = f"{guest.bind_real_device()}/pcie0"
    try:
        product.wait_until(lambda seen: link in by_id(seen["links"]))
        before = counts()
        guest.inject_aer_error()
        product.wait_for_file(f"{link_directory(link)}/counters/aer_correctable", before[link] + 1)
        assert counts() == before | {link: before[link] + 1}
        assert product.value(f"{link_directory(link)}/peer") == "0000:fd:00.0"
    finally:
        guest.bind_real_device(None)


def test_harmful_files_and_sleeping_gpus_are_never_read(guest, product, netlink):
    node = product.share(platforms.mi100)
    product.load_afresh()
    client = netlink()
    node.suspend(1)
    product.wait_for_file(f"{CLASS}/{node.addresses[1]}/state", "suspended")
    sample_afresh(guest, client)
    awake, asleep = node.read_counts(0), node.read_counts(1)

    sample_afresh(guest, client)
    assert node.read_counts(1) == asleep
    assert node.read_counts(0)["gpu_metrics"] > awake["gpu_metrics"]
    for gpu, name in itertools.product(node.gpus, ["xgmi_error", "pcie_bw"]):
        assert guest.exists(f"/{node.path(gpu, name)}")
        assert node.read_counts(gpu)[name] == 0

    node.resume(1)
    guest.wait_for(lambda: node.read_counts(1)["gpu_metrics"] > asleep["gpu_metrics"])


def test_a_gpu_is_left_alone_once_its_reset_is_announced(guest, module_node, netlink):
    def width(after_announcement=False):
        before = client.do("report-get", key)["sampled-ns"]
        if after_announcement:
            client.do("sample", {"device": key["device"], "flags": {"resetting"}})
        client.do("sample", {"device": key["device"]})
        guest.wait_for(lambda: client.do("report-get", key)["sampled-ns"] > before)
        return client.do("report-get", key)["link"][0]["width"]

    client, key = netlink(), {"device": module_node.addresses[0], "reader": "pcie"}
    client.do("config-set", {"interval-ms": 60000})
    guest.wait_for(lambda: "sampled-ns" in client.do("report-get", key))
    assert width() == 16
    module_node.set_pcie_link(0, width=8)
    try:
        assert width(after_announcement=True) == 16
        guest.wait_for(lambda: width() == 8)
    finally:
        module_node.set_pcie_link(0, width=16)
