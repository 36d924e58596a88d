# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The load's declarations against cuda.h, in $NVML_INCLUDE, and the installed hip_runtime_api.h."""

import ctypes.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
DECLARATIONS = {
    "cuda": CHECKOUT / "daemon/fabric/nvidia/load/cuda-abi.h",
    "hip": CHECKOUT / "daemon/fabric/amd/load/hip-abi.h",
}
HEADERS = {
    "cuda": (os.environ.get("NVML_INCLUDE", ""), "cuda.h", "conda-forge: cuda-cudart-dev"),
    "hip": ("/usr/include", "hip/hip_runtime_api.h", "Debian: libamdhip64-dev"),
}
pytestmark = pytest.mark.plain


def checks(runtime):
    return Path(__file__).with_name(f"{runtime}-abi.c")


def header_directory(runtime):
    directory, header, package = HEADERS[runtime]
    if not Path(directory, header).exists():
        pytest.skip(f"there is no {header} ({package})")
    return directory


def compile_checks(runtime, declarations_directory):
    command = ["cc", "-std=gnu11", "-fsyntax-only", checks(runtime), "-I", declarations_directory]
    command += ["-idirafter", header_directory(runtime), "-I", CHECKOUT / "include"]
    return subprocess.run(command, capture_output=True, text=True)


def functions(runtime):
    return re.findall(r"\bF\((\w+),", DECLARATIONS[runtime].read_text())


@pytest.mark.parametrize("runtime", DECLARATIONS)
def test_every_declaration_agrees_with_the_header(runtime):
    result = compile_checks(runtime, DECLARATIONS[runtime].parent)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "runtime, right, wrong",
    [
        ("cuda", "SUPPORTED = 132", "SUPPORTED = 131"),
        ("cuda", "bytes[16]", "bytes[12]"),
        ("cuda", "cuMemAlloc_v2", "cuMemAlloc"),
        ("cuda", "cuda_event *, cuda_stream *", "cuda_stream *, cuda_event *"),
        ("hip", "INTEGRATED = 16", "INTEGRATED = 17"),
        ("hip", "size_t, u32, hip_stream *", "size_t, hip_stream *"),
    ],
)
def test_a_mistake_is_caught(tmp_path, runtime, right, wrong):
    text = DECLARATIONS[runtime].read_text()
    assert right in text
    (tmp_path / DECLARATIONS[runtime].name).write_text(text.replace(right, wrong))
    assert "static assertion failed" in compile_checks(runtime, tmp_path).stderr.replace("_", " ")


@pytest.mark.parametrize("runtime", DECLARATIONS)
def test_no_constant_is_left_unchecked(runtime):
    declared = re.findall(r"_ABI_(\w+) =", DECLARATIONS[runtime].read_text())
    found = re.findall(r"^(?:CONSTANT|(ERROR))\((\w+)", checks(runtime).read_text(), re.M)
    assert sorted(declared) == sorted("_".join(filter(None, words)) for words in found)


def test_cuda_has_no_newer_function_than_those_in_use_but_one():
    header = Path(header_directory("cuda"), "cuda.h").read_text()
    newer = [name for name in functions("cuda") if re.search(rf"\b{name}_v\d\b", header)]
    assert newer == ["cuEventElapsedTime"]


def test_the_real_hip_library_exports_every_function():
    name = ctypes.util.find_library("amdhip64") or pytest.skip("there is no libamdhip64")
    script = "import ctypes, sys; [getattr(ctypes.CDLL(sys.argv[1]), f) for f in sys.argv[2:]]"
    assert len(functions("hip")) > 10
    subprocess.run([sys.executable, "-c", script, name, *functions("hip")], check=True)
