# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What is known of a NIC ends when the card is replaced, and only then."""

import pytest

from sim import network, rails
from sim.network import BNXT, EFA, SLINGSHOT

NAMED = "[Network]\nFabric=net*\n"


@pytest.mark.parametrize("model", [None, BNXT, SLINGSHOT], ids=["mlx5", "bnxt", "cxi"])
@pytest.mark.parametrize("excuse", ["accept", "silence"])
def test_an_excuse_outlasts_a_reboot_and_not_the_card(warp, model, excuse):
    nic = warp.watch(rails.of_model(model), NAMED).nics[0]
    nic.drop()
    warp.run()
    warp.ask(excuse, nic.link_id)
    for card, health in (nic.card, "ok"), (nic.card + 1, "critical"):
        with warp.rebooted():
            nic.set(card=card)
        warp.wait(300)
        warp.run()
        assert warp.describe()["health"] == health
    assert [e.subject for e in warp.events if e.kind == "device-replaced"] == [nic.address]


def test_an_address_that_is_assigned_or_zero_is_no_identity(warp):
    node = rails.of_model(BNXT, 2)
    bonded = node.nics[0]
    blank = network.add_lone_nic(node, 0x40, "mlx5_0", "ib0")
    virtual = network.add_lone_nic(node, 0x41, "mlx5_1", "ib1", product=network.VIRTUAL_FUNCTION)
    efa = network.add_lone_nic(node, 0x42, "efa_0", None, model=EFA)
    warp.watch(node)
    for mac, card in (b"\2\0\0\0\0\1", 0), (None, blank.card):
        with warp.rebooted():
            bonded.set(assigned_mac=mac)
            blank.set(card=card)
            for nic in virtual, efa:
                nic.set(card=nic.card + 1)
        warp.run()
    warp.expect()


def test_a_representor_is_not_the_card(warp):
    nic = warp.watch(rails.of_model(BNXT, 2)).nics[0]
    for representors in {"eth0": 0}, {}:
        nic.set(representors=representors)
        warp.run(12)
    warp.expect()


def test_a_guest_trusts_a_guid_and_not_a_mac_address(warp):
    node = rails.of_model(BNXT, 2)
    passed_through = network.add_lone_nic(node, 0x40, "mlx5_0", "ib0")
    node.set_hosting("guest")
    warp.watch(node)
    with warp.rebooted():
        for nic in *node.nics, passed_through:
            nic.set(card=nic.card + 1)
    warp.run()
    warp.expect(("device-replaced", passed_through.address))
