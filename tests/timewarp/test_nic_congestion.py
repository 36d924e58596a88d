# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A port that retransmits, times out or pauses far more than siblings that are as busy."""

import random

import pytest

from sim import rails
from sim.network import EFA, POLLARA

BUSY = 10**12
# The files of transmitted bytes, retransmissions and timeouts.
FILES = {
    None: ("port_xmit_data", "roce_adp_retrans", "local_ack_timeout_err"),
    POLLARA: ("tx_rdma_ucast_bytes", "tx_rdma_retx_pkts", "tx_rdma_ack_timeout"),
    EFA: ("tx_bytes", "retrans_pkts", "retrans_timeout_events"),
}
CALM, LOSSY, IDLE = (BUSY, 50, 1), (BUSY, 50_000, 1), (0, 0, 0)


def spend(warp, minutes, *loads):
    """Each load is what a port counts in a minute. The last is that of all the others."""
    for _ in range(minutes):
        with warp.node.batch():
            for index, nic in enumerate(warp.node.nics):
                load = loads[min(index, len(loads) - 1)]
                nic.count(**dict(zip(FILES[nic.model], load, strict=True)))
        warp.run(1)
        warp.ask("jump", 59)


@pytest.mark.parametrize("model", FILES, ids=["mlx5", "ionic", "efa"])
@pytest.mark.parametrize(
    "load, reason", [(LOSSY, "retransmit-outlier"), ((BUSY // 10**4, 50, 500), "timeout-outlier")]
)
def test_it_warns_until_the_port_is_seen_to_do_as_well_as_its_siblings(warp, model, load, reason):
    nic = warp.watch(rails.of_model(model)).nics[0]
    spend(warp, 8, load, CALM)
    warp.expect()
    spend(warp, 5, load, CALM)
    (event,) = warp.expect(("link-errors", nic.link_id))
    assert (event.details["reason"], warp.describe()["health"]) == (reason, "warning")

    with warp.stopped():
        pass
    spend(warp, 12, IDLE)
    spend(warp, 5, CALM)
    warp.expect()
    spend(warp, 7, CALM)
    warp.expect(("link-restored", nic.link_id))


@pytest.mark.parametrize(
    "loads",
    [
        [LOSSY],
        [LOSSY, IDLE],
        [LOSSY, (BUSY // 10, 0, 0)],
        [LOSSY, LOSSY, CALM],
        [(BUSY, 300, 10), (BUSY, 0, 0)],
    ],
    ids=["all-alike", "alone-in-use", "far-busier", "half-of-them", "too-few-to-matter"],
)
def test_what_is_no_outlier(warp, loads):
    warp.watch(rails.of_model(None))
    spend(warp, 15, *loads)
    warp.expect()


def spend_pausing(warp, minutes, traffic, counter, first, others):
    """All ports are busy. The first counts `first` of `counter` in a minute."""
    for _ in range(minutes):
        with warp.node.batch():
            for index, nic in enumerate(warp.node.nics):
                nic.count(**{traffic: BUSY, counter: others if index else first})
        warp.run(1)
        warp.ask("jump", 59)


@pytest.mark.parametrize(
    "traffic, counter, others, words",
    [
        ("port_xmit_data", "pfc_received3", 1000, "received pauses"),
        ("port_rcv_data", "pause_sent", 0, "sent pauses"),
        ("port_xmit_data", "pfc_received3", 200_000, None),
        ("port_xmit_data", "pfc_sent3", 0, None),
    ],
    ids=["paused", "pausing", "all-alike", "siblings-receive-nothing"],
)
def test_pauses(warp, traffic, counter, others, words):
    nic = warp.watch(rails.of_model(None)).nics[0]
    spend_pausing(warp, 14, traffic, counter, 10**6, others)
    assert warp.problems() == [("link-errors", nic.link_id, "pause-outlier")] * bool(words)
    assert all(words in event.message for event in warp.events)


def test_the_pauses_of_siblings_that_pods_own_are_unknown_and_not_zero(warp):
    node = warp.watch(rails.of_model(None))
    for nic in node.nics[1:]:
        nic.set(interface_is_hidden=True)
    spend_pausing(warp, 14, "port_xmit_data", "pfc_received3", 10**6, 10**6)
    warp.expect()


@pytest.mark.parametrize(
    "layout",
    [{}, {"nics_per_switch": 0, "lone": 8, "gigabits": 200}],
    ids=["in-another-place", "of-another-rate"],
)
def test_storage_nics_are_not_compared_with_the_rails(warp, layout):
    node = warp.watch(rails.hgx(rails.ROCE, storage=2, **layout))
    node.nics = node.storage + node.nics
    spend(warp, 13, LOSSY, LOSSY, CALM)
    warp.expect()
    assert {warp.describe()["devices"][nic.address]["role"] for nic in node.nics} == {"fabric"}


def test_it_yields_to_a_silence_an_acknowledgement_and_the_quiet_time(warp):
    nic = warp.watch(rails.of_model(None)).nics[0]
    spend(warp, 13, LOSSY, CALM)
    warp.ask("acknowledge", nic.link_id)
    spend(warp, 8, LOSSY, CALM)
    warp.expect(("link-errors", nic.link_id), ("link-restored", nic.link_id))

    warp.ask("silence", nic.address)
    spend(warp, 4, LOSSY, CALM)
    warp.expect(("link-errors", nic.link_id))
    assert warp.describe()["health"] == "ok"
    for _ in range(2):
        warp.wait(86400)
    warp.expect(("link-restored", nic.link_id))


def test_errors_on_the_wire_take_its_place_and_outlast_it(warp):
    nic = warp.watch(rails.of_model(None)).nics[0]
    spend(warp, 13, LOSSY, CALM)
    warp.run(2)
    nic.count(rx_crc_errors=5000)
    warp.run(2)
    spend(warp, 12, CALM)
    assert warp.problems() == [("link-errors", nic.link_id, "error-rate")]


@pytest.mark.parametrize(
    "seed, minutes", [(0, 150), *(pytest.param(n, 1440, marks=pytest.mark.full) for n in (1, 2))]
)
def test_a_noisy_fabric_raises_nothing(warp, seed, minutes):
    """Jobs use some of the rails. Each has its own congestion, with bursts on single ports."""
    noise = random.Random(seed)
    warp.watch(rails.of_model(None, 8))
    while minutes > 0:
        used = noise.sample(range(8), noise.choice([1, 2, 4, 8, 8, 8]))
        congestion, length = 10 ** noise.uniform(1, 5), noise.randint(1, 40)
        shares = [noise.uniform(0.5, 1) * (port in used) for port in range(8)]
        for _ in range(length):
            loads = []
            for share in shares:
                lost = share * congestion * noise.lognormvariate(0, 1)
                lost *= 100 if noise.random() < 0.05 else 1
                loads.append((int(share * BUSY), int(lost), int(lost / 20)))
            spend(warp, 1, *loads)
        minutes -= length
    warp.expect()
