# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The command line and the configuration file, as people type them."""

import subprocess

import pytest

from sim import platforms

from .harness import BUILD, CHECKOUT


def refusal(*arguments):
    # If it is not refused, it ends for lack of a bus.
    command = [BUILD / "gpulinkd", "--user", "--state-dir=", *arguments]
    environment = {"DBUS_SESSION_BUS_ADDRESS": "unix:path=/dev/null/no-bus"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 2
    return result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "[AMD]\nSlotOrder=firmware\n",
        "\ufeff[AMD]\r\nSlotOrder=firmware\r\n",
        "[amd]\nslotorder = FIRMWARE",
        "[Daemon]\nGrace=3 min\n  Interval = 0.5s\n [ AMD ] \n\tSlotOrder\t=\tfirmware  \n",
        "# a\n; b\n[AMD] # c\nSlotOrder=firmware # d\n" + "#" * 500,
        '[AMD]\nSlotOrder=port\nSlotOrder="firmware"\n',
    ],
    ids=["plain", "windows", "case", "spaces", "comments", "quotes"],
)
def test_each_spelling_of_a_setting_is_understood(daemon, text):
    node = daemon.watch(platforms.mi300x(metrics="1.8"), text)
    assert daemon.device(node.addresses[0])["slot_order"] == "firmware"


@pytest.mark.parametrize(
    "text, message",
    [
        ("[Daemon]\n\nIntervall=1s\n", "3: Intervall: unknown setting"),
        ("Interval=1s\n", "1: Interval: belongs in the section [Daemon]"),
        ("[Daemon]\nInterval=250\n", "2: Interval: '250' is not a duration: each number needs"),
        ("[Daemon]\nInterval=0,5s\n", "2: Interval: '0,5s' is not a duration"),
        ("[Thresholds]\nQuiet=1M\n", "2: Quiet: '1M' is not a duration: M may be minutes or"),
        ("[Thresholds]\nQuiet=1month\n", "2: Quiet: '1month' is not between 1s and 30d"),
        ("[Thresholds]\nQuiet=9000y\n", "2: Quiet: '9000y' is not between 1s and 30d"),
        ("[Daemon]\nGrace=1h 1s\n", "2: Grace: '1h 1s' is not between 0 and 1h"),
        ("[Daemon]\nGrace=1min30\n", "2: Grace: '1min30' is not a duration: each number"),
        ("[Daemon]\nInterval=nan s\n", "2: Interval: 'nan s' is not a duration"),
        ("[Daemon]\nInterval=-1s\n", "2: Interval: '-1s' is not a duration"),
        ("[Daemon]\nInterval=1ms\n", "2: Interval: '1ms' is not between 10ms and 60s"),
        ("[Daemon]\nSource=module\n", "2: Source: 'module' is not auto, kernel or direct"),
        ("[Daemon]\nTextfile=a.prom\n", "2: Textfile: 'a.prom' is not an absolute path"),
        ("[Daemon\nSource=auto\n", "1: expected [Section] or Key=value"),
        ("[Daemon]\nSource\nSource=x\n", "2: expected [Section] or Key=value"),
        ("[Daemon]\nTextfile=/" + "x" * 5000, "2: line is longer than"),
        ("[Daemon]\n".encode("utf-16").decode("latin-1"), "1: not plain text"),
    ],
    ids=lambda value: value[:24].encode("ascii", "replace").decode().replace("\0", ""),
)
def test_an_error_names_file_line_and_cause(tmp_path, text, message):
    path = tmp_path / "gpulinkd.conf"
    path.write_bytes(text.encode("latin-1"))
    assert refusal("--config", path).startswith(f"{path}:{message}")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--config", "/nonexistent"], "/nonexistent: No such file or directory"),
        (["--config", "/"], "/: Is a directory"),
        (["--interval", "fast"], "--interval: 'fast' is not a duration"),
        (["--source", "nvml"], "--source: 'nvml' is not auto, kernel or direct"),
        (["--sysroot", "/nonexistent"], "--sysroot: /nonexistent/sys/: No such file"),
        (["--sysroot", "/", "--source", "kernel"], "the source cannot be kernel"),
        (["--frobnicate"], "Try 'gpulinkd --help'"),
        (["status"], "Unexpected argument 'status'"),
    ],
)
def test_a_bad_command_line(arguments, message):
    assert message in refusal(*arguments)


def test_the_shipped_file_is_valid_with_every_default_spelled_out(daemon):
    lines = (CHECKOUT / "daemon/config/gpulinkd.conf").read_text().splitlines()
    text = "\n".join(
        line[1:] if line[:1] == "#" and line[1:2].isupper() else line for line in lines
    )
    assert "\nInterval=250ms" in text
    daemon.watch(platforms.radeon(), text)
    daemon.wait_for(lambda: daemon.metric("gpulink_running") == [1], "the option to outrank it")


def test_a_reload_moves_the_textfile(daemon):
    old, new, daemon.textfile = daemon.textfile, daemon.directory / "new.prom", None
    daemon.watch(platforms.radeon(), f"[Daemon]\nTextfile={old}\n")
    daemon.wait_for(old.exists)
    daemon.config_file.write_text(f"[Daemon]\nTextfile={new}\n")
    daemon.call("Reload")
    daemon.wait_for(lambda: new.exists() and not old.exists())
