# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The prolog and the epilog mark jobs, and harm none. test_slurm.py has Slurm run them."""

import json
import signal
import subprocess
import syslog

import pytest

from daemon.harness import TIMEOUT
from sim import platforms

from .hooks import install_hooks, logged, write_script
from .tools import wait_for_health, watch_until_ok


class Hooks:
    def __init__(self, prefix, daemon):
        self.prefix, self.directory = prefix, install_hooks(prefix, daemon)
        write_script(prefix / "bin/scontrol", f'#!/bin/sh\necho "$@" >>{prefix}/asked\n')

    def run(self, name, job, *arguments):
        command = [self.directory / f"slurm-{name}", *arguments]
        environment = {"SLURMD_NODENAME": "gpu1"} | ({"SLURM_JOB_ID": job} if job else {})
        return subprocess.run(command, env=environment, timeout=TIMEOUT).returncode

    def job(self, id):
        command = [self.prefix / "bin/gpulinkctl", "explain", "--json", f"--job={id}"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode in (0, 4), result.stderr
        return json.loads(result.stdout or "{}").get("job")


@pytest.fixture
def hooks(tmp_path, daemon):
    return Hooks(tmp_path / "prefix", daemon)


def test_a_job_is_marked_unless_it_is_refused_and_logged_only_if_it_suffered(daemon, hooks):
    node = watch_until_ok(daemon, platforms.mi300x())
    assert hooks.run("prolog", "1") == 0 and hooks.job("1")["running"]
    assert hooks.run("epilog", "1") == 0 and not hooks.job("1")["running"]
    assert logged(hooks.prefix) == [] and not (hooks.prefix / "asked").exists()

    odd = "-x %s $(y) \x1b[2J\n\u202e'"
    assert hooks.run("prolog", odd) == 0
    node.drop_cable(0, 1)
    wait_for_health(daemon, "critical")
    assert hooks.run("prolog", "3") == 1 and hooks.job("3") is None
    assert "State=DRAIN" in (hooks.prefix / "asked").read_text()
    assert hooks.run("epilog", "3") == 0 and logged(hooks.prefix) == []

    assert hooks.run("epilog", odd) == 0
    ((priority, line),) = logged(hooks.prefix)
    assert priority == syslog.LOG_WARNING and line.startswith("For job '-x %s $(y) ?[2J ?'' on ")
    assert "CRITICAL" in line and node.link_ids(0, 1)[0] in line

    assert hooks.run("prolog", "4", "--fail-on", "typo") == 0 and hooks.job("4")["running"]


def test_without_a_daemon_or_a_job_the_hooks_pass_in_silence(hooks):
    for job in "1", None:
        assert hooks.run("prolog", job) == hooks.run("epilog", job) == 0
    assert logged(hooks.prefix) == []

    (hooks.prefix / "bin/gpulinkctl").unlink()
    assert hooks.run("prolog", "1") == hooks.run("epilog", "1") == 0
    assert [priority for priority, _ in logged(hooks.prefix)] == [syslog.LOG_ERR] * 3


@pytest.mark.full
def test_nothing_that_hangs_holds_up_a_job(daemon, hooks):
    daemon.watch(platforms.radeon())
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        assert hooks.run("prolog", "1") == hooks.run("epilog", "1") == 0
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert ["did not answer" in line for _, line in logged(hooks.prefix)] == [True, True]

    for program in "gpulinkctl", "logger":
        write_script(hooks.prefix / "bin" / program, "#!/bin/sh\nexec sleep 600\n")
    assert hooks.run("epilog", "1") == 0
    assert not (hooks.prefix / "asked").exists()
