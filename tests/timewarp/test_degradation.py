# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Degradation that takes time to be judged."""

from sim import platforms


def test_traffic_is_load(warp):
    node = warp.watch(platforms.mi300x())
    node.set_pcie_link(2, speed=5)
    warp.run(20)
    warp.expect()
    for _ in range(18):
        node.send(2, 3, 10_000_000)
        warp.run(1)
    (slow,) = warp.expect(("link-degraded", node.pcie_link_ids(2)[0]))
    assert slow.details["reason"] == "slow-under-load"


def test_a_gpu_whose_links_are_all_narrow_is_one_problem(warp):
    node = platforms.mi300x(metrics="1.7")
    table = bytearray(node.content(5, "gpu_metrics"))
    table[72] = 8
    node.override(5, "gpu_metrics", bytes(table))
    warp.watch(node)
    warp.run(4)
    (narrow,) = warp.expect(("link-degraded", node.addresses[5]))
    assert (narrow.details["width"], narrow.details["expected_width"]) == (8, 16)
    assert {warp.describe()["links"][id]["health"] for id in node.link_ids(0, 5)} == {"degraded"}

    node.restore(5, "gpu_metrics")
    warp.run()
    warp.expect(("link-restored", node.addresses[5]))
