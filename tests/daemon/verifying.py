# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Verifies a node whose GPUs have one cable to each other, with the test in the load's place."""

import itertools
import json

GB = 10**9
COPY_BYTES = 40 * GB
HOST_SPEED, PEER_SPEED = 55 * GB, 46 * GB


def records(daemon):
    return [json.loads(text) for text in daemon.call("ListVerifications")]


def _begin(daemon, gpus):
    ids = [daemon.node.addresses[gpu] for gpu in gpus]
    return json.loads(daemon.call("BeginVerification", "as", ids))


def _end(daemon, load):
    return json.loads(daemon.call("EndVerification", "s", json.dumps(load)))


def _send(node, pairs):
    with node.batch():
        for ends in pairs:
            if "host" not in ends:
                node.send(*map(node.addresses.index, ends), COPY_BYTES // 1000)


def measure(daemon, gpus=(), speeds=(), peer_speed=PEER_SPEED):
    """As the built-in load. `speeds` is for single copies, by the GPUs' indices or "host"."""
    node, plan = daemon.node, _begin(daemon, gpus)
    ids = dict(enumerate(node.addresses), host="host")
    speeds = {(ids[a], ids[b]): speed for (a, b), speed in dict(speeds).items()}
    pairs = [(copy["from"], copy["to"]) for copies in plan["rounds"] for copy in copies]
    _send(node, pairs)
    copies = [
        {
            "from": a,
            "to": b,
            "outcome": "done",
            "bytes": COPY_BYTES,
            "bytes_per_second": speeds.get((a, b), HOST_SPEED if "host" in (a, b) else peer_speed),
        }
        for a, b in pairs
    ]
    runtimes = [{"runtime": "hip", "version": "6.4"}]
    ready = [{"gpu": gpu["id"]} for gpu in plan["gpus"]]
    return _end(daemon, {"outcome": "done", "runtimes": runtimes, "gpus": ready, "copies": copies})


def run_command(daemon, gpus=(), command="all_reduce_perf"):
    plan = _begin(daemon, gpus)
    _send(daemon.node, itertools.permutations([gpu["id"] for gpu in plan["gpus"]], 2))
    return _end(daemon, {"command": command, "outcome": "done"})


def fail_command(daemon, message="all_reduce_perf exited with status 1"):
    _begin(daemon, ())
    return _end(daemon, {"command": "all_reduce_perf", "outcome": "failed", "message": message})
