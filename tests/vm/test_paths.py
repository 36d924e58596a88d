# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The module never shows a path better than it was last seen. No daemon runs."""

import pytest

from vm.product import CLASS, link_directory
from vm.reports import DEVICE, mirrored

PEER = "0000:f1:00.0"
RATE = 50 * 10**9


@pytest.fixture
def send(module_node, netlink):
    client = netlink()
    return lambda report: client.do("report-set", report)


def path(product, device=DEVICE, peer=PEER):
    """Its links, its bandwidth in links at the full rate, and its hops."""
    links, bandwidth, hops = (
        int(product.value(f"{CLASS}/{device}/paths/{peer}/{name}"))
        for name in ("links", "bandwidth", "hops")
    )
    return links, bandwidth / RATE, hops


def switched(*states, device=DEVICE, **fields):
    report = mirrored(device, links=len(states), **fields)
    for link, state in zip(report["link"], states, strict=True):
        link["state"] = state
    return report


def cabled(device, peer, state, **link):
    """One cable straight to the peer, which the driver counts too. None is no link listed."""
    route = {"peer": peer, "type": "nvlink", "hops": 1, "links": 1, "bandwidth": RATE}
    report = mirrored(device, links=1 if state else 0, route=[route])
    for each in report["link"]:
        each |= {"state": state, "peer-kind": "gpu", "peer-device": peer, "peer-link": "nvlink0"}
        each |= link
    return report


@pytest.mark.parametrize("working", [0, 17, 18])
def test_an_expired_report_leaves_its_path_as_it_was(product, send, working):
    states = ["up"] * working + ["down"] * (18 - working)
    send(mirrored(PEER, links=18))
    send(switched(*states, lifetime_ms=1))
    product.wait_for_file(f"{CLASS}/{DEVICE}/links/nvlink17/state", "unknown")
    assert path(product) == (working, working, 2 if working else 0)

    send(mirrored(links=18))
    assert path(product) == (18, 18, 2)


@pytest.mark.parametrize("broken", ["down", "disabled"])
def test_a_broken_link_that_turns_unknown_stays_unusable(product, send, broken):
    send(mirrored(PEER, links=3))
    send(switched("up", broken))
    send(switched("unknown", "unknown"))
    assert path(product) == (1, 1, 2)


def test_a_link_that_was_never_seen_adds_nothing(product, send):
    send(mirrored(PEER, links=2))
    send(switched("up"))
    send(switched("up", "unknown"))
    assert path(product) == (1, 1, 2)


def test_a_drop_whose_second_read_failed_counts(product, send):
    send(mirrored(PEER))
    send(switched("up"))
    report = switched("unknown")
    report["link"][0]["flags"] = {"unconfirmed"}
    send(report)
    assert path(product) == (0, 0, 0)


def test_the_links_of_a_lost_gpu_must_be_seen_again(product, send):
    send(mirrored(PEER))
    send(switched("up"))
    send(switched("unknown", state="lost"))
    send(switched("unknown"))
    assert path(product) == (0, 0, 0)
    send(switched("up"))
    assert path(product) == (1, 1, 2)


def test_a_slow_link_that_turns_unknown_stays_slow(product, send):
    for state, bandwidth in ("up", RATE // 2), ("unknown", 0):
        send(cabled(DEVICE, PEER, state, bandwidth=bandwidth))
        send(cabled(PEER, DEVICE, state, bandwidth=bandwidth))
        assert path(product) == (1, 0.5, 1)


@pytest.mark.parametrize("then", ["unknown", None], ids=["unknown", "unlisted"])
def test_one_end_that_was_down_outweighs_the_other_and_the_driver(product, send, then):
    send(cabled(PEER, DEVICE, "up"))
    send(cabled(DEVICE, PEER, "down"))
    send(cabled(DEVICE, PEER, then))
    assert path(product) == (0, 0, 0)
    send(cabled(DEVICE, PEER, "up"))
    assert path(product) == (1, 1, 1)


def test_a_dead_cable_counts_when_neither_end_names_the_other(product, send):
    for device, peer in (DEVICE, PEER), (PEER, DEVICE):
        send(cabled(device, peer, "up"))
        link = {"name": "nvlink0", "type": "nvlink", "state": "down"}
        send(cabled(device, peer, None) | {"link": [link]})
    assert path(product) == (0, 0, 0)


def test_a_drop_outlasts_the_report_that_told_of_it(product, module_node, netlink, send):
    gpu, peer = module_node.addresses[0], PEER
    send(cabled(peer, gpu, "up"))
    send(cabled(gpu, peer, "down"))
    netlink().do("report-delete", {"device": gpu, "reader": "nvml"})
    assert path(product, gpu, peer) == (0, 0, 0)


def test_stalled_samplers_leave_a_detour_as_it_was(product, module_node):
    node = module_node
    hops = f"{CLASS}/{node.addresses[0]}/paths/{node.addresses[1]}/hops"
    states = [f"{link_directory(end)}/state" for end in node.link_ids(0, 1)]
    node.drop_cable(0, 1)
    for state in states:
        product.wait_for_file(state, "down")
    try:
        for gpu in 0, 1:
            node.hang_reads(gpu, "gpu_metrics")
        for state in states:
            product.wait_for_file(state, "unknown")
        assert product.value(hops) == "2"
        assert path(product, node.addresses[0], node.addresses[2])[::2] == (1, 1)
    finally:
        for gpu in 0, 1:
            node.restore(gpu, "gpu_metrics")
    node.mend_cable(0, 1)
    product.wait_for_file(hops, 1)
