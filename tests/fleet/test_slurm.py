# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The health check, the prolog and the epilog, run by a real Slurm of one node."""

import contextlib
import json
import os
import pwd
import re
import socket
import subprocess
import syslog

import pytest

from daemon.harness import wait_for
from sim import platforms
from sim.runtimes import Runtimes

from .hooks import install_hooks, logged, write_script
from .tools import HOUR_USEC, free_ports, run, server, wait_for_health, watch_until_ok

pytestmark = pytest.mark.full

CONFIG = """
ClusterName=test
SlurmctldHost=localhost({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={directory}/munge.socket,cred_expire=20
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
SchedulerParameters=nohold_on_prolog_fail
HealthCheckProgram={directory}/slurm-healthcheck
HealthCheckInterval={interval}
Prolog={directory}/slurm-prolog
Epilog={directory}/slurm-epilog
NodeName=gpu1 NodeHostname=localhost NodeAddr={address}
PartitionName=all Nodes=gpu1 Default=YES
"""
# A job that also ends when its test's directory is removed.
UNTIL_GO = "while [ -e slurm.conf ] && [ ! -e go$SLURM_ARRAY_TASK_ID ]; do sleep 0.1; done"


class Slurm:
    def __init__(self, stack, directory, daemon, interval):
        address = socket.gethostbyname(socket.gethostname())
        if not address.startswith("127."):
            pytest.skip("Slurm listens on the address of the host's name, which is not loopback")
        self.directory = directory
        directory.mkdir()
        config = directory / "slurm.conf"
        user = pwd.getpwuid(os.getuid()).pw_name
        values = {"address": address, "ports": free_ports(2), "user": user, "interval": interval}
        config.write_text(CONFIG.format(directory=directory, **values))
        self.environment = os.environ | {"SLURM_CONF": str(config)}

        # Slurm gives a hook almost no environment, and scontrol has to find this cluster.
        hooks = install_hooks(directory / "prefix", daemon)
        for hook in "slurm-healthcheck", "slurm-prolog", "slurm-epilog", "slurm-verify":
            script = f'#!/bin/sh\nSLURM_CONF={config} exec {hooks / hook} "$@"\n'
            write_script(directory / hook, script)

        key = directory / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        # --force, since munged wants its socket's directory open to all.
        munged = ["munged", "--foreground", "--force", f"--key-file={key}"]
        munged += [f"--socket={directory}/munge.socket", f"--pid-file={directory}/munge.pid"]
        munged += [f"--seed-file={directory}/munge.seed"]
        self._start(stack, *munged)
        wait_for((directory / "munge.socket").exists, "munged")
        self._start(stack, "slurmctld", "-D")
        self._start(stack, "slurmd", "-D", "-N", "gpu1")
        self.wait_for("IDLE")

    def _start(self, stack, name, *arguments):
        log = self.directory / f"{name}.log"
        command = [f"/usr/sbin/{name}", *arguments]
        stack.enter_context(server(command, log, env=self.environment, cwd=self.directory))

    def run(self, *command):
        return run(*command, env=self.environment, cwd=self.directory)

    def update(self, *settings):
        self.run("scontrol", "update", "NodeName=gpu1", *settings)

    def node(self):
        """Its state and its reason."""
        text = self.run("scontrol", "show", "node", "gpu1")
        reason = re.search(r"Reason=(.*) \[", text)
        # Slurm sets this flag from a resumption until its next ping.
        state = re.search(r" State=(\S+)", text)[1].replace("+NOT_RESPONDING", "")
        return state, reason[1] if reason else ""

    def wait_for(self, state):
        def reached():
            with contextlib.suppress(AssertionError):
                return self.node()[0] == state

        wait_for(reached, f"the state {state}", timeout=90)
        return self.node()[1]

    def hook(self, name, *arguments, **variables):
        """Runs it now, with the environment that Slurm would give it."""
        command = [self.directory / name, *arguments]
        environment = {"SLURMD_NODENAME": "gpu1", "PATH": os.defpath, **variables}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    def job(self, id):
        """What gpulink knows of it, or None."""
        command = [self.directory / "prefix/bin/gpulinkctl", "explain", "--json", "--job", id]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode in (0, 4), result.stderr
        return json.loads(result.stdout or "null")

    def wait_for_end(self, id):
        wait_for(lambda: not self.job(id)["job"]["running"], f"the end of {id}", timeout=90)
        return self.job(id)

    def after_a_check(self, *arguments):
        result = self.hook("slurm-healthcheck", *arguments)
        assert (result.returncode, result.stderr) == (0, "")
        return self.node()


def test_slurm_drains_on_a_fault_and_resumes_after_the_repair(stack, tmp_path, daemon):
    node = watch_until_ok(daemon, platforms.mi300x())
    slurm = Slurm(stack, tmp_path / "slurm", daemon, interval=1)
    node.drop_cable(0, 1)
    reason = slurm.wait_for("IDLE+DRAIN")
    assert reason.startswith(f"gpulink: CRITICAL: link-down {node.link_ids(0, 1)[0]}")
    node.mend_cable(0, 1)
    assert slurm.wait_for("IDLE") == ""


