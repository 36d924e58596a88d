# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Place(), against a brute force that knows only Describe() and docs/bandwidth.md."""

import itertools
import random
import time

import pytest
from jeepney import DBusErrorResponse

from sim import platforms
from sim.verdict import watch

DISTANCES = ["PIX", "PXB", "PHB", "NODE", "SYS"]


class BruteForce:
    def __init__(self, described):
        gpus = {id: each for id, each in described["devices"].items() if each["kind"] == "gpu"}
        self.usable = [id for id, gpu in gpus.items() if gpu["state"] in ("active", "suspended")]
        self.pairs = {
            tuple(id.split("-")): (
                path["hops"],
                path.get("capacity", {}).get("signalling_one_way", 0),
                DISTANCES.index(path.get("distance", "SYS")),
            )
            for id, path in described["paths"].items()
        }
        problems = described["problems"]
        self.critical = {each["subject"] for each in problems if each["severity"] == "critical"}
        # These two have each fault as the GPUs that a job must have to meet it.
        self.unreliable = {
            frozenset({end.split("/")[0] for end in ends} & gpus.keys())
            for each in problems
            if each["kind"] in ("repeated-outages", "verify-failed")
            and each["severity"] == "critical"
            and each["subject"] not in gpus
            and (ends := [*each["subject"].split("-"), each["details"].get("peer", "")])
        }
        self.faults = [set(each["subject"].split("-")) for each in problems] + [
            {id.split("/")[0], link["peer"].split("/")[0]} & gpus.keys()
            for id, link in described["links"].items()
            if link["health"] not in ("ok", "unused") and id.split("/")[0] in gpus
        ]
        for problem in problems:
            device = described["devices"].get(problem["subject"].split("/")[0], {})
            self.faults += [{gpu} for gpu in device.get("serves", [])]

    def __eq__(self, other):
        return vars(self) == vars(other)

    def badness(self, chosen):
        pairs = [self.pairs[pair] for pair in itertools.combinations(chosen, 2)]
        hops, capacities, distances = zip(*pairs, strict=True) if pairs else ((), (), ())
        members = set(chosen)
        return (
            len(self.critical & members),
            sum(fault <= members for fault in self.unreliable),
            hops.count(0),
            sum(fault <= members for fault in self.faults),
            sum(hops),
            -min(capacities, default=0),
            -sum(capacities),
            sum(distances),
            chosen,
        )

    def place(self, count, among):
        return list(min(itertools.combinations(sorted(among), count), key=self.badness))


def agree(daemon, chance):
    """False if the node changed meanwhile."""
    brute = BruteForce(daemon.describe())
    some = chance.sample(brute.usable, min(len(brute.usable) - 1, 10))
    counts = range(1, len(brute.usable) + 1) if len(brute.usable) <= 8 else (1, 2, 3, 14)
    questions = [(count, []) for count in counts if count <= len(brute.usable)]
    questions += [(count, some) for count in range(1, len(some) + 1)]
    answers = [daemon.call("Place", "uas", *question) for question in questions]
    if brute != BruteForce(daemon.describe()):
        return False
    assert answers == [brute.place(count, among or brute.usable) for count, among in questions]
    return True


def break_something(node, chance):
    present = [index for index, gpu in enumerate(node.gpus) if gpu.function.present]
    gpu, peer = chance.sample(present, 2)
    ports = [port.number for port in node.gpus[gpu].ports] if hasattr(node, "drop_link") else []
    roll = chance.random()
    if roll < 0.08 and len(present) > 3:
        node.remove(gpu)
    elif roll < 0.25:
        node.set_pcie_link(gpu, width=chance.choice((4, 8)))
    elif roll < 0.33:
        node.isolate(gpu)
    elif not ports:
        node.drop_cable(gpu, peer)
    elif roll < 0.5:
        node.set_link_speed(gpu, chance.choice(ports), chance.choice((5000, 12000)))
    else:
        node.drop_link(gpu, chance.choice(ports))


def seeded(platform, seeds):
    return [pytest.param(platform, seed, marks=[pytest.mark.full] * (seed > 0)) for seed in seeds]


