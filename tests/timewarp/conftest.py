# SPDX-License-Identifier: GPL-2.0-only OR MIT
import collections
import contextlib
import json
import os
import subprocess

import pytest

from daemon.harness import BUILD, Event, by_id, summary


class Warp:
    """Drives timewarp.c. Like the daemon, it may be stopped, killed and started again."""

    def __init__(self, directory):
        self.directory = directory
        self.uptime, self.wall_clock = 86400.0, 1.8e9
        self.events = []
        self.node = self.process = None
        self._taken = 0
        (directory / "state").mkdir()

    def watch(self, node, config=""):
        if self.node:
            self.node.close()
        root = self.directory / f"sysroot{len(list(self.directory.glob('sysroot*')))}"
        self.node = node.in_directory(root)
        (self.directory / "config").write_text(config)
        self.start()
        return node

    def watch_afresh(self, node, config="", uptime=86400.0):
        """With an empty store."""
        if self.process:
            self.stop(crash=True)
        for path in (self.directory / "state").iterdir():
            path.unlink()
        self.uptime = node.host.uptime = uptime
        if not self.node:
            return self.watch(node, config)
        self.node = node.in_place_of(self.node)
        (self.directory / "config").write_text(config)
        self.start()
        return node

    def start(self, **popen_options):
        self.node.set_uptime(self.uptime)
        paths = [self.node.root, self.directory / "state", self.directory / "config"]
        self.process = subprocess.Popen(
            [BUILD / "timewarp", *paths, str(self.uptime), str(self.wall_clock)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | getattr(self.node, "environment", {}),
            **popen_options,
        )
        self.run(0.3)

    def ask(self, verb, argument=""):
        print(verb, argument, file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        self.events += [Event(*fields) for fields in reply["events"]]
        self.pass_time(reply["uptime_ns"] / 1e9 - self.uptime)
        return reply

    def pass_time(self, seconds):
        self.uptime += seconds
        self.wall_clock += seconds

    def run(self, seconds=1.5):
        self.ask("run", round(seconds * 1000))

    def wait(self, seconds):
        """Lets a long time go by in which the hardware does nothing new."""
        self.ask("jump", round(seconds))
        self.run(0.1)

    def idle(self, seconds):
        """Like wait(), but the time counts as watched."""
        self.ask("idle", round(seconds))
        self.run(0.1)

    def step(self, seconds):
        self.ask("step", seconds)
        self.wall_clock += seconds

    @contextlib.contextmanager
    def job(self, name):
        self.ask("begin", name)
        yield
        assert "errno" not in self.ask("end", name)

    def explain(self, since=0, until=0, job=""):
        """Times are in seconds, like `wall_clock`."""
        reply = self.ask("explain", f"{round(since * 1e6)} {round(until * 1e6)} {job}")
        assert "failure" not in reply, reply["failure"]
        if "errno" in reply:
            raise OSError(reply["errno"], os.strerror(reply["errno"]))
        return reply["explanation"]

    def stop(self, crash=False):
        if not crash:
            self.ask("stop")
        self.process.communicate()
        assert self.process.returncode == 0
        self.process = None

    @contextlib.contextmanager
    def stopped(self, crash=False, seconds=1):
        self.stop(crash)
        yield
        self.pass_time(seconds)
        self.start()

    def power_cycle(self, crash=False):
        self.stop(crash)
        self.wall_clock += 300
        self.uptime = 20.0

    @contextlib.contextmanager
    def rebooted(self, crash=False, **options):
        self.power_cycle(crash)
        self.node.reboot(uptime=self.uptime, **options)
        yield
        self.start()

    def describe(self):
        return by_id(self.ask("describe")["node"])

    def reads(self):
        """How often each file of sysfs has been read since the last call."""
        return collections.Counter(self.ask("reads")["reads"])

    def check(self):
        return self.ask("check")["line"]

    def problems(self):
        problems = self.ask("describe")["node"]["problems"]
        return sorted((p["kind"], p["subject"], p["details"]["reason"]) for p in problems)

    def expect(self, *expected):
        """Exactly these (kind, subject) pairs have been raised since the last call."""
        events, self._taken = self.events[self._taken :], len(self.events)
        assert summary(events) == list(expected)
        return events


@pytest.fixture
def warp(tmp_path):
    warp = Warp(tmp_path)
    yield warp
    if warp.process:
        warp.stop(crash=True)
    if warp.node:
        warp.node.close()
