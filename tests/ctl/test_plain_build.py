# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The programs as they are shipped: optimised, without sanitizers, and with a store on disk."""

import signal

import pytest

from sim import platforms
from sim.verdict import expect_health, watch

pytestmark = [pytest.mark.plain, pytest.mark.on_disk]


@pytest.mark.parametrize("platform", [platforms.mi300x, platforms.a100_mesh])
def test_a_drop_is_reported_outlives_a_kill_and_is_mended(daemon, ctl, platform):
    node = watch(daemon, platform())
    expect_health(daemon, "ok")
    assert ctl("check").startswith(f"OK: {len(node.gpus)} GPUs")

    link = min(node.link_ids(0, 1))
    node.drop_cable(0, 1)
    down = daemon.next_signal("link-down")
    assert down.subject == link
    daemon.wait_for(lambda: daemon.metric("gpulink_problem", kind="link-down") == [1])
    with daemon.stopped(signal.SIGKILL):
        pass
    assert down in daemon.problems()
    assert ctl("check", status=2).startswith(f"CRITICAL: link-down {link}")

    node.mend_cable(0, 1)
    assert daemon.next_signal("link-up").details["closes"] == down.sequence
    expect_health(daemon, "ok")


def test_the_views_of_a_healthy_node_are_printed(daemon, ctl):
    watch(daemon, platforms.mi300x())
    expect_health(daemon, "ok")
    for verb in "status", "links", "show gpu0", "topo", "place 2", "baseline export", "report":
        assert ctl(verb).strip(), verb
