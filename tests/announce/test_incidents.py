# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Events with one root cause share an incident, and the root comes first."""

from sim import kmsg, platforms


def test_the_gpu_with_the_fatal_error_is_blamed_not_its_bystanders(rig):
    node = rig.watch(platforms.gb200_tray())
    *bystanders, culprit = node.addresses
    node.drop_link(3, 4)
    rig.write_log(*(kmsg.xid145(gpu, 12) for gpu in bystanders), kmsg.xid149(culprit, 4))
    root, *others = rig.expect(
        ("link-down", f"{culprit}/nvlink4"), *(("driver-error", gpu) for gpu in bystanders)
    )
    assert {(event.severity, event.details["incident"]) for event in others} == {
        ("info", root.sequence)
    }
    assert rig.daemon.problems() == [root]


def test_a_bystander_alone_leaves_the_node_healthy(rig):
    node = rig.watch(platforms.gb200_tray())
    gpu = node.addresses[0]
    rig.write_log(*(kmsg.xid145(gpu, link) for link in range(18)))
    (note,) = rig.expect(("driver-error", gpu))
    assert note.severity == "info"
    rig.expect_no_more()
    assert (rig.daemon.problems(), rig.daemon.get("Health")) == ([], "ok")


def test_switch_ports_that_cannot_be_mapped_join_the_lost_gpus_incident(rig):
    node = platforms.hgx_h200()
    node.install_library(None)
    node.peers = dict
    rig.watch(node)
    gpu, switch = node.addresses[5], node.switches[1]
    rig.write_log(kmsg.xid79(gpu))
    (lost,) = rig.expect(("device-lost", gpu))
    rig.write_log(kmsg.sxid(switch, 20034, "Fatal, Link 48 LTSSM Fault Up"))
    (port,) = rig.expect(("driver-error", switch))
    assert port.details["incident"] == lost.sequence


def test_a_neighbours_link_to_a_lost_gpu_opens_no_problem(rig):
    node = rig.watch(platforms.a100_mesh())
    lost, neighbour = node.addresses[:2]
    rig.write_log(kmsg.xid79(lost), kmsg.xid74(neighbour, node.cable(1, 0).number))
    root, echo = rig.expect(("device-lost", lost), ("driver-error", neighbour))
    assert (echo.severity, echo.details["incident"]) == ("info", root.sequence)


def test_a_late_announcement_joins_what_polling_has_found(rig):
    node = rig.watch(platforms.hgx_h200())
    gpu = node.addresses[4]
    node.drop_link(4, 2)
    rig.resample(4)
    (down,) = rig.expect(("link-down", f"{gpu}/nvlink2"))
    rig.write_log(kmsg.xid74(gpu, 2), kmsg.xid154(gpu, 4))
    why, verdict = rig.expect(("driver-error", gpu), ("driver-error", gpu))
    assert (why.severity, verdict.severity) == ("info", "critical")
    assert why.details["incident"] == verdict.details["incident"] == down.sequence


def test_unrelated_faults_are_incidents_of_their_own(rig):
    node = rig.watch(platforms.hgx_h200())
    a, b, c = node.addresses[:3]
    node.drop_link(0, 3)
    rig.write_log(kmsg.xid74(a, 3))
    rig.expect(("link-down", f"{a}/nvlink3"))
    rig.write_log(kmsg.xid79(b), kmsg.xid(c, 119, "Timeout waiting for RPC from GSP!"))
    rig.expect(("device-lost", b), ("driver-error", c))
    assert [event.details["incident"] for event in rig.daemon.events()] == [1, 2, 3]


def test_gpus_behind_one_failed_port_are_one_incident(rig):
    node = rig.watch(platforms.pcie_only())
    a, b = node.addresses[:2]
    port = rig.daemon.link(node.pcie_link_ids(0)[1])["peer"]
    with node.batch():
        node.stop_answering(0)
        node.stop_answering(1)
    rig.write_log(f"pcieport {port}: pciehp: Slot(3): Link Down")
    # Each GPU is read by its own thread, and either may finish first.
    rig.daemon.wait_for(rig.daemon.signalled, "the first loss")
    if rig.daemon.signalled()[0].subject == b:
        a, b = b, a
    first, second = rig.expect(("device-lost", a), ("device-lost", b))
    assert "Link Down" in second.details["cause"]
    assert second.details["incident"] == first.sequence
