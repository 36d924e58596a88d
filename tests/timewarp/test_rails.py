# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Which NICs are rails, in layouts where they are not simply one beside each GPU."""

import pytest

from sim import network, platforms
from sim.nvidia import parts
from sim.nvidia.platforms import Builder
from sim.rails import IB, ROCE, flat_guest, hgx, tray

from .first_sight import alarms, first_sight, is_plain, settle


@pytest.mark.parametrize("hosting", ["guest", "bare-metal"])
def test_one_faster_nic_does_not_make_management_of_eight_rails(warp, hosting):
    if hosting == "guest":
        node = flat_guest(ROCE, frontend=400)
    else:
        node = hgx(ROCE, 1, 0, lone=8, gigabits=200, storage=2, storage_rate=400)
    first_sight(warp, node, hosting=hosting)
    node.nics[3].drop()
    assert alarms(settle(warp)), warp.check()


def test_a_dead_rail_stays_a_problem_when_another_gets_faster(warp):
    node = flat_guest(ROCE)
    first_sight(warp, node, hosting="guest")
    node.nics[1].drop()
    assert alarms(settle(warp))
    node.nics[0].set(gigabits=400)
    assert alarms(settle(warp)), warp.check()


def test_a_rail_that_was_accepted_as_slow_is_still_judged(warp):
    node = hgx(ROCE, 1, 0, lone=8, storage=2)
    first_sight(warp, node)
    nic = node.nics[0].set(gigabits=200)
    assert alarms(settle(warp))
    warp.ask("accept", nic.link_id)
    accepted = settle(warp)
    nic.drop()
    assert (accepted.split(":")[0], settle(warp).split(":")[0]) == ("OK (accepted)", "CRITICAL")


LAYOUTS = {
    "two ports for each GPU": lambda: hgx(IB, 1, 2),
    "four rails on a switch, and storage": lambda: hgx(IB, 4, 4, storage=1),
    "rails on root ports, and storage": lambda: hgx(IB, 1, 0, lone=8, storage=1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_rail_that_is_down_with_a_lid_where_nics_outnumber_gpus(warp, layout):
    node = LAYOUTS[layout]()
    node.nics[1].drop()
    assert not is_plain(first_sight(warp, node)), warp.check()


def test_a_slow_rail_where_two_gpus_share_a_switch(warp):
    node = hgx(IB, 2, 2, storage=2)
    node.nics[1].set(gigabits=200)
    config = "[Network]\nFabric=mlx5_[0-7]\n"
    assert not is_plain(first_sight(warp, node, config)), warp.check()


@pytest.mark.parametrize("fault", ["down", "slow", "gone"])
def test_three_bad_rails_of_eight_are_at_least_a_doubt(warp, fault):
    node = platforms.hgx_h200_nics(layer=ROCE)
    for nic in node.nics[5:]:
        if fault == "gone":
            node.remove(nic)
        elif fault == "slow":
            nic.set(gigabits=200)
        else:
            nic.drop()
    assert not is_plain(first_sight(warp, node)), warp.check()


@pytest.mark.parametrize("config", ["", "[Network]\nFabric=mlx5_[0-3]\n"], ids=["", "named"])
def test_three_rails_for_eight_gpus_are_at_least_a_doubt(warp, config):
    node = hgx(IB, 4, 2)
    node.remove(node.nics[3])
    assert not is_plain(first_sight(warp, node, config)), warp.check()


def test_no_rail_has_a_driver_beside_a_working_front_end(warp):
    node = tray(IB)
    for nic in node.nics:
        node.unbind(nic)
    assert not is_plain(first_sight(warp, node, hosting=None)), warp.check()


def test_excluding_a_management_nic_hides_no_missing_rail(warp):
    node = hgx(IB, management=1)
    node.remove(node.nics[2])
    line = first_sight(warp, node, "[Daemon]\nExclude=mlx5_30\n")
    assert line.startswith(f"OK (unverified): cannot vouch for the NIC of {node.addresses[2]}")


@pytest.mark.parametrize("profile", [False, True])
def test_a_rail_that_is_passed_through_from_the_start(warp, tmp_path, profile):
    node, path = platforms.hgx_h200_nics(), tmp_path / "site.conf"
    lines = "".join(f"NIC=mlx5_{i} 400Gb/s PXB GPU{i}\n" for i in range(8))
    path.write_text(f"[Profile]\nDevices=10de:2335\nGPUs=8\nLinkType=nvlink\nLinks=18\n{lines}")
    node.bind(node.nics[2], "vfio-pci")
    line = first_sight(warp, node, f"[Daemon]\nProfile={path}\n" if profile else "")
    assert line.startswith("OK (passthrough)"), line


@pytest.mark.parametrize("storage", [0, 2])
@pytest.mark.parametrize("passed", ["GPU", "NIC", "GPU and NIC"])
@pytest.mark.parametrize("slow", [False, True])
def test_parts_that_are_passed_through_hide_no_slow_rail(warp, passed, storage, slow):
    node = hgx(IB, storage=storage)
    if "GPU" in passed:
        node.bind(7, "vfio-pci")
    if "NIC" in passed:
        node.bind(node.nics[7], "vfio-pci")
    if slow:
        node.nics[0].set(gigabits=200)
    line = first_sight(warp, node)
    assert [subject for _, subject, _ in warp.problems()] == [node.nics[0].link_id] * slow, line


def test_spare_ports_stay_spare_beside_gpus_that_are_passed_through(warp):
    node = hgx(IB, 2, 2)
    for nic in node.nics[1::2]:
        nic.unplug()
    for gpu in 6, 7:
        node.bind(gpu, "vfio-pci")
    assert not alarms(first_sight(warp, node)), warp.check()


def test_a_gpu_on_a_root_port_needs_no_nic_on_its_switch(warp):
    builder = Builder(parts.A100_PCIE._replace(name="NVIDIA L40S", device=0x26B9, links=0))
    *slots, to_nic = builder.hierarchy.switch(builder.root_port(0x10), range(0x12, 0x16))
    for slot in slots:
        builder.gpu_below(slot)
    builder.gpu(0x40)
    node = builder.node(580)
    network.add_nic(node, to_nic, "mlx5_0", "ib0")
    assert not alarms(first_sight(warp, node)), warp.check()


def test_a_spare_port_beside_four_rails_and_a_storage_port(warp):
    node = hgx(IB, 1, 0, lone=4, storage=2)
    node.storage[1].unplug()
    assert not alarms(first_sight(warp, node)), warp.check()


def test_a_dead_rail_is_not_blamed_on_the_storage_nics_too(warp):
    node = hgx(ROCE, 1, 0, lone=8, storage=2, storage_rate=200)
    nic = node.nics[1].drop()
    first_sight(warp, node)
    assert [subject for _, subject, _ in warp.problems()] == [nic.link_id]
