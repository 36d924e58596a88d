# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The store, and what happens when it cannot be used."""

import contextlib
import os
import resource
import sqlite3
import subprocess

import pytest

from sim import platforms


def database(daemon):
    return contextlib.closing(sqlite3.connect(daemon.state_dir / "gpulink.db"))


def lose_a_gpu(daemon, node, gpu=0):
    node.stop_answering(gpu)
    return daemon.expect(("device-lost", node.addresses[gpu]))


def test_an_event_is_stored_before_it_is_signalled(daemon):
    node = daemon.watch(platforms.mi300x())
    (lost,) = lose_a_gpu(daemon, node)
    with database(daemon) as db:
        assert db.execute("PRAGMA user_version").fetchall() == [(1,)]
        for table in "events", "problems":
            rows = db.execute(f"SELECT sequence, kind, subject FROM {table}").fetchall()
            assert rows == [(1, "device-lost", lost.subject)]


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
