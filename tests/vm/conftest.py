# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""One booted guest for each kernel. `-k "not 6.12"` or `-k 6.12` picks one."""

from pathlib import Path

import pytest

from vm import kernels
from vm.guest import Guest

BUILD = Path(__file__).resolve().parents[2] / "build"


@pytest.fixture(scope="session", params=kernels.SERIES)
def kernel(request):
    return kernels.fetch(request.param)


@pytest.fixture(scope="session")
def guest(kernel):
    """It has no GPU until a test calls present(), so install() can come first."""
    guest = Guest(kernel, BUILD / "vm" / kernel.series)
    yield guest
    guest.machine.stop()


@pytest.fixture(autouse=True)
def _kernel_stays_sound(request):
    """A warning with a stack trace, a corrupted slab or a dead guest fails the test it is in."""
    if "guest" not in request.fixturenames:
        yield
        return
    guest = request.getfixturevalue("guest")
    mark = guest.log_mark()
    yield
    assert not guest.kernel_bugs(mark), "\n".join(guest.kernel_log(mark))
