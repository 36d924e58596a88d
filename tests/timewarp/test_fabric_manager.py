# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""One problem for a fabric manager that is stopped, stuck or unseen, and none for the GPUs."""

import pytest

from sim import network, platforms
from sim.nvidia.parts import Error

from .first_sight import first_sight, settle

STOPPED = [("fabric-degraded", "", "fabric-manager-stopped")]
NOT_READY = [("fabric-degraded", "", "fabric-manager-not-ready")]
ON_HOSTS = ["hgx_a100", "hgx_h200"]


def build(name, place=None, **options):
    node = platforms.ALL[name](**options)
    node.manager.place = place or node.manager.place
    return node


def in_guest(name):
    """The host keeps the switches."""
    node = build(name, "elsewhere")
    for switch in node.switches:
        node.remove(switch)
    for port in node.ports():
        port.far = port.far._replace(device="nvfabric", number=None)
    return node


def unseen(warp):
    devices = warp.describe()["devices"].values()
    gaps = [gap for device in devices for gap in device["unobserved"]]
    return {gap["detail"] for gap in gaps if gap["source"] == "fabric_manager"}


@pytest.mark.parametrize("place", ["service", "container"])
@pytest.mark.parametrize("name", ON_HOSTS)
def test_one_that_stops_is_critical_though_every_link_is_up(warp, name, place):
    node = warp.watch(build(name, place))
    assert (warp.check()[:3], unseen(warp)) == ("OK:", set())
    node.set_manager(running=False)
    warp.run(3)
    assert (warp.check()[:7], warp.events) == ("UNKNOWN", [])
    warp.wait(20)
    assert warp.problems() == STOPPED
    assert "fabric manager is not running" in warp.check()
    assert "ok" not in {warp.describe()["devices"][gpu]["health"] for gpu in node.addresses}

    with warp.stopped():
        pass
    warp.run(3)
    node.drop_link(2, 1)
    warp.run(3)
    node.mend_link(2, 1)
    node.set_manager(running=True)
    warp.run(3)
    link = node.link_id(2, 1)
    assert sorted((event.kind, event.subject) for event in warp.events) == [
        ("fabric-degraded", ""),
        ("fabric-restored", ""),
        ("link-down", link),
        ("link-up", link),
    ]
    assert warp.check().startswith("OK:")


@pytest.mark.parametrize("known", [False, True], ids=["first-sight", "known"])
@pytest.mark.parametrize("name", ON_HOSTS)
def test_one_that_never_starts_is_blamed_in_place_of_eight_gpus(warp, name, known):
    node = build(name)
    if known:
        warp.watch(node)
        with warp.rebooted(), node.batch():
            node.set_manager(running=False)
            node.await_manager()
        warp.run(3)
        assert warp.events == []
        settle(warp)
    else:
        node.set_manager(running=False)
        node.await_manager()
        first_sight(warp, node)
    (problem,) = warp.expect(("fabric-degraded", ""))
    assert warp.problems() == STOPPED
    assert "servic" not in problem.details["action"]

    # It brings the GPUs up one after another.
    node.set_manager(running=True, ready=False)
    for gpu in range(8):
        warp.run(1.5)
        node.join_fabric(gpu)
    node.set_manager(ready=True)
    warp.run(3)
    warp.expect(("fabric-restored", ""))
    assert warp.check().startswith("OK:")


def test_a_restart_that_trains_the_links_again_raises_nothing(warp):
    node = warp.watch(build("hgx_a100"))
    node.set_manager(running=False)
    warp.run(4)
    node.set_manager(running=True, ready=False)
    node.await_manager()
    warp.run(4)
    warp.wait(60)
    node.join_fabric()
    node.set_manager(ready=True)
    assert settle(warp).startswith("OK:")
    warp.expect()


@pytest.mark.parametrize("name", ON_HOSTS)
def test_one_that_runs_and_gets_nowhere_is_not_called_stopped(warp, name):
    node = build(name)
    node.set_manager(running=False)
    node.await_manager()
    first_sight(warp, node)
    node.set_manager(running=True, ready=False)
    settle(warp)
    assert warp.problems() == NOT_READY


def test_a_gpu_that_stays_dark_is_at_fault_once_the_fabric_is_up(warp):
    node = build("hgx_a100")
    node.set_manager(running=False)
    node.await_manager()
    first_sight(warp, node)
    with node.batch():
        node.set_manager(running=True)
        node.join_fabric()
        node.isolate(5)
    settle(warp)
    assert [problem[:2] for problem in warp.problems()] == [("device-isolated", node.addresses[5])]


def test_it_is_not_blamed_when_it_has_done_its_work(warp):
    node = build("hgx_a100")
    node.await_manager()
    first_sight(warp, node)
    assert [kind for kind, _, _ in warp.problems()] == ["device-isolated"] * 8


@pytest.mark.parametrize("name", [*ON_HOSTS, "hgx_b200", "gb200_tray"])
def test_one_that_runs_elsewhere_is_not_seen_and_is_the_first_suspect(warp, name):
    node = in_guest(name) if name in ON_HOSTS else build(name)
    assert first_sight(warp, node, hosting="guest").startswith("OK")
    assert unseen(warp) == {"it runs outside this system, where the switches are managed"}

    with warp.rebooted(), node.batch():
        node.set_manager(running=False)
        node.await_manager()
    settle(warp)
    warp.expect(("fabric-degraded", ""))
    assert warp.problems() == NOT_READY


