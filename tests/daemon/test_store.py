# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The store, and what happens when it cannot be used."""

import itertools
import json
import os
import pathlib
import random
import resource
import signal
import subprocess
import threading
import time

import pytest

from sim import network, platforms
from sim.verdict import problems

from .stores import (
    UNLIMITED,
    database,
    limit_files,
    lose_a_gpu,
    read_only,
    wait_for_storage,
    wait_until_noted,
)


def test_an_event_is_stored_before_it_is_signalled(daemon):
    node = daemon.watch(platforms.mi300x())
    (lost,) = lose_a_gpu(daemon, node)
    with database(daemon) as db:
        assert db.execute("PRAGMA user_version").fetchall() == [(3,)]
        for table in "events", "problems":
            rows = db.execute(f"SELECT sequence, kind, subject FROM {table}").fetchall()
            assert rows == [(1, "device-lost", lost.subject)]


def test_details_have_the_same_types_on_the_bus_when_they_come_from_the_store(daemon):
    node = daemon.watch(platforms.mi300x())
    node.drop_cable(0, 1)
    daemon.wait_for(lambda: len(daemon.signalled()) == 2)
    with daemon.stopped():
        pass
    down, longer = (event[-1] for event in daemon.call("ListEvents", "tu", 0, 0))
    assert (down["confirmed"], down["incident"], down["peer"][0]) == (("b", True), ("t", 1), "s")
    assert (longer["old_weight"], longer["new_weight"]) == (("u", 15), ("u", 30))


def expect_explained(daemon, open_subjects):
    """An old store has events, open problems and totals, but no history by the minute."""
    explanation = json.loads(daemon.call("Explain", "tts", 1, 0, ""))
    told = [entry["sequence"] for entry in explanation["timeline"] if "sequence" in entry]
    assert told == [event.sequence for event in daemon.events()]
    still_open = [each["subject"] for each in explanation["findings"] if "to_usec" not in each]
    assert sorted(still_open) == sorted(open_subjects)
    assert [gap["reason"] for gap in explanation["unwatched"]] == ["before-record"]
    assert not any(part["growth"] for part in explanation["parts"])


def test_a_store_of_format_1_opens_whole(daemon):
    daemon.state_dir.mkdir()
    with database(daemon) as db:
        db.executescript(pathlib.Path(__file__).with_name("store-format-1.sql").read_text())
        db.executescript("UPDATE silences SET until_usec = 9000000000000000")
    node = platforms.mi300a()
    node.drop_cable(0, 1)
    daemon.watch(node)
    daemon.settle()

    assert daemon.get("StoreId") == "293ac41fc06f40fe9637a966d07619a2"
    (down,) = daemon.events()
    assert (down.sequence, down.subject) == (1, "0000:02:00.0/xgmi0")
    assert daemon.problems() == [down]
    assert daemon.device("0000:42:00.0")["counters"]["xgmi_correctable"] == 7
    assert [row[2] for row in daemon.call("ListSilences")] == ["planned work"]
    expect_explained(daemon, [down.subject])
    node.mend_cable(0, 1)
    assert daemon.expect(("link-up", down.subject))[0].details["closes"] == 1
    with database(daemon) as db:
        assert db.execute("PRAGMA user_version").fetchall() == [(3,)]


def test_a_store_of_format_2_opens_whole(daemon):
    daemon.state_dir.mkdir()
    with database(daemon) as db:
        db.executescript(pathlib.Path(__file__).with_name("store-format-2.sql").read_text())
        db.executescript("UPDATE silences SET until_usec = 9000000000000000")
    node = platforms.mi300a()
    node.set_hosting("bare-metal")
    nic = network.add_lone_nic(node, 0x20, "mlx5_0", "ib0").drop()
    node.drop_cable(0, 1)
    node.drop_cable(2, 3)
    node.set_pcie_link(2, width=8)
    daemon.watch(node)
    daemon.settle()

    assert daemon.get("StoreId") == "c2ffebdd7b034a9f908d71068b284aba"
    assert [event.sequence for event in daemon.events()] == list(range(1, 9))
    assert daemon.signalled() == []
    down, given_up = node.link_ids(2, 3)[0], node.link_ids(0, 1)[0]
    assert problems(daemon) == [
        ("link-down", nic.link_id, "port-down"),
        ("link-down", down, "link-dropped"),
    ]
    expect_explained(daemon, [nic.link_id, down])
    excuses = daemon.describe()["excuses"]
    assert {(each["kind"], each["subject"]) for each in excuses if each["hides"]} == {
        ("silenced", nic.address),
        ("accepted", given_up),
        ("accepted", f"{node.addresses[2]}/pcie0"),
    }
    node.mend_cable(2, 3)
    assert daemon.expect(("link-up", down))[0].details["closes"] == 7
    daemon.wait_for(lambda: daemon.get("Health") == "ok")


