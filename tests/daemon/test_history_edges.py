# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The history with a store that is merged, and with a file whose contents are damaged."""

import contextlib
import sqlite3

import pytest

from sim import platforms
from sim.verdict import watch

from . import stores
from .test_history import explain, history_file, replays, run_job


def test_a_merge_of_the_store_doubles_no_finding_and_loses_no_growth(daemon):
    node = watch(daemon, platforms.a100_mesh())
    node.drop_cable(0, 1)
    daemon.wait_for(lambda: daemon.events())
    node.mend_cable(0, 1)
    daemon.wait_for(lambda: daemon.get("Health") == "ok")
    daemon.stop()
    with stores.out_of_reach(daemon):
        daemon.settle()
        daemon.call("BeginJob", "s", "j")
        node.add_link_counts(0, 0, replays=7)
        daemon.wait_for(lambda: replays(daemon, "j") == 7)
        node.stop_answering(3)
        daemon.wait_for(lambda: explain(daemon, "j")["findings"])
    stores.wait_for_storage(daemon, "ok")
    (lost,) = (event for event in daemon.events() if event.kind == "device-lost")
    assert [finding["problems"] for finding in explain(daemon, "j")["findings"]] == [
        [lost.sequence]
    ]
    run_job(daemon, "saved", 0)
    assert len(explain(daemon)["findings"]) == 2
    assert replays(daemon, "j") == 7


def test_a_problem_from_before_a_late_disk_is_one_finding_and_closes(daemon):
    node = watch(daemon, platforms.a100_mesh())
    (lost,) = stores.lose_a_gpu(daemon, node, 3)
    daemon.stop()
    with stores.out_of_reach(daemon):
        daemon.settle()
        run_job(daemon, "during", 1)
    stores.wait_for_storage(daemon, "ok")
    run_job(daemon, "after", 1)
    (finding,) = explain(daemon)["findings"]
    assert finding["problems"] == [lost.sequence] and "to_usec" not in finding
    node.answer_again(3)
    daemon.wait_for(lambda: "to_usec" in explain(daemon)["findings"][0])


def test_a_problem_that_closed_before_the_history_began_is_not_open(daemon):
    node = watch(daemon, platforms.a100_mesh())
    (lost,) = stores.lose_a_gpu(daemon, node, 3)
    node.answer_again(3)
    daemon.wait_for(lambda: "to_usec" in explain(daemon)["findings"][0])
    with daemon.stopped():
        history_file(daemon).unlink()
    (finding,) = explain(daemon, until=lost.usec + 1)["findings"]
    assert finding.get("to_usec") == lost.usec + 1


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE notes SET message = x'ff80', subject = x'c0', details = x'7b2261223a22ff227d'",
        "UPDATE position SET usec = 1 << 63, now_ns = 1 << 63, open_frame = 5",
        "UPDATE minutes SET data = substr(data, 3) || x'ffffff7f0101', follows = -7;"
        "UPDATE totals SET data = substr(data, 1, 60) || x'ffffffffffffffffff01';"
        "UPDATE parts SET type = 1 << 30, kind = -1, name = x'ff', bandwidth = -1",
    ],
    ids=["bytes", "position", "numbers"],
)
def test_damaged_contents_do_not_break_the_answer(daemon, damage):
    node = watch(daemon, platforms.a100_mesh())
    stores.lose_a_gpu(daemon, node, 3)
    run_job(daemon, "before", 800)
    with daemon.stopped(), contextlib.closing(sqlite3.connect(history_file(daemon))) as db:
        db.executescript(damage)
    daemon.settle()
    run_job(daemon, "after", 5)
    assert explain(daemon)["findings"] and explain(daemon, "before")["findings"]
    assert replays(daemon, "after") == 5
