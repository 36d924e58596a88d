# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Every target takes its seeds, and every input that ever broke it."""

import subprocess
from pathlib import Path

import pytest

from daemon.harness import BUILD

from .seeds import FINDINGS, write_seeds

SOURCES = sorted(Path(__file__).parent.glob("fuzz-*.c"))


@pytest.mark.parametrize("target", [source.stem.removeprefix("fuzz-") for source in SOURCES])
def test_each_target_takes_its_seeds_and_findings(tmp_path, target):
    write_seeds(target, tmp_path)
    inputs = [*tmp_path.iterdir(), *FINDINGS.glob(f"{target}/*")]
    command = [BUILD / f"tests/fuzz/fuzz-{target}", *inputs]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Running: ") == len(inputs) > 0
