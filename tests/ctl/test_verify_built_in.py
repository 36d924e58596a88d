# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""verify with the real gpulink-load, on stand-ins for the vendors' libraries."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from daemon import processes
from daemon.harness import BUILD, CHECKOUT, Daemon
from sim import platforms
from sim.runtimes import HOST, Runtimes
from sim.verdict import problems

from .test_failures import POISON, poisoned, stand_in
from .tool import Ctl, flowing, widest, without_colour
from .verifying import AS_ROOT, Verify, assert_no_mark, on_terminal

# Long enough for each link to carry what proves it
BRIEF = "verify --duration 2s"
ENDLESS = "--duration 1d"


@pytest.fixture
def runtimes(start):
    return start(platforms.mi300x())


def cells(output):
    """{(row, column): cell}, from any number of blocks."""
    found = {}
    for line in without_colour(output).splitlines():
        if re.fullmatch(r"( +(GPU\d+|host))+", line):
            columns = line.split()
        elif re.match(r"(GPU\d+|host) +[\dXn-]", line):
            row, *rest = re.sub(r" ([!?])", r"\1", line).split()
            found |= {(row, column): cell for column, cell in zip(columns, rest, strict=True)}
    return found


def marked(output):
    return {ends: cell for ends, cell in cells(output).items() if cell.endswith("!")}


@AS_ROOT
def test_a_healthy_node_passes_with_its_figures_on_one_screen(daemon, runtimes, ctl, tmp_path):
    node, file = runtimes.node, tmp_path / "record.json"
    output = ctl(f"{BRIEF} -o {file}")
    assert output.startswith("PASS") and "Recorded: yes" in output and widest(output) <= 80
    assert f"GPU3: {node.addresses[3]} ({node.gpus[3].location})" in output
    assert "Multicast" not in output and re.search(r"Load: built-in, HIP \d", output)
    labels = {address: f"GPU{i}" for i, address in enumerate(node.addresses)} | {HOST: HOST}
    assert cells(output) == {(label, label): "X" for label in labels.values()} | {
        (labels[pair["from"]], labels[pair["to"]]): f"{pair['bytes_per_second'] / 1e9:.1f}█"
        for pair in json.loads(file.read_text())["pairs"]
    }
    assert len(cells(output)) == 81 and len(daemon.call("ListVerifications")) == 1


def test_a_slow_pair_is_shaded_and_marked_in_plain_ascii(runtimes, ctl):
    runtimes.set_rate(1, 2, 28e9)
    output = ctl(f"{BRIEF} --gpus GPU1,GPU2,GPU4,GPU6", status=2, LANG="C")
    assert output.startswith("FAIL: 1 part is to blame") and output.isascii()
    assert marked(output) == {("GPU1", "GPU2"): "28.0:!"} and "! failed" in output
    assert cells(output)["GPU2", "GPU1"] == "46.6#" and len(cells(output)) == 25


def test_pairs_that_differ_by_design_are_not_shaded_as_slow(start, ctl):
    start(platforms.mi250x())
    shown = set(cells(ctl(BRIEF)).values()) - {"X"}
    assert {"142█", "38.0█", "36.0█"} < shown and {cell[-1] for cell in shown} == {"█"}


def test_a_narrow_pcie_link_shows_in_the_hosts_row_and_column(runtimes, ctl):
    runtimes.node.set_pcie_link(2, width=4)
    output = ctl("verify --duration 1s --gpus GPU1,GPU2,GPU4", status=2)
    assert marked(output) == {("GPU2", HOST): "12.9░!", (HOST, "GPU2"): "12.9░!"}


def test_a_terminal_shows_progress_and_then_only_the_result(start, ctl):
    runtimes = start(platforms.hgx_h200())
    runtimes.corrupt(2, 5)
    with on_terminal(ctl, "--duration 2s") as (verify, terminal):
        terminal.expect("Recorded")
        verify.finish(2)
        progress, _, result = terminal.read().rpartition("\r\x1b[K")
    assert re.search(r"Copying \[#+ +\] round \d+ of \d+", progress) and "\n" not in progress
    assert result.startswith("\x1b[1;31mFAIL:") and widest(result) <= 80
    assert marked(result).keys() == {("GPU2", "GPU5"), ("GPU5", "GPU2")}
    assert "Multicast: SHARP is available" in result


