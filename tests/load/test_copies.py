# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What gpulink-load measures. The rates are by the simulated timer, which no load disturbs."""

from pathlib import Path

import pytest
from pytest import approx

from load.program import every_copy, plan, run, run_plan
from sim import platforms
from sim.captures import capture
from sim.copies import GB, HOST, runtime_of
from sim.runtimes import MEMORY, Runtimes

QUICK = "mi300x", "gb200_tray", "both_vendors"
PLATFORMS = [
    pytest.param(name, marks=() if name in QUICK else pytest.mark.full)
    for name in platforms.ALL
    if name != "pcie_only"
]
both_runtimes = pytest.mark.parametrize("platform", [platforms.a100_mesh, platforms.mi100])


@pytest.mark.parametrize("name", PLATFORMS)
def test_every_copy_has_the_rate_of_its_wiring(name):
    node = platforms.ALL[name]()
    with Runtimes(node) as runtimes:
        rounds = every_copy(runtimes)
        result = run(runtimes, *rounds)
    assert result.error is None
    assert [line["round"] for line in result.having("round")] == list(range(len(rounds)))
    assert [line["gpu"] for line in result.having("gpu")] == node.addresses
    assert len(result.having("outcome")) == len(node.gpus) * (len(node.gpus) + 1)
    for a, b in (copy for each in rounds for copy in each):
        if HOST in (a, b) or runtime_of(a) == runtime_of(b):
            assert result.rate(a, b) == approx(runtimes.rate(a, b), rel=1e-3)
        else:
            assert result.copy(a, b)["outcome"] == "no-peer-access"


@pytest.mark.parametrize(
    "name, peer, published",
    [
        ("hgx_a100", 1, 276), ("hgx_h200", 1, 371), ("gb200_tray", 1, 772), ("mi355x", 1, 59.9),
        ("mi250x", 1, 142), ("mi250x", 2, 38), ("mi250x", 3, 36),
    ],
)  # fmt: skip
def test_a_pair_has_the_published_rate_though_dma_engines_were_asked_for(name, peer, published):
    node = platforms.ALL[name]()
    with Runtimes(node) as runtimes:
        result = run_plan(runtimes, plan(node, [(0, peer)]), HSA_ENABLE_SDMA="1")
    assert result.rate(0, peer) == approx(published * GB, rel=1e-3)


def test_the_published_matrix_comes_out_as_it_went_in():
    text = capture("amd/mi300x-pair-bandwidth.txt").read_text()
    with Runtimes(platforms.mi300x()) as runtimes:
        runtimes.set_matrix(text)
        result = run(runtimes, [(0, 7), (1, 5)], [(7, 0)])
    rates = [result.rate(*pair) / GB for pair in ((0, 7), (1, 5), (7, 0))]
    assert rates == approx([45.210, 45.543, 45.095], abs=1e-3)


@pytest.mark.parametrize(
    "platform, runtime, multicast",
    [
        (platforms.hgx_h200, {"runtime": "cuda", "version": "13.0"}, {"multicast": True}),
        (platforms.a100_mesh, {"runtime": "cuda", "version": "13.0"}, {"multicast": False}),
        (platforms.p100_power8, {"runtime": "cuda", "version": "13.0"}, {}),
        (platforms.radeon, {"runtime": "hip", "version": "6.4.43482"}, {}),
    ],
)
def test_the_runtime_and_multicast_are_told(platform, runtime, multicast):
    node = platform()
    with Runtimes(node) as runtimes:
        lines = run(runtimes).lines
    assert lines == [runtime, *({"gpu": gpu} | multicast for gpu in node.addresses)]


def test_a_round_copies_for_its_time_and_the_links_have_counted_it_at_the_exit():
    node = platforms.both_vendors()
    with Runtimes(node) as runtimes:
        running = []
        link = node.nvidia.link_ids(0, 1)[0]
        runtimes.when_loaded(link, lambda: running.append(len(runtimes.sessions)))
        result = run(runtimes, [(0, 1), (4, 5)], round_usec=200_000)
        with runtimes.lock:
            sent = [
                sum(1024 * port.peer.received_kb for port in node.gpu(0).ports_to(node.gpu(1))),
                sum(port.counts["receive_bytes"] for port in node.gpu(5).ports),
            ]
    assert set(running) == {2}, "both runtimes are still loaded"
    for pair, counted in zip([(0, 1), (4, 5)], sent, strict=True):
        assert counted == approx(result.copy(*pair)["bytes"], rel=1e-4)
        # Half of the last quarter goes the other way, and each part ends with a whole batch.
        assert 0.175 <= counted / result.rate(*pair) <= 0.21


def test_a_slow_link_and_a_narrow_one_show_only_where_they_are():
    node = platforms.mi300x()
    node.set_pcie_link(4, width=4)
    with Runtimes(node) as runtimes:
        runtimes.slow_link(node.link_ids(0, 1)[0], 0.5)
        result = run(runtimes, [(0, 1), (2, 3), (HOST, 4), (HOST, 5)])
    assert result.rate(0, 1) == approx(result.rate(2, 3) / 2, rel=1e-3)
    assert result.rate(HOST, 4) == approx(result.rate(HOST, 5) / 4, rel=1e-3)


