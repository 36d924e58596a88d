# SPDX-License-Identifier: GPL-2.0-only OR MIT
import pytest

from .harness import Daemon, private_bus


@pytest.fixture
def daemon(tmp_path):
    with private_bus(tmp_path) as address:
        daemon = Daemon(tmp_path, address)
        yield daemon
        daemon.close()