@pytest.fixture
def node(daemon, request):
    return watch_until_ok(daemon, getattr(request, "param", platforms.mi300x)())


@pytest.fixture
def slurm(stack, tmp_path, daemon, node):
    """With no periodic check, so that a test knows when one has run."""
    return Slurm(stack, tmp_path / "slurm", daemon, interval=0)


def drop(daemon, node):
    node.drop_cable(0, 1)
    wait_for_health(daemon, "critical")


def mend(daemon, node):
    node.mend_cable(0, 1)
    daemon.wait_for(lambda: not daemon.problems())


def wait_until_well_for_a_second(daemon, link):
    """Only then has its outage ended."""
    up = daemon.link(link)["sampled_usec"]
    daemon.wait_for(lambda: daemon.link(link)["sampled_usec"] > up + 2_500_000)


def verify(slurm, runtimes, *arguments):
    """Returns the exit status, and all that it has said."""
    result = slurm.hook("slurm-verify", "--duration", "2s", *arguments, **runtimes.environment)
    return result.returncode, result.stdout + result.stderr


def test_a_link_that_dies_three_times_stays_drained_until_a_pass(stack, tmp_path, daemon, node):
    slurm = Slurm(stack, tmp_path / "slurm", daemon, interval=1)
    link = node.link_ids(0, 1)[0]
    for _ in range(2):
        drop(daemon, node)
        slurm.wait_for("IDLE+DRAIN")
        mend(daemon, node)
        slurm.wait_for("IDLE")
        wait_until_well_for_a_second(daemon, link)
    drop(daemon, node)
    slurm.wait_for("IDLE+DRAIN")
    with daemon.stopped():
        node.mend_cable(0, 1)
        node.reboot()
    daemon.wait_for(lambda: daemon.link(link)["state"] == "up")
    state, reason = slurm.after_a_check()
    assert state == "IDLE+DRAIN" and f"repeated-outages {link}" in reason

    runtimes = stack.enter_context(Runtimes(node))
    assert verify(slurm, runtimes, "--", "true")[0] == 3
    runtimes.slow_link(link, 0.5)
    status, said = verify(slurm, runtimes)
    assert status == 2 and link in said
    assert slurm.after_a_check()[0] == "IDLE+DRAIN"

    runtimes.slow_link(link, 1)
    assert verify(slurm, runtimes)[0] == 0
    assert slurm.after_a_check() == ("IDLE", "")


def test_without_resuming_by_itself_a_node_returns_only_by_a_pass(stack, slurm, daemon, node):
    runtimes = stack.enter_context(Runtimes(node))
    assert verify(slurm, runtimes) == (3, "gpu1 is not drained.\n")
    slurm.update("State=DRAIN", "Reason=fans")
    assert verify(slurm, runtimes) == (3, "gpu1 is drained for another reason: fans\n")
    slurm.update("State=UNDRAIN")

    slurm.run("sbatch", "--output=/dev/null", f"--wrap={UNTIL_GO}")
    wait_for(lambda: slurm.job("1"), "the job", timeout=90)
    drop(daemon, node)
    reason = slurm.after_a_check("--no-resume", "--fail-on", "warning")[1]
    mend(daemon, node)
    assert verify(slurm, runtimes) == (3, "gpu1 still runs jobs.\n")
    (slurm.directory / "go").touch()
    slurm.wait_for("IDLE+DRAIN")
    assert slurm.after_a_check("--no-resume") == ("IDLE+DRAIN", reason)
    for option in "--help", "--gpus=GPU0,GPU1":
        assert verify(slurm, runtimes, option)[0] == 3

    node.add_ras_errors(3, correctable=5000)
    wait_for_health(daemon, "warning")
    status, said = verify(slurm, runtimes)
    assert status == 3 and said.startswith("PASS") and "stays drained" in said
    assert slurm.node() == ("IDLE+DRAIN", reason)

    daemon.call("Acknowledge", "s", "")
    assert verify(slurm, runtimes)[0] == 0
    assert slurm.node() == ("IDLE", "")


def test_what_an_administrator_has_done_is_left_alone(slurm, daemon, node):
    slurm.update("State=DRAIN", "Reason=fans [ticket 7]; ask about gpulink: later")
    theirs = slurm.node()
    assert slurm.after_a_check() == theirs
    drop(daemon, node)
    assert slurm.after_a_check() == theirs
    assert slurm.hook("slurm-prolog").returncode == 1
    mend(daemon, node)
    assert slurm.after_a_check() == theirs

    # A new reason takes a drain over.
    slurm.update("State=RESUME")
    slurm.wait_for("IDLE")
    drop(daemon, node)
    assert slurm.after_a_check()[1].startswith("gpulink: ")
    slurm.update("State=DRAIN", "Reason=board swap")
    mend(daemon, node)
    assert slurm.after_a_check() == ("IDLE+DRAIN", "board swap")

    slurm.update("State=DOWN", "Reason=gpulink: as after an unexpected reboot")
    assert slurm.after_a_check()[0] == "DOWN"


