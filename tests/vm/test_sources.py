# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The daemon between the module and its own probe, and when it has missed something."""

import concurrent.futures
import errno
import random
import threading

from vm.product import by_id, link_directory, summary
from vm.reports import mirrored

FROM_MODULE = "Reading from the kernel module."


def counters(seen):
    return {each["id"]: each["counters"] for each in seen["links"] + seen["devices"]}


def blink(product, node, a, b):
    """A drop that the module sees begin and end, at both ends."""
    for change, state in (node.drop_cable, "down"), (node.mend_cable, "up"):
        change(a, b)
        for end in node.link_ids(a, b):
            product.wait_for_file(f"{link_directory(end)}/state", state)


def test_a_drop_while_the_daemon_is_stopped_is_reported_when_it_starts(guest, product, node):
    near, _ = node.link_ids(0, 2)
    product.stop()
    before = guest.call("wall_usec")
    blink(product, node, 0, 2)
    after = guest.call("wall_usec")
    product.start()

    product.wait_for_event("link-up", near)
    seen = product.settle()
    down, up = product.events()
    assert [(down.kind, down.subject), (up.kind, up.subject)] == [
        ("link-down", near),
        ("link-up", near),
    ]
    assert before < down.details["down_usec"] < after
    assert (seen["health"], counters(seen)[near]["down_events"]) == ("ok", 1)

    product.stop()
    product.start()
    assert counters(product.settle())[near]["down_events"] == 1
    assert product.events() == [down, up]


def test_reloading_the_module_raises_nothing_and_moves_no_counter(product, node):
    def reload_and_compare():
        before, events = counters(product.settle()), product.events()
        for change, source in (product.unload, "direct"), (product.load, "kernel"):
            change()
            product.wait_for_source(source)
            assert counters(product.settle()) == before
        assert product.events() == events

    near, _ = node.link_ids(0, 3)
    sent = product.link(near)["counters"]["transmit_bytes"]
    node.send(0, 3, 5)
    node.add_pcie_errors(0, replays=3)
    reload_and_compare()
    assert product.events() == []

    node.drop_cable(0, 3)
    product.wait_for_event("link-down", near)
    reload_and_compare()

    node.mend_cable(0, 3)
    node.send(0, 3, 2)
    product.wait_for_event("link-up", near)
    totals = counters(product.settle())[near]
    assert (totals["down_events"], totals["transmit_bytes"]) == (1, sent + 7 * 1024)
    assert len(product.events()) == 4

    from_probe = "The gpulink module is not loaded; reading the drivers directly."
    remarks = [entry["MESSAGE"] for entry in product.journal() if "GPULINK_KIND" not in entry]
    assert remarks == [FROM_MODULE, from_probe] * 2 + [FROM_MODULE]


def test_the_settings_reach_each_load_of_the_module(guest, product, module_node, netlink):
    wanted = {"interval-ms": 400, "slot-order": "port"}
    product.start_afresh("[Daemon]\nInterval=400ms\n[AMD]\nSlotOrder=port\n")
    assert netlink().do("config-get") == wanted

    # The daemon finds both the old family gone and the new one there.
    product.signal("STOP")
    product.unload()
    product.load()
    client = netlink()
    assert client.do("config-get") != wanted
    product.signal("CONT")
    guest.wait_for(lambda: client.do("config-get") == wanted)
    assert product.settle()["source"] == "kernel"
    assert product.events() == []
    assert product.log() == [FROM_MODULE] * 2


def test_denied_kernel_reads_make_the_source_direct(product, node):
    node.deny_kernel_reads(1, "xgmi_num_hops", errno.EACCES)
    product.start_afresh(healthy=False)
    product.wait_for_source("direct")
    product.wait_until_healthy()
    assert product.loaded
    assert by_id(product.settle()["devices"])[node.addresses[1]]["unobserved"] == []
    assert product.events() == []

    node.drop_cable(1, 2)
    product.wait_for_event("link-down", node.link_ids(1, 2)[0])
    node.mend_cable(1, 2)
    node.restore(1, "xgmi_num_hops")


def test_an_overrun_loses_no_state_and_no_drop(product, node, netlink):
    (past, _), (present, _) = node.link_ids(1, 3), node.link_ids(4, 5)
    client = netlink()
    product.signal("STOP")
    storm = [mirrored(links=32, model=str(number)) for number in range(100)]
    client.send(*(client.request("report-set", report) for report in storm))
    client.do("report-delete", {"device": storm[0]["device"], "reader": "nvml"})
    blink(product, node, 1, 3)
    node.drop_cable(4, 5)
    product.wait_for_file(f"{link_directory(present)}/state", "down")
    product.signal("CONT")

    product.wait_for_event("link-down", present)
    seen = product.settle()
    assert summary(product.events()) == sorted(
        [
            ("link-down", past),
            ("link-up", past),
            ("link-down", present),
            ("path-weight-increased", node.path_id(4, 5)),
        ]
    )
    assert [device["id"] for device in seen["devices"]] == node.addresses
    assert [counters(seen)[link]["down_events"] for link in (past, present)] == [1, 1]
    remarks = [entry["MESSAGE"] for entry in product.journal() if "GPULINK_KIND" not in entry]
    assert remarks == [FROM_MODULE, "Netlink notifications were lost; fetching the state anew."]

    node.mend_cable(4, 5)
    product.wait_for_event("link-up", present)


def test_dumps_that_are_interrupted_or_cut_short_lose_no_device(guest, product, node, netlink):
    """The mirrored reports sort first, so that each one that goes shifts all of the GPUs."""

    def keep_churning():
        while not enough.is_set():
            client.send(*random.choices(churn, k=8))

    client, enough = netlink(), threading.Event()
    for number in range(1, 3):
        client.do("report-set", mirrored(f"0000:00:0{number}.0", links=16, kind="switch"))
    key = {"device": "0000:00:01.1", "reader": "nvml"}
    # The larger one would cut short a dump that began without it, if that took in mirrors.
    reports = [mirrored(key["device"], links, kind="switch") for links in (0, 0, 28)]
    churn = [client.request("report-set", report) for report in reports]
    churn += [client.request("report-delete", key)] * 2

    with concurrent.futures.ThreadPoolExecutor() as pool:
        churning = pool.submit(keep_churning)
        try:
            for _ in range(8):
                product.settle()
        finally:
            enough.set()
        churning.result()
    product.settle()
    assert product.events() == []


def test_the_probe_follows_hotplug_through_udev(guest, product, module_node):
    node, address = module_node, module_node.addresses[6]
    product.start_afresh("[Daemon]\nSource=direct\n")
    assert product.property("Source") == "direct"
    node.remove(6)
    product.wait_for_event("device-lost", address)
    node.add(6)
    # Without udev the probe would look again only after 30 s.
    guest.wait_for(lambda: product.device(address)["state"] == "active", timeout=20, interval=0.2)
    product.wait_until_healthy()
    assert summary(product.events()) == [("device-lost", address), ("device-restored", address)]
    product.mend_hive()
