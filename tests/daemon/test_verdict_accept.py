# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""AcceptBaseline."""

import pytest

from sim import platforms
from sim.verdict import booted, expect_health, expect_problems, refusal, wait_for_problems, watch

from .harness import summary


def accept(daemon, subject, *still_open):
    """The acceptance is recorded, and what it closes stays closed across a restart."""
    before = daemon.get("LastSequence")
    daemon.call("AcceptBaseline", "s", subject)
    wait_for_problems(daemon, *still_open)
    with daemon.stopped():
        pass
    expect_problems(daemon, *still_open)
    events = daemon.events(before)
    assert summary(events)[0] == ("baseline-changed", subject)
    assert {event.severity for event in events} == {"info"}


def dead_cable(node, a, b):
    return [
        ("link-down", node.link_ids(a, b)[0], "link-dropped"),
        ("path-weight-increased", node.path_id(a, b), "detour"),
    ]


def test_accepting_the_node_closes_every_problem(daemon):
    node = watch(daemon, platforms.mi300x())
    node.drop_cable(0, 1)
    node.drop_cable(2, 3)
    wait_for_problems(daemon, *dead_cable(node, 0, 1), *dead_cable(node, 2, 3))
    accept(daemon, "")
    assert (daemon.get("Health"), daemon.get("Baseline")) == ("ok", "accepted")
    node.drop_cable(4, 5)
    wait_for_problems(daemon, *dead_cable(node, 4, 5))


@pytest.mark.timewarp
@pytest.mark.parametrize("end", [0, 1])
def test_a_link_is_accepted_until_it_is_mended(daemon, end):
    node = watch(daemon, platforms.mi300x())
    others, path = dead_cable(node, 2, 3), node.path_id(0, 1)
    node.drop_cable(0, 1)
    node.drop_cable(2, 3)
    wait_for_problems(daemon, *dead_cable(node, 0, 1), *others)
    accept(daemon, node.link_ids(0, 1)[end], *others)
    assert daemon.path(path)["baseline_weight"] == 30

    node.mend_cable(0, 1)
    daemon.wait_for(lambda: daemon.path(path)["baseline_weight"] == 15)
    daemon.settle()
    node.drop_cable(0, 1)
    wait_for_problems(daemon, *dead_cable(node, 0, 1), *others)


@pytest.mark.timewarp
def test_an_nvlink_that_only_the_profile_expects_can_be_accepted(daemon):
    node = watch(daemon, booted(platforms.hgx_h200(), dead_links=[(2, 7)]))
    link = node.link_id(2, 7)
    wait_for_problems(daemon, ("link-down", link, "link-not-trained"))
    accept(daemon, link)
    node.mend_link(2, 7)
    daemon.wait_for(lambda: daemon.link(link)["health"] == "ok")
    node.drop_link(2, 7)
    wait_for_problems(daemon, ("link-down", link, "link-dropped"))


@pytest.mark.parametrize("platform", ["mi300x", "mi250x", "hgx_h200", "a100_mesh"])
def test_an_accepted_loss_is_forgotten_until_the_gpu_returns(daemon, platform):
    node = watch(daemon, platforms.ALL[platform]())
    gpu = node.addresses[2]
    lost = [("device-lost", gpu, "device-removed")]
    if platform == "mi250x":
        lost.append(("path-weight-increased", node.path_id(3, 4), "driver-weight"))
    (object_path,) = [row[4] for row in daemon.call("ListDevices") if row[0] == gpu]
    with daemon.stopped():
        node.reboot(missing=[2])
    wait_for_problems(daemon, *lost)
    accept(daemon, gpu)
    assert object_path in [message.body[0] for message in daemon.signals("InterfacesRemoved")]
    assert gpu not in daemon.describe()["devices"]
    expect_health(daemon, "ok")

    with daemon.stopped():
        node.reboot()
    expect_problems(daemon)
    with daemon.stopped():
        node.reboot(missing=[2])
    wait_for_problems(daemon, *lost)


@pytest.mark.timewarp
def test_an_isolated_gpu_can_be_accepted(daemon):
    node = watch(daemon, platforms.mi300x())
    node.isolate(2)
    wait_for_problems(daemon, ("device-isolated", node.addresses[2], "all-links-down"))
    accept(daemon, node.addresses[2])
    expect_health(daemon, "ok")


@pytest.mark.timewarp
def test_a_narrow_link_is_accepted_until_it_is_mended(daemon):
    node = watch(daemon, platforms.mi100())
    link = node.pcie_link_ids(0)[0]
    node.set_pcie_link(0, width=8)
    wait_for_problems(daemon, ("link-degraded", link, "width-reduced"))
    accept(daemon, link)
    assert daemon.link(link)["baseline_width"] == 8

    node.set_pcie_link(0)
    daemon.wait_for(lambda: daemon.link(link)["baseline_width"] == 16)
    node.set_pcie_link(0, width=8)
    wait_for_problems(daemon, ("link-degraded", link, "width-reduced"))


@pytest.mark.timewarp
def test_a_narrow_link_that_idles_keeps_its_expected_speed(daemon):
    node = watch(daemon, platforms.mi100())
    link = node.pcie_link_ids(0)[0]
    node.set_pcie_link(0, width=8, speed=2.5)
    wait_for_problems(daemon, ("link-degraded", link, "width-reduced"))
    accept(daemon, link)
    assert daemon.link(link)["baseline_speed"] == 16000


@pytest.mark.timewarp
def test_accepting_a_slow_link_lowers_its_expected_speed(daemon):
    node = platforms.mi100()
    node.set_load(0, 100)
    node.set_pcie_link(0, speed=8)
    link = watch(daemon, node, "[Thresholds]\nSlowUnderLoad=1s\n").pcie_link_ids(0)[0]
    wait_for_problems(daemon, ("link-degraded", link, "slow-under-load"))
    accept(daemon, link)
    assert daemon.link(link)["baseline_speed"] == 8000


def test_a_subject_that_does_not_exist_is_refused(daemon):
    gpu = watch(daemon, platforms.mi100()).addresses[0]
    for subject in "0000:99:00.0", f"{gpu}/xgmi99", f"{gpu}-{gpu}", f"{gpu}/", "/", "-", "x" * 999:
        assert refusal(daemon, "AcceptBaseline", "s", subject)[0] == "NoSuchSubject"
    daemon.expect_silence()
