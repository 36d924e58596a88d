# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The check of the layers that `make lint` runs, on small trees with planted faults."""

import shutil
import subprocess

import pytest

from daemon.harness import CHECKOUT
from layers import find_faults


def defines(name, calls=""):
    call = f"void {calls}(void); {calls}();" if calls else ""
    return f"void {name}(void) {{ {call} }}\n"


def faults_in(tmp_path, files):
    for name, text in files.items():
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    for path in tmp_path.rglob("*.c"):
        subprocess.run(["cc", "-c", "-I", tmp_path, path, "-o", path.with_suffix(".o")], check=True)
    return list(find_faults(tmp_path, tmp_path))


def test_calls_down_the_layers_pass(tmp_path):
    files = {
        "base/a.c": defines("low"),
        "judge/a.c": defines("middle", "low"),
        "fabric/one/a.c": defines("high", "middle"),
        "main.c": defines("top", "high"),
    }
    assert faults_in(tmp_path, files) == []


@pytest.mark.parametrize(
    "caller, callee",
    [
        ("model", "judge"),
        ("store", "judge"),
        ("judge", "fabric/one"),
        ("fabric/one", "fabric/two"),
        ("fabric/one", "store"),
        ("ctl/verbs", "judge"),
        ("load", "model"),
        ("fabric/one/load", "judge"),
    ],
)
def test_an_upward_or_sideways_call_fails_even_with_no_include(tmp_path, caller, callee):
    files = {f"{caller}/a.c": defines("first", "second"), f"{callee}/b.c": defines("second")}
    assert faults_in(tmp_path, files) == [
        f"{caller}/a.c: second of {callee}/b.c is not in a layer below it"
    ]


def test_an_upward_include_fails(tmp_path):
    files = {"model/a.c": '#include "cost/b.h"\n' + defines("first"), "cost/b.h": ""}
    assert faults_in(tmp_path, files) == [
        "model/a.c: #include of cost/b.h is not in a layer below it"
    ]


def test_a_cycle_between_the_folders_of_one_layer_fails(tmp_path):
    files = {"ctl/one/a.c": defines("first", "second"), "ctl/two/b.c": defines("second", "first")}
    (fault,) = faults_in(tmp_path, files)
    assert fault.startswith("A cycle of folders: ") and "ctl/one, ctl/two" in fault


@pytest.mark.parametrize("name", ["GPULINK_LINK_TYPE_XGMI", "GPULINK_READER_NVML", "0x10de"])
def test_only_a_fabric_may_name_a_vendor_a_reader_or_a_link_type(tmp_path, name):
    header = f"#define A {name}\n#define B GPULINK_LINK_TYPE_PCIE\n"
    files = {"judge/a.h": header, "fabric/one/a.h": header, "main.c": defines("top")}
    assert faults_in(tmp_path, files) == [f"judge/a.h: generic code names {name}"]


@pytest.mark.full
def test_everything_builds_without_a_fabrics_folder_and_row(tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(CHECKOUT, copy, ignore=shutil.ignore_patterns(".git", "build"), symlinks=True)
    shutil.rmtree(copy / "daemon/fabric/ualink")
    rows = copy / "daemon/fabric/list.h"
    assert "FABRIC(ualink)\n" in rows.read_text()
    rows.write_text(rows.read_text().replace("FABRIC(ualink)\n", ""))
    make = ["make", "-s", "-j2", "BUILD=build", "CFLAGS=-O0 -Werror", "test-programs"]
    subprocess.run(make, cwd=copy, check=True)
