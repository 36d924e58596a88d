# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Flapping, and errors that grow."""

import pytest

from sim import platforms

HOUR, DAY = 3600, 86400
# Drops that are seconds apart are also repeated outages.
ONLY_FLAPPING = "[Thresholds]\nOutages=0\n"


def flap(warp, node, times, apart=30):
    for _ in range(times):
        node.drop_cable(0, 1)
        warp.run(0.5)
        node.mend_cable(0, 1)
        warp.run(0.5)
        warp.wait(apart)


def one_drop(node):
    link, path = node.link_ids(0, 1)[0], node.path_id(0, 1)
    kinds = "link-down", "path-weight-increased", "link-up", "path-restored"
    return list(zip(kinds, [link, path] * 2, strict=True))


def start_flapping(warp):
    node = warp.watch(platforms.mi300x(), ONLY_FLAPPING)
    link = node.link_ids(0, 1)[0]
    flap(warp, node, 20)
    warp.expect(*one_drop(node) * 3, ("link-flapping", link))
    return node, link


def test_flapping_stands_in_for_the_repeats_until_long_quiet(warp):
    node, link = start_flapping(warp)
    shown = warp.describe()
    assert (shown["health"], shown["links"][link]["health"]) == ("warning", "flapping")
    assert shown["links"][link]["counters"]["down_events"] == 20
    with warp.rebooted():
        pass
    warp.wait(23 * HOUR)
    warp.expect()
    warp.wait(HOUR)
    warp.expect(("link-restored", link))


def test_an_acknowledgement_at_either_end_starts_the_count_anew(warp):
    node, link = start_flapping(warp)
    warp.ask("acknowledge", node.link_ids(0, 1)[1])
    flap(warp, node, 1)
    restored, _, _, up, _ = warp.expect(("link-restored", link), *one_drop(node))
    assert (restored.details["reason"], up.details.get("reason")) == ("acknowledged", None)


def test_a_flapping_link_that_stays_down_is_down(warp):
    node, link = start_flapping(warp)
    node.drop_cable(0, 1)
    warp.run(7)
    warp.expect(*one_drop(node)[:2])
    warp.ask("acknowledge", link)
    warp.expect(("link-restored", link))
    assert warp.describe()["health"] == "critical"


def test_drops_far_apart_are_no_flapping(warp):
    node = warp.watch(platforms.mi300x(), ONLY_FLAPPING)
    flap(warp, node, 6, apart=HOUR)
    warp.expect(*one_drop(node) * 6)


def test_a_lifetime_total_is_only_a_starting_point(warp):
    node = platforms.hgx_h200()
    node.add_link_counts(0, 3, crc_errors=5_000_000, recoveries=900)
    warp.watch(node)
    with warp.rebooted():
        node.add_link_counts(0, 3, crc_errors=6_000_000)
    warp.wait(HOUR)
    node.add_link_counts(0, 3, crc_errors=30)
    warp.run()
    warp.expect()

    node.add_link_counts(0, 3, crc_errors=1500)
    warp.run()
    (errors,) = warp.expect(("link-errors", node.link_id(0, 3)))
    assert (errors.details["reason"], errors.details["counter"]) == ("error-rate", "crc_errors")
    assert warp.describe()["links"][errors.subject]["health"] == "degraded"
    warp.wait(DAY)
    warp.expect(("link-restored", errors.subject))


@pytest.mark.parametrize("alone", [True, False], ids=["one-link", "every-link"])
def test_slowly_rising_recoveries_that_stand_out(warp, alone):
    node = warp.watch(platforms.gb200_tray())
    links = [(2, 7)] if alone else [(gpu, link) for gpu in range(4) for link in range(18)]
    for _ in range(6):
        with node.batch():
            for gpu, link in links:
                node.add_link_counts(gpu, link, recoveries=4)
        warp.wait(HOUR)
        with warp.stopped():
            pass
    events = warp.expect(*[("link-errors", node.link_id(2, 7))] * alone)
    assert [event.details["reason"] for event in events] == ["error-outlier"] * alone


