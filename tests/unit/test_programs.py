# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs each test of the C programs beside this file."""

import os
import pathlib
import re
import subprocess

import pytest

HERE = pathlib.Path(__file__).parent
BUILD = HERE.parents[1] / os.environ.get("GPULINK_BUILD", "build")
CASES = [
    (source.stem, name)
    for source in sorted(HERE.glob("test-*.c"))
    for name in re.findall(r"^static void (\w+)\(void \*\*state\)", source.read_text(), re.M)
]


@pytest.mark.parametrize("program, name", CASES)
def test_each_c_unit_test_passes(program, name):
    command = [BUILD / "tests/unit" / program, name]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0, result.stdout
    assert f"OK ] {name}\n" in result.stdout
