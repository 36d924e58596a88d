# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Links that work, but below what they should."""

import itertools

import pytest

from sim import platforms
from sim.verdict import booted, expect_health, expect_problems, wait_for_problems, watch

CONFIG = "[Thresholds]\nSlowUnderLoad=1s\n"
VENDORS = pytest.mark.parametrize("platform", ["mi100", "a100_mesh"])
# Longer than a load is remembered, and than any shortfall must last.
LONG_USEC = 4e6


def judged_for_long(daemon, gpu, meanwhile=lambda: None):
    until = daemon.now_usec() + LONG_USEC
    daemon.wait_for(lambda: meanwhile() or daemon.device(gpu)["sampled_usec"] > until)


def test_a_narrow_pcie_link_is_degraded_even_at_idle_and_the_first_boot(daemon):
    node = platforms.mi100()
    node.set_pcie_link(1, width=8)
    link = watch(daemon, node).pcie_link_ids(1)[0]
    (narrow,) = daemon.expect(("link-degraded", link))
    assert {"reason": "width-reduced", "width": 8, "expected_width": 16}.items() <= (
        narrow.details.items()
    )
    assert (daemon.get("Health"), daemon.link(link)["health"]) == ("warning", "degraded")
    node.set_pcie_link(1)
    daemon.expect(("link-restored", link))


@pytest.mark.timewarp
def test_a_shared_uplink_is_one_problem(daemon):
    node = watch(daemon, platforms.mi50())
    uplinks = [node.pcie_link_ids(gpu)[-1] for gpu in range(4)]
    node.set_pcie_link(3, width=4, hop=2)
    daemon.expect(("link-degraded", uplinks[0]))
    daemon.expect_silence()
    assert {daemon.link(link)["health"] for link in uplinks} == {"degraded"}
    node.set_pcie_link(3, hop=2)
    daemon.expect(("link-restored", uplinks[0]))


@pytest.mark.timewarp
@VENDORS
def test_idling_and_a_slower_slot_are_no_fault(daemon, platform):
    node = platforms.ALL[platform]()
    port = node.function(1).parent
    port.max_speed, port.max_width = 8.0, 8
    node.set_pcie_link(1, speed=8, width=8)
    node.set_load(1, 100)
    node.set_pcie_link(0, speed=2.5)
    watch(daemon, node, CONFIG)
    judged_for_long(daemon, node.addresses[0])
    daemon.expect_silence()
    assert daemon.link(node.pcie_link_ids(1)[0])["baseline_speed"] == 8000


@pytest.mark.timewarp
@VENDORS
def test_speed_counts_only_under_load(daemon, platform):
    node = watch(daemon, platforms.ALL[platform](), CONFIG)
    gpu, link = node.addresses[0], node.pcie_link_ids(0)[0]
    speeds = itertools.cycle([2.5, 16, 5])
    judged_for_long(daemon, gpu, lambda: node.set_pcie_link(0, speed=next(speeds)))
    daemon.expect_silence()

    node.set_pcie_link(0, speed=5)
    node.set_load(0, 97)
    (slow,) = daemon.expect(("link-degraded", link))
    assert (slow.details["reason"], slow.details["speed"]) == ("slow-under-load", 5000)

    node.set_load(0, 0)
    with daemon.stopped():
        node.set_pcie_link(0, speed=2.5)
    daemon.expect_silence()
    assert daemon.problems() == [slow]
    node.set_pcie_link(0)
    daemon.expect(("link-restored", link))


@pytest.mark.timewarp
def test_a_link_that_slows_as_its_job_ends_is_no_fault(daemon):
    node = platforms.mi100()
    node.set_load(0, 100)
    watch(daemon, node, "[Thresholds]\nSlowUnderLoad=1500ms\n")
    with node.batch():
        node.set_load(0, 0)
        node.set_pcie_link(0, speed=2.5)
    judged_for_long(daemon, node.addresses[0])
    assert daemon.events() == []


@pytest.mark.timewarp
def test_one_slow_nvlink_stands_out_at_the_first_boot(daemon):
    node = platforms.hgx_h200()
    node.set_link_speed(4, 9, 13000)
    link = watch(daemon, node).link_id(4, 9)
    expect_problems(daemon, ("link-degraded", link, "speed-reduced"))
    node.set_link_speed(4, 9)
    expect_health(daemon, "ok")


@pytest.mark.timewarp
@pytest.mark.parametrize("port_map", [True, False], ids=["port-map", "counts"])
def test_a_link_of_a_bundle_that_is_missing_after_a_reboot(daemon, port_map):
    files = {"device_id", "physical_id", "num_hops", "num_links", *["port_num"] * port_map}
    node = watch(daemon, booted(platforms.mi250x(xgmi_files=files)))
    healthy = daemon.get("Fingerprint")
    with daemon.stopped():
        node.reboot(dead=(0, 1), outcome="fewer-links")
    subject = node.link_ids(0, 1)[0] if port_map else node.path_id(0, 1)
    expect_problems(daemon, ("link-degraded", subject, "bundle-short"))
    assert daemon.get("Health") == "warning"
    assert daemon.get("Fingerprint") != healthy
    with daemon.stopped():
        node.reboot()
    wait_for_problems(daemon)

    with daemon.stopped():
        node.reboot(dead=(0, 1), outcome="fewer-links")
    wait_for_problems(daemon, ("link-degraded", subject, "bundle-short"))
    daemon.call("AcceptBaseline", "s", subject)
    expect_problems(daemon)
