# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A store that is cut short is damaged. A first start that is cut short is not."""

import itertools
import os
import shutil
import signal
import subprocess

import pytest

from sim import platforms

from .stores import database, full, wait_for_storage


def expect_damage(daemon):
    assert (daemon.get("Health"), daemon.get("Baseline")) == ("unknown", "unverified")
    assert list(daemon.state_dir.glob("gpulink.db.damaged-*"))


def expect_first_start(daemon):
    wait_for_storage(daemon, "ok")
    daemon.wait_for(lambda: daemon.get("Health") == "ok")
    assert not list(daemon.state_dir.glob("*damaged*"))


@pytest.mark.parametrize("size", [0, 1, 99, 4096, -4096, -512, -1])
def test_a_database_that_is_cut_is_kept_aside(daemon, size):
    daemon.watch(platforms.mi300x())
    path = daemon.state_dir / "gpulink.db"
    with daemon.stopped():
        cut = path.read_bytes()[:size]
        path.write_bytes(cut)
    expect_damage(daemon)
    (aside,) = daemon.state_dir.glob("gpulink.db.damaged-*[0-9]")
    assert aside.read_bytes() == cut


@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 0)], ids=["gone", "0"])
def test_a_log_without_its_database_is_kept_aside(daemon, harm):
    daemon.watch(platforms.mi300x())
    daemon.events()
    with daemon.stopped(signal.SIGKILL):
        log = (daemon.state_dir / "gpulink.db-wal").read_bytes()
        harm(daemon.state_dir / "gpulink.db")
    expect_damage(daemon)
    (aside,) = daemon.state_dir.glob("gpulink.db.damaged-*-wal")
    assert aside.read_bytes() == log


def test_a_log_that_is_lost_does_not_take_the_baseline_with_it(daemon):
    node = daemon.watch(platforms.pcie_only())
    gpu = node.addresses[1]
    daemon.events()
    with daemon.stopped(signal.SIGKILL):
        os.truncate(daemon.state_dir / "gpulink.db-wal", 0)
        node.remove(1)
    daemon.expect(("device-lost", gpu))


def test_a_valid_database_with_nothing_in_it_is_damaged(daemon):
    daemon.state_dir.mkdir()
    with database(daemon) as db:
        db.execute("VACUUM")
    daemon.watch(platforms.mi300x())
    expect_damage(daemon)


def test_a_database_without_its_node_is_damaged(daemon):
    daemon.watch(platforms.mi300x())
    with daemon.stopped(), database(daemon) as db, db:
        db.execute("DELETE FROM node")
    expect_damage(daemon)


def test_damage_is_remembered_though_no_new_store_could_be_made(daemon):
    daemon.watch(platforms.mi300x())
    daemon.stop()
    (daemon.state_dir / "gpulink.db").write_bytes(b"\xa5" * 4096)
    with full(daemon):
        daemon.stop()
    daemon.start()
    expect_damage(daemon)


def test_deleting_the_files_starts_afresh(daemon):
    daemon.watch(platforms.mi300x())
    with daemon.stopped():
        os.truncate(daemon.state_dir / "gpulink.db", 0)
    expect_damage(daemon)
    with daemon.stopped(signal.SIGKILL):
        for path in daemon.state_dir.glob("gpulink.db*"):
            path.unlink()
    expect_first_start(daemon)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("room", [0, 1, 4096, 20000])
def test_a_first_start_on_a_full_disk_is_no_damage(daemon, room, restart):
    daemon.node = platforms.mi300x().in_directory(daemon.directory / "sysroot")
    with full(daemon, room):
        assert daemon.get("Storage") == "volatile"
        if restart:
            daemon.stop(signal.SIGKILL)
    if restart:
        daemon.start()
    expect_first_start(daemon)


def test_a_first_start_that_is_killed_at_any_write_is_no_damage(daemon):
    daemon.node = platforms.radeon().in_directory(daemon.directory / "sysroot")
    for write in itertools.count(1):
        kill = f"--inject=pwrite64:signal=KILL:when={write}"
        command = ["strace", "--output=/dev/null", "--trace=pwrite64", kill, *daemon.command()]
        killed = subprocess.run(command, env=os.environ | daemon.environment, timeout=30)
        assert killed.returncode == -signal.SIGKILL
        was_made = (daemon.state_dir / "gpulink.db-wal").exists()
        daemon.start()
        expect_first_start(daemon)
        daemon.stop()
        if was_made:
            break
        shutil.rmtree(daemon.state_dir)
    assert write > 1