def test_errors_at_both_ends_of_a_cable_are_one_problem(warp):
    node = warp.watch(platforms.a100_mesh())
    ends = node.link_ids(0, 1)
    for gpu, end in enumerate(ends):
        node.add_link_counts(gpu, int(end.split("nvlink")[1]), replays=5000)
    warp.run()
    warp.expect(("link-errors", ends[0]))


def test_errors_on_a_shared_uplink_are_one_problem(warp):
    node = warp.watch(platforms.pcie_only())
    _, root_port = node.function(1).links()[1]
    node.add_aer_errors(root_port, 5000)
    warp.run()
    warp.expect(("link-errors", node.pcie_link_ids(0)[1]))


def test_what_grew_while_the_daemon_was_away_is_spread_over_that_time(warp):
    node = warp.watch(platforms.mi300x())
    with warp.stopped(seconds=20 * DAY):
        node.add_ras_errors(0, correctable=3000)
    warp.run()
    warp.expect()


@pytest.mark.parametrize("counts", [{"correctable": 1533}, {"uncorrectable": 1}], ids=str)
def test_ras_counts_are_errors_of_the_device(warp, counts):
    node = warp.watch(platforms.mi250x())
    node.add_ras_errors(4, **counts)
    warp.run()
    warp.expect(("device-errors", node.addresses[4]))
    warp.ask("acknowledge", "")
    warp.expect(("device-restored", node.addresses[4]))


def test_the_thresholds_are_configurable(warp):
    node = warp.watch(platforms.mi250x(), "[Thresholds]\nCorrectedErrors=5\nUncorrectedErrors=0\n")
    node.add_ras_errors(1, uncorrectable=50)
    node.add_ras_errors(2, correctable=5)
    warp.run()
    warp.expect(("device-errors", node.addresses[2]))


def test_excluding_a_gpu_ends_its_flapping_once(warp):
    node, link = start_flapping(warp)
    with warp.stopped():
        (warp.directory / "config").write_text(f"[Daemon]\nExclude={node.addresses[1]}\n")
    warp.run(5)
    warp.expect(("link-restored", link))


@pytest.mark.parametrize("gpu", [0, 1])
def test_a_new_board_at_either_end_ends_flapping(warp, gpu):
    node, link = start_flapping(warp)
    with warp.rebooted():
        node.replace_gpu(gpu)
    warp.run()
    warp.expect(("device-replaced", node.addresses[gpu]), ("link-restored", link))


def test_excluding_a_gpu_ends_the_flapping_of_a_cable_that_was_given_up(warp):
    node, link = start_flapping(warp)
    node.drop_cable(0, 1)
    warp.run(7)
    warp.ask("accept", link)
    down, longer, up, restored = one_drop(node)
    warp.expect(down, longer, ("baseline-changed", link), restored, up)
    with warp.stopped():
        (warp.directory / "config").write_text(f"[Daemon]\nExclude={node.addresses[0]}\n")
    warp.run(5)
    warp.expect(("link-restored", link))


@pytest.mark.parametrize("how", ["accepted", "excluded"])
def test_a_nic_that_leaves_the_fabric_ends_its_flapping_once(warp, how):
    nic = warp.watch(platforms.pcie_with_nics()).nics[0]
    nic.count(link_downed=4)
    warp.run(2)
    nic.drop()
    warp.run(7)
    warp.expect(("link-flapping", nic.link_id), ("link-down", nic.link_id))

    if how == "accepted":
        warp.ask("accept", nic.link_id)
    else:
        with warp.stopped():
            (warp.directory / "config").write_text(f"[Daemon]\nExclude={nic.address}\n")
    warp.run(5)
    assert [event.kind for event in warp.events].count("link-flapping") == 1
    assert warp.describe()["health"] == "ok"
