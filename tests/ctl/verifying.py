# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs gpulinkctl verify beside a test, and finds what it leaves behind."""

import contextlib
import fcntl
import json
import os
import pathlib
import pty
import re
import signal
import subprocess
import termios
import uuid

import pytest

from daemon import processes
from daemon.harness import wait_for

from .tool import Running

AS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="only root's results are recorded")


class Verify:
    """Each of its processes inherits a tag in its environment."""

    def __init__(self, ctl, words, *more, wrapper=(), environment=None, **options):
        self._tag = uuid.uuid4().hex
        self._stdout, self._stderr = os.memfd_create("stdout"), os.memfd_create("stderr")
        self.hung_after = ctl.hung_after
        usual = {"stdin": subprocess.DEVNULL, "stdout": self._stdout, "stderr": self._stderr}
        self.process = subprocess.Popen(
            [*wrapper, *ctl.command(f"verify {words}", *more)],
            env=ctl.environment | {"TAG": self._tag} | (environment or {}),
            start_new_session=True,
            **usual | options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        processes.send(self.processes(), signal.SIGKILL)
        self.process.wait()
        os.close(self._stdout)
        os.close(self._stderr)

    def processes(self):
        """The name of each, by pid."""
        found = {}
        for folder in pathlib.Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self._tag.encode() in (folder / "environ").read_bytes():
                    found[int(folder.name)] = (folder / "comm").read_text().strip()
        return found

    def wait_for(self, condition, what="the condition"):
        def check():
            assert self.process.poll() is None, self.stdout + self.stderr
            return condition()

        return wait_for(check, what)

    def wait_for_process(self, name, count=1):
        self.wait_for(lambda: list(self.processes().values()).count(name) >= count, name)
        return next(pid for pid, each in self.processes().items() if each == name)

    @staticmethod
    def _read(fd):
        return pathlib.Path(f"/proc/self/fd/{fd}").read_text()

    @property
    def stdout(self):
        return self._read(self._stdout)

    @property
    def stderr(self):
        return self._read(self._stderr)

    def finish(self, status):
        """Returns its standard output."""
        assert self.process.wait(self.hung_after) == status, self.stdout + self.stderr
        assert not re.search("Sanitizer|runtime error", self.stderr), self.stderr
        assert self.processes() == {}
        return self.stdout

    def record(self, status):
        return json.loads(self.finish(status))


@contextlib.contextmanager
def on_terminal(ctl, words, *more, **options):
    """As the job of a terminal, which stops background jobs that read or write."""
    ours, theirs = pty.openpty()
    modes = termios.tcgetattr(theirs)
    modes[3] |= termios.TOSTOP * ("wrapper" not in options)
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    options |= dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    options["preexec_fn"] = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    with Verify(ctl, words, *more, **options) as verify:
        os.close(theirs)
        yield verify, Running(verify.process, ours)
    os.close(ours)


def assert_no_mark(daemon):
    daemon.settle()
    assert daemon.call("ListVerifications") == []
    assert (daemon.problems(), daemon.get("Health")) == ([], "ok")
