# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""ACS between a GPU and its NIC, in status and topo."""

from sim import platforms

from .tool import flowing


def test_redirects_are_shown_and_so_is_what_cannot_be_read(daemon, ctl):
    node = platforms.pcie_with_nics()
    nic, port = node.nics[0], node.nics[0].function.parent.address
    node.set_acs(port)
    # The root port is not on the way.
    node.set_acs(node.function(0).ancestors()[-1].address)
    # As much as a user may read.
    hidden = node.function(1).parent
    node.override(hidden.address, "config", hidden.config()[:64])
    daemon.watch(node)
    daemon.wait_for(lambda: daemon.get("Health") == "ok")

    for verb in "status", "topo":
        assert f"GPUDirect RDMA: GPU0 to mlx5_0, at {port}" in flowing(ctl(verb))
        assert ctl.json(verb)["acs_redirects"] == [
            {"gpu": node.addresses[0], "nic": nic.address, "ports": [port]}
        ]
    assert f"acs of {node.addresses[1]}: denied" in flowing(ctl("status")).split("Not seen:")[1]
    assert f"ports {port}" in ctl("show gpu0")


def test_a_guests_made_up_ports_say_nothing_of_acs(daemon, ctl):
    node = platforms.pcie_with_nics()
    node.set_hosting("guest")
    node.set_acs(node.function(0).parent.address)
    daemon.watch(node)
    daemon.wait_for(lambda: daemon.get("Health") == "ok")
    assert ctl.json("status")["acs_redirects"] == []
    assert "acs of every GPU: unsupported" in flowing(ctl("status"))
