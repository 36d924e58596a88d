# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The man pages say what the daemon has, no more and no less, and the manual's links lead there."""

import os
import re
import subprocess
import xml.etree.ElementTree

import pytest

from daemon.harness import BUILD, CHECKOUT, NAME, ROOT
from sim import platforms

from .tools import DOCS, run, sections

PAGES = "gpulinkd.8", "gpulinkd.conf.5", "org.gpulink1.5"


def entries(page):
    """The (heading, tag) of each tagged paragraph, without markup."""
    text = (DOCS / "man" / page).read_text().replace("\\-", "-").replace('"', "")
    for part in re.split(r"^\.S[HS] ", text, flags=re.M):
        for tag in re.findall(r"^\.T[PQ]\n\.\w+ (.*)", part, re.M):
            yield part.split("\n")[0], tag


@pytest.mark.parametrize("page", PAGES)
def test_a_page_formats_without_warnings(page):
    command = ["man", "--warnings", "--local-file", DOCS / "man" / page]
    environment = os.environ | {"MANWIDTH": "80", "LC_ALL": "C.UTF-8"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert f"{page[:-2]} - " in result.stdout


def test_the_options():
    tags = " ".join(tag for heading, tag in entries("gpulinkd.8") if heading == "OPTIONS")
    option = r"(?<!\S)--?[a-z][a-z-]*"
    assert set(re.findall(option, tags)) == set(re.findall(option, run(BUILD / "gpulinkd", "-h")))


def test_the_settings_and_their_defaults():
    listed = {(heading, tag.replace(" ", "")) for heading, tag in entries("gpulinkd.conf.5")}
    parsed = re.findall(
        r'\{ "(\w+)", "(\w+)",\s+parse_', (CHECKOUT / "daemon/config/config.c").read_text()
    )
    sample = (CHECKOUT / "daemon/config/gpulinkd.conf").read_text()
    defaults = dict(re.findall(r"^#(\w+)=(.*)", sample, re.M))
    assert listed == {(f"[{section}]", f"{key}={defaults[key]}") for section, key in parsed}


def test_the_members_and_their_signatures(daemon):
    daemon.watch(platforms.mi300a())
    objects = [daemon.call(f"List{what}")[0][-1] for what in ("Devices", "Links", "Paths")]
    members = set()
    for path in ROOT, *objects:
        text = daemon.call("Introspect", path=path, interface="org.freedesktop.DBus.Introspectable")
        for interface in xml.etree.ElementTree.fromstring(text).findall("interface"):
            if interface.get("name").startswith(NAME):
                members |= {(interface.get("name"), signature(member)) for member in interface}

    listed = {(heading, " ".join(tag.split())) for heading, tag in entries("org.gpulink1.5")}
    assert {entry for entry in listed if entry[0].startswith(NAME)} == members


def signature(member):
    """As the page writes it."""
    if member.tag == "property":
        return f"{member.get('name')} {member.get('type')}"
    arguments = member.findall("arg")
    results = [each for each in arguments if each.get("direction") == "out"]
    given = [f"{each.get('type')} {each.get('name')}" for each in arguments if each not in results]
    returned = "".join(f" \\(-> {each.get('type')}" for each in results)
    return f"{member.get('name')} ({', '.join(given)}){returned}"


def test_every_link_within_the_manual_leads_somewhere():
    broken = []
    for page in *CHECKOUT.glob("*.md"), *DOCS.glob("*.md"):
        for name, section in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or section and section not in sections(target):
                broken.append(f"{page.name}: {name}#{section}")
    assert broken == []


def test_the_installed_files_name_their_own_prefix(tmp_path):
    run("make", "-C", CHECKOUT, "install-fleet", f"DESTDIR={tmp_path}", "PREFIX=/opt/gpulink")
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".md"]
    assert {path.name for path in files} >= {
        *PAGES,
        "slurm-prolog",
        "slurm-epilog",
        "slurm-verify",
        "gpulink.rules.yml",
        "gpulink.alertmanager.yml",
    }
    for page in tmp_path.rglob("*.md"):
        for name in re.findall(r"\]\((\w[\w./-]*)[#)]", page.read_text()):
            assert (page.parent / name).exists(), f"{page.name}: {name}"
    for path in files:
        text = path.read_text()
        assert not re.search("@[A-Z]+@|/usr/share/doc", text), path
        assert os.access(path, os.X_OK) == text.startswith("#!"), path
        for named in re.findall(r"/(opt/gpulink/(?:share|libexec)/[\w./-]*\w)", text):
            assert (tmp_path / named).exists(), path