@pytest.mark.full
def test_sixteen_gpus_are_shown_in_blocks(start, ctl):
    start(platforms.dgx2())
    output = ctl("verify --duration 5s", COLUMNS="80")
    assert widest(output) <= 80 and len(cells(output)) == 17 * 17
    assert "SHARP is not available" in output


def test_a_missing_library_is_all_that_is_said(daemon, runtimes, ctl):
    runtimes.remove_library()
    output = ctl("verify", status=3)
    assert output.startswith("INCOMPLETE: Cannot load") and "libamdhip64.so" in output
    assert "\n\n" not in output
    assert_no_mark(daemon)


def test_too_little_memory_names_the_gpu(daemon, runtimes, ctl):
    runtimes.exhaust_memory(2)
    with Verify(ctl, "--json") as verify:
        record = verify.record(3)
    assert record["why"].startswith(f"Too little memory is free on {runtimes.node.addresses[2]}")
    assert record["load"]["outcome"] == "not-run"
    assert_no_mark(daemon)


def test_a_missing_program_is_named(runtimes, ctl, tmp_path):
    command = shutil.copy2(BUILD / "gpulinkctl", tmp_path), *ctl.options, "verify"
    result = subprocess.run(command, env=ctl.environment, stdout=subprocess.PIPE, text=True)
    assert result.returncode == 3
    assert result.stdout.startswith("INCOMPLETE: gpulink-load could not be run: No such file")


@pytest.mark.parametrize("sign", ["busy", "memory"])
def test_a_gpu_in_use_takes_force(daemon, runtimes, ctl, sign):
    if sign == "busy":
        runtimes.node.set_load(1, 100)
    else:
        runtimes.hold_memory(1)
    words = "verify --duration 500ms --gpus GPU0,GPU1"
    output = flowing(ctl(words, status=3))
    assert f"{runtimes.node.addresses[1]} is in use" in output and "--force" in output
    assert not runtimes.copying.is_set()
    assert_no_mark(daemon)
    assert ctl(f"{words} --force").startswith("PASS: the chosen GPUs'")


def test_a_gpu_that_is_lost_midway_is_to_blame(daemon, runtimes, ctl):
    node = runtimes.node
    runtimes.lose(3, 5, then=lambda: node.function(5).present and node.remove(5))
    with Verify(ctl, "--duration 2s") as verify:
        output = verify.finish(2)
    assert f"1 part is to blame\n\n  GPU5 ({node.gpus[5].location})\n" in output
    assert [problem[:2] for problem in problems(daemon)] == [("device-lost", node.addresses[5])]


def test_a_hung_copy_fails(runtimes, ctl):
    runtimes.hang(0, 1, blocks=True)
    with Verify(ctl, "--json --duration 500ms --gpus GPU0,GPU1") as verify:
        record = verify.record(2)
    failed = [{pair["from"], pair["to"]} for pair in record["pairs"] if pair["result"] == "fail"]
    assert failed == [set(runtimes.node.addresses[:2])] and record["load"]["outcome"] == "hung"


@pytest.mark.full
@pytest.mark.parametrize(("peer", "status"), [(HOST, 2), (1, 3)])
def test_a_silent_load_blames_a_copy_only_if_it_ran_alone(runtimes, ctl, peer, status):
    ctl.hung_after += 60
    runtimes.hang(
        0, peer, then=lambda: os.kill(verify.wait_for_process("gpulink-load"), signal.SIGSTOP)
    )
    with Verify(ctl, "--json --duration 2s") as verify:
        record = verify.record(status)
    assert record["load"]["outcome"] == "hung"
    assert record["load"]["message"].startswith("gpulink-load was silent for 1min while it copied")
    assert runtimes.node.addresses[0] in record["load"]["message"]
    assert len(record["failed"]) == (peer == HOST)


