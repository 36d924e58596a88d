# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What NVML's values mean, by its header, the open kernel driver, DCGM and NCCL."""

import pytest

from sim import network, platforms
from sim.nvidia import answers
from sim.nvidia.parts import Error
from sim.nvidia.platforms import RACK_HEALTH

from .first_sight import settle


def test_a_failed_recovery_is_a_drop(warp):
    node = warp.watch(platforms.gb200_tray())
    link = node.link_id(1, 4)
    node.add_link_counts(1, 4, recovery_failures=1)
    warp.run(3)
    down, _ = warp.expect(("link-down", link), ("link-up", link))
    assert down.details["reason"] == "link-dropped-unwatched"
    for _ in range(3):
        node.add_link_counts(1, 4, recovery_failures=1)
        warp.run(3)
    assert warp.problems() == [("link-flapping", link, "link-flapping")]


def test_a_failed_recovery_counts_once(warp):
    node = warp.watch(platforms.gb200_tray(), "[Thresholds]\nFlapDrops=0\nRecoveries=10\n")
    node.add_link_counts(1, 4, recovery_failures=6)
    warp.run(3)
    assert warp.problems() == []
    assert warp.describe()["links"][node.link_id(1, 4)]["counters"]["recoveries"] == 6


def test_a_failed_recovery_that_is_seen_as_a_drop_is_one_drop(warp):
    node = warp.watch(platforms.gb200_tray())
    link = node.link_id(1, 4)
    with node.batch():
        node.add_link_counts(1, 4, recovery_failures=1)
        node.drop_link(1, 4)
    warp.run(3)
    node.mend_link(1, 4)
    warp.run(4)
    warp.expect(("link-down", link), ("link-up", link))
    assert warp.describe()["links"][link]["counters"]["down_events"] == 1


@pytest.mark.parametrize(
    "kind, rate, growths, warns",
    [
        ("effective", (2, 6), 4, True),
        ("effective", (2, 12), 4, True),
        ("symbol", (11, 13), 4, True),
        ("effective", (1, 12), 4, False),
        ("effective", (10, 13), 4, False),
        ("effective", (2, 6), 1, False),
    ],
)
def test_a_bit_error_rate_warns_while_its_errors_grow(warp, kind, rate, growths, warns):
    node = warp.watch(platforms.gb200_tray())
    link = node.link_id(2, 7)
    node.set_ber(2, 7, **{kind: rate})
    for growth in range(4):
        node.add_link_counts(2, 7, **{f"{kind}_errors": 5 * (growth < growths)})
        warp.run(2)
    assert warp.problems() == [("link-errors", link, "bit-error-rate")] * warns
    assert warp.describe()["health"] == ("warning" if warns else "ok")

    warp.wait(3600)
    assert len(warp.problems()) == warns
    warp.ask("acknowledge", link)
    warp.run(3)
    assert warp.problems() == []


@pytest.mark.parametrize(
    "shift, value, severity, reason",
    [
        (2, 1, "warning", "fabric-bandwidth"),
        (6, 1, "critical", "fabric-unhealthy"),
        (12, 2, "critical", "fabric-misconfigured"),
    ],
    ids=["route-recovery", "access-timeout", "no-partition"],
)
def test_the_health_mask_is_judged_without_a_summary(warp, shift, value, severity, reason):
    node = warp.watch(platforms.gb200_tray(branch=570))
    node.set_fabric(0, health_mask=RACK_HEALTH | 1 << 12)
    node.set_fabric(1, health_mask=RACK_HEALTH & ~(3 << shift) | value << shift)
    warp.run(3)
    (event,) = warp.expect(("fabric-degraded", node.addresses[1]))
    assert (event.severity, event.details["reason"]) == (severity, reason)


@pytest.mark.parametrize(
    "call",
    [
        (answers.FIELDS, 230),
        (answers.FIELDS, 94),
        ("nvmlDeviceGetUtilizationRates", 0),
        ("nvmlDeviceGetGpuFabricInfoV", 0x03000028),
    ],
    ids=["recovery", "counter", "load", "fabric"],
)
def test_a_gpu_is_lost_whichever_call_says_so(warp, call):
    node = warp.watch(platforms.hgx_h200())
    node.answer(3, call[0], Error.GPU_IS_LOST, call[1])
    warp.run(25)
    warp.expect(("device-lost", node.addresses[3]))
    node.behave()
    warp.run(3)
    warp.expect(("device-restored", node.addresses[3]))


def test_no_link_is_listed_beyond_the_drivers_count(warp):
    node = platforms.a100_mesh()
    for number in range(12, 18):
        node.answer(0, "nvmlDeviceGetNvLinkState", answers.u32(0), number)
    warp.watch(node)
    links = {id for id in warp.describe()["links"] if "nvlink" in id}
    assert links == {port.id for port in node.ports()}


def pair(node, a, b):
    return f"{node.addresses[a]}-{node.addresses[b]}"


