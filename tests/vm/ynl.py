# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The kernel's ynl-gen, unpacked into the cache. As a program, regenerates the uAPI header."""

import shutil
import sys
import tempfile
from pathlib import Path

from .kernels import cached, run
from .netlink import SPEC_PATH

SOURCE = "linux-source-6.12"
LIBRARIES = "python3-jsonschema", "python3-attr", "python3-pyrsistent"
SCHEMA = "Documentation/netlink/genetlink.yaml"
HEADER_PATH = SPEC_PATH.with_suffix(".h")


def _unpack(directory):
    run("apt-get", "download", SOURCE, *LIBRARIES, cwd=directory)
    for archive in directory.glob("*.deb"):
        run("dpkg", "-x", archive, directory)
        archive.unlink()
    members = f"{SOURCE}/tools/net/ynl", f"{SOURCE}/{SCHEMA}"
    run("tar", "-xf", f"usr/src/{SOURCE}.tar.xz", *members, cwd=directory)
    shutil.rmtree(directory / "usr/src")


def header():
    """Also checks the spec against the kernel's schema."""
    tools = cached(f"ynl-{SOURCE}", _unpack)
    with tempfile.TemporaryDirectory() as root:
        # ynl-gen wants a tree with a MAINTAINERS file, and the schema one level above the spec.
        spec = Path(root, "include/uapi", SPEC_PATH.name)
        spec.parent.mkdir(parents=True)
        Path(root, "MAINTAINERS").touch()
        shutil.copy(SPEC_PATH, spec)
        shutil.copy(tools / SOURCE / SCHEMA, spec.parents[1])
        generator = sys.executable, tools / SOURCE / "tools/net/ynl/ynl-gen-c.py"
        environment = {"PYTHONPATH": str(tools / "usr/lib/python3/dist-packages")}
        return run(*generator, "--mode", "uapi", "--header", "--spec", spec, env=environment)


if __name__ == "__main__":
    HEADER_PATH.write_text(header())
