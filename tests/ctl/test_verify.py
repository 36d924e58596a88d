# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""verify with the operator's own command: its result, its file, and the command's processes."""

import contextlib
import itertools
import json
import os
import signal
import stat
import subprocess

import pytest

from daemon.harness import wait_for
from sim import platforms

from .test_command_line import complete
from .tool import Ctl, flowing, widest, without_colour
from .verifying import AS_ROOT, Verify, assert_no_mark, on_terminal

KILOBYTES = 100 * 2**20
# A child, an orphan in a session of its own, and the shell
FAMILY = "sleep 600 & (setsid sleep 600 &); wait"


@pytest.fixture
def node(daemon):
    return daemon.watch(platforms.mi300x())


def send_everywhere(node, gpus=range(8), but=()):
    with node.batch():
        for a, b in itertools.permutations(gpus, 2):
            if {a, b} != set(but):
                node.send(a, b, KILOBYTES)


@contextlib.contextmanager
def loaded(ctl, words, *more, **options):
    """The command runs for as long as the block does, which is to move the counters."""
    command = "--", "sh", "-c", "echo its output; exec cat", "secret"
    with Verify(ctl, words, *more, *command, stdin=subprocess.PIPE, **options) as verify:
        verify.wait_for_process("cat")
        yield verify


def finish_load(verify, status):
    verify.process.stdin.close()
    return verify.finish(status)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--frob", "no option '--frob'"),
        ("GPU0", "Unexpected argument 'GPU0'. A command goes after '--'."),
        ("--gpus GPU0 GPU1 -- true", "Unexpected argument 'GPU1'"),
        ("--", "No command follows '--'"),
        ("--gpus=,", "empty list"),
        ("--duration 0", "longer than 0"),
        ("--duration 2 min", "two arguments"),
        ("--duration 8d", "a week at most"),
        ("--output=", "empty name"),
        ("-- TOKEN=a/secret true", "put 'env' first"),
    ],
)
def test_a_misuse_is_neither_a_pass_nor_a_failure(words, cause):
    message = Ctl().error(f"verify {words}", status=3)
    assert cause in message and "secret" not in message


def test_the_help_says_what_has_not_been_tried():
    assert "The built-in load has not run on hardware" in flowing(Ctl()("verify --help"))


def test_without_a_daemon_there_is_a_record_and_no_load(ctl, tmp_path):
    file, ran = tmp_path / "record.json", tmp_path / "ran"
    record = ctl.json(f"verify -o {file} -- touch {ran}", status=3)
    assert record == json.loads(file.read_text()) and not ran.exists()
    assert record["why"] == "gpulinkd is not running on the session bus"
    assert (record["result"], record["recorded"]) == ("incomplete", False)
    assert record["links"] == record["pairs"] == record["devices"] == []
    assert "Start it with" in ctl("verify", status=3)


@AS_ROOT
def test_a_command_that_loads_every_link_passes(daemon, node, ctl, tmp_path):
    file = tmp_path / "record.json"
    with loaded(ctl, f"--json -o {file}") as verify:
        send_everywhere(node)
        record = json.loads(finish_load(verify, 0))
        assert verify.stderr == "its output\n"
    assert (record["result"], record["recorded"], record["whole_node"]) == ("pass", True, True)
    assert record["load"]["command"] == "sh" and "secret" not in json.dumps(record)
    assert record == json.loads(file.read_text())
    assert [json.loads(each) for each in daemon.call("ListVerifications")] == [record]


def test_a_link_that_carried_nothing_is_named_with_its_place(node, ctl):
    with loaded(ctl, "") as verify:
        send_everywhere(node, but=(1, 4))
        output = finish_load(verify, 2)
        assert verify.stderr == ""
    assert output.startswith("its output\nFAIL: 1 part is to blame\n")
    assert any(
        f"GPU{gpu}/{link.split('/')[1]} ({node.gpus[gpu].location})" in output and link in output
        for gpu, link in zip((1, 4), node.link_ids(1, 4), strict=True)
    ), output


def test_no_load_is_incomplete_and_the_links_are_folded(node, ctl):
    output = ctl("verify -- true", status=3)
    assert output.startswith("INCOMPLETE: ") and "Not proven:" in output
    assert "56 links: GPU0/xgmi" in output
    assert len(output.splitlines()) < 20 and widest(output) <= 80


def test_gpus_are_chosen_by_any_name(node, ctl):
    names = f"gpu0, {node.gpus[3].location}\n{node.addresses[5][5:]},"
    with loaded(ctl, "--json --gpus GPU0 --gpus", names) as verify:
        send_everywhere(node, (0, 3, 5))
        record = json.loads(finish_load(verify, 0))
    gpus = [device["id"] for device in record["devices"] if device["kind"] == "gpu"]
    assert gpus == [node.addresses[i] for i in (0, 3, 5)] and not record["whole_node"]
    assert "no device, link or path 'GPU9'" in ctl.error("verify --gpus GPU0,GPU9", status=3)
    assert "'GPU0/pcie0' is not a GPU" in ctl.error("verify --gpus GPU0/pcie0", status=3)
    assert complete("gpulinkctl --user verify --gpus GPU0,GPU7")(ctl) == ["GPU0,GPU7"]
    assert "sleep" in complete("gpulinkctl verify -- slee")(ctl)
    assert complete("gpulinkctl verify -- sleep --")(ctl) == []


