# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A configuration or a profile, however it was typed and saved, is obeyed or refused."""

import uuid

import pytest

from sim import platforms

from .test_configuration import refusal

UUID = "3f1c2a9e-77aa-4b1c-9d0e-5a6b7c8d9e0f"
PROFILE = "Devices=1002:738c\nGPUs=8\n"


def reload(daemon, text):
    daemon.config_file.write_bytes(text if isinstance(text, bytes) else text.encode())
    daemon.call("Reload")


def test_a_list_is_obeyed_however_it_is_saved(daemon):
    node = daemon.watch(platforms.a100_mesh())
    daemon.settle()
    gpu, own = node.addresses[3], f"GPU-{node.gpu(3).uuid}"
    others = " ".join(f"GPU-{uuid.UUID(int=number)}" for number in range(71))
    for text in [
        f"[Daemon]\rExclude={gpu}\r",
        f"# a\r[Daemon]\rExclude={gpu}",
        f"[Daemon]\nExclude={others} {own}\n",
        f"[Daemon]\nGrace=1min 30s\nExclude={gpu}\n",
        f"[Daemon]#a\nExclude: {gpu} ; b\n",
        f"[Daemon]\t# a #b\nExclude='{gpu}' # it's dead\n",
        f"[Later]\n\ufeff[Daemon]\r\r\nExclude={gpu},\r\r\n",
        f"# J\xf6rg\n[Daemon];\xe9\nExclude={gpu} # d\xe9fectueux\n".encode("latin-1"),
    ]:
        reload(daemon, text)
        assert daemon.device(gpu)["state"] == "excluded", text
        reload(daemon, "")
        assert daemon.device(gpu)["state"] != "excluded"


REFUSALS = {
    "[Daemon] Exclude=c7:00.0": "1: 'Exclude=c7:00.0' follows [Daemon], and needs a line of its",
    "[Daemon Exclude=c7:00.0]": "1: expected [Section] or Key=value",
    "[Daemon]\nExclude c7:00.0": "2: expected [Section] or Key=value",
    "# a\r[Daemon]\rExclude=c7:00.0\n": "1: the line has a CR inside",
    "[Daemon]\n# a\rExclude=c7:00.0\n": "2: the line has a CR inside",
    '[Daemon]\nTextfile="/a #1/b"': "2: Textfile: '#' after a space starts a comment, also",
    "[Daemon]\nTextfile='/a ;1/b'": "2: Textfile: ';' after a space starts a comment, also",
    "[Daemon]\nTextfile=/a\t# see #1": "2: the comment may start at either #",
    '[Daemon]\nTextfile="/a" b': "2: Textfile: '/a\" b' has a quote or an invisible space",
    "[Daemon]\nTextfile=/a\xa0# b": "2: Textfile: '/a\xa0# b' has a quote or an invisible space",
    "[Daemon]\nTextfile=/caf\udce9": "2: not valid UTF-8",
    "[Daemon]\nTextfile=/\udced\udca0\udc80": "2: not valid UTF-8",
    "[Daemon]\nTextfile=/\udcf4\udc90\udc80\udc80": "2: not valid UTF-8",
    "[Daemon]\nTextfile=/\uffff": "2: not valid UTF-8",
    "[Daemon]\nGr\udce2ce=1s": "2: not valid UTF-8",
    "[Daemon]\nGrace=1s\n\0\0": "3: not plain text",
}


def refusal_of(tmp_path, text):
    path = tmp_path / "gpulinkd.conf"
    path.write_bytes(text.encode(errors="surrogateescape"))
    return refusal("--config", path).removeprefix(f"{path}:")


@pytest.mark.parametrize("text", REFUSALS, ids=ascii)
def test_what_cannot_be_obeyed_is_refused_with_line_and_cause(tmp_path, text):
    assert refusal_of(tmp_path, text).startswith(REFUSALS[text])


@pytest.mark.parametrize(
    "line, character",
    [
        ("Grace=3\xa0min", "U+00A0"),
        ("Grace\xa0=3min", "U+00A0"),
        ("Source=\u201cauto\u201d", "U+201C"),
        ("Exclude=\u2018mlx5_0\u2019", "U+2018"),
        ("Exclude=mlx5_0\xa0mlx5_1", "U+00A0"),
        ("Exclude=mlx5_0\u200b", "U+200B"),
        (f"Exclude=GPU\u2011{UUID}", "U+2011"),
    ],
    ids=ascii,
)
def test_a_character_that_looks_like_another_is_named(tmp_path, line, character):
    assert f"the line has {character}" in refusal_of(tmp_path, f"[Daemon]\n{line}\n")


@pytest.mark.parametrize(
    "value",
    [
        '"mlx5_0" "mlx5_1"',
        "[mlx5_0, mlx5_1]",
        "[mlx5_0]",
        "mlx5_[0,1]",
        "mlx5_{0..3}",
        "mlx5_0;mlx5_1",
        "mlx5_0#spare",
        "mlx5_0 \\",
        "mlx5_0 Grace=1s",
        "GPU-5",
        f"GPU-{UUID[:-1]}",
        f"MIG-{UUID}",
        f"a{UUID[1:]}",
    ],
)
def test_a_word_that_can_name_no_device_is_refused(tmp_path, value):
    for section, key in ("Daemon", "Exclude"), ("Network", "Fabric"):
        message = refusal_of(tmp_path, f"[{section}]\n{key}={value}\n")
        assert message.startswith(f"2: {key}: '") and "is not a PCI address" in message


def test_a_value_that_has_no_effect_is_logged(daemon):
    text = "[Daemon]\nGrace=1s\nExclude=05:00.0 ; 06:00.0\nExclude=eth0\ngrace=2s ; a\n"
    daemon.watch(platforms.radeon(), text)
    lines = [line for line in daemon.log().splitlines() if str(daemon.config_file) in line]
    assert [line.removeprefix(f"{daemon.config_file}:") for line in lines] == [
        "3: Exclude: what follows ';' is a comment, and not in the list.",
        "5: grace: given again, which replaces the earlier value.",
    ]


def test_what_counts_as_a_value_stays_as_the_stored_digests_need_it(daemon):
    daemon.watch(platforms.mi100())
    site = daemon.directory / "site.conf"
    for line, name in {
        'Name = " a " ': " a ",
        "Name=Bob's 19\"": "Bob's 19",
        "Name=\"'a": "a",
        "Name=a#1;2 #3": "a#1;2",
        "Name=#1": "#1",
        "Name: a=b: c\t; d": "a=b: c",
        "Name==a": "=a",
        'Name="a" b # "c"': 'a" b',
        'Name="a # b': "a",
    }.items():
        site.write_text(f"[Profile]\n{line}\n{PROFILE}")
        reload(daemon, f"[Daemon]\nProfile={site}\n")
        daemon.wait_for(lambda name=name: daemon.get("Profile") == name, line)
