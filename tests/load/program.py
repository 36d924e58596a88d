# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Makes plans, and runs gpulink-load on them."""

import itertools
import json
import os
import subprocess
from pathlib import Path

from sim.copies import HOST, runtime_of

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("GPULINK_BUILD", "build")
PROGRAM = BUILD / "gpulink-load"
TIMEOUT = 60


def name(node, end):
    return end if end == HOST else node.gpu(end).address


def plan(node, *rounds, **fields):
    """Each round is a list of (source, destination)."""
    gpus = [
        {"id": gpu.address, "runtime": runtime_of(gpu), "numa_node": gpu.function.numa_node}
        | ({"uuid": f"GPU-{gpu.uuid}"} if runtime_of(gpu) == "cuda" else {})
        for gpu in node.gpus
    ]
    rounds = [[{"from": name(node, a), "to": name(node, b)} for a, b in each] for each in rounds]
    return {"gpus": gpus, "rounds": rounds, "round_usec": 1000} | fields


def every_copy(runtimes):
    """Rounds with every pair and host copy, in which no two share a GPU or a link."""
    rounds = []
    for a, b in itertools.permutations([*runtimes.node.gpus, HOST], 2):
        hops = runtimes.route(a, b) + runtimes.route(b, a)
        uses = {lane.name for hop in hops for lane in hop} | {a, b} - {HOST}
        free = next((each for each in rounds if not each[1] & uses), None)
        if not free:
            rounds.append(free := ([], set()))
        free[0].append((a, b))
        free[1].update(uses)
    return [copies for copies, _ in rounds]


class Result:
    def __init__(self, node, process):
        assert process.stderr == ""
        self.node, self.status = node, process.returncode
        self.lines = [json.loads(line) for line in process.stdout.splitlines()]
        self.error = self.lines[-1].get("error") if self.lines else None
        assert self.status == (1 if self.error else 0)

    def having(self, key):
        return [line for line in self.lines if key in line]

    def copy(self, a, b):
        ends = name(self.node, a), name(self.node, b)
        (line,) = (line for line in self.having("outcome") if (line["from"], line["to"]) == ends)
        return line

    def rate(self, a, b):
        assert self.copy(a, b)["outcome"] == "done"
        return self.copy(a, b)["bytes_per_second"]


def run_plan(runtimes, document, **environment):
    process = subprocess.run(
        [PROGRAM],
        input=document if isinstance(document, str) else json.dumps(document),
        env=os.environ | runtimes.environment | environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    return Result(runtimes.node, process)


def run(runtimes, *rounds, **fields):
    return run_plan(runtimes, plan(runtimes.node, *rounds, **fields))
