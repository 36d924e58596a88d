# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Faults that the witnesses could miss between them, and parts that they could blame."""

import pytest

from sim import platforms
from sim.nvidia import parts
from sim.nvidia.platforms import Builder
from sim.rails import IB, hgx, tray

from .first_sight import alarms, first_sight, is_plain, settle


@pytest.mark.parametrize("device", [0x2324, 0x230E, 0x20F3], ids=["H800", "H20-NVL16", "A800"])
def test_a_switch_without_any_link_on_a_board_of_like_siblings(warp, device):
    node = platforms.hgx_a100() if device < 0x2300 else platforms.hgx_h200()
    for gpu in node.gpus:
        gpu.function.device = device
    assert not is_plain(first_sight(warp, node.darken_switch(1))), warp.check()


@pytest.mark.parametrize("case", ["switch", "hive", "nic"])
def test_a_site_profile_does_not_unsay_the_other_witnesses(warp, tmp_path, case):
    if case == "switch":
        node = platforms.hgx_h200().darken_switch(1)
    elif case == "hive":
        node = platforms.mi300x()
        node.reboot(dead=(0, 1), outcome="no-hive")
    else:
        node = hgx(IB, 1, 0, lone=8)
        node.remove(node.nics[2])
    assert not is_plain(first_sight(warp, node))
    profile, gpu = tmp_path / "site.conf", node.function(0)
    profile.write_text(f"[Profile]\nDevices={gpu.vendor:x}:{gpu.device:x}\nGPUs=8\n")
    warp.stop(crash=True)
    for path in (warp.directory / "state").iterdir():
        path.unlink()
    (warp.directory / "config").write_text(f"[Daemon]\nProfile={profile}\n")
    warp.start()
    assert not is_plain(settle(warp)), warp.check()


def test_accepting_one_missing_gpu_does_not_cover_another(warp):
    node = platforms.hgx_h200()
    first_sight(warp, node)
    node.remove(3)
    warp.run(3)
    warp.ask("accept", node.addresses[3])
    node.replace_gpu(3)
    with warp.rebooted(missing=[5]):
        pass
    assert settle(warp).startswith("CRITICAL"), (warp.check(), warp.events[-1])


@pytest.mark.parametrize("then", ["mended", "one cable dead"])
def test_the_acceptance_of_a_gpu_that_was_never_joined_ends(warp, then):
    node = platforms.mi300a()
    node.reboot(alone=0)
    assert alarms(first_sight(warp, node))
    warp.ask("accept", "")
    with warp.rebooted(**{} if then == "mended" else {"dead": (0, 1), "outcome": "fewer-links"}):
        pass
    line = settle(warp)
    if then == "mended":
        assert [e["subject"] for e in warp.describe()["excuses"] if e["subject"]] == []
    else:
        assert not is_plain(line), line


@pytest.mark.parametrize("board", ["GH200", "GB200 x 2"])
def test_a_dead_c2c_link_without_a_majority(warp, board):
    if board == "GH200":
        builder = Builder(parts.H200._replace(name="GH200", device=0x2342, links=0, c2c_links=10))
        builder.gpu(1)
        node = builder.node(580)
    else:
        node = platforms.gb200_tray()
        node.reboot(missing=[2, 3])
    node.drop_link(0, "c2c1")
    assert not is_plain(first_sight(warp, node, hosting=None)), warp.check()


@pytest.mark.parametrize(
    ("platform", "hosting"),
    [(platforms.hgx_b200, "bare-metal"), (tray, None)],
    ids=["B200", "GB200"],
)
def test_one_gpu_of_a_switched_board(warp, platform, hosting):
    node = platform()
    node.reboot(missing=range(1, len(node.gpus)))
    assert not is_plain(first_sight(warp, node, hosting=hosting)), warp.check()


def test_three_gpus_of_four_in_mig_mode(warp):
    node = platforms.a100_mesh()
    for gpu in range(3):
        node.set_mig(gpu)
    assert not alarms(first_sight(warp, node)), warp.check()


def test_one_card_of_an_mi250x_board_is_passed_through(warp):
    node = platforms.mi250x()
    node.bind(0, "vfio-pci")
    node.bind(1, "vfio-pci")
    assert not alarms(first_sight(warp, node)), warp.check()


def test_an_mi300x_that_joins_no_hive_is_one_problem(warp):
    node = platforms.mi300x()
    node.reboot(alone=3)
    first_sight(warp, node)
    assert warp.problems() == [("device-isolated", node.addresses[3], "no-links")]


def test_accepting_a_gpu_that_joins_no_hive_accepts_no_healthy_path(warp):
    node = platforms.mi300x()
    node.reboot(alone=3)
    first_sight(warp, node)
    for _, subject, _ in warp.problems():
        warp.ask("accept", subject)
    with warp.rebooted():
        pass
    assert is_plain(settle(warp)), warp.check()
