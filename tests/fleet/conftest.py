# SPDX-License-Identifier: GPL-2.0-only OR MIT
import contextlib

import pytest

from .tools import running_daemon


@pytest.fixture
def stack(tmp_path):
    """It asks for tmp_path so that what it runs has ended before that is removed."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def daemon(stack, tmp_path):
    return stack.enter_context(running_daemon(tmp_path / "daemon"))
