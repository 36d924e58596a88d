# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Which build and program each test runs on in `make test`, and where it keeps its files."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

# The tests of the programs themselves. The others test what is around them.
SANITIZED_FOLDERS = {"announce", "ctl", "daemon", "fuzz", "load", "timewarp", "unit"}
MEMORY = "/dev/shm"


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("timewarp"):
        real = pytest.param("gpulinkd", marks=pytest.mark.full)
        metafunc.parametrize("daemon", ["timewarp", real], indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in SANITIZED_FOLDERS:
            item.add_marker(pytest.mark.sanitized)


def _memory_is_usable():
    """A container's may be small, or forbid running the stand-in library from it."""
    if not os.access(MEMORY, os.W_OK):
        return False
    status = os.statvfs(MEMORY)
    return not status.f_flag & os.ST_NOEXEC and status.f_bavail * status.f_frsize > 2**30


@pytest.fixture
def tmp_path(request, tmp_path_factory):
    """In memory, since a simulated node is thousands of files. A failure's are copied to disk."""
    name = request.node.originalname[:30]
    on_disk = request.node.path.parent.name in ("packages", "vm")
    if on_disk or request.node.get_closest_marker("on_disk") or not _memory_is_usable():
        yield tmp_path_factory.mktemp(name)
        return
    failures = request.session.testsfailed
    with tempfile.TemporaryDirectory(prefix="gpulink-test-", dir=MEMORY) as directory:
        yield Path(directory)
        if request.session.testsfailed > failures:
            subprocess.run(["cp", "-aT", directory, tmp_path_factory.mktemp(name)])
