# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""History follows a board, and expectations stay with a slot."""

import pytest

from sim import platforms
from sim.amd import platforms as amd_platforms


def errors(warp, gpu):
    return warp.describe()["devices"][warp.node.addresses[gpu]]["counters"]["xgmi_correctable"]


def test_a_replaced_board_starts_clean_and_one_that_returns_has_its_history(warp):
    node = warp.watch(platforms.mi300x())
    gpu = node.addresses[3]
    node.add_ras_errors(3, correctable=2000)
    warp.run()
    warp.expect(("device-errors", gpu))
    old = warp.describe()["devices"][gpu]["uuid"]

    with warp.rebooted():
        node.replace_gpu(3)
    replaced, _ = warp.expect(("device-replaced", gpu), ("device-restored", gpu))
    assert (replaced.severity, replaced.details["old_board"]) == ("info", old)
    assert errors(warp, 3) == 0
    slot = warp.describe()["devices"][gpu]
    assert (slot["replacements"], slot["previous_board"]) == (1, old)

    with warp.rebooted(crash=True):
        node.replace_gpu(3)
    warp.expect(("device-replaced", gpu))
    assert errors(warp, 3) == 2000


def test_boards_that_change_places_take_their_counters_along(warp):
    node = platforms.mi300x()
    node.add_ras_errors(0, correctable=7)
    warp.watch(node)
    first, second = node.gpus[:2]
    warp.power_cycle()
    first.unique_id, second.unique_id = second.unique_id, first.unique_id
    node.reboot()
    warp.start()
    assert (errors(warp, 0), errors(warp, 1)) == (0, 7)
    assert {event.kind for event in warp.events} == {"device-replaced"}


def moved(monkeypatch, old, buses):
    """The same boards at other addresses."""
    monkeypatch.setattr(amd_platforms, "OAM_BUSES", buses)
    new = platforms.mi300x()
    for board, same in zip(old.gpus, new.gpus, strict=True):
        same.unique_id = board.unique_id
    return new


@pytest.mark.parametrize("driver_is_late", [False, True], ids=["identified", "by-order"])
@pytest.mark.parametrize(
    "buses",
    [
        (0x08, 0x2A, 0x4A, 0x68, 0x88, 0xAA, 0xCA, 0xE8),
        (0x27, 0x47, 0x65, 0x75, 0xA7, 0xC7, 0xE5, 0xF5),
    ],
    ids=["all-new", "overlapping"],
)
def test_a_node_whose_addresses_all_shift_has_lost_no_gpu(warp, monkeypatch, buses, driver_is_late):
    old = platforms.mi300x()
    old.add_ras_errors(2, correctable=7)
    warp.watch(old)
    fingerprint = warp.describe()["fingerprint"]
    warp.power_cycle()
    new = moved(monkeypatch, old, buses)
    if driver_is_late:
        new.unload_driver()
    warp.watch(new)
    new.load_driver()
    warp.run(3)
    warp.wait(200)

    (changed,) = warp.expect(("baseline-changed", ""))
    assert changed.details["reason"] == "addresses-changed"
    with warp.stopped(crash=True):
        pass
    shown = warp.describe()
    assert list(shown["devices"]) == new.addresses
    assert (shown["health"], shown["fingerprint"]) == ("ok", fingerprint)
    assert [errors(warp, gpu) for gpu in range(8)] == [0, 0, 7, 0, 0, 0, 0, 0]


def test_a_gpu_that_is_lost_during_a_shift_is_still_missed(warp, monkeypatch):
    old = warp.watch(platforms.mi300x())
    warp.power_cycle()
    new = moved(monkeypatch, old, (0x08, 0x2A, 0x4A, 0x68, 0x88, 0xAA, 0xCA, 0xE8))
    new.reboot(missing=[4])
    warp.watch(new)
    warp.wait(200)
    warp.expect(("baseline-changed", ""), ("device-lost", old.addresses[4]))


@pytest.mark.parametrize("other", ["same-kind", "another-kind"])
def test_a_cloned_disk_sets_the_baseline_aside(warp, other):
    node = warp.watch(platforms.mi300x())
    node.add_ras_errors(0, correctable=7)
    node.remove(5)
    warp.run()
    warp.expect(("device-lost", node.addresses[5]))

    warp.power_cycle()
    clone = platforms.mi300x() if other == "same-kind" else platforms.mi210()
    for gpu in range(8):
        clone.replace_gpu(gpu)
    warp.watch(clone)
    warp.wait(200)
    _, changed = warp.expect(("device-restored", node.addresses[5]), ("baseline-changed", ""))
    assert changed.details["reason"] == "other-hardware"
    shown = warp.describe()
    assert (shown["health"], list(shown["devices"])) == ("ok", sorted(clone.addresses))
    assert errors(warp, 0) == 0
