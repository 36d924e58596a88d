# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The hooks for Slurm, filled in for a prefix of the test's own."""

import re
import shlex

from daemon.harness import BUILD

from .tools import PACKAGING


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def install_hooks(prefix, daemon):
    """Returns their directory. The prefix's gpulinkctl is the real one, on the daemon's bus.

    Its logger is the real one too, but writes to the file that logged() reads.
    """
    bus = f"DBUS_SYSTEM_BUS_ADDRESS={shlex.quote(daemon.bus_address)}"
    write_script(prefix / "bin/gpulinkctl", f'#!/bin/sh\n{bus} exec {BUILD}/gpulinkctl "$@"\n')
    logger = f"/usr/bin/logger --socket {prefix}/no-socket --socket-errors=off --no-act --stderr"
    write_script(prefix / "bin/logger", f'#!/bin/sh\nexec {logger} "$@" 2>>{prefix}/log\n')
    (prefix / "log").touch()
    hooks = prefix / "libexec/gpulink"
    for template in PACKAGING.glob("slurm/*.in"):
        text = template.read_text().replace("export PATH=", "export PATH=@PREFIX@/bin:")
        write_script(hooks / template.stem, text.replace("@PREFIX@", str(prefix)))
    return hooks


def logged(prefix):
    """The priority and the text of each message of the hooks."""
    lines = (prefix / "log").read_text().splitlines()
    found = [re.fullmatch(r"<(\d+)>.*? gpulink-slurm: (.*)", line) for line in lines]
    return [(int(match[1]) % 8, match[2]) for match in found if match]
