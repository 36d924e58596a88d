# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Asks AMD's own tool what it sees in a simulated tree."""

import json
import os
import re
import subprocess


def rocm_smi_weights(root):
    """What `rocm-smi --showtopoweight` prints, by pair of PCI addresses in both orders."""
    # A private /dev/shm keeps the tool's lock files apart from those of other runs.
    script = """
        mount --bind "$1/sys" /sys
        mount -t tmpfs tmpfs /dev/shm
        rocm-smi --showbus --json
        rocm-smi --showtopoweight
    """
    namespaces = "-m" if os.geteuid() == 0 else "-Urm"
    result = subprocess.run(
        ["unshare", namespaces, "sh", "-ec", script, "sh", root],
        env={"PATH": "/usr/bin:/usr/sbin:/bin:/sbin"},
        capture_output=True,
        text=True,
        timeout=60,
    )
    if result.returncode:
        raise RuntimeError(f"rocm-smi failed:\n{result.stdout}{result.stderr}")
    cards, end = json.JSONDecoder().raw_decode(result.stdout.lstrip())
    addresses = [card["PCI Bus"].lower() for card in cards.values()]
    rows = re.findall(r"^GPU\d+ +(\d.*)$", result.stdout[end:], re.MULTILINE)
    if not rows:
        raise RuntimeError(f"rocm-smi printed no weights:\n{result.stdout}{result.stderr}")
    return {
        (source, target): int(weight)
        for source, row in zip(addresses, rows, strict=True)
        for target, weight in zip(addresses, row.split(), strict=True)
        if source != target
    }
