# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A counter is exported before its first count, which increase() would otherwise miss."""

from sim import kmsg, platforms
from sim.verdict import watch


def expect_metric(daemon, name, value, **labels):
    daemon.settle()
    daemon.call("Reload")
    daemon.wait_for(lambda: daemon.metric(name, **labels) == [value], f"{name} to be {value}")


def test_minor_errors_are_exported_from_zero(daemon):
    node = watch(daemon, platforms.gb200_tray())
    link = {"device": node.addresses[0], "link": "nvlink3"}
    expect_metric(daemon, "gpulink_link_minor_errors_total", 0, **link)
    node.add_link_counts(0, 3, malformed_packets=1, buffer_overruns=2, symbol_errors=4)
    expect_metric(daemon, "gpulink_link_minor_errors_total", 3, **link)


def test_announcements_are_exported_from_zero(daemon):
    node = watch(daemon, platforms.a100_mesh())
    labels = {"device": node.addresses[0], "topic": "xid"}
    expect_metric(daemon, "gpulink_announcements_total", 0, **labels)
    assert daemon.metric("gpulink_announcements_total", **labels | {"topic": "nvidia"}) == [0]
    kmsg.Log(node).write(kmsg.xid74(node.addresses[0], 1))
    expect_metric(daemon, "gpulink_announcements_total", 1, **labels)
