# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the metrics keep of a problem that may have come and gone between two scrapes."""

import pytest

from sim import platforms
from sim.verdict import watch

from .stores import database, lose_a_gpu

STARTS = "gpulink_critical_problem_start_timestamp_seconds"


def expect_starts(daemon, state, *problems):
    def exported():
        series = daemon.metrics()[STARTS].items()
        return {dict(key)["subject"]: value for key, value in series if ("state", state) in key}

    starts = {problem.subject: problem.usec // 1000 / 1000 for problem in problems}
    daemon.wait_for(lambda: exported() == pytest.approx(starts, abs=1e-4), f"{state}: {starts}")


def lose_a_gpu_briefly(daemon, node, gpu):
    (lost,) = lose_a_gpu(daemon, node, gpu)
    node.answer_again(gpu)
    daemon.expect(("device-restored", lost.subject))
    return lost


def test_three_drops_of_a_port_leave_one_series_with_the_last(daemon):
    nic = watch(daemon, platforms.pcie_with_nics()).nics[1]
    for _ in range(3):
        nic.drop()
        (down,) = daemon.expect(("link-down", nic.link_id))
        expect_starts(daemon, "open", down)
        nic.mend()
        daemon.expect(("link-up", nic.link_id))
        expect_starts(daemon, "mended", down)
    expect_starts(daemon, "open")


def test_a_restart_keeps_what_was_mended_in_the_last_five_minutes(daemon):
    node = watch(daemon, platforms.pcie_only())
    lose_a_gpu_briefly(daemon, node, 0)
    lost = lose_a_gpu_briefly(daemon, node, 1)
    with daemon.stopped(), database(daemon) as db, db:
        db.execute("UPDATE events SET usec = usec - 301000000 WHERE sequence <= 2")
    expect_starts(daemon, "mended", lost)


def test_a_problem_that_a_long_repair_has_mended_was_not_brief(daemon):
    node = watch(daemon, platforms.pcie_only())
    (lost,) = lose_a_gpu(daemon, node, 0)
    with daemon.stopped(), database(daemon) as db, db:
        db.execute("UPDATE events SET usec = usec - 2 * 86400000000")
        node.answer_again(0)
    daemon.expect(("device-restored", lost.subject))
    expect_starts(daemon, "mended", lose_a_gpu_briefly(daemon, node, 1))


def test_what_is_silenced_accepted_or_excluded_leaves_nothing(daemon):
    node = watch(daemon, platforms.pcie_only())
    gpus = node.addresses
    daemon.call("Silence", "sts", gpus[0], 10**9, "planned")
    lose_a_gpu_briefly(daemon, node, 0)
    daemon.call("Silence", "sts", gpus[0], 0, "")

    node.remove(1)
    daemon.expect(("device-lost", gpus[1]))
    daemon.call("AcceptBaseline", "s", gpus[1])
    daemon.expect(("baseline-changed", gpus[1]), ("device-restored", gpus[1]))

    lose_a_gpu(daemon, node, 2)
    daemon.config_file.write_text(f"[Daemon]\nExclude={gpus[2]}\n")
    daemon.call("Reload")
    daemon.expect(("device-restored", gpus[2]))

    expect_starts(daemon, "mended", lose_a_gpu_briefly(daemon, node, 3))
    daemon.call("Silence", "sts", gpus[3], 10**9, "seen")
    expect_starts(daemon, "mended")