def test_a_load_that_crashes_blames_nothing(daemon, runtimes, ctl):
    with Verify(ctl, f"--json {ENDLESS}") as verify:
        verify.wait_for(runtimes.copying.is_set)
        os.kill(verify.wait_for_process("gpulink-load"), signal.SIGKILL)
        assert verify.record(3)["why"] == "gpulink-load was killed by signal 9 (Killed)"
    assert daemon.problems() == []


def test_ctrl_c_leaves_nothing_behind(daemon, runtimes, ctl):
    with on_terminal(ctl, ENDLESS) as (verify, terminal):
        verify.wait_for(runtimes.copying.is_set)
        os.write(terminal.fd, b"\x03")
        verify.finish(3)
        shown = without_colour(terminal.read())
    assert shown.endswith("\r\x1b[KINCOMPLETE: verify was interrupted by signal 2 (Interrupt)\n")
    assert_no_mark(daemon)


def test_the_load_runs_on_while_its_job_is_suspended(runtimes, ctl):
    with Verify(ctl, "--json --duration 1s --gpus GPU0,GPU1") as verify:
        verify.wait_for(runtimes.copying.is_set)
        os.killpg(verify.process.pid, signal.SIGSTOP)
        verify.wait_for(lambda: verify.processes().keys() == {verify.process.pid}, "its end")
        processes.send([verify.process.pid], signal.SIGCONT)
        assert verify.record(0)["load"]["outcome"] == "done"


def test_a_restart_of_the_daemon_leaves_nothing_behind(daemon, runtimes, ctl):
    with Verify(ctl, f"--json {ENDLESS}") as verify:
        verify.wait_for(runtimes.copying.is_set)
        with daemon.stopped():
            record = verify.record(3)
    assert "gpulinkd stopped or restarted" in record["why"] and record["pairs"] == []
    assert_no_mark(daemon)


def test_no_text_of_a_record_reaches_the_terminal_as_it_is(daemon, runtimes, ctl):
    runtimes.corrupt(0, 1)
    real = ctl.json("verify --duration 500ms --gpus GPU0,GPU1", status=2)
    record = poisoned(real) | {"result": "fail", "pairs": real["pairs"]}
    record["links"].append({"id": POISON, "result": "incomplete", "why": POISON})
    replies = {
        "DescribeWithout": ("s", daemon.call("Describe")),
        "BeginVerification": ("s", "{}"),
        "EndVerification": ("s", json.dumps(record)),
    }
    daemon.stop()
    with stand_in(daemon.bus_address, replies):
        output, as_json = (ctl(f"verify {option} -- true", status=2) for option in ("", "--json"))
    assert json.loads(as_json) == record and marked(output) and "Not proven" in output
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]|^injected", output + as_json, re.M)
    assert "\u202e" not in output


@AS_ROOT
def test_a_users_pass_is_not_recorded(tmp_path):
    config = tmp_path / "bus.conf"
    config.write_text(
        f"""<busconfig><listen>unix:abstract=gpulink-verify-{os.getpid()}</listen>
        <policy context="default"><allow user="*"/><allow send_type="method_return"/>
        <allow send_type="error"/><allow send_type="signal"/><allow receive_sender="*"/>
        <allow send_destination="org.freedesktop.DBus"/></policy>
        <include>{CHECKOUT}/systemd/org.gpulink1.conf</include></busconfig>"""
    )
    command = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={config}"]
    # It may still reach the build and the stand-ins, which are root's.
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    nobody += ["--securebits=+no_setuid_fixup", "--inh-caps=+dac_override"]
    nobody += ["--ambient-caps=+dac_override"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bus:
        daemon = Daemon(tmp_path, bus.stdout.readline().strip())
        try:
            with Runtimes(daemon.watch(platforms.mi300x())) as runtimes:
                ctl = Ctl(daemon.bus_address)
                ctl.environment |= runtimes.environment
                with Verify(ctl, "--duration 500ms --gpus GPU0,GPU1", wrapper=nobody) as verify:
                    assert "Recorded: no; only root can record a pass" in verify.finish(0)
            assert_no_mark(daemon)
        finally:
            daemon.close()
            bus.terminate()
