# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A link-down and its link-up say so if the time between them is not the outage's length."""

import pytest

from sim import platforms

from .test_clock_steps import step


@pytest.fixture
def nic(warp):
    nic = warp.watch(platforms.pcie_with_nics()).nics[0]
    warp.run()
    return nic


def timed(warp, nic):
    warp.run(3)
    events = warp.expect(("link-down", nic.link_id), ("link-up", nic.link_id))
    return [event.details.get("timed", True) for event in events]


def test_a_watched_outage_is_timed_and_one_between_samples_is_not(warp, nic):
    nic.drop()
    warp.run(20)
    nic.mend()
    assert timed(warp, nic) == [True, True]
    nic.blink()
    assert timed(warp, nic) == [False, True]


def test_a_drop_while_the_daemon_is_stopped(warp, nic):
    with warp.stopped():
        nic.drop()
    warp.run()
    nic.mend()
    assert timed(warp, nic) == [False, True]


def test_a_repair_across_a_reboot(warp, nic):
    nic.drop()
    warp.run()
    with warp.rebooted():
        nic.mend()
    assert timed(warp, nic) == [True, False]


def test_a_link_that_does_not_train(warp, nic):
    with warp.rebooted():
        nic.drop()
    warp.wait(600)
    nic.mend()
    assert timed(warp, nic) == [False, True]


@pytest.mark.parametrize("seconds", [-5, 3600])
def test_a_step_of_the_clock(warp, nic, seconds):
    nic.drop()
    warp.run(10)
    step(warp, seconds)
    nic.mend()
    assert timed(warp, nic) == [True, False]


def test_a_step_of_the_clock_during_any_other_problem(warp):
    node = warp.watch(platforms.mi300x())
    for seconds, expected in (0, True), (3600, False):
        node.set_pcie_link(0, width=8)
        warp.run(10)
        step(warp, seconds)
        node.set_pcie_link(0, width=16)
        warp.run(10)
        assert warp.events[-1].kind == "link-restored"
        assert warp.events[-1].details.get("timed", True) == expected