@pytest.mark.parametrize("name", ["hgx_h200", "a100_mesh", "h100_pcie_bridged"])
def test_a_pair_that_the_driver_refuses_has_no_path(warp, name):
    node = platforms.ALL[name]()
    node.refuse_p2p((0, 1))
    warp.watch(node)
    warp.run(8)
    (lost,) = warp.expect(("path-lost", pair(node, 0, 1)))
    assert lost.details["reason"] == "p2p-refused"
    seen = warp.describe()
    assert seen["paths"][pair(node, 0, 1)]["hops"] == 0
    assert "nothing left of the fabric" in seen["problems"][0]["cost"]["summary"]

    with warp.stopped():
        pass
    warp.run(8)
    warp.expect()
    node.refuse_p2p()
    warp.wait(300)
    warp.run(2)
    warp.expect(("path-restored", pair(node, 0, 1)))
    assert warp.check().startswith("OK:")


def test_a_refusal_that_follows_a_drop_is_found_at_once_and_joins_its_incident(warp):
    node = warp.watch(platforms.hgx_h200())
    warp.run(4)
    with node.batch():
        node.drop_link(7, 0)
        node.refuse_p2p(*((7, other) for other in range(7)))
    warp.run(9)
    assert [event.kind for event in warp.events] == ["link-down"] + ["path-lost"] * 7
    assert len({event.details["incident"] for event in warp.events}) == 1


def test_a_refusal_with_a_known_cause_raises_nothing_more(warp):
    node = warp.watch(platforms.hgx_h200())
    with node.batch():
        node.set_mig(0)
        node.set_fabric(3, summary=2)
        node.set_fabric(5, clique=9)
        node.set_fabric(6, clique=9)
    warp.wait(400)
    warp.run(10)
    warp.expect(("fabric-degraded", node.addresses[3]))


def test_pairs_are_seldom_asked_about_and_only_if_linked(warp):
    node = warp.watch(platforms.p100_power8())
    warp.run(60)
    assert node.traced("p2p") == [0, 2]
    node.refuse_p2p((2, 3))
    warp.wait(300)
    warp.run(8)
    warp.expect(("path-lost", pair(node, 2, 3)))


def test_a_status_that_cannot_be_read_is_not_seen_and_blames_nobody(warp):
    node = platforms.a100_mesh()
    node.answer(0, "nvmlDeviceGetP2PStatus", Error.GPU_IS_LOST, 2)
    warp.watch(node)
    settle(warp)
    (gap,) = warp.describe()["devices"][node.addresses[0]]["unobserved"]
    assert (gap["source"], warp.events) == ("nvml_p2p", [])


def test_a_library_that_does_not_match_is_seldom_started(warp):
    """The driver logs each attempt."""
    node = platforms.a100_mesh()
    node.install_library(535)
    warp.watch(node)
    attempts = []
    for _ in range(2):
        before = len(node.traced("init"))
        for _ in range(120):
            warp.wait(30)
        attempts.append(len(node.traced("init")) - before)
    assert attempts[0] <= 16 and 0 < attempts[1] <= 6


@pytest.mark.parametrize("from_the_start", [False, True])
def test_bridged_hoppers_are_not_asked_about_while_a_link_is_down(warp, from_the_start):
    """The driver would wait for the link with every GPU locked, and log an Xid for each."""
    node = platforms.h100_pcie_bridged()
    if not from_the_start:
        warp.watch(node)
        warp.run(5)
    node.drop_link(0, 1)
    if from_the_start:
        warp.watch(node)
    warp.run(5)
    warp.wait(600)
    warp.run(2)
    assert len(node.traced("p2p")) == (not from_the_start)


def test_a_refused_pair_is_asked_about_ever_more_seldom(warp):
    node = platforms.h100_pcie_bridged()
    node.refuse_p2p((0, 1))
    warp.watch(node)
    for _ in range(120):
        warp.wait(30)
    assert len(node.traced("p2p")) <= 24


@pytest.mark.parametrize("how", ["mig", "clique", "bandwidth-mode"])
def test_a_refusal_is_withdrawn_when_the_gpus_are_kept_apart_on_purpose(warp, how):
    node = platforms.gb200_tray()
    node.refuse_p2p((0, 1))
    warp.watch(node)
    warp.run(8)
    assert len(warp.problems()) == 1
    if how == "mig":
        node.set_mig(1)
    elif how == "clique":
        with node.batch():
            for gpu in 1, 2:
                node.set_fabric(gpu, clique=9)
    else:
        node.set_bandwidth_mode(1)
    warp.run(3)
    settle(warp)
    warp.run(5)
    assert warp.problems() == []


OTHERS = "p100_power8 dgx2 a100_mesh a100_pcie hgx_a100 hgx_h200 hgx_b200 gb200_tray rubin_tray"


@pytest.mark.parametrize(
    "name, step",
    [
        ("h100_pcie_bridged", 30),
        *(pytest.param(name, 0, marks=pytest.mark.full) for name in OTHERS.split()),
    ],
)
def test_an_hour_with_an_uncabled_port_asks_little_that_a_driver_may_log(warp, name, step):
    node = platforms.ALL[name]()
    spare = network.add_lone_nic(
        node, 0xF0, "irdma0", "eth7", layer="Ethernet", model=network.IRDMA
    )
    spare.set(kernel="6.1").unplug()
    warp.watch(node)
    for _ in range(120):
        warp.wait(step) if step else warp.run(30)
    pairs = len(node.gpus) * (len(node.gpus) - 1) // 2
    assert (spare.log_lines(warp.reads()), len(node.traced("init"))) == (0, 1)
    assert len(node.traced("p2p")) <= 13 * pairs
    warp.expect()
