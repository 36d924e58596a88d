# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What a verification holds against a part, and what it clears."""

import pytest

from sim import platforms

from .test_findings import findings
from .test_repeated_outages import DAY, HOUR, cable_fails, condemned, play
from .trial import Trial


def corrupt_cable(trial):
    ends = set(trial.node.addresses[:2])
    trial.built_in(outcomes=lambda *pair: "corrupt" if set(pair) == ends else None)
    link = trial.node.link_ids(0, 1)[0]
    assert trial.warp.problems() == [("verify-failed", link, "corrupt-data")]
    return link


def test_a_failure_outlasts_reboots_and_the_quiet_time(warp):
    link = corrupt_cable(Trial(warp, platforms.mi300x()))
    with warp.rebooted(crash=True):
        pass
    warp.wait(60 * DAY)
    assert warp.check().startswith(f"CRITICAL: verify-failed {link} ")
    (finding,) = findings(warp)
    assert (finding["suspect"], finding["subject"]) == ("link", link)
    assert "distrust" in finding["action"] and "wrong results" in finding["cost"]


@pytest.mark.parametrize("how", ["pass", "ack", "near-board", "far-board"])
def test_what_ends_a_failure(warp, how):
    trial = Trial(warp, platforms.mi300x())
    node = trial.node
    link = corrupt_cable(trial)
    if how == "pass":
        trial.built_in()
    elif how == "ack":
        warp.ask("acknowledge", link)
    else:
        with warp.rebooted():
            node.replace_gpu(int(how == "far-board"))
    with warp.stopped(crash=True):
        pass
    assert warp.problems() == []


def test_excluding_a_device_for_a_while_only_hides_a_failure(warp):
    link = corrupt_cable(Trial(warp, platforms.mi300x()))
    exclusion = f"[Daemon]\nExclude={warp.node.addresses[1]}\n"
    for config, expected in (exclusion, []), ("", [("verify-failed", link, "corrupt-data")]):
        with warp.stopped():
            (warp.directory / "config").write_text(config)
        warp.run()
        assert warp.problems() == expected


def test_a_worse_failure_replaces_a_lesser_one_but_not_the_reverse(warp):
    trial = Trial(warp, platforms.mi300x())
    pairs = [(a, b) for a in range(8) for b in range(8) if a != b and {a, b} != {0, 1}]
    trial.command(pairs=pairs)
    ((_, link, reason),) = warp.problems()
    assert reason == "no-share" and warp.check().startswith("WARNING")
    assert corrupt_cable(trial) == link
    trial.command(pairs=pairs)
    assert warp.problems() == [("verify-failed", link, "corrupt-data")]


def test_a_pass_ends_outages_and_flapping_and_restarts_their_counts(warp):
    trial = Trial(warp, platforms.mi300x())
    cable_fails(warp, 4, apart=30)
    assert [kind for kind, _, _ in warp.problems()] == ["link-flapping", "repeated-outages"]
    assert len(findings(warp)) == 1
    assert trial.built_in()["result"] == "pass"
    assert warp.problems() == []
    cable_fails(warp, 2, apart=30)
    assert warp.problems() == []
    cable_fails(warp, 1, apart=30)
    assert [kind for kind, _, _ in warp.problems()] == ["repeated-outages"]


def test_a_pass_clears_only_what_it_covered(warp):
    trial = Trial(warp, platforms.mi300x())
    node = trial.node
    cable_fails(warp, 3)
    cable_fails(warp, 3, ends=(2, 3))
    play(warp, *[lambda: node.isolate(0), lambda: node.reconnect(0)] * 3)
    warp.wait(HOUR)
    assert trial.built_in(0, 1)["result"] == "pass"
    assert condemned(warp) == sorted([node.addresses[0], node.link_ids(2, 3)[0]])
    assert trial.built_in()["result"] == "pass"
    assert warp.problems() == []
