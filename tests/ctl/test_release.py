# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What release and resume say."""

import re

from sim import platforms

from .tool import flowing


def test_release_and_resume_say_what_is_watched(daemon, ctl):
    daemon.watch(platforms.a100_mesh())
    assert re.fullmatch(
        r"NVML is closed\. NVLinks are not watched until .* \(in .*\), or 'gpulinkctl resume'\.",
        flowing(ctl("release 2h")),
    )
    assert "NVLinks are watched again" in ctl("resume")
