# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the daemon's tests of NVIDIA nodes share."""


def watch(daemon, node, config=None, ready=None):
    """As daemon.watch(), and then until the links have been read: NVML may be late."""

    def healthy(seen):
        listed = all(port.id in seen["links"] for port in getattr(node, "nvidia", node).ports())
        return listed and seen["health"] == "ok"

    daemon.watch(node, config)
    daemon.wait_for(lambda: (ready or healthy)(daemon.describe()), "the first reading of NVML")
    return node


def gaps(daemon, device, source="nvml"):
    return [gap for gap in daemon.device(device)["unobserved"] if gap["source"] == source]


def wait_for_link(daemon, id, **expected):
    daemon.wait_for(lambda: expected.items() <= daemon.link(id).items(), f"{expected} on {id}")


def wait_for_counters(daemon, id, **expected):
    """Of a link or a device."""
    get = daemon.link if "/" in id else daemon.device
    daemon.wait_for(lambda: expected.items() <= get(id)["counters"].items(), f"{expected} on {id}")