def test_an_idle_link_counts_nothing_and_a_loaded_one_errs():
    node = platforms.hgx_h200()
    with Runtimes(node) as runtimes:
        runtimes.idle_link(node.link_id(0, 3))
        for gpu in 1, 2:
            errs = lambda gpu=gpu: node.add_link_counts(gpu, 0, replays=1)  # noqa: E731
            runtimes.when_loaded(node.link_id(gpu, 0), errs)
        result = run(runtimes, [(0, 1)])
    assert result.rate(0, 1) == approx(371 * GB * 17 / 18, rel=1e-3)
    assert [port.number for port in node.gpu(0).ports if not port.counts["transmit_bytes"]] == [3]
    assert [bool(node.port(gpu, 0).counts["replays"]) for gpu in (1, 2)] == [True, False]


def test_the_copies_of_a_round_run_together():
    """Both cross one PCIe uplink, which they can share only at the same time."""
    with Runtimes(platforms.mi50()) as runtimes:
        result = run(runtimes, [(HOST, 0), (HOST, 1)], round_usec=600_000)
    slower = min(result.rate(HOST, 0), result.rate(HOST, 1))
    assert slower == approx(runtimes.rate(HOST, 0) / 2, rel=1e-3)


@both_runtimes
@pytest.mark.parametrize("rarely", [False, True])
def test_corrupt_data_is_found_in_any_copy_and_the_run_goes_on(platform, rarely):
    with Runtimes(platform()) as runtimes:
        runtimes.corrupt(0, 1, rarely=rarely)
        result = run(runtimes, [(0, 1), (2, 3)], [(0, 2), (HOST, 1)])
    assert [line["outcome"] for line in result.having("outcome")] == ["corrupt", *["done"] * 3]
    wrong, rest = result.copy(0, 1)["message"].split(" ", 1)
    assert (0 < int(wrong) < 20, rest) == (True, "of 1048576 bytes differed")
    assert result.error is None


@both_runtimes
def test_a_host_link_that_corrupts_is_told_from_the_pair(platform):
    node = platform()
    with Runtimes(node) as runtimes:
        runtimes.corrupt(1, HOST)
        result = run(runtimes, [(0, 1)], [(1, 0)], [(HOST, 1)], [(1, HOST), (HOST, 0)])
    assert [line["outcome"] for line in result.having("outcome")] == [*["corrupt"] * 4, "done"]
    for pair in (0, 1), (1, 0):
        assert f"between the host and {node.addresses[1]} alone" in result.copy(*pair)["message"]


@both_runtimes
def test_a_copy_that_moves_nothing_does_not_pass_on_the_data_of_an_earlier_one(platform):
    with Runtimes(platform()) as runtimes:
        runtimes.drop_data(0, 1)
        runtimes.drop_data(2, HOST)
        result = run(runtimes, [(HOST, 1), (2, HOST)], [(0, 1), (HOST, 2)])
    assert [line["outcome"] for line in result.having("outcome")] == ["done", *["corrupt"] * 3]


@both_runtimes
def test_a_pair_without_peer_access_is_not_copied_by_way_of_the_host(platform):
    with Runtimes(platform()) as runtimes:
        runtimes.deny_peer_access(0, 1)
        result = run(runtimes, [(0, 1), (2, 3)], [(0, 2)])
    assert [line["outcome"] for line in result.having("outcome")] == [
        "no-peer-access", "done", "done",
    ]  # fmt: skip
    assert result.copy(0, 1)["bytes"] == 0
    assert "bytes_per_second" not in result.copy(0, 1)


def test_a_gpu_reaches_more_peers_than_cuda_allows_at_a_time():
    node = platforms.dgx2()
    for port in node.ports():
        port.far = None
    with Runtimes(node) as runtimes:
        result = run(runtimes, *([(0, peer)] for peer in range(1, 11)))
    assert [line["outcome"] for line in result.having("outcome")] == ["done"] * 10


def test_a_partitioned_gpu_is_one_gpu():
    node = platforms.mi300x(partition="CPX")
    with Runtimes(node) as runtimes:
        runtimes.slow_link(node.link_ids(2, 5)[0], 0.5)
        result = run(runtimes, [(2, 5), (0, 7)])
    assert [line["gpu"] for line in result.having("gpu")] == node.addresses
    assert result.rate(2, 5) == approx(result.rate(0, 7) / 2, rel=1e-3)


def test_a_small_gpu_shrinks_only_its_own_copies():
    with Runtimes(platforms.mi100()) as runtimes:
        for gpu in 0, 1, 2:
            runtimes.set_memory(gpu, 3 * MEMORY)
            runtimes.corrupt(gpu)
        result = run(runtimes, [(0, 1), (2, 3)])
    assert " of 3145728 bytes" in result.copy(0, 1)["message"]
    assert " of 1048576 bytes" in result.copy(2, 3)["message"]


def test_a_host_buffer_is_on_the_numa_node_of_its_gpu():
    """Node 0 is the only one that the machine of the test is sure to have."""
    status = Path("/proc/self/status").read_text()
    if not Path("/proc/self/numa_maps").exists() or "Seccomp:\t2" in status:
        pytest.skip("this kernel has no NUMA, or this container may forbid choosing a node")
    node = platforms.a100_mesh()
    document = plan(node)
    for gpu in document["gpus"]:
        del gpu["numa_node"]
    document["gpus"][2]["numa_node"] = 0
    with Runtimes(node) as runtimes:
        run_plan(runtimes, document)
    assert [runtimes.pinned[gpu] for gpu in node.gpus] == [set(), set(), {0}, set()]
