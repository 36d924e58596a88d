# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Ways to get at a daemon's store, and to keep the daemon from it."""

import contextlib
import os
import resource
import sqlite3
import subprocess

UNLIMITED = resource.RLIM_INFINITY
UNSHARE = ["unshare", "-Ucm" if os.geteuid() else "-m", "--keep-caps"]


def database(daemon):
    return contextlib.closing(sqlite3.connect(daemon.state_dir / "gpulink.db"))


def lose_a_gpu(daemon, node, gpu=0):
    node.stop_answering(gpu)
    return daemon.expect(("device-lost", node.addresses[gpu]))


def wait_for_storage(daemon, state):
    daemon.wait_for(lambda: daemon.get("Storage") == state, f"the storage to be {state}")


def start_under(daemon, *prefix, **popen_options):
    usual = daemon.command
    daemon.command = lambda: [*prefix, *usual()]
    try:
        daemon.start(**popen_options)
    finally:
        daemon.command = usual


def limit_files(daemon, size):
    """Its log is a file too, so the daemon must have been started without one."""
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, UNLIMITED))


# Each of these starts the daemon with the trouble, which ends with the block.


@contextlib.contextmanager
def full(daemon, size=0):
    start_under(daemon, "prlimit", f"--fsize={size}:unlimited", stderr=subprocess.DEVNULL)
    yield
    if daemon.process:
        limit_files(daemon, UNLIMITED)


@contextlib.contextmanager
def locked(daemon, mode="NORMAL"):
    with database(daemon) as db:
        db.execute(f"PRAGMA locking_mode = {mode}")
        db.execute("BEGIN EXCLUSIVE")
        daemon.start()
        yield


def locked_against_readers(daemon):
    return locked(daemon, "EXCLUSIVE")


@contextlib.contextmanager
def read_only(daemon):
    script = 'mount --bind -o ro "$0" "$0"; exec "$@"'
    start_under(daemon, *UNSHARE, "sh", "-ec", script, daemon.state_dir)
    yield
    if daemon.process:
        enter = ["nsenter", f"--target={daemon.process.pid}", "--mount"]
        enter += ["--user", "--preserve-credentials"] if os.geteuid() else []
        remount = ["mount", "-o", "remount,bind,rw", daemon.state_dir]
        subprocess.run(enter + remount, check=True)


@contextlib.contextmanager
def not_permitted(daemon):
    path = daemon.state_dir / "gpulink.db"
    path.chmod(0o444)
    start_under(daemon, *([] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override"]))
    yield
    path.chmod(0o644)


@contextlib.contextmanager
def out_of_reach(daemon):
    """The state directory is a link to a disk that is mounted late."""
    away, disk = daemon.directory / "away", daemon.directory / "disk"
    daemon.state_dir.mkdir(exist_ok=True)
    daemon.state_dir.rename(away)
    daemon.state_dir.symlink_to(disk)
    daemon.start()
    yield
    away.rename(disk)


def stored_number(daemon, column):
    with database(daemon) as db:
        return db.execute(f"SELECT {column} FROM node").fetchone()[0]


def wait_until_noted(daemon, sequence):
    daemon.wait_for(lambda: stored_number(daemon, "signalled_sequence") == sequence)
