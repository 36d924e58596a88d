# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Compiles the stand-in library, once for each driver branch."""

import functools
import hashlib
import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).with_name("standin.c")
CHECKOUT = Path(__file__).resolve().parents[3]
NAME = "libnvidia-ml.so.1"


@functools.cache
def library(branch):
    """The bytes of the library that comes with this driver."""
    digest = hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:12]
    build = CHECKOUT / os.environ.get("GPULINK_BUILD", "build")
    path = build / f"nvml-standin/{branch}-{digest}.so"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # Another test run may be doing the same.
        draft = path.with_suffix(f".{os.getpid()}")
        flags = ["-O2", "-Wall", "-Wextra", "-shared", "-fPIC", "-pthread", "-D_GNU_SOURCE"]
        flags += [f"-DBRANCH={branch}", f"-Wl,-soname,{NAME}"]
        subprocess.run(["cc", *flags, "-o", draft, SOURCE], check=True)
        draft.rename(path)
    return path.read_bytes()
