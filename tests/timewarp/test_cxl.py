# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""CXL devices: a memory device, one of CXL 1.1, and an accelerator."""

import pytest

from sim import cxl, platforms


@pytest.fixture
def devices(warp):
    node = platforms.radeon()
    devices = (
        cxl.add_memory(node, 0x40),
        cxl.add_restricted_memory(node, 1),
        cxl.add_accelerator(node, 0x50),
    )
    warp.watch(node)
    return devices


def test_links_are_listed_and_judged_with_or_without_a_driver(warp, devices):
    node, memory = warp.node, devices[0]
    seen = warp.describe()
    assert [seen["devices"][device.address]["kind"] for device in devices] == ["cxl"] * 3
    links = [seen["links"][device.link_id] for device in devices]
    assert [(link["width"], link["speed"]) for link in links] == [(8, 32000), *[(16, 32000)] * 2]
    assert seen["paths"] == {}

    for device in devices:
        node.unbind(device.address)
    warp.run()
    warp.wait(600)
    warp.run()
    assert warp.describe()["health"] == "ok"
    warp.expect()

    for change, reason in ({"width": 4}, "width-reduced"), ({"speed": 16}, "speed-reduced"):
        node.set_pcie_link(memory.address, **change)
        warp.run(5)
        assert warp.expect(("link-degraded", memory.link_id))[0].details["reason"] == reason
        node.set_pcie_link(memory.address)
        warp.run()
        warp.expect(("link-restored", memory.link_id))


def test_a_cxl_1_1_link_that_narrows_is_degraded(warp, devices):
    restricted = devices[1]
    warp.node.set_pcie_link(restricted.address, width=8)
    warp.run(5)
    assert warp.expect(("link-degraded", restricted.link_id))[0].details["width"] == 8


def test_protocol_errors_are_told_from_those_of_pcie(warp, devices):
    node, memory = warp.node, devices[0]
    node.add_aer_errors(memory.address, 2, error="BadTLP")
    node.add_aer_errors(memory.address, 3, error="CorrIntErr")
    node.add_aer_errors(0, 1, error="CorrIntErr")
    warp.run()
    links = warp.describe()["links"]
    counters = links[memory.link_id]["counters"]
    assert [counters[name] for name in ("aer_correctable", "cxl_correctable")] == [5, 3]
    assert "cxl_correctable" not in links[node.pcie_link_ids(0)[0]]["counters"]
    warp.expect()

    node.add_aer_errors(memory.address, 1, "nonfatal", "UncorrIntErr")
    warp.run()
    (event,) = warp.expect(("link-errors", memory.link_id))
    assert event.details["counter"] == "cxl_uncorrectable"


def test_each_loss_is_one_event(warp, devices):
    node = warp.node
    for device in devices:
        for lose, mend in (node.remove, node.add), (node.stop_answering, node.answer_again):
            lose(device.address)
            warp.run()
            warp.expect(("device-lost", device.address))
            mend(device.address)
            warp.run(3)
            warp.expect(("device-restored", device.address))


def test_a_device_that_is_lost_three_times_is_condemned_itself(warp, devices):
    address = devices[0].address
    for _ in range(3):
        for change in warp.node.remove, warp.node.add:
            change(address)
            warp.run(3)
    assert warp.problems() == [("repeated-outages", address, "repeated-outages")]


def test_a_driver_that_binds_late_is_no_loss_but_an_absence_is(warp, devices):
    memory, _, accelerator = (device.address for device in devices)
    with warp.rebooted(missing=[memory]):
        warp.node.unbind(accelerator)
    warp.wait(30)
    warp.node.bind(accelerator)
    warp.run()
    warp.wait(180)
    warp.expect(("device-lost", memory))
