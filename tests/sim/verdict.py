# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the tests of the verdict share."""

import shutil

import pytest
from jeepney import DBusErrorResponse


def problems(daemon):
    return sorted((p.kind, p.subject, p.details["reason"]) for p in daemon.problems())


def wait_for_problems(daemon, *expected):
    """Until these (kind, subject, reason), and no others, are open."""
    try:
        daemon.wait_for(lambda: problems(daemon) == sorted(expected), str(expected))
    except AssertionError as error:
        raise AssertionError(f"{problems(daemon)} are open: {error}") from None


def expect_problems(daemon, *expected):
    """As wait_for_problems(), and they stay the only ones."""
    wait_for_problems(daemon, *expected)
    daemon.settle()
    assert problems(daemon) == sorted(expected)


def expect_health(daemon, health):
    daemon.wait_for(lambda: daemon.get("Health") == health, f"the health {health}")


def watch(daemon, node, config=None):
    """As daemon.watch(), and then until NVML, which may be late, has been read and judged."""
    daemon.watch(node, config)
    ports = getattr(getattr(node, "nvidia", node), "ports", list)()
    ids = {port.id for port in ports if port.gpu.bound}

    def read():
        links = daemon.describe()["links"]
        return all(id in links and links[id]["state"] != "unknown" for id in ids)

    daemon.wait_for(read, "the first reading of NVML")
    return node


def watch_another(daemon, node, config=None):
    """With an empty store."""
    daemon.stop()
    daemon.node.close()
    shutil.rmtree(daemon.state_dir)
    shutil.rmtree(daemon.directory / "sysroot", ignore_errors=True)
    return watch(daemon, node, config)


def booted(node, hosting="bare-metal", **faults):
    node.set_hosting(hosting)
    node.reboot(**faults)
    return node


def refusal(daemon, *call):
    """The last word of the error's name, and its message."""
    with pytest.raises(DBusErrorResponse) as caught:
        daemon.call(*call)
    return caught.value.name.rpartition(".")[2], caught.value.data[0]
