# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What is kept of a verification, and for which boards it holds."""

import json
import signal
import time

import pytest

from sim import platforms
from sim.verdict import watch

from .harness import select
from .stores import database, full, locked, out_of_reach, read_only, wait_for_storage
from .verifying import GB, HOST_SPEED, PEER_SPEED, fail_command, measure, records, run_command

KEPT = 8


def stored(daemon):
    with database(daemon) as db:
        rows = db.execute("SELECT record FROM verifications ORDER BY number DESC")
        return [json.loads(text) for (text,) in rows]


def restart(daemon, how=signal.SIGTERM):
    with daemon.stopped(how):
        pass
    daemon.settle()


def speeds(part, key):
    return [each["bytes_per_second"] for each in part.get(key, [])]


def metrics_of(daemon, record, result=None):
    """Once they tell of this record."""

    def fresh():
        metrics = daemon.metrics()
        ended = select(metrics, "gpulink_verification_end_timestamp_seconds")
        shown = select(metrics, "gpulink_verification_result", result=result or record["result"])
        return ended == [record["ended_usec"] // 1000 / 1000] and shown == [1] and metrics

    return daemon.wait_for(fresh, "the metrics of the record")


def test_a_run_is_described_exported_and_survives_a_kill_and_a_reboot(daemon):
    node = watch(daemon, platforms.mi300x())
    gpus = node.addresses
    assert "verification" not in daemon.describe()
    assert not [name for name in daemon.wait_for(daemon.metrics) if "verif" in name]
    assert "measured" not in daemon.textfile.read_text()

    record = measure(daemon, speeds={(3, 1): 45 * GB, (1, "host"): 54 * GB})
    assert record["result"] == "pass"
    daemon.wait_for(lambda: stored(daemon) == [record])
    with daemon.stopped(signal.SIGKILL):
        node.reboot()
        daemon.textfile.unlink()
    daemon.settle()
    assert records(daemon) == [record]

    shown, ended = daemon.describe(), record["ended_usec"]
    assert shown["verification"] == {
        "result": "pass",
        "ended_usec": ended,
        "load": "built-in",
        "whole_node": True,
        "node_passed_usec": ended,
    }
    (pair,) = (p for p in record["pairs"] if (p["from"], p["to"]) == (gpus[3], gpus[1]))
    slow = {key: value for key, value in pair.items() if key != "result"}
    slow |= {"failed": False, "usec": ended}
    assert shown["paths"][node.path_id(1, 3)]["measured"][1] == slow
    assert speeds(shown["paths"][node.path_id(1, 3)], "measured") == [PEER_SPEED, 45 * GB]
    assert [shown["devices"][gpus[i]]["slowest_measured"] for i in (1, 3)] == [[slow]] * 2
    assert speeds(shown["devices"][gpus[1]], "host_measured") == [54 * GB, HOST_SPEED]

    metrics = metrics_of(daemon, record)
    assert sorted(select(metrics, "gpulink_verification_result")) == [0, 0, 0, 1]
    assert select(metrics, "gpulink_verification_info", load="built-in", whole_node="true") == [1]
    passed = select(metrics, "gpulink_verification_node_pass_timestamp_seconds")
    assert passed == [ended // 1000 / 1000]
    measured, bound = (f"gpulink_device_measured_{x}bytes_per_second" for x in ("", "bound_"))
    for copy, speed in ("slowest_peer", 45 * GB), ("to_host", 54 * GB), ("from_host", HOST_SPEED):
        assert select(metrics, measured, device=gpus[1], copy=copy) == [speed]
    expected = [pair["expected_bytes_per_second"]]
    assert select(metrics, bound, device=gpus[1], copy="slowest_peer") == expected
    added = [name for name in metrics if "measured" in name or "verification" in name]
    assert sum(len(metrics[name]) for name in added) == 7 + 6 * len(gpus)


def test_full_metrics_have_each_pair(daemon):
    node = watch(daemon, platforms.mi300x(), "[Daemon]\nMetricsDetail=full\n")
    metrics = metrics_of(daemon, measure(daemon, speeds={(3, 1): 45 * GB}))
    ends = {"device": node.addresses[1], "peer": node.addresses[3]}
    name = "gpulink_path_measured_bytes_per_second"
    assert select(metrics, name, **ends, copy="to_peer") == [PEER_SPEED]
    assert select(metrics, name, **ends, copy="from_peer") == [45 * GB]
    assert len(metrics[name]) == len(metrics["gpulink_path_measured_bound_bytes_per_second"]) == 56


def test_later_attempts_push_out_neither_the_pass_nor_the_failure_nor_the_measurements(daemon):
    node = watch(daemon, platforms.mi300x())
    failure = measure(daemon, speeds={(0, 1): 5 * GB})
    measured = measure(daemon)
    partial = measure(daemon, (0, 1), peer_speed=47 * GB)
    passed = run_command(daemon)
    kept = [passed, partial, measured, failure]
    assert [record["result"] for record in kept] == ["pass", "pass", "pass", "fail"]
    attempts = [fail_command(daemon) for _ in range(KEPT)]
    restart(daemon)
    assert records(daemon) == attempts[::-1][: KEPT - len(kept)] + kept

    shown = daemon.describe()
    assert shown["verification"] == {
        "result": "incomplete",
        "why": attempts[-1]["why"],
        "ended_usec": attempts[-1]["ended_usec"],
        "load": "command",
        "command": "all_reduce_perf",
        "whole_node": True,
        "node_passed_usec": passed["ended_usec"],
    }
    for ends, speed, record in ((0, 1), 47 * GB, partial), ((0, 2), PEER_SPEED, measured):
        copies = shown["paths"][node.path_id(*ends)]["measured"]
        found = [(copy["bytes_per_second"], copy["usec"]) for copy in copies]
        assert found == [(speed, record["ended_usec"])] * 2


def test_runs_of_single_pairs_do_not_push_out_the_measurements_of_the_rest(daemon):
    watch(daemon, platforms.mi300x())
    measure(daemon)
    run_command(daemon)
    for pair in [(0, peer) for peer in range(1, 8)] + [(1, 2)]:
        measure(daemon, pair)
    assert len(records(daemon)) == KEPT
    assert all(len(path["measured"]) == 2 for path in daemon.describe()["paths"].values())


def test_a_pass_does_not_vouch_for_a_new_board(daemon):
    node = watch(daemon, platforms.mi300x())
    gpus, record = node.addresses, measure(daemon)
    with daemon.stopped():
        node.replace_gpu(2)
        node.reboot()
    daemon.settle()

    shown = daemon.describe()
    last = shown["verification"]
    assert (last["result"], last["outdated_by"]) == ("outdated", gpus[2])
    assert "node_passed_usec" not in last
    parts = shown["devices"] | shown["paths"]
    unmeasured = [id for id, part in parts.items() if not any("measured" in key for key in part)]
    assert unmeasured == [id for id in parts if gpus[2] in id]
    metrics = metrics_of(daemon, record, "outdated")
    assert select(metrics, "gpulink_verification_result", result="pass") == [0]
    assert select(metrics, "gpulink_verification_node_pass_timestamp_seconds") == [0]
    assert not select(metrics, "gpulink_device_measured_bytes_per_second", device=gpus[2])
    assert records(daemon) == [record]

    metrics = metrics_of(daemon, measure(daemon, (2, 3)))
    assert select(metrics, "gpulink_verification_info", whole_node="false") == [1]
    assert select(metrics, "gpulink_verification_node_pass_timestamp_seconds") == [0]


def test_a_pass_does_not_vouch_for_an_added_gpu(daemon):
    node = platforms.mi300x()
    node.reboot(missing=[7])
    watch(daemon, node)
    daemon.call("AcceptBaseline", "s", "")
    assert measure(daemon)["result"] == "pass"
    with daemon.stopped():
        node.reboot()
    daemon.settle()
    last = daemon.describe()["verification"]
    assert (last["result"], last["outdated_by"]) == ("outdated", node.addresses[7])


def test_a_gpu_that_is_accepted_without_a_driver_outdates_a_pass_only_once_it_has_one(daemon):
    node = platforms.pcie_only()
    node.unbind(3)
    watch(daemon, node)
    daemon.call("AcceptBaseline", "s", "")
    assert fail_command(daemon)["whole_node"]
    assert "outdated_by" not in daemon.describe()["verification"]
    node.bind(3)
    daemon.wait_for(lambda: daemon.describe()["verification"].get("outdated_by"))


@pytest.mark.parametrize("late", [False, True])
def test_a_cloned_store_proves_nothing(daemon, late):
    node = watch(daemon, platforms.mi300x())
    measure(daemon)
    daemon.stop()
    for gpu in range(8):
        node.replace_gpu(gpu)
    node.set_product_uuid("11111111-2222-4333-8444-555555555555")
    node.reboot()
    own = []
    if late:
        with out_of_reach(daemon):
            daemon.settle()
            own.append(fail_command(daemon))
        wait_for_storage(daemon, "ok")
    else:
        daemon.start()
        daemon.settle()
        assert "verification" not in daemon.describe()
    assert records(daemon) == own
    daemon.wait_for(lambda: stored(daemon) == own)


@pytest.mark.parametrize(
    "trouble",
    [full, out_of_reach, *(pytest.param(x, marks=pytest.mark.full) for x in (locked, read_only))],
)
def test_a_store_that_comes_back_gets_the_records_that_it_missed(daemon, trouble):
    watch(daemon, platforms.mi300x())
    before = measure(daemon)
    daemon.stop()
    with trouble(daemon):
        daemon.settle()
        meanwhile = fail_command(daemon)
    wait_for_storage(daemon, "ok")
    assert records(daemon) == [meanwhile, before]
    restart(daemon)
    assert records(daemon) == [meanwhile, before]


def kinds(daemon):
    return {each["kind"] for each in daemon.describe()["problems"]}


def cable_fails(daemon, node, *ends):
    node.drop_cable(*ends)
    daemon.wait_for(lambda: "link-down" in kinds(daemon))
    node.mend_cable(*ends)
    daemon.wait_for(lambda: "link-down" not in kinds(daemon))
    # The link has to work for a second between two outages.
    time.sleep(1.3)


@pytest.mark.parametrize(
    "before", [2, *(pytest.param(count, marks=pytest.mark.full) for count in (0, 3))]
)
def test_outages_add_up_with_those_of_a_store_that_is_read_late(daemon, before):
    node = watch(daemon, platforms.mi300x())
    for _ in range(before):
        cable_fails(daemon, node, 0, 1)
    daemon.stop()
    with out_of_reach(daemon):
        daemon.settle()
        for _ in range(3 - before):
            cable_fails(daemon, node, 0, 1)
    wait_for_storage(daemon, "ok")
    daemon.wait_for(lambda: kinds(daemon) == {"repeated-outages"})
    restart(daemon)
    (problem,) = daemon.describe()["problems"]
    assert (problem["subject"], problem["details"]["outages"]) == (node.link_ids(0, 1)[0], 3)


@pytest.mark.full
def test_the_store_that_replaces_a_damaged_one_gets_the_records_in_memory(daemon):
    watch(daemon, platforms.mi300x())
    measure(daemon)
    daemon.stop()
    (daemon.state_dir / "gpulink.db").write_text("damaged")
    with out_of_reach(daemon):
        daemon.settle()
        meanwhile = fail_command(daemon)
    wait_for_storage(daemon, "ok")
    assert records(daemon) == stored(daemon) == [meanwhile]


def test_a_record_is_not_doubled_when_another_daemon_has_written_meanwhile(daemon):
    watch(daemon, platforms.mi300x())
    before = measure(daemon)
    daemon.stop()
    with full(daemon):
        daemon.settle()
        meanwhile = fail_command(daemon)
        with database(daemon) as db, db:
            db.execute("UPDATE node SET store_id = 'another'")
    daemon.wait_for(lambda: daemon.get("StoreId") == "another")
    assert records(daemon) == [meanwhile, before]


def test_other_saves_do_not_write_the_records_again(daemon):
    node = watch(daemon, platforms.mi300x())
    record = measure(daemon)
    daemon.wait_for(lambda: stored(daemon) == [record])
    with database(daemon) as db, db:
        db.execute("UPDATE verifications SET number = 77")
    daemon.call("Silence", "sts", node.addresses[0], 10**9, "this rewrites the other tables")
    restart(daemon)
    daemon.stop()
    with database(daemon) as db:
        assert db.execute("SELECT number FROM verifications").fetchall() == [(77,)]


def test_garbled_records_are_dropped_or_do_no_harm(daemon):
    watch(daemon, platforms.mi300x())
    record = measure(daemon)
    text = json.dumps(record | {"why": "WHY"}).encode()
    unfit = b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82", b"\\ufffe"
    garbled = [None, b"", b"7", b"[]", b"{}", b"[" * 1000, text[:-100]]
    garbled += [text.replace(b"WHY", each) for each in unfit]
    garbled += [json.dumps(record | {key: "x"}) for key in ("result", "ended_usec", "devices")]
    odd = record | {"load": 3, "why": "grüße 💥", "pairs": [1, None, {"from": [], "to": "host"}]}
    odd["devices"] = [None, 5, {"id": "é" * 200}]
    with daemon.stopped(), database(daemon) as db, db:
        rows = [(each,) for each in [*garbled, json.dumps(odd)]]
        db.executemany("INSERT INTO verifications (record) VALUES (?)", rows)
    daemon.settle()
    assert records(daemon) == [odd, record]
    assert daemon.log().count("is garbled") == len(garbled)
    shown = daemon.describe()
    assert (shown["health"], shown["verification"]["result"]) == ("ok", "outdated")
    daemon.wait_for(lambda: stored(daemon) == [odd, record])