def test_a_command_that_fails_is_reported_as_that(node, ctl, tmp_path):
    (tmp_path / "text").write_text("")
    for command, outcome, why in [
        (["sh", "-c", "exit 2"], "failed", "sh exited with status 2"),
        (["sh", "-c", "exit 127"], "failed", "sh exited with status 127"),
        (["sh", "-c", "kill -9 $$"], "failed", "sh was killed by signal 9 (Killed)"),
        (["no-such"], "not-run", "no-such could not be run: No such file or directory"),
        ([tmp_path / "text"], "not-run", "text could not be run: Permission denied"),
    ]:
        record = ctl.json("verify --", *command, status=3)
        assert (record["result"], record["load"]["outcome"]) == ("incomplete", outcome)
        assert record["why"] == why and record["devices"]


def test_a_failed_command_does_not_pass_on_its_traffic(node, ctl):
    with loaded(ctl, "--json") as verify:
        send_everywhere(node)
        os.kill(verify.wait_for_process("cat"), signal.SIGTERM)
        assert "killed by signal 15" in verify.record(3)["why"]


def test_all_after_the_dashes_is_the_commands(node, ctl):
    words = "--json", "--help", "--", "-o", "", "a b"
    output = ctl("verify -- printf <%s>", *words, status=3)
    assert output.startswith("<--json><--help><--><-o><><a b>INCOMPLETE")


def test_a_hung_command_is_ended_with_all_its_family(node, ctl):
    with Verify(ctl, "--json --duration 1s -- sh -c", FAMILY) as verify:
        record = verify.record(3)
    assert record["load"]["outcome"] == "hung" and "sh had not ended after 1s" in record["why"]


def test_what_a_command_leaves_running_is_ended(node, ctl):
    with Verify(ctl, "--json -- sh -c", "setsid sleep 600 &") as verify:
        assert verify.record(3)["load"]["outcome"] == "done"


def test_sigterm_comes_first_and_then_sigkill(node, ctl):
    script = "trap 'echo asked' TERM; while :; do sleep 600; done 2>/dev/null"
    with Verify(ctl, "--json -- setsid sh -c", script) as verify:
        verify.wait_for_process("sleep")
        verify.process.terminate()
        assert verify.record(3)["load"]["outcome"] == "interrupted"
        assert verify.stderr == "asked\n"


