# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What must hold after any sequence of faults, checked against a model that shares no code."""

import itertools
import random

import pytest

from sim import platforms

RECOVERY = {
    "link-down": "link-up",
    "path-weight-increased": "path-restored",
    "path-lost": "path-restored",
    "device-lost": "device-restored",
    "device-isolated": "device-restored",
}
# Repeats would be flapping and repeated outages, which have tests of their own.
CONFIG = "[Thresholds]\nFlapDrops=0\nOutages=0\n"


class Truth:
    def __init__(self, node):
        self.node = node
        self.gpus = range(len(node.gpus))
        pairs = itertools.combinations(self.gpus, 2)
        self.cables = [
            (a, b, index)
            for a, b in pairs
            for index in range(len(node.gpus[a].ports_to(node.gpus[b])))
        ]
        self.down, self.silent = set(), set()

    def step(self, chance):
        gpu, cable = chance.choice(self.gpus), chance.choice(self.cables)
        own = {each for each in self.cables if gpu in each[:2]}
        before = set(self.down)
        action = chance.choices(
            ["drop", "mend", "isolate", "reconnect", "silence"], [8, 6, 1, 2, 2]
        )
        match action[0]:
            case "drop":
                self.down.add(cable)
            case "mend" if self.down:
                self.down.remove(chance.choice(sorted(self.down)))
            case "isolate":
                self.down |= own
            case "reconnect":
                self.down -= own
            case "silence":
                gpu = min(self.silent, default=gpu)
                self.silent ^= {gpu}
                (self.node.stop_answering if gpu in self.silent else self.node.answer_again)(gpu)
        with self.node.batch():
            for changed in before ^ self.down:
                (self.node.drop_cable if changed in self.down else self.node.mend_cable)(*changed)

    def live(self):
        return [cable for cable in self.cables if not self.silent & set(cable[:2])]

    def hops(self):
        """Floyd and Warshall's, where the product searches breadth first."""
        hops = {(a, b): 0 if a == b else 99 for a in self.gpus for b in self.gpus}
        for a, b, _ in set(self.live()) - self.down:
            hops[a, b] = hops[b, a] = 1
        for via, a, b in itertools.product(self.gpus, repeat=3):
            hops[a, b] = min(hops[a, b], hops[a, via] + hops[via, b])
        return {pair: hops[pair] % 99 for pair in itertools.combinations(self.gpus, 2)}

    def isolated(self):
        linked = {gpu for cable in set(self.live()) - self.down for gpu in cable[:2]}
        return set(self.gpus) - linked - self.silent

    def problems(self):
        """Those that must be open, and those that may be, from before a GPU's covered them."""
        away, node = self.silent | self.isolated(), self.node
        must = {("device-lost", node.addresses[gpu]) for gpu in self.silent}
        must |= {("device-isolated", node.addresses[gpu]) for gpu in self.isolated()}
        may = {("device-isolated", node.addresses[gpu]) for gpu in self.silent}
        for cable in set(self.cables) - set(self.live()) | self.down:
            (may if away & set(cable[:2]) else must).add(("link-down", min(node.link_ids(*cable))))
        for pair, hops in self.hops().items():
            lost, longer = (
                ("path-" + kind, node.path_id(*pair)) for kind in ("lost", "weight-increased")
            )
            if not hops:
                (may if away & set(pair) else must).add(lost)
                may.add(longer)
            elif hops > 1:
                must.add(longer)
        return must, may


def replay(events):
    problems = {}
    for event in events:
        if event.kind in RECOVERY:
            assert (event.kind, event.subject) not in problems.values(), f"repeated: {event}"
            problems[event.sequence] = (event.kind, event.subject)
        else:
            kind, subject = problems.pop(event.details["closes"])
            assert (RECOVERY[kind], subject) == (event.kind, event.subject)
    return problems


def play(warp, platform, seed, restarts):
    node = warp.watch(platforms.ALL[platform](), CONFIG)
    truth, chance = Truth(node), random.Random(seed)
    earlier = set()
    for _ in range(40):
        first = len(warp.events)
        truth.step(chance)
        if restarts.random() < restarts.share:
            warp.run(restarts.choice([0, 0.1, 0.26, 0.3, 1]))
            with warp.stopped(crash=restarts.random() < 0.5, seconds=0):
                pass
        warp.run(2.5)
        # The cables of a GPU that has come back have the grace to train.
        warp.wait(181)

        shown = warp.describe()
        problems = {p["id"]: (p["kind"], p["subject"]) for p in shown["problems"]}
        assert problems == replay(warp.events)
        must, may = truth.problems()
        assert must <= set(problems.values()) <= must | (may & earlier)
        opened = [(e.kind, e.subject) for e in warp.events[first:] if e.kind in RECOVERY]
        assert sorted(opened) == sorted(set(problems.values()) - earlier)
        earlier = set(problems.values())

        weights = {id: path["weight"] for id, path in shown["paths"].items()}
        assert weights == {node.path_id(*pair): 15 * hops for pair, hops in truth.hops().items()}
    assert [event.sequence for event in warp.events] == list(range(1, len(warp.events) + 1))
    assert len(warp.events) > 10


class Restarts(random.Random):
    share = 0


@pytest.mark.parametrize("share", [0, 0.5], ids=["steady", "restarting"])
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.plain) for n in (1, 2, 3))]
)
@pytest.mark.parametrize("platform", ["mi300x", "mi300a"])
def test_problems_match_the_model_after_random_faults(warp, platform, seed, share):
    restarts = Restarts(seed)
    restarts.share = share
    play(warp, platform, seed, restarts)


def test_cables_that_are_mended_together_raise_no_detour(warp):
    node = warp.watch(platforms.mi300x(), CONFIG)
    with node.batch():
        for a, b in itertools.product(range(2), range(2, 8)):
            node.drop_cable(a, b)
    warp.run(2.5)
    first = len(warp.events)
    with node.batch():
        for a, b in itertools.product(range(2), range(2, 8)):
            node.mend_cable(a, b)
    warp.run(2.5)
    assert {event.kind for event in warp.events[first:]} == {"link-up", "path-restored"}


def test_a_lost_path_that_comes_back_only_as_a_detour_is_still_a_problem(warp):
    node = warp.watch(platforms.mi300x(), CONFIG)
    with node.batch():
        for a, b in itertools.product(range(2), range(2, 8)):
            node.drop_cable(a, b)
    warp.run(2.5)
    node.mend_cable(0, 2)
    path = f"{node.addresses[1]}-{node.addresses[7]}"
    for _ in range(25):
        warp.run(0.1)
        kinds = [kind for kind, subject, _ in warp.problems() if subject == path]
        assert len(kinds) == 1
    assert kinds == ["path-weight-increased"]
