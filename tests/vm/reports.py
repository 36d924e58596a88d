# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reports to mirror into the module."""

from .netlink import spec

DEVICE = "0000:f0:00.0"


def mirrored(device=DEVICE, links=1, **fields):
    """A GPU whose links go to a switch, and have every counter there is."""
    counters = {name: 2**40 + each["value"] for name, each in spec().sets["counters"].items()}
    link = {"type": "nvlink", "state": "up", "peer-kind": "switch", "bandwidth": 50 * 10**9}
    report = {
        "device": device,
        "reader": "nvml",
        "kind": "gpu",
        "state": "active",
        "lifetime-ms": 600_000,
        "link": [{"name": f"nvlink{n}", **link, "counters": counters} for n in range(links)],
    }
    return report | {name.replace("_", "-"): value for name, value in fields.items()}