@AS_ROOT
@pytest.mark.full
def test_a_process_that_cannot_be_killed_is_named_and_left(node, ctl):
    wrapper = "setpriv", "--bounding-set=-kill"
    command = "setpriv --reuid=65534 sleep 600"
    with Verify(ctl, f"--json -- {command}", wrapper=wrapper) as verify:
        pid = verify.wait_for_process("sleep")
        verify.process.terminate()
        assert verify.process.wait(ctl.hung_after) == 3
        assert f"process {pid} of setpriv could not be killed" in verify.stderr
        assert f"process {pid} " in json.loads(verify.stdout)["load"]["message"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing_behind(daemon, node, ctl, how):
    with Verify(ctl, "--json -- sh -c", FAMILY) as verify:
        verify.wait_for_process("sleep", 2)
        send_everywhere(node)
        verify.process.send_signal(how)
        record = verify.record(3)
    assert record["why"].startswith(f"verify was interrupted by signal {how.value} ")
    assert_no_mark(daemon)


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_the_family_dies_with_a_killed_gpulinkctl(daemon, node, ctl, kill):
    with Verify(ctl, "-- sh -c", FAMILY) as verify:
        verify.wait_for_process("sleep", 2)
        kill(verify.process.pid, signal.SIGKILL)
        wait_for(lambda: not verify.processes(), "the end of all its processes")
    assert_no_mark(daemon)


def test_nohup_is_respected(node, ctl):
    with loaded(ctl, "--json", wrapper=["nohup"]) as verify:
        os.killpg(verify.process.pid, signal.SIGHUP)
        assert json.loads(finish_load(verify, 3))["load"]["outcome"] == "done"


def test_a_closed_pipe_ends_the_load(daemon, node, ctl, tmp_path):
    file = tmp_path / "record.json"
    with Verify(ctl, f"-o {file} -- sh -c", FAMILY, stdout=subprocess.PIPE) as verify:
        verify.wait_for_process("sleep", 2)
        verify.process.stdout.close()
        verify.finish(3)
    assert "nothing reads its output" in json.loads(file.read_text())["why"]
    assert_no_mark(daemon)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_load_ends_when_the_daemon_goes(daemon, node, ctl, how):
    with Verify(ctl, "--json -- sh -c", FAMILY) as verify:
        verify.wait_for_process("sleep", 2)
        with daemon.stopped(how):
            record = verify.record(3)
    assert record["why"] == "gpulinkd stopped or restarted during the verification"
    assert record["links"] == record["pairs"] == record["devices"] == []
    assert_no_mark(daemon)


def test_a_daemon_that_hangs_is_not_waited_for(daemon, node, ctl):
    with loaded(ctl, "--json --timeout 4s") as verify:
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            record = json.loads(finish_load(verify, 3))
        finally:
            daemon.process.send_signal(signal.SIGCONT)
    assert record["why"] == "gpulinkd did not answer within 4s"


def test_a_command_starts_clean(node, ctl):
    def spoil():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with Verify(ctl, "-- grep ^Sig[BI] /proc/self/status", preexec_fn=spoil) as verify:
        _, blocked, _, ignored = verify.finish(3).split()[:4]
    # glibc's posix_spawn(), as in make, leaves its own two signals ignored, and none may set them.
    glibcs_own = 0b11 << 31
    assert (int(blocked, 16), int(ignored, 16) & ~glibcs_own) == (0, 0)
    with (
        open(os.devnull) as stray,
        Verify(ctl, "-- sh -c", "ls /proc/$$/fd; :", pass_fds=[stray.fileno()]) as verify,
    ):
        assert verify.finish(3).split()[:4] == ["0", "1", "2", "INCOMPLETE:"]


def test_a_file_that_cannot_be_written_is_found_before_the_load(node, ctl, tmp_path):
    (tmp_path / "dangling").symlink_to("nowhere/file")
    for name, cause in {
        "nowhere/file": "No such file",
        "dangling": "No such file",
        ".": "Is a directory",
        "new/": "Is a directory",
        "x" * 300: "too long",
    }.items():
        assert cause in ctl.error(f"verify -o {tmp_path}/{name} -- echo ran", status=3)


def test_an_older_file_is_replaced_only_by_a_record(node, ctl, tmp_path):
    folder = tmp_path / "records"
    folder.mkdir()
    file, link = folder / "file", folder / "link"
    file.write_text("older")
    file.chmod(0o640)
    link.symlink_to("file")
    ctl.error(f"verify -o {link} --gpus GPU9", status=3)
    with loaded(ctl, f"-o {link}") as verify:
        verify.process.kill()
        verify.process.stdin.close()
    assert file.read_text() == "older"
    ctl(f"verify -o {link} -- false", status=3)
    assert json.loads(file.read_text())["why"] == "false exited with status 1"
    assert link.is_symlink() and stat.S_IMODE(file.stat().st_mode) == 0o640
    assert sorted(folder.iterdir()) == [file, link]
    for name in "-", "/dev/stdout":
        assert json.loads(ctl(f"verify -o {name} -- true", status=3))["result"] == "incomplete"


def test_a_pass_whose_file_is_missing_does_not_exit_with_0(node, ctl, tmp_path):
    folder = tmp_path / "records"
    folder.mkdir()
    with loaded(ctl, f"-o {folder}/file") as verify:
        send_everywhere(node)
        folder.rmdir()
        assert "PASS" in finish_load(verify, 3) and "Cannot write" in verify.stderr


def test_a_commands_name_stays_text(node, ctl):
    name = b'a\x1b[2J"%s\n\xff\xc2\x9b\xef\xbf\xbf\xe2\x80\xae'
    record = ctl.json("verify --", name, status=3)
    assert record["devices"] and record["why"].startswith('a?[2J"%s??')
    output = ctl("verify --", name, status=3)
    assert output.isascii() and flowing(output).isprintable()


def test_a_command_may_use_the_terminal_and_ctrl_c_is_incomplete(daemon, node, ctl):
    script = f'read line </dev/tty; stty -echo; echo "got $line"; {FAMILY}'
    with on_terminal(ctl, "-- sh -c", script) as (verify, terminal):
        os.write(terminal.fd, b"this\n")
        terminal.expect("got this")
        verify.wait_for_process("sleep", 2)
        os.write(terminal.fd, b"\x03")
        verify.finish(3)
        shown = without_colour(terminal.read())
    assert "Reading the counters before the load\r\x1b[Kgot this" in shown
    assert "\r\x1b[KINCOMPLETE: verify was interrupted by signal 2" in shown
    assert_no_mark(daemon)


def test_a_background_job_is_not_stopped_for_reading(node, ctl):
    with on_terminal(ctl, "--json -- cat", wrapper=["bash", "-mc", '"$@" & wait $!', "-"]) as job:
        verify, terminal = job
        terminal.expect("open_problems")
        verify.finish(3)
        assert '"outcome": "done"' in terminal.read() and "Reading" not in terminal.read()