def test_a_gpu_that_format_2_gave_up_stays_accepted(daemon):
    daemon.state_dir.mkdir()
    with database(daemon) as db:
        db.executescript(pathlib.Path(__file__).with_name("store-format-2-lost.sql").read_text())
    node = platforms.mi100()
    node.set_hosting("bare-metal")
    node.reboot(missing=[3])
    daemon.watch(node)
    daemon.settle()
    assert (daemon.get("Health"), daemon.signalled()) == ("ok", [])
    assert [each["kind"] for each in daemon.describe()["excuses"]] == ["accepted"]


def test_a_store_that_does_not_answer_delays_no_signal_for_long(daemon):
    node = daemon.watch(platforms.mi300x())
    daemon.settle()
    with database(daemon) as db:
        db.execute("BEGIN IMMEDIATE")
        lost = lose_a_gpu(daemon, node)
        daemon.wait_for(lambda: daemon.get("Storage") == "failing")
        assert daemon.events() == lost
    with daemon.stopped():
        pass
    assert daemon.events() == daemon.problems() == lost
    daemon.expect_silence()


def test_a_full_disk_stops_no_signal(daemon):
    node = daemon.watch(platforms.mi300x())
    daemon.stop()
    daemon.start(stderr=subprocess.DEVNULL)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    first = lose_a_gpu(daemon, node, 0)
    daemon.wait_for(lambda: daemon.get("Storage") == "failing")

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    second = lose_a_gpu(daemon, node, 1)
    daemon.wait_for(lambda: daemon.get("Storage") == "ok")
    with daemon.stopped():
        pass
    assert daemon.events() == first + second


@pytest.mark.parametrize("offset", [0, 4096], ids=["header", "pages"])
def test_a_damaged_database_is_kept_aside(daemon, offset):
    node = daemon.watch(platforms.mi300x())
    store_id = daemon.get("StoreId")
    path = daemon.state_dir / "gpulink.db"
    with daemon.stopped():
        damaged = path.read_bytes()[:offset] + b"\xa5" * (path.stat().st_size - offset)
        path.write_bytes(damaged)

    (aside,) = daemon.state_dir.glob("gpulink.db.damaged-*[0-9]")
    assert aside.read_bytes() == damaged
    assert str(aside) in daemon.log()
    assert daemon.get("StoreId") != store_id
    with daemon.stopped():
        pass
    assert (daemon.get("Health"), daemon.get("Baseline")) == ("unknown", "unverified")
    assert "baseline is gone" in daemon.get("WhyUnknown")

    daemon.call("AcceptBaseline", "s", "")
    daemon.expect(("baseline-changed", ""))
    daemon.wait_for(lambda: daemon.get("Health") == "ok")
    lose_a_gpu(daemon, node)


def test_a_database_from_a_newer_version_is_never_overwritten(daemon):
    node = daemon.watch(platforms.mi300x())
    path = daemon.state_dir / "gpulink.db"
    with daemon.stopped():
        with database(daemon) as db:
            db.execute("PRAGMA user_version = 1000")
        newer = path.read_bytes()

    lost = lose_a_gpu(daemon, node)
    assert daemon.events() == lost
    assert daemon.get("Storage") == "volatile"
    daemon.stop()
    assert path.read_bytes() == newer
    assert "is from a newer gpulink" in daemon.log()


def test_a_state_directory_that_cannot_exist(daemon):
    daemon.state_dir = daemon.config_file / "state"
    node = daemon.watch(platforms.mi300x())
    assert "baseline is gone" in daemon.get("WhyUnknown")
    lose_a_gpu(daemon, node)
    assert f"{daemon.state_dir}: Not a directory" in daemon.log()
    assert daemon.get("Storage") == "volatile"


def test_a_second_daemon_leaves_the_first_alone(daemon):
    daemon.watch(platforms.radeon())
    daemon.wait_for(lambda: daemon.metric("gpulink_running") == [1])
    environment = os.environ | daemon.environment
    for options, message in ([], "uses the state"), (["--state-dir="], "already has the name"):
        second = subprocess.run(
            daemon.command() + options, env=environment, capture_output=True, text=True, timeout=30
        )
        assert second.returncode == 1
        assert message in second.stderr
    assert daemon.metric("gpulink_running") == [1]


def test_a_read_only_disk_stops_no_signal(daemon):
    node = daemon.watch(platforms.mi300x())
    daemon.stop()
    before = (daemon.state_dir / "gpulink.db").read_bytes()
    with read_only(daemon):
        assert (daemon.get("Health"), daemon.get("Storage")) == ("ok", "failing")
        lose_a_gpu(daemon, node)
        assert (daemon.state_dir / "gpulink.db").read_bytes() == before


def test_history_outlasts_a_write_that_fails(daemon):
    node = daemon.watch(platforms.mi300x())
    gpu = node.addresses[1]
    daemon.stop()
    daemon.start(stderr=subprocess.DEVNULL)
    limit_files(daemon, 0)
    node.add_ras_errors(1, correctable=7)
    daemon.settle()
    lose_a_gpu(daemon, node)
    wait_for_storage(daemon, "failing")
    limit_files(daemon, UNLIMITED)
    with daemon.stopped():
        pass
    assert [row[3] for row in daemon.call("ListHistory", "s", gpu) if not row[0]] == [7]


