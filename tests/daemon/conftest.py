# SPDX-License-Identifier: GPL-2.0-only OR MIT
import contextlib

import pytest

from timewarp.as_daemon import WarpedDaemon

from .harness import Daemon, private_bus


@pytest.fixture
def daemon(request, tmp_path):
    if getattr(request, "param", None) == "timewarp":
        with contextlib.closing(WarpedDaemon(tmp_path)) as daemon:
            yield daemon
        return
    with private_bus(tmp_path) as address:
        daemon = Daemon(tmp_path, address)
        yield daemon
        daemon.close()
