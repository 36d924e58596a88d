# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Traffic is a second witness of a link's state."""

import pytest

from sim import platforms

KB_PER_SECOND = 20_000_000


def load(warp, node, seconds, step=0.25):
    """From GPU 1 to GPU 0."""
    for _ in range(round(seconds / step)):
        node.send(1, 0, round(KB_PER_SECOND * step))
        warp.run(step)


def just_before_a_sample(warp, interval=0.25):
    warp.run(2 * interval - 0.002 - warp.uptime % interval)


def watch(warp, **options):
    """Two cables join each pair, so that a drop changes no weight."""
    node = warp.watch(platforms.mi300a(**options))
    return node, node.link_ids(0, 1)[0]


def disputed(warp, *, one_end=True):
    node, link = watch(warp)
    just_before_a_sample(warp)
    node.misread_status(0, 1, one_end=one_end)
    load(warp, node, 0.06, step=0.004)
    load(warp, node, 1)
    (event,) = warp.expect(("link-degraded", link))
    assert (event.severity, event.details["reason"]) == ("warning", "status-disputed")
    return node, link


def test_traffic_vetoes_a_lone_status_and_the_far_end_upholds_that_when_idle(warp):
    node, link = disputed(warp)
    warp.run(30)
    warp.expect()
    seen = warp.describe()["links"][link]
    assert (seen["state"], seen["health"], seen["counters"]["down_events"]) == ("up", "degraded", 0)

    with warp.stopped():
        pass
    warp.run()
    warp.expect()

    node.begin_reset()
    warp.run()
    warp.expect()
    node.mend_cable(0, 1)
    node.end_reset()
    warp.run()
    warp.expect(("link-restored", link))
    assert warp.describe()["health"] == "ok"


def test_a_disputed_link_is_down_as_soon_as_its_far_end_says_so(warp):
    node, link = disputed(warp)
    node.drop_cable(0, 1)
    warp.run(0.3)
    warp.expect(("link-down", link))


def test_without_a_far_end_that_reads_up_a_veto_ends_with_the_traffic(warp):
    node, link = watch(warp)
    node.misread_status(0, 1, one_end=False)
    warp.run()
    warp.expect(("link-down", link))
    for _ in range(4):
        node.send(0, 1, KB_PER_SECOND // 4)
        load(warp, node, 0.25)
    warp.expect(("link-up", link), ("link-degraded", link))
    warp.run(6)
    warp.expect(("link-down", link))


def test_traffic_that_is_counted_late_does_not_veto_a_drop(warp):
    node, link = watch(warp)
    load(warp, node, 1)
    just_before_a_sample(warp)
    node.drop_cable(0, 1, one_end=True)
    warp.run(0.006)
    node.send(1, 0, 40_000)
    warp.run(0.03)
    warp.expect(("link-down", link))
    warp.run(10)
    warp.expect()


def test_traffic_that_is_counted_late_and_one_brief_return_do_not_end_an_outage(warp):
    node, link = watch(warp)
    just_before_a_sample(warp)
    node.drop_cable(0, 1, one_end=True)
    warp.run(0.006)
    node.send(1, 0, 40_000)
    warp.run(1)
    warp.expect(("link-down", link))
    node.send(1, 0, 40_000)
    warp.run(10)
    warp.expect()


@pytest.mark.parametrize(
    ("sender", "kilobytes"),
    [(1, 100), (1, 2**40), (0, KB_PER_SECOND // 4)],
    ids=["noise", "garbage", "sent-only"],
)
def test_only_bytes_that_can_have_arrived_are_a_veto(warp, sender, kilobytes):
    node, link = watch(warp)
    node.drop_cable(0, 1, one_end=True)
    for _ in range(8):
        node.send(sender, 1 - sender, kilobytes)
        warp.run(0.25)
    warp.expect(("link-down", link))


def test_a_link_that_revision_1_9_leaves_up_is_down_if_its_far_end_loses_it(warp):
    node, link = watch(warp, metrics="1.9")
    node.disable_link(0, 1, one_end=True)
    warp.run()
    warp.expect(("link-down", link))


def test_a_link_that_revision_1_9_leaves_up_at_both_ends_is_disabled_if_nothing_arrives(warp):
    node, link = watch(warp, metrics="1.9")
    load(warp, node, 3)
    warp.expect()
    node.disable_link(0, 1)
    load(warp, node, 3)
    (down,) = warp.expect(("link-down", link))
    assert down.details["reason"] == "link-disabled"

    warp.run(10)
    warp.expect()
    node.mend_cable(0, 1)
    load(warp, node, 1)
    warp.expect(("link-up", link))


@pytest.mark.parametrize("idle_kb", [0, 2])
def test_counters_that_have_never_shown_traffic_arriving_are_no_witness(warp, idle_kb):
    node, _ = watch(warp, metrics="1.9")
    node.send(1, 0, idle_kb)
    warp.run(1)
    for _ in range(12):
        node.cable(1, 0).sent_kb += KB_PER_SECOND // 4
        node.tick()
        warp.run(0.25)
    warp.expect()


def test_a_far_end_whose_table_is_frozen_is_no_witness(warp):
    node, _ = watch(warp, metrics="1.9")
    load(warp, node, 1)
    node.override(0, "gpu_metrics", node.content(0, "gpu_metrics"))
    load(warp, node, 3)
    warp.expect()


def test_traffic_that_arrives_from_a_switch_vetoes_an_nvlinks_status(warp):
    node = warp.watch(platforms.hgx_a100())
    node.drop_link(0, 0, one_end=True)
    warp.run()
    warp.expect(("link-down", node.link_id(0, 0)))
    for _ in range(3):
        node.add_link_counts(0, 0, receive_bytes=1024 * KB_PER_SECOND)
        warp.run(1)
    warp.expect(("link-up", node.link_id(0, 0)), ("link-degraded", node.link_id(0, 0)))


def test_traffic_vetoes_an_nvlinks_status_before_the_drop_is_confirmed(warp):
    node = warp.watch(platforms.a100_mesh())
    link = node.link_ids(0, 1)[0]
    just_before_a_sample(warp, interval=1)
    node.drop_cable(0, 1, one_end=True)
    load(warp, node, 0.06, step=0.004)
    load(warp, node, 2, step=1)
    warp.expect(("link-degraded", link))
    node.mend_cable(0, 1)
    warp.run()
    warp.expect(("link-restored", link))
