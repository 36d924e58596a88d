# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What only a whole machine can do to the service: its disk, its clock and its bus."""

import contextlib

import pytest

from vm.product import summary

DAY = 86400


@contextlib.contextmanager
def frozen_disk(guest):
    """The store, the textfile and the journal are all on it, and every write blocks."""
    guest.run("fsfreeze --freeze /")
    try:
        yield
    finally:
        guest.run("fsfreeze --unfreeze /")


def step_clock(guest, seconds):
    guest.run(["date", "--set", f"{seconds} seconds"])


@pytest.mark.full
def test_detection_carries_on_whatever_happens_around_the_service(guest, product, node):
    def lose(gpu):
        node.stop_answering(gpu)
        lost.append(("device-lost", node.addresses[gpu]))

    def exported():
        return sum(series.startswith("gpulink_problem{") for series in product.metrics())

    lost, process = [], product.unit("MainPID")
    with product.monitoring() as heard:
        with frozen_disk(guest):
            for gpu in 0, 1:
                lose(gpu)
                guest.wait_for(lambda: summary(heard()) == lost, interval=0.2)
            assert product.property("Health") == "critical"
            assert exported() == 0
        guest.wait_for(lambda: exported() == len(lost), interval=0.5)

        product.call("Silence", "sts", node.addresses[7], 3600 * 10**6, "for an hour")
        for gpu, seconds in (2, -30 * DAY), (3, 30 * DAY):
            step_clock(guest, seconds)
            before = guest.call("wall_usec")
            lose(gpu)
            event = product.wait_for_event(*lost[-1])
            assert before < event.usec < guest.call("wall_usec")
            # A step of the clock neither ends the silence nor lengthens it.
            ((_, end, _),) = product.call("ListSilences")[0]
            assert before + 1800 * 10**6 < end < before + 3600 * 10**6

    guest.run("systemctl stop dbus.socket dbus.service")
    lose(4)
    guest.wait_for(lambda: exported() == len(lost), interval=0.5)
    guest.run("systemctl start dbus.socket dbus.service")
    guest.wait_for(lambda: not guest.run("busctl status org.gpulink1", check=False).returncode)
    assert summary(product.events()) == lost
    assert product.unit("MainPID") == process

    for gpu in range(5):
        node.answer_again(gpu)
