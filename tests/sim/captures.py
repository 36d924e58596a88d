# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Finds the output of real machines, which lies beside the checkout and not in it."""

from pathlib import Path

CAPTURES = Path(__file__).resolve().parents[3] / "shared/captures"


def capture(name):
    """The path of a capture such as "amd/kfd-mi300x-cpx". Skips the test if it is absent."""
    import pytest  # The rest of the package also serves programs that are not tests.

    if not CAPTURES.is_dir():
        pytest.skip("the captures of real machines are not at ../shared/captures")
    path = CAPTURES / name
    if not path.exists():
        pytest.skip(f"there is no capture {name}")
    return path
