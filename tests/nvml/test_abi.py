# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The reader's declarations against NVIDIA's nvml.h, in the directory $NVML_INCLUDE."""

import os
import re
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
DECLARATIONS = CHECKOUT / "daemon/fabric/nvidia/probe/nvml-abi.h"
CHECKS = Path(__file__).with_name("abi.c")


def compile_checks(declarations_directory):
    directory = os.environ.get("NVML_INCLUDE")
    if not directory or not Path(directory, "nvml.h").exists():
        pytest.skip("NVML_INCLUDE names no directory with nvml.h (conda-forge: cuda-nvml-dev)")
    command = ["cc", "-std=gnu11", "-fsyntax-only", "-Wno-deprecated-declarations", CHECKS]
    command += ["-isystem", directory, "-I", declarations_directory, "-I", CHECKOUT / "include"]
    return subprocess.run(command, capture_output=True, text=True)


def test_every_declaration_agrees_with_the_header():
    result = compile_checks(DECLARATIONS.parent)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "right, wrong",
    [
        ("GET_STATE = 165", "GET_STATE = 166"),
        ("u8 slot;\n\tu8 tray;", "u8 tray;\n\tu8 slot;"),
        ("s64 latency;", "u64 latency;"),
        ("u32, u32, u64 *)", "u32, u32, u32 *)"),
        ("u32, struct nv_pci_info *)", "u32, struct nv_field *)"),
    ],
    ids=["constant", "offset", "type", "signature", "structure"],
)
def test_a_mistake_is_caught(tmp_path, right, wrong):
    text = DECLARATIONS.read_text()
    assert right in text
    (tmp_path / DECLARATIONS.name).write_text(text.replace(right, wrong))
    assert "static assertion failed" in compile_checks(tmp_path).stderr.replace("_", " ")


def test_nothing_declared_is_left_unchecked():
    declared = re.sub(r"/\*.*?\*/", "", DECLARATIONS.read_text(), flags=re.S)
    checks = CHECKS.read_text()
    constants = set(re.findall(r"\bNV_(\w+)", declared)) - {"FUNCTIONS"}
    assert constants == set(re.findall(r"^(?:CONSTANT\(|SAME\(NV_)(\w+)", checks, re.M))

    types = dict(re.findall(r"^((?:struct|union) \w+) \{(.*?)^\};", declared, re.M | re.S))
    del types["struct nv_functions"]
    assert types.keys() == set(re.findall(r"^SIZE\(([\w ]+),", checks, re.M))
    members = {
        (type, name)
        for type, body in types.items()
        for name in re.findall(r"(\w+)(?:\[.*\])?[,;]", body)
    }
    assert members == set(re.findall(r"^(?:MEMBER|PLACE)\(([\w ]+), (\w+),", checks, re.M))


def test_the_reader_declares_nothing_of_nvml_elsewhere():
    sources = [path for path in DECLARATIONS.parent.glob("*.[ch]") if path != DECLARATIONS]
    pattern = r"#define NV_\w+|\bNV_\w+ = |(?:struct|union) nv_\w+ \{"
    assert [found for path in sources for found in re.findall(pattern, path.read_text())] == []
