# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A GPU's place in a fabric, which can go wrong while all its links are up."""

import pytest

from sim import platforms
from sim.nvidia.parts import EIGHT_LINKS, LEAST_BANDWIDTH, Error
from sim.nvidia.platforms import CLUSTER_UUID, RACK_HEALTH
from sim.nvidia.watching import gaps, watch

IN_PROGRESS = 2
DOMAIN = {"cluster_uuid": str(CLUSTER_UUID), "clique": "2"}


def healthy_gpus(daemon):
    """sum(gpulink_fabric_healthy{cluster_uuid="…", clique="2"})"""
    return sum(daemon.metric("gpulink_fabric_healthy", **DOMAIN))


def is_true(shift):
    return RACK_HEALTH & ~(3 << shift) | 1 << shift


def test_a_trays_place_is_exported(daemon):
    node = watch(daemon, platforms.gb200_tray())
    fabric = daemon.device(node.addresses[3])["fabric"]
    assert (fabric["cluster_uuid"], fabric["health_mask"]) == (str(CLUSTER_UUID), RACK_HEALTH)
    daemon.wait_for(lambda: healthy_gpus(daemon) == 4)
    place = {"state": "completed", "tray": "4", "slot": "14", **DOMAIN}
    assert daemon.metric("gpulink_fabric_info", **place) == [1] * 4


@pytest.mark.timewarp
def test_each_fault_of_the_health_mask_and_the_summary_has_its_severity(daemon):
    node = watch(daemon, platforms.rubin_tray())
    for faults in (
        [
            ({"health_mask": is_true(0)}, "warning"),
            ({"health_mask": is_true(4)}, "critical"),
            ({"health_mask": RACK_HEALTH | 4 << 8}, "critical"),
        ],
        [({"summary": 3}, "warning"), ({"summary": 2}, "critical")],
    ):
        seen = len(daemon.events())
        with node.batch():
            for gpu, (fields, _) in enumerate(faults):
                node.set_fabric(gpu, **fields)
            # Configured correctly, and in a partition.
            node.set_fabric(3, health_mask=RACK_HEALTH | 1 << 8 | 1 << 12)
        daemon.wait_for(lambda faults=faults: len(daemon.problems()) >= len(faults))
        assert sorted((each.subject, each.kind, each.severity) for each in daemon.problems()) == [
            (gpu, "fabric-degraded", severity)
            for gpu, (_, severity) in zip(node.addresses, faults, strict=False)
        ]
        node.set_fabric()
        daemon.wait_for(lambda: not daemon.problems())
        kinds = [event.kind for event in daemon.events()[seen:]]
        assert kinds == ["fabric-degraded"] * len(faults) + ["fabric-restored"] * len(faults)


def test_a_node_that_stands_alone_has_no_fabric_fault(daemon):
    """No IMEX daemon runs on such a node, and its cluster UUID is all zeros."""
    node = watch(daemon, platforms.hgx_b200())
    fabric = daemon.device(node.addresses[0])["fabric"]
    assert (fabric["state"], fabric["clique"]) == ("completed", 0)
    assert not fabric.keys() & {"cluster_uuid", "tray", "slot"}
    daemon.wait_for(lambda: daemon.metric("gpulink_fabric_healthy") == [1] * 8)
    assert daemon.events() == []


def test_completed_with_a_failure_status_is_a_fault(daemon):
    node = watch(daemon, platforms.gb200_tray())
    gpu = node.addresses[1]
    node.set_fabric(1, status=Error.TIMEOUT)
    (degraded,) = daemon.expect(("fabric-degraded", gpu))
    assert degraded.severity == "critical"
    assert daemon.link(node.link_id(1, 0))["health"] == "ok"
    daemon.wait_for(lambda: healthy_gpus(daemon) == 3)

    node.answer(1, "nvmlDeviceGetGpuFabricInfoV", Error.UNKNOWN, first=0x03000028)
    daemon.wait_for(lambda: gaps(daemon, gpu))
    assert daemon.problems() == [degraded]

    with node.batch():
        node.behave()
        node.set_fabric(1)
    daemon.expect(("fabric-restored", gpu))
    daemon.wait_for(lambda: healthy_gpus(daemon) == 4)


def test_a_gpu_alone_in_its_clique_is_a_warning(daemon):
    node = watch(daemon, platforms.gb200_tray())
    node.set_fabric(2, clique=9)
    (degraded,) = daemon.expect(("fabric-degraded", node.addresses[2]))
    assert degraded.severity == "warning"
    daemon.wait_for(lambda: healthy_gpus(daemon) == 3)


def test_a_gpu_may_take_the_grace_to_register_and_no_longer(daemon):
    node = platforms.hgx_h200()
    node.set_uptime(20)
    node.set_fabric(0, state=IN_PROGRESS, status=Error.UNKNOWN)
    gpu = node.addresses[0]
    watch(daemon, node, ready=lambda seen: "fabric" in seen["devices"][gpu])
    assert daemon.device(gpu)["fabric"]["state"] == "in-progress"
    assert (daemon.get("Health"), daemon.events()) == ("unknown", [])

    with daemon.stopped():
        node.set_uptime(600)
    (degraded,) = daemon.expect(("fabric-degraded", gpu))
    assert degraded.severity == "critical"
    node.set_fabric(0)
    daemon.expect(("fabric-restored", gpu))


@pytest.mark.timewarp
@pytest.mark.parametrize("name, mode", [("hgx_h200", LEAST_BANDWIDTH), ("gb200_tray", EIGHT_LINKS)])
def test_a_new_bandwidth_mode_gives_the_gpus_time_to_register_again(daemon, name, mode):
    node = watch(daemon, platforms.ALL[name]())
    with node.batch():
        node.set_bandwidth_mode(mode, spare=range(8, 18))
        node.set_fabric(state=IN_PROGRESS)
    for gpu in node.addresses:
        daemon.wait_for(lambda gpu=gpu: daemon.device(gpu)["fabric"]["state"] == "in-progress")
    daemon.expect_silence()


def test_a_gpu_in_mig_mode_need_not_register(daemon):
    """The driver stops asking the fabric manager when MIG comes on, answered or not."""
    node = watch(daemon, platforms.hgx_h200())
    gpu = node.addresses[2]
    with daemon.stopped(), node.batch():
        node.reboot()
        node.set_mig(2)
        node.set_fabric(2, state=IN_PROGRESS)
        node.set_uptime(600)
    daemon.wait_for(lambda: daemon.device(gpu).get("partition_mode") == "MIG")
    daemon.expect_silence()
    daemon.wait_for(lambda: daemon.get("Health") == "ok")

    node.set_mig(2, False)
    daemon.wait_for(lambda: daemon.device(gpu).get("fabric", {}).get("state") == "in-progress")
    daemon.expect_silence()


def test_the_fabric_manager_is_shown_with_what_says_so(daemon):
    node = watch(daemon, platforms.hgx_h200())
    seen = daemon.device(node.addresses[0])["fabric_manager"]
    assert seen == {"state": "running", "driver": "ready", "service": "running"}
    node.set_manager(running=False)
    seen = {"state": "stopped", "driver": "absent", "service": "stopped"}
    daemon.wait_for(lambda: daemon.device(node.addresses[0])["fabric_manager"] == seen)
    daemon.wait_for(lambda: daemon.metric("gpulink_fabric_healthy") == [0] * 8)
