# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Faults that come and go, and readings that are no evidence."""

import pytest

from sim import platforms
from sim.amd import metrics

from .test_early_warning import start_flapping


def test_a_slow_pcie_link_is_found_under_a_load_that_pauses(warp):
    node = warp.watch(platforms.hgx_h200())
    node.set_pcie_link(3, speed=2.5)
    for _ in range(3):
        node.set_load(3, 100)
        warp.run(12)
        node.set_load(3, 0)
        warp.run(4)
    assert warp.problems() == [("link-degraded", f"{node.addresses[3]}/pcie0", "slow-under-load")]


def test_a_link_that_is_slow_only_at_the_start_of_each_job_is_not(warp):
    node = warp.watch(platforms.hgx_h200())
    for _ in range(12):
        node.set_load(3, 100)
        warp.run(2)
        node.set_pcie_link(3)
        warp.run(2)
        node.set_load(3, 0)
        node.set_pcie_link(3, speed=2.5)
        warp.run(4)
    warp.expect()


def test_a_link_that_is_mostly_down_is_critical_until_it_stays_up(warp):
    node = warp.watch(platforms.mi300x())
    healths = []
    for _ in range(10):
        node.drop_cable(0, 1)
        warp.run(4)
        node.mend_cable(0, 1)
        warp.run(0.4)
        healths.append(warp.describe()["health"])
    assert healths[-4:] == ["critical"] * 4
    warp.run(12)
    assert warp.describe()["health"] == "warning"


def test_a_flapping_link_that_stays_down_is_critical_whatever_the_clock_says(warp):
    node, link = start_flapping(warp)
    node.drop_cable(0, 1)
    warp.run(1)
    with warp.rebooted():
        warp.wall_clock -= 3600
        node.drop_cable(0, 1)
    warp.wait(180)
    warp.run(6)
    assert ("link-down", link) in [problem[:2] for problem in warp.problems()]


@pytest.mark.parametrize("lanes", [255, 32])
def test_a_wild_reading_is_no_baseline(warp, lanes):
    node = warp.watch(platforms.mi300x())
    gpu = node.gpus[2]
    wild = metrics.encode(gpu.driver.metrics, gpu._sample() | {"xgmi_width": lanes})
    node.override(2, "gpu_metrics", wild)
    warp.run(1)
    node.restore(2, "gpu_metrics")
    warp.run(5)
    with warp.rebooted():
        pass
    warp.wait(200)
    warp.run(5)
    warp.expect()


def test_a_display_card_does_not_make_another_machine_of_one_that_lost_its_gpus(warp):
    uuid = "0f8d3c1e-5a77-4b19-9c60-2e4a7d91b3f5"
    node = platforms.mi300x()
    node.set_product_uuid(uuid)
    warp.watch(node)
    warp.power_cycle()
    node.hierarchy.endpoint(
        node.hierarchy.root_port(0x10, 8.0), (0x10DE, 0x128B), 0x030000, "nouveau"
    )
    node.reboot(uptime=warp.uptime, missing=range(8))
    warp.start()
    warp.wait(200)
    assert warp.problems() == [("device-lost", gpu, "device-removed") for gpu in node.addresses]


def test_a_tray_that_leaves_its_domain_says_so(warp):
    node = warp.watch(platforms.gb200_tray())
    node.set_fabric(clique=5)
    warp.run(10)
    (moved,) = warp.expect(("baseline-changed", ""))
    assert moved.details["reason"] == "domain-changed"
    assert [moved.details[key][-2:] for key in ("old_domain", "new_domain")] == ["/2", "/5"]