@pytest.mark.parametrize(
    ("platform", "seed"),
    [case for name in ("mi300x", "dgx2", "a100_mesh") for case in seeded(name, range(6))],
)
def test_place_equals_brute_force_on_random_faults(daemon, platform, seed):
    node = daemon.watch(platforms.ALL[platform]())
    chance = random.Random(f"{platform}{seed}")
    for _ in range(4):
        with node.batch():
            for _ in range(3):
                break_something(node, chance)
        daemon.settle()
        daemon.wait_for(lambda: agree(daemon, chance))
    assert daemon.problems()


@pytest.mark.parametrize("platform", ["mi250x", "mi210", "a100_pcie"])
def test_place_equals_brute_force_on_uneven_nodes(daemon, platform):
    daemon.watch(platforms.ALL[platform]())
    daemon.wait_for(lambda: agree(daemon, random.Random(0)))


@pytest.mark.parametrize("fault", ["down", "slow", "narrow", "lost"])
def test_place_avoids_a_gpu_whose_nic_has_a_problem(daemon, fault):
    node = watch(daemon, platforms.hgx_h200_nics())
    gpus, nic = node.addresses, node.nics[2]
    assert daemon.call("Place", "uas", 4, []) == gpus[:4]
    if fault == "down":
        nic.drop()
    elif fault == "slow":
        nic.set(gigabits=200)
    elif fault == "narrow":
        node.set_pcie_link(nic.function, width=8)
    else:
        node.remove(nic.function)
    daemon.wait_for(daemon.problems)
    assert daemon.call("Place", "uas", 4, []) == gpus[4:]
    daemon.wait_for(lambda: agree(daemon, random.Random(0)))


def test_place_shuns_a_link_that_keeps_dying_more_than_two_warnings(daemon):
    node = daemon.watch(platforms.mi300x())
    gpus = node.addresses

    def kinds():
        return {each["kind"] for each in daemon.describe()["problems"]}

    # The link has to work for a second between two outages.
    def fail_again():
        if kinds() & {"repeated-outages"}:
            return True
        node.drop_cable(0, 1)
        daemon.wait_for(lambda: "link-down" in kinds())
        node.mend_cable(0, 1)
        daemon.wait_for(lambda: "link-down" not in kinds())
        time.sleep(1.1)
        return False

    assert any(fail_again() for _ in range(4))
    node.set_pcie_link(2, width=8)
    node.add_ras_errors(2, uncorrectable=1)
    daemon.wait_for(lambda: kinds() == {"repeated-outages", "link-degraded", "device-errors"})
    assert daemon.call("Place", "uas", 2, gpus[:3]) == [gpus[0], gpus[2]]
    daemon.wait_for(lambda: agree(daemon, random.Random(0)))


def test_place_takes_any_spelling_and_says_what_is_wrong(daemon):
    node = platforms.mi300x()
    node.bind(7, "vfio-pci")
    daemon.watch(node)
    gpus = node.addresses

    def place(count, *among):
        return daemon.call("Place", "uas", count, list(among))

    node.drop_cable(0, 1)
    daemon.wait_for(daemon.problems)
    assert place(2) == [gpus[0], gpus[2]]
    uuid = daemon.device(gpus[3])["uuid"]
    assert place(3, uuid, "A7:00.0", "00000000:27:00.0", "27:00.0") == [gpus[i] for i in (1, 3, 5)]
    for arguments, error in (
        ((0,), "InvalidArgs.*at least 1"),
        ((8,), f"NotEnoughDevices.*8 asked for, 7 to choose from .{gpus[7]} is passthrough"),
        ((2**32 - 1,), "NotEnoughDevices"),
        ((2, gpus[0], gpus[0]), "NotEnoughDevices.*1 to choose from"),
        ((1, "nonsense"), "NoSuchSubject.*nonsense"),
        ((1, node.link_ids(0, 1)[0]), "InvalidArgs.*is not a GPU"),
        ((1, ""), "InvalidArgs.*is not a GPU"),
        ((1, *[gpus[0]] * 129), "InvalidArgs.*At most 128"),
    ):
        with pytest.raises(DBusErrorResponse, match=error):
            place(*arguments)
