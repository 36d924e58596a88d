# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Revision 1.8 of gpu_metrics comes in two slot orders, and the wrong one blames the wrong peer."""

import pytest

from sim import platforms

ORDERS = pytest.mark.parametrize("order", ["port", "firmware"])


def expect_drop(daemon, node, a, b):
    daemon.expect(
        ("link-down", node.link_ids(a, b)[0]), ("path-weight-increased", node.path_id(a, b))
    )
    daemon.expect_silence()


def shown_order(daemon, node):
    return daemon.device(node.addresses[0])["slot_order"]


@pytest.mark.timewarp
def test_port_order_is_assumed(daemon):
    node = daemon.watch(platforms.mi300x(metrics="1.8", slot_order="firmware"))
    assert shown_order(daemon, node) == "port"


@pytest.mark.timewarp
@ORDERS
@pytest.mark.parametrize("pair", [(0, 1), (2, 7), (3, 5)])
def test_the_two_ends_of_a_drop_tell_the_order(daemon, order, pair):
    node = daemon.watch(platforms.mi300x(metrics="1.8", slot_order=order))
    node.drop_cable(*pair)
    expect_drop(daemon, node, *pair)
    links = daemon.describe()["links"].items()
    assert {id for id, link in links if link["counters"]["down_events"]} == {*node.link_ids(*pair)}


@ORDERS
def test_a_link_that_is_down_at_the_start_is_blamed_rightly(daemon, order):
    node = platforms.mi300x(metrics="1.8", slot_order=order)
    node.drop_cable(1, 6)
    daemon.watch(node)
    expect_drop(daemon, node, 1, 6)


@pytest.mark.timewarp
@ORDERS
def test_traffic_tells_the_order_before_one_end_drops(daemon, order):
    node = daemon.watch(platforms.mi300x(metrics="1.8", slot_order=order))
    node.send(0, 3, 50_000_000)
    daemon.settle()
    assert shown_order(daemon, node) == order
    node.drop_cable(0, 1, one_end=True)
    expect_drop(daemon, node, 0, 1)


def test_a_change_of_order_makes_no_total_jump(daemon):
    node = platforms.mi300x(metrics="1.8", slot_order="firmware")
    for a in range(8):
        for b in set(range(8)) - {a}:
            node.send(a, b, 1_000_000 + 100 * b)
    daemon.watch(node)
    assert shown_order(daemon, node) == "port"
    link = node.link_ids(0, 7)[0]
    before = daemon.link(link)["counters"]["transmit_bytes"]

    node.drop_cable(2, 3)
    expect_drop(daemon, node, 2, 3)
    assert shown_order(daemon, node) == "firmware"
    node.send(0, 7, 5)
    daemon.wait_for(lambda: daemon.link(link)["counters"]["transmit_bytes"] != before)
    assert daemon.link(link)["counters"]["transmit_bytes"] == before + 5 * 1024


def test_the_setting_decides_the_order(daemon):
    node = platforms.mi300x(metrics="1.8", slot_order="firmware")
    daemon.watch(node, "[AMD]\nSlotOrder=firmware\n")
    node.drop_cable(0, 1, one_end=True)
    expect_drop(daemon, node, 0, 1)


def test_the_setting_outranks_the_evidence(daemon):
    node = platforms.mi300x(metrics="1.8", slot_order="firmware")
    node.send(0, 3, 50_000_000)
    daemon.watch(node, "[AMD]\nSlotOrder=port\n")
    daemon.settle()
    assert shown_order(daemon, node) == "port"