def test_a_guest_that_has_never_had_a_link_suspects_it_too(warp):
    node = in_guest("hgx_a100")
    node.set_manager(running=False)
    node.await_manager()
    first_sight(warp, node, hosting="guest")
    assert warp.problems() == NOT_READY


@pytest.mark.parametrize("branch, registers", [(580, False), (615, True)])
def test_where_the_driver_does_not_tell_systemd_does(warp, branch, registers):
    node = build("hgx_h200", "container", branch=branch)
    node.set_manager(registers=registers)
    assert first_sight(warp, node).startswith("OK:")
    assert unseen(warp) == {"neither the driver nor systemd shows whether it runs"}

    node.set_manager(place="service")
    warp.run(3)
    assert unseen(warp) == set()
    with warp.stopped():
        node.set_manager(running=False)
    settle(warp)
    assert warp.problems() == STOPPED


@pytest.mark.parametrize("name", ON_HOSTS)
def test_gpus_outside_any_active_partition_are_excused(warp, name):
    node = build(name)
    node.set_manager(mode=1)
    node.await_manager()
    assert first_sight(warp, node).startswith("OK (unassigned):")
    node.join_fabric()
    assert settle(warp).startswith("OK:")
    node.await_manager()
    assert settle(warp).startswith("OK (unassigned):")
    warp.expect()

    node.set_manager(running=False)
    settle(warp)
    assert warp.problems() == STOPPED


@pytest.mark.parametrize("name", ["a100_mesh", "h100_pcie_bridged", "a100_pcie"])
def test_gpus_without_switches_need_none(warp, name):
    warp.watch(build(name))
    settle(warp)
    assert (warp.events, unseen(warp)) == ([], set())


def test_gpus_in_mig_mode_need_none(warp):
    node = warp.watch(build("hgx_a100"))
    with node.batch():
        for gpu in node.gpus:
            node.set_mig(gpu)
        node.set_manager(running=False)
    assert settle(warp).startswith("OK (mig):")


def test_a_release_neither_opens_nor_closes_its_problem(warp):
    node = warp.watch(build("hgx_h200"))
    node.set_manager(running=False)
    settle(warp)
    warp.ask("release", 3600)
    settle(warp)
    warp.expect(("fabric-degraded", ""))


def test_a_hopper_without_links_is_broken_in_any_mode(warp):
    node = build("hgx_h200")
    node.set_manager(mode=1)
    node.await_manager()
    first_sight(warp, node)
    node.drop_link(1, 0)
    node.isolate(4)
    settle(warp)
    assert {subject for _, subject, _ in warp.problems()} == {node.addresses[4], node.link_id(1, 0)}


def test_one_that_is_stuck_excuses_no_gpu(warp):
    node = build("hgx_a100")
    node.set_manager(mode=1, ready=False)
    node.await_manager()
    first_sight(warp, node)
    assert warp.problems() == NOT_READY
    assert "unassigned" not in {excuse["kind"] for excuse in warp.describe()["excuses"]}


def test_one_that_stopped_while_the_daemon_was_not_running_is_found(warp):
    node = warp.watch(build("hgx_h200", "container"))
    with warp.stopped(crash=True):
        node.set_manager(running=False)
    settle(warp)
    assert warp.problems() == STOPPED


def test_one_that_keeps_crashing_is_at_fault(warp):
    node = warp.watch(build("hgx_h200"))
    for _ in range(3):
        node.set_manager(running=False)
        warp.run(8)
        node.set_manager(running=True, ready=False)
        warp.run(3)
    settle(warp)
    assert warp.problems() == NOT_READY
    assert warp.events[0].kind == "fabric-degraded"


def test_it_may_restart_together_with_the_daemon(warp):
    node = warp.watch(build("hgx_a100"))
    with warp.stopped():
        node.set_manager(ready=False)
    warp.run(30)
    node.set_manager(ready=True)
    assert settle(warp).startswith("OK:")
    warp.expect()


def test_a_registration_that_cannot_be_read_does_not_blame_it(warp):
    node = build("gb200_tray")
    for gpu in node.gpus:
        node.answer(gpu, "nvmlDeviceGetGpuFabricInfoV", Error.UNKNOWN, 0x03000028)
    first_sight(warp, node)
    assert warp.problems() == []


def test_one_that_has_left_the_driver_is_at_fault_though_its_service_has_a_process(warp):
    node = warp.watch(build("hgx_h200"))
    node.set_manager(registers=False)
    settle(warp)
    assert warp.problems() == NOT_READY


def test_on_a_b200_it_runs_where_the_switches_management_nic_is(warp):
    node = build("hgx_b200", "service")
    network.add_lone_nic(node, 0x44, "mlx5_6", "ib6").set(vpd=b"\x82\0VA\x0bSMDL=SW_MNG")
    node.set_manager(registers=False)
    assert (first_sight(warp, node)[:3], unseen(warp)) == ("OK:", set())
    node.set_manager(running=False)
    settle(warp)
    assert warp.problems() == STOPPED


def test_a_service_that_fails_where_none_is_needed_is_no_fault(warp):
    """A rack's trays and cloud images often have it enabled."""
    node = build("gb200_tray", "service")
    node.set_manager(running=False)
    assert first_sight(warp, node).startswith("OK:")