def test_only_a_clean_ok_resumes_and_only_a_fault_drains(slurm, daemon, node):
    link = node.link_ids(0, 1)[0]
    drop(daemon, node)
    drained = slurm.after_a_check()
    assert drained[0] == "IDLE+DRAIN"

    daemon.call("Silence", "sts", link, HOUR_USEC, "cable on order")
    wait_for_health(daemon, "ok")
    assert slurm.after_a_check() == drained
    daemon.call("Silence", "sts", link, 0, "")
    mend(daemon, node)

    def neither_drains_nor_resumes():
        assert slurm.after_a_check() == drained
        slurm.update("State=UNDRAIN")
        assert slurm.after_a_check() == ("IDLE", "")
        assert slurm.hook("slurm-prolog").returncode == 0
        slurm.update("State=DRAIN", f"Reason={drained[1]}")

    with daemon.stopped():
        neither_drains_nor_resumes()
        node.reboot(uptime=20)
        node.drop_cable(2, 3)
    daemon.wait_for(lambda: "training" in daemon.get("WhyUnknown"))
    neither_drains_nor_resumes()
    assert "training" in slurm.after_a_check("--fail-on", "unknown")[1]

    node.mend_cable(2, 3)
    wait_for_health(daemon, "ok")
    assert slurm.after_a_check() == ("IDLE", "")

    node.set_pcie_link(0, width=8)
    wait_for_health(daemon, "warning")
    assert slurm.after_a_check() == ("IDLE", "")
    assert "link-degraded" in slurm.after_a_check("--fail-on", "warning")[1]


@pytest.mark.parametrize("node", [platforms.hgx_h200], indirect=True)
def test_a_release_neither_drains_nor_resumes(slurm, daemon, node):
    node.drop_link(0, 1)
    wait_for_health(daemon, "critical")
    drained = slurm.after_a_check()
    assert drained[0] == "IDLE+DRAIN"
    node.mend_link(0, 1)
    wait_for_health(daemon, "ok")

    daemon.call("Release", "t", HOUR_USEC)
    assert slurm.after_a_check() == drained
    slurm.update("State=UNDRAIN")
    assert slurm.after_a_check() == ("IDLE", "")
    assert slurm.hook("slurm-prolog").returncode == 0


def test_the_prolog_keeps_a_job_off_a_fault_until_the_repair(slurm, daemon, node):
    result = slurm.hook("slurm-prolog", "--fail-on", "typo")
    assert (result.returncode, slurm.node()) == (0, ("IDLE", ""))
    assert "typo" in result.stderr

    drop(daemon, node)
    ran = slurm.directory / "ran"
    slurm.run("sbatch", "--output=/dev/null", f"--wrap=touch {ran}")
    wait_for(lambda: "Restarts=1" in slurm.run("scontrol", "show", "job"), "the job's return")
    assert node.link_ids(0, 1)[0] in slurm.wait_for("IDLE+DRAIN")
    assert not ran.exists() and slurm.job("1") is None

    mend(daemon, node)
    slurm.after_a_check()
    # A requeued job would wait for its credential to expire.
    slurm.run("scontrol", "update", "JobId=1", "StartTime=now")
    wait_for(ran.exists, "the job", timeout=180)


def test_each_task_of_an_array_is_marked_and_only_the_one_that_suffered_is_logged(
    slurm, daemon, node
):
    slurm.run("sbatch", "--output=/dev/null", "--array=4,5", f"--wrap={UNTIL_GO}")

    def running(task):
        """Its id, by the command that the manual gives."""
        command = "squeue", "-h", "-o", "%A", "-t", "running", "-j", f"1_{task}"
        id = wait_for(lambda: slurm.run(*command).strip(), f"task {task}", timeout=90)
        wait_for(lambda: slurm.job(id), f"the mark of {id}")
        return id

    first = running(4)
    drop(daemon, node)
    mend(daemon, node)
    (slurm.directory / "go4").touch()
    slurm.wait_for_end(first)
    second = running(5)
    (slurm.directory / "go5").touch()
    assert slurm.wait_for_end(second)["findings"] == []
    assert slurm.wait_for("IDLE") == ""

    ((priority, line),) = logged(slurm.directory / "prefix")
    assert priority == syslog.LOG_WARNING and line.startswith(f"For job {first} on ")
    assert node.link_ids(0, 1)[0] in line


def test_a_requeued_job_is_marked_anew_and_a_stopped_daemon_fails_no_job(slurm, daemon, node):
    slurm.run("sbatch", "--output=/dev/null", f"--wrap={UNTIL_GO}")
    wait_for(lambda: slurm.job("1"), "the mark", timeout=90)
    slurm.run("scontrol", "requeue", "1")
    first = slurm.wait_for_end("1")
    # If it were started before its credential expires, slurmd might skip the prolog.
    wait_for(lambda: slurm.job("1")["since_usec"] > first["until_usec"], "its return", timeout=180)

    daemon.stop()
    (slurm.directory / "go").touch()
    slurm.run("sbatch", "--wait", "--output=/dev/null", "--wrap=true")
    assert slurm.wait_for("IDLE") == ""
    assert logged(slurm.directory / "prefix") == []
