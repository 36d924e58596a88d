# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""From the stand-ins' copies to the verdict: each platform passes, and each fault is named."""

import pytest

from sim import platforms
from sim.captures import capture
from sim.runtimes import HOST

from .test_verify_built_in import BRIEF

QUICK = "gb200_tray", "mi100"
DRIVEN = [name for name in [*platforms.ALL, "hgx_h200_nics"] if name != "pcie_only"]


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.full) for name in DRIVEN],
)
def test_a_healthy_platform_passes(start, ctl, name):
    start(getattr(platforms, name)())
    assert ctl.json(BRIEF)["result"] == "pass"


@pytest.mark.plain
def test_the_published_matrix_of_mi300x_passes(start, ctl):
    matrix = capture("amd/mi300x-pair-bandwidth.txt").read_text()
    start(platforms.mi300x()).set_matrix(matrix)
    pairs = [pair for pair in ctl.json(BRIEF)["pairs"] if HOST not in pair.values()]
    measured = sorted(pair["bytes_per_second"] / 1e9 for pair in pairs)
    published = sorted(float(cell) for cell in matrix.split() if cell != "-")
    assert measured == pytest.approx(published, rel=0.002)


@pytest.mark.full
def test_a_pass_says_that_the_network_was_not_loaded(start, ctl):
    start(platforms.hgx_h200_nics())
    assert "Network: not loaded" in ctl(BRIEF)


def slow_link(runtimes, node):
    runtimes.slow_link(node.link_ids(1, 2)[0], 0.5)
    return node.link_ids(1, 2)[0]


def idle_link(runtimes, node):
    runtimes.idle_link(node.link_ids(1, 2)[0])
    return node.link_ids(1, 2)[0]


def narrow_pcie(runtimes, node):
    node.set_pcie_link(2, width=8)
    return node.pcie_link_ids(2)[0]


def corrupting_gpu(runtimes, node):
    runtimes.corrupt(2, rarely=True)
    return node.addresses[2]


def errors_under_load(runtimes, node):
    link = node.link_ids(1, 2)[0]
    if hasattr(node, "add_ras_errors"):
        runtimes.when_loaded(link, lambda: node.add_ras_errors(1, correctable=20))
        return node.addresses[1]
    runtimes.when_loaded(link, lambda: node.add_link_counts(1, node.cable(1, 2).number, replays=20))
    return link


def no_peer_access(runtimes, node):
    runtimes.deny_peer_access(1, 2)
    return node.path_id(1, 2)


@pytest.mark.parametrize(
    "platform",
    [
        pytest.param(platforms.a100_mesh, marks=pytest.mark.plain),
        pytest.param(platforms.mi300x, marks=pytest.mark.full),
    ],
)
@pytest.mark.parametrize(
    "fault", [slow_link, idle_link, narrow_pcie, corrupting_gpu, errors_under_load, no_peer_access]
)
def test_a_fault_fails_and_names_its_part(start, ctl, platform, fault):
    runtimes = start(platform())
    part = fault(runtimes, runtimes.node)
    record = ctl.json(BRIEF, status=2)
    assert [each["subject"] for each in record["failed"]] == [part]
    assert part in record["why"] or all(end in record["why"] for end in part.split("-"))
