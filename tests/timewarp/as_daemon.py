# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""timewarp in the place of gpulinkd, for the daemon's tests that are marked `timewarp`.

Waiting moves timewarp's clock. There is no bus, no textfile and no probe process.
"""

import re
import signal

from daemon.harness import TIMEOUT, Daemon, Event, by_id

from .conftest import Warp

# Some rounds of samples and one of the judge's ticks.
SETTLING_SECONDS = 1.1


class WarpedDaemon(Daemon):
    def __init__(self, directory):
        self._warp = Warp(directory)
        self.directory = directory
        self.state_dir = directory / "state"
        self.config_file = directory / "config"
        self.log_file = directory / "timewarp.log"
        self.node = None
        self.config_file.write_text("")
        self._boot = self._description = None
        self._first_stored = self._expected = 0

    @property
    def process(self):
        return self._warp.process

    def start(self):
        warp, host = self._warp, self.node.host
        if not self.state_dir.exists():
            self.state_dir.mkdir()
            self._first_stored = len(warp.events)
        if self._boot != (host.boot_id, host.uptime):
            # The test has booted the node or set its uptime.
            warp.uptime = host.uptime
        warp.node = self.node
        with self.log_file.open("a") as log:
            warp.start(stderr=log)
        self._boot, self._description = (host.boot_id, host.uptime), None

    def stop(self, how=signal.SIGTERM):
        try:
            self._warp.stop(crash=how == signal.SIGKILL)
        except AssertionError as error:
            raise AssertionError(self.log()) from error

    def close(self):
        try:
            if self.process:
                self.stop()
        finally:
            self.node.close()
        assert not re.search("Sanitizer|runtime error", self.log()), self.log()

    def _ask(self, verb, argument=""):
        self._description = None
        return self._warp.ask(verb, argument)

    def _run(self, seconds):
        self._ask("run", round(seconds * 1000))

    def _describe(self):
        self._description = self._description or self._warp.ask("describe")["node"]
        return self._description

    def call(self, member, signature=None, *arguments):
        if member == "ExportProfile":
            reply = self._ask("export")
            assert "profile" in reply, reply["refusal"]
            return reply["profile"]
        self._ask({"AcceptBaseline": "accept", "Acknowledge": "acknowledge"}[member], *arguments)

    def get(self, name):
        if name == "LastSequence":
            return max((event.sequence for event in self.events()), default=0)
        # A description leaves out what is empty.
        key = {"Profile": "profile", "Fingerprint": "fingerprint", "WhyUnknown": "why_unknown"}
        return (
            self._describe().get(key[name], "") if name in key else self._describe()[name.lower()]
        )

    def describe(self):
        return by_id(self._describe())

    def events(self, after=0):
        stored = self._warp.events[self._first_stored :]
        return [event for event in stored if event.sequence > after]

    def problems(self):
        fields = [name.replace("sequence", "id") for name in Event._fields]
        return [Event(*map(each.__getitem__, fields)) for each in self._describe()["problems"]]

    def signalled(self):
        return self._warp.events

    def now_usec(self):
        return self._warp.wall_clock * 1e6

    def wait_for(self, condition, what="the condition"):
        deadline, step = self._warp.uptime + TIMEOUT, 0.25
        while not (result := condition()):
            assert self._warp.uptime < deadline, f"timed out waiting for {what}\n{self.log()}"
            self._run(step)
            step = min(1.5 * step, 1)
        return result

    def settle(self):
        self._run(SETTLING_SECONDS)
