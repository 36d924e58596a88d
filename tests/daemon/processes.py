# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Finds processes, and stops them for a moment."""

import contextlib
import glob
import os
import pathlib
import signal

# Stopped, stopped under a tracer, and two ways of having ended.
AT_REST = set("TtZX")


def thread_states(pid):
    """The letters that ps shows. A thread that ends meanwhile is left out."""
    states = set()
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in pathlib.Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                states.add((task / "stat").read_text().rpartition(") ")[2][0])
    return states


def children(pid):
    """The command line of each, by pid. One that ends meanwhile is left out."""
    found = {}
    for listing in glob.glob(f"/proc/{pid}/task/*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in pathlib.Path(listing).read_text().split():
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    found[int(child)] = pathlib.Path(f"/proc/{child}/cmdline").read_text()
    return found


def send(pids, how):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, how)


@contextlib.contextmanager
def held(pids, wait_for):
    """No thread of theirs runs meanwhile. One that was stopped before stays so."""
    running = [pid for pid in pids if "T" not in thread_states(pid)]
    send(running, signal.SIGSTOP)
    try:
        wait_for(lambda: all(thread_states(pid) <= AT_REST for pid in running))
        yield
    finally:
        send(running, signal.SIGCONT)
