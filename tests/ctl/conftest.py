# SPDX-License-Identifier: GPL-2.0-only OR MIT
import contextlib

import pytest

from daemon.conftest import daemon  # noqa: F401
from sim.runtimes import Runtimes
from sim.verdict import watch

from .tool import Ctl


@pytest.fixture
def ctl(daemon):  # noqa: F811
    return Ctl(daemon.bus_address)


@pytest.fixture
def start(daemon, ctl):  # noqa: F811
    """Watches a node, and gives `ctl` the stand-ins for its runtimes."""
    with contextlib.ExitStack() as stack:

        def start(node):
            runtimes = stack.enter_context(Runtimes(watch(daemon, node)))
            ctl.environment |= runtimes.environment
            return runtimes

        yield start