def test_a_stored_event_that_was_not_signalled_is_at_the_next_start(daemon):
    node = daemon.watch(platforms.mi300x())
    first, second = lose_a_gpu(daemon, node, 0) + lose_a_gpu(daemon, node, 1)
    with daemon.stopped(), database(daemon) as db, db:
        assert db.execute("SELECT signalled_sequence FROM node").fetchall() == [(2,)]
        db.execute("UPDATE node SET signalled_sequence = 1")
        node.stop_answering(2)
    signalled = daemon.expect(("device-lost", second.subject), ("device-lost", node.addresses[2]))
    assert signalled[0] == second
    with daemon.stopped():
        pass
    lose_a_gpu(daemon, node, 3)
    assert [daemon.log().count(event.message) for event in (first, second)] == [1, 2]


def test_a_number_that_was_signalled_but_not_saved_is_not_used_again(daemon):
    daemon.environment["RUNTIME_DIRECTORY"] = str(daemon.directory)
    node = daemon.watch(platforms.mi300x())
    daemon.stop()
    daemon.start(stderr=subprocess.DEVNULL)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    (unsaved,) = lose_a_gpu(daemon, node)
    with daemon.stopped(signal.SIGKILL):
        pass
    (again,) = daemon.expect(("device-lost", unsaved.subject))
    assert again.sequence == unsaved.sequence + 1


def test_the_history_of_errors_survives_a_reboot(daemon):
    node = platforms.mi300x()
    node.add_ras_errors(1, correctable=7)
    daemon.watch(node)
    with daemon.stopped():
        node.reboot()
        node.add_ras_errors(1, correctable=2)
    with daemon.stopped():
        pass
    link, counter, day_usec, total = daemon.call("ListHistory", "s", node.addresses[1])[-1]
    assert (link, counter, total) == ("", "xgmi_correctable", 9)
    assert 0 <= time.time() - day_usec / 1e6 < 86400 + 60
    assert daemon.call("ListHistory", "s", node.addresses[0]) == []


def test_retention_keeps_the_store_under_its_size(daemon):
    node = daemon.watch(platforms.mi300x())
    lose_a_gpu(daemon, node)
    board = "GPU-" + "0" * 36
    with daemon.stopped(), database(daemon) as db, db:
        for sequence in range(2, 10_501):
            db.execute(
                "INSERT INTO events SELECT ?, usec, kind, subject, severity, message || message,"
                " details FROM events WHERE sequence = 1",
                [sequence],
            )
        db.execute("UPDATE node SET last_sequence = 10500, signalled_sequence = 10500")
        rows = [(board, "nvlink17", "receive_general_errors", day, 2**40) for day in range(41_000)]
        db.executemany("INSERT INTO history VALUES (?, ?, ?, ?, ?)", rows)
    lose_a_gpu(daemon, node, 1)

    assert daemon.events(limit=1)[0].sequence == daemon.get("FirstSequence") == 502
    assert [problem.sequence for problem in daemon.problems()] == [1, 10501]
    with database(daemon) as db:
        assert db.execute("SELECT count(*) FROM history").fetchone() == (40_000,)
    assert sum(file.stat().st_size for file in daemon.state_dir.iterdir()) < 16 * 2**20


@pytest.mark.parametrize("least_kills", [30, pytest.param(200, marks=pytest.mark.full)])
def test_kills_in_a_storm_lose_and_renumber_nothing(daemon, least_kills):
    daemon.interval = "10ms"
    node = daemon.watch(platforms.mi300x(), "[Thresholds]\nFlapDrops=0\n")
    calm = threading.Event()

    def storm():
        for change in itertools.cycle([node.drop_cable, node.mend_cable]):
            with node.batch():
                for gpu in 0, 2, 4, 6:
                    change(gpu, gpu + 1)
            if calm.wait(0.05):
                return

    weather = threading.Thread(target=storm)
    weather.start()
    signalled = []
    chance = random.Random(0)
    try:
        # A slow machine needs more rounds for as many events.
        for kills in range(1000):
            if kills >= least_kills and len(signalled) > 200:
                break
            # The moment of the kill is what is being varied.
            time.sleep(chance.uniform(0, 0.08))
            with daemon.stopped(signal.SIGKILL):
                signalled = daemon.signalled()
    finally:
        calm.set()
        weather.join()

    daemon.settle()
    stored = daemon.wait_for(lambda: (events := daemon.events()) == daemon.signalled() and events)
    assert len(stored) > 200
    # How many are repeated depends on the machine's speed. None is, once the store has noted it.
    wait_until_noted(daemon, len(stored))
    heard = len(daemon.signals("Event"))
    with daemon.stopped(signal.SIGKILL):
        pass
    daemon.settle()
    assert len(daemon.signals("Event")) == heard
    daemon.stop()
    assert daemon.log().count("link-down: ") >= sum(event.kind == "link-down" for event in stored)
    assert [event.sequence for event in stored] == list(range(1, len(stored) + 1))
    for subject in {event.subject for event in stored}:
        opens = [event.severity != "info" for event in stored if event.subject == subject]
        assert opens == [index % 2 == 0 for index in range(len(opens))]
