# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""`explain` names the part that stands out below every threshold, and none in noise alone."""

import functools
import itertools

import pytest

from sim import platforms, rails

from .noise import JOB_SECONDS, Noise, fabric_ports
from .test_healthy_month import Life

PLATFORMS = platforms.ALL | {
    "hgx_h200_nics": platforms.hgx_h200_nics,
    "hgx_roce_storage": functools.partial(rails.hgx, rails.ROCE, storage=2),
    "tray_nics": rails.tray,
    "pcie_with_nics": platforms.pcie_with_nics,
}
SAMPLED = "mi300x", "pcie_only", "a100_mesh", "tray_nics"
JOBS = (f"job{number}" for number in itertools.count())


def spend(warp, seconds):
    warp.run(1)
    warp.idle(seconds - 2)
    warp.run(1)


def explain_job(warp, *steps, seconds=30):
    job = next(JOBS)
    with warp.job(job):
        for step in steps:
            step()
            spend(warp, seconds)
    return warp.explain(job=job)


def named(answer):
    return [suspect["subject"] for suspect in answer["suspects"]]


def noisy_job(warp, noise, culprit=None):
    """In the middle of it some counters may be reset."""
    extra = noise.culprit_count(culprit) if culprit else 0

    def first_half():
        if culprit:
            culprit.add(extra // 2)
        noise.carry(0.5)
        noise.count(0.5)
        noise.show()

    def second_half():
        if noise.chance.random() < 0.3:
            noise.reset_counters(spared=culprit and culprit.subject)
        if culprit:
            culprit.add(extra % 2)
        first_half()

    return explain_job(warp, first_half, second_half, seconds=JOB_SECONDS / 2)


def try_seed(warp, platform, seed):
    """On a fresh install, with lifetime totals, and in a third of the runs with a past."""
    node = PLATFORMS[platform]()
    noise = Noise(node, f"{platform} {seed}")
    noise.age()
    noise.carry(1)
    warp.watch_afresh(node)
    spend(warp, 15)
    noise.choose(warp.describe())
    # A lone GPU has nothing but its past to stand out from.
    has_past = seed % 3 == 0 or len(node.gpus) == 1
    if has_past:
        noise.carry(5.5)
        noise.count(5.5)
        noise.show()
        spend(warp, 5.5 * JOB_SECONDS)

    healthy = noisy_job(warp, noise)
    culprit = noise.pick_culprit(has_past)
    faulty = noisy_job(warp, noise, culprit)
    assert (warp.problems(), warp.events) == ([], [])
    missed = named(faulty)[:1] != [culprit.subject]
    return (
        [(seed, culprit.subject, culprit.counter, faulty["suspects"])] * missed,
        [(seed, suspect["why"]) for suspect in healthy["suspects"][:1]],
    )


def try_seeds(warp, platform, seeds):
    misses, alarms = zip(*(try_seed(warp, platform, seed) for seed in seeds), strict=True)
    return sum(misses, []), sum(alarms, [])


@pytest.mark.full
@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_culprit_is_first_in_95_runs_and_noise_is_named_in_2_at_most(warp, platform):
    misses, alarms = try_seeds(warp, platform, range(100, 200))
    print(f"{platform}: first in {100 - len(misses)}, false in {len(alarms)}", misses, alarms)
    assert len(misses) <= 5
    assert len(alarms) <= 2


@pytest.mark.parametrize("platform", SAMPLED)
def test_a_sample_of_those_runs(warp, platform):
    assert try_seeds(warp, platform, range(2)) == ([], [])


@pytest.mark.parametrize(
    "seconds, busy",
    [(2, False), (2, True), *(pytest.param(7200, b, marks=pytest.mark.full) for b in (0, 1))],
)
def test_timeouts_on_a_port_and_replays_on_a_link_are_both_named(warp, seconds, busy):
    node = warp.watch(platforms.hgx_h200_nics())
    noise = Noise(node, 0)
    noise.loads = dict.fromkeys(node.gpus, float(busy))
    spend(warp, 15)

    def work():
        with node.batch():
            noise.carry(seconds / JOB_SECONDS)
            noise.show()
            node.nics[3].count(local_ack_timeout_err=20000)
            node.add_link_counts(5, 7, replays=800, recoveries=8)

    answer = explain_job(warp, work, seconds=seconds)
    assert {suspect["subject"]: suspect["why"] for suspect in answer["suspects"]} == {
        node.nics[3].link_id: "It had 20,000 ack timeouts, against none for a typical sibling.",
        node.link_id(
            5, 7
        ): "It had 800 replays and 8 recoveries, against none for a typical sibling.",
    }
    assert warp.check().startswith("OK")


def test_saturated_counters_neither_accuse_nor_hide(warp):
    node = platforms.hgx_h200_nics()
    for nic in node.nics[:5]:
        nic.counts["symbol_error"] = 65535
    node.nics[5].counts["port_rcv_errors"] = 65535 - 300
    warp.watch(node)
    spend(warp, 15)

    def count(**growth):
        with node.batch():
            for nic in node.nics:
                nic.count(**growth)

    assert named(explain_job(warp, lambda: count(symbol_error=100))) == []
    (suspect,) = explain_job(warp, lambda: node.nics[5].count(port_rcv_errors=5000))["suspects"]
    assert suspect["subject"] == node.nics[5].link_id
    assert "at least 300 receive errors" in suspect["why"]


def test_a_counter_that_was_saturated_has_no_quiet_past(warp):
    node = platforms.pcie_with_nics()
    node.nics[0].counts["symbol_error"] = 65535
    warp.watch(node)
    spend(warp, 15)
    node.nics[1].count(symbol_error=600)
    spend(warp, 400)
    node.nics[0].count(symbol_error=-65535)
    spend(warp, 30)

    def work():
        for nic in node.nics:
            nic.count(symbol_error=60)

    assert named(explain_job(warp, work)) == []


def test_a_drop_is_named_and_the_errors_of_its_training_are_not(warp):
    node = warp.watch(platforms.a100_mesh())
    spend(warp, 15)
    port = node.cable(0, 1)

    def drop():
        node.drop_cable(0, 1)
        warp.run(3)
        node.add_link_counts(0, port.number, crc_errors=50000)
        node.mend_cable(0, 1)
        warp.run(2)

    (suspect,) = explain_job(warp, drop)["suspects"]
    assert suspect["subject"] in node.link_ids(0, 1)
    assert "1 drop" in suspect["why"]
    assert "its other end" in suspect["why"]
    assert "CRC" not in suspect["why"]


@pytest.mark.parametrize("platform", ["mi300x", "hgx_h200_nics"])
def test_a_link_that_carries_a_tenth_is_named(warp, platform):
    node = warp.watch(PLATFORMS[platform]())
    noise = Noise(node, 0)
    noise.loads = dict.fromkeys(node.gpus, 1)
    port, _ = next(fabric_ports(node))
    slow = {port.id, port.peer.id} if port.peer else {port.id, node.nics[2].link_id}
    spend(warp, 15)

    suspects = explain_job(warp, lambda: (noise.carry(0.5, slow), noise.show()))["suspects"]
    assert len(suspects) == (1 if port.peer else 2)
    for suspect in suspects:
        assert (suspect["subject"] in slow, suspect["reason"]) == (True, "low-traffic")


@pytest.mark.parametrize(
    "platform",
    [
        pytest.param(name, marks=() if name in ("mi250x", "tray_nics") else pytest.mark.full)
        for name in PLATFORMS
    ],
)
def test_a_job_on_any_number_of_gpus_has_no_suspect(warp, platform):
    node = warp.watch(PLATFORMS[platform]())
    noise = Noise(node, 0)
    spend(warp, 15)
    for count in range(len(node.gpus) + 1):
        noise.loads = {gpu: index < count for index, gpu in enumerate(node.gpus)}
        answer = explain_job(warp, lambda: (noise.carry(0.5), noise.show()))
        assert answer["suspects"] == [], count


def test_a_drop_between_two_samples_is_named(warp):
    nic = warp.watch(platforms.pcie_with_nics()).nics[1]
    spend(warp, 15)
    (suspect,) = explain_job(warp, nic.blink)["suspects"]
    assert (suspect["subject"], suspect["reason"]) == (nic.link_id, "drops")


def test_the_counts_of_a_boot_make_no_suspect(warp):
    node = warp.watch(platforms.a100_mesh())
    spend(warp, 15)

    def reboot():
        with warp.rebooted():
            node.add_link_counts(1, 0, crc_errors=300)

    assert explain_job(warp, reboot)["suspects"] == []


@pytest.mark.parametrize(
    "platform",
    [
        pytest.param(name, marks=() if name == "a100_mesh" else pytest.mark.full)
        for name in platforms.ALL
        if name != "both_vendors"
    ],
)
def test_what_is_done_to_a_healthy_node_makes_no_suspect(warp, platform):
    life = Life(warp, platform)
    warp.wait = warp.idle
    doings = life.restart_daemon, life.idle, life.reboot, life.reload_driver, life.reset
    doings += life.repartition, life.sleep, life.pass_through
    found = {}
    for doing in doings:
        found[doing.__name__] = [
            s["why"] for s in explain_job(warp, doing, seconds=200)["suspects"]
        ]
    assert {name: why for name, why in found.items() if why} == {}
