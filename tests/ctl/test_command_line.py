# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What needs no daemon: usage, the help, the man page and the completion."""

import re
import subprocess

import pytest

from daemon.harness import BUILD, CHECKOUT

from .tool import Ctl, widest

MAN_PAGE = CHECKOUT / "docs/man/gpulinkctl.1"
MISUSES = {
    "frobnicate": "no verb 'frobnicate'",
    "--frob": "no option '--frob'",
    "topo -Z": "topo has no option '-Z'",
    "topo --follow": "topo has no option '--follow'",
    "--since 1h topo": "topo has no option '--since'",
    "topo extra": "Unexpected argument 'extra'",
    "topo --dot=1": "--dot takes no argument",
    "topo --dot --json": "neither --json",
    "show": "show needs ID",
    "--color pink": "'pink' is not auto, always or never",
    "--timeout soon": "'soon' is not a duration",
    "--timeout 0": "longer than 0",
    "--timeout 1h30": "'1h30' is not a duration",
    "--timeout 1e3s": "'1e3s' is not a duration",
    "--timeout 99999999999999999999d": "is not a duration",
    "--timeout 1M": "M may be minutes or months",
    "silence gpu0 1M why": "M may be minutes or months",
    "release 1M": "M may be minutes or months",
    "release 2D": "a day at most",
    "events --since": "--since needs an argument",
    "events --since whenever": "'whenever' is not a time",
    "events --since 2026-02-30": "is not a time",
    "events --until 25:00": "is not a time",
    "events --since 17": "is not a time",
    "events --since today --until yesterday": "later than --until",
    "events --kind link-dwon": "no event is of the kind 'link-dwon'",
    "events --severity bad": "not info, warning or critical",
    "events -n many": "'many' is not a whole number",
    "events --incident -1": "not a whole number",
    "explain --since today --until yesterday": "later than --until",
    "explain --since whenever": "'whenever' is not a time",
    "explain --job 1 --since 1h": "neither --since nor --until",
    "explain --job 1 --until now": "neither --since nor --until",
    "explain --job=": "id is empty",
    "explain -j 4711": "goes after --job",
    "explain --brief --json": "neither --all nor --json",
    "explain --brief --all": "neither --all nor --json",
    "job begin": "job needs begin|end JOB",
    "job start 1": "'start' is not begin or end",
    "job begin 1 2": "Unexpected argument '2'",
    "job begin -x": "no option '-x'",
    "top -d 0": "longer than 0",
    "top -n 1.5": "not a whole number",
    "place": "place needs N",
    "place two": "'two' is not a whole number",
    "place 0": "at least one GPU",
    "place 4294967298": "too large",
    "place 2 --among=,": "--among has an empty list",
    "place 2 --uuids --env": "only one of",
    "baseline forget": "not show, diff, accept or export",
    "baseline show gpu0": "Unexpected argument 'gpu0'",
    "baseline diff -o x": "--output is for",
    "baseline export x -o y": "given twice",
    "silence gpu0": "needs a duration",
    "silence gpu0 long why": "'long' is not a duration",
    "silence gpu0 1h": "needs a reason",
    "silence gpu0 2y why": "366 days at most",
    "silence --lift gpu0 1h": "takes no duration",
    "silence 1M why": "M may be minutes or months",
    "silence 2x why": "'2x' is not a duration",
    "silence 5 1d swap": "'5' and '1d' are both durations",
    "silence 0 1d swap": "'0' and '1d' are both durations",
    "silence 2 h": "'2 h' is two arguments",
    "silence gpu0 2 h swap": "'2 h' is two arguments",
    "silence gpu0 1.5 Days swap": "'1.5 Days' is two arguments",
    "silence gpu0 2 M swap": "'2 M' is two arguments",
    "silence gpu0 --for 2 hrs swap": "--for: '2 hrs' is two arguments",
    "silence gpu0 2 huors swap": "'huors' may be a unit",
    "silence gpu0 90 Minuts swap": "'Minuts' may be a unit",
    "silence gpu0 --for 3 dayz swap": "'dayz' may be a unit",
    "silence gpu0 1h 30min swap": "'30min' after the duration '1h'",
    "silence gpu0 1h 30M swap": "'30M' after the duration '1h'",
    "silence gpu0 1h 30 swap": "'30' after the duration '1h'",
    "silence gpu0 1h 120 min swap": "'120' after the duration '1h'",
    "silence gpu0 1d --for 2d swap": "'1d' after the duration '2d'",
    "silence 1d 5 swap": "'5' after the duration '1d'",
    "release 2 h": "'2 h' is two arguments",
    "release 1h 30min": "'1h 30min' is two arguments",
    "release --timeout 1min 30s": "--timeout: '1min 30s' is two arguments",
    "baseline export --timeout 2 s": "--timeout: '2 s' is two arguments",
    "top -d 2 s": "--interval: '2 s' is two arguments",
    "events --since 2026-01-31 05:00": "--since: '2026-01-31 05:00' is two arguments",
    "events --since 2 hours ago": "--since: '2 hours' is two arguments",
    "events --until 1h 30min": "--until: '1h 30min' is two arguments",
    "report --since yesterday 05:00": "--since: 'yesterday 05:00' is two arguments",
    "events --since -1M": "M may be minutes or months",
    "events --since 05:00.0": "is not a time",
    "events --since 2026-01-31-08:00": "is not a time",
    "release 0": "longer than 0",
    "release 2d": "a day at most",
    "release 1h --for 2h": "given twice",
    "report --since never": "is not a time",
}


def verbs():
    listing = Ctl()("--help").split("Verbs:")[1].split("Options")[0]
    return re.findall(r"^  (\w+)", listing, re.M)


def options_of(verb):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", Ctl()(f"{verb} --help"), re.M))


def complete(line):
    script = """
        source "$1"; read -ra COMP_WORDS <<<"$2"; [[ $2 == *" " ]] && COMP_WORDS+=("")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_LINE=$2 COMP_POINT=${#2}
        _gpulinkctl; printf '%s\\n' "${COMPREPLY[@]}"
    """
    command = ["bash", "-c", script, "-", CHECKOUT / "daemon/ctl/gpulinkctl.bash", line]
    return lambda ctl: subprocess.check_output(
        command, env=ctl.environment | {"PATH": f"{BUILD}:/usr/bin:/bin"}, text=True
    ).split()


@pytest.mark.parametrize("words", MISUSES)
def test_a_misuse_is_named_before_the_bus_is_touched(words):
    message = Ctl().error(words, status=2)
    assert MISUSES[words] in message and "--help'" in message


@pytest.mark.parametrize(
    "words",
    [
        "events --since today 05:00.0",
        "events --since 2026-01-31 GPU5",
        "events --since 2026-01-31T08:00-05:00",
        "release --timeout 20s 2h",
        "release --timeout 20 600",
        "place --timeout 5 2",
    ],
)
def test_an_argument_may_follow_a_duration_or_a_time(words):
    assert "cannot connect" in Ctl().error(words)


def test_a_weekday_must_be_that_of_its_date():
    assert "cannot connect" in Ctl().error("events --since", "Sat 2026-01-31")
    assert "is not a time" in Ctl().error("events --since", "Mon 2026-01-31", status=2)


def test_a_misuse_of_check_is_unknown_and_never_critical(tmp_path):
    (tmp_path / "bad.conf").write_text("[Profile]\nGPUs=eight\n")
    for words, cause in {
        "--frob": "no option",
        "extra": "Unexpected argument",
        "--format xml": "'xml' is not nagios, npd or slurm",
        "--format slurm --fail-on ok": "'ok' is not critical",
        "--wait 1M": "M may be minutes or months",
        "--wait 2 min": "--wait: '2 min' is two arguments",
        "--wait=soon": "not a duration",
        "--timeout 0": "longer than 0",
        f"--profile {tmp_path}/none.conf": "No such file",
        f"--profile {tmp_path}/bad.conf": "bad.conf:2",
    }.items():
        assert cause in Ctl().error(f"check {words}", status=3), words


def test_an_argument_is_not_echoed_with_its_escapes():
    assert "'?[2J x'" in Ctl().error("", "\x1b[2J\nx", status=2)


def test_the_help_the_man_page_and_the_completion_agree():
    ctl = Ctl()
    page = MAN_PAGE.read_text().replace("\\-", "-")
    assert {"status", "check", "report"} < set(verbs())
    assert set(complete("gpulinkctl ")(ctl)) == set(verbs())
    assert widest(ctl("--help")) <= 80
    for verb in verbs():
        assert widest(ctl(f"help {verb}")) <= 80
        assert re.search(rf'^\.SS "?{verb}\b', page, re.M), verb
        assert {option for option in options_of(verb) if option not in page} == set()
        assert set(complete(f"gpulinkctl {verb} --")(ctl)) == options_of(verb)
    assert re.fullmatch(r"gpulinkctl \d+\.\d+\.\d+\n", ctl("--version"))


def test_every_kind_of_event_can_be_asked_for():
    manual = (CHECKOUT / "docs/events.md").read_text().split("## Reasons")[0]
    kinds = set(re.findall(r"`((?:link|path|device|driver|fabric|baseline)-[\w-]+)`", manual))
    assert len(kinds) > 15
    assert "cannot connect" in Ctl().error("events --kind", ",".join(kinds))
    assert kinds <= set(complete("gpulinkctl events --kind ")(Ctl()))


def test_the_man_page_has_no_warnings():
    command = ["man", "--warnings", "-l", MAN_PAGE]
    environment = {"MANWIDTH": "80", "LANG": "C.UTF-8", "PATH": "/usr/bin:/bin"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (result.returncode, result.stderr) == (0, "")
    assert widest(result.stdout) <= 80
