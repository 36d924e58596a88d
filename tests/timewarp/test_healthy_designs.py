# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Nodes that look odd by design, and planned changes. Neither may open a problem."""

import pytest

from sim import kmsg, network, platforms
from sim.amd.node import AmdNode
from sim.nvidia import parts
from sim.nvidia.gpu import connect
from sim.nvidia.platforms import Builder

from .faults import PLATFORMS, has_cables, is_nvidia

DRIVER_LOADS = "NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  580.65.06"
NOT_STARTED = 1


def stays_quiet(warp):
    warp.run(4)
    warp.wait(200)
    warp.run(4)
    warp.expect()
    assert warp.check().startswith("OK")


def uncabled(rails):
    node = platforms.hgx_h200_nics()
    for nic in node.nics[rails]:
        nic.unplug()
    return node


def spare_port(change, beside_a_gpu=False, **options):
    node = platforms.hgx_h200_nics()
    if beside_a_gpu:
        rail = node.nics[0].function
        port = node.hierarchy.downstream_port(rail.parent.parent, 0x17)
        change(network.add_nic(node, port, "mlx5_8", "ib8", **options))
    else:
        change(network.add_lone_nic(node, 0x40, "mlx5_8", "ib8", **options))
    return node


def cards(part, count, bridges, links):
    builder = Builder(part)
    gpus = [builder.gpu(0x20 + 0x10 * index) for index in range(count)]
    for a, b in bridges:
        for _ in range(links):
            connect(gpus[a].free_port(), gpus[b].free_port())
    return builder.node(580)


def narrow_slot():
    node = platforms.a100_pcie()
    slot = node.function(-1).parent
    slot.max_width = 8
    node.set_pcie_link(-1, width=8)
    return node


def board_of_four():
    builder = Builder(parts.H200._replace(name="NVIDIA H100 80GB HBM3", device=0x2330))
    builder.mesh([builder.gpu(bus) for bus in (0x26, 0x46, 0xA6, 0xC6)], 6)
    return builder.node(580)


def share(platform, count, links=True, switches=False):
    node = platform()
    away = node.addresses[count:] + ([] if switches else getattr(node, "switches", []))
    node.set_hosting("guest")
    node.reboot(missing=away)
    if is_nvidia(node) and not links:
        for gpu in node.gpus:
            gpu.healthy_fabric = gpu.fabric = None
            node.isolate(gpu)
    elif not links:
        for hive in node.hives:
            hive.power_on()
            hive.formed = False
    return node


def egpu():
    """The ports of a Thunderbolt tunnel always claim 2.5 GT/s."""
    builder = Builder(parts.GA102._replace(links=0))
    root_port = builder.hierarchy.root_port(0x50, 2.5, width=4)
    (slot,) = builder.hierarchy.switch(root_port, [0x52], ((0x8086, 0x15EF),) * 2)
    gpu = builder.gpu_below(slot).function
    slot.parent.max_width = slot.parent.width = slot.max_width = slot.width = gpu.width = 4
    slot.max_speed = slot.speed = gpu.speed = 8.0
    gpu.max_speed, gpu.max_width = 16.0, 16
    node = builder.node(580)
    node.set_load(0, 100)
    return node


def with_fpgas(count):
    node = platforms.hgx_h200()
    for index in range(count):
        port = node.hierarchy.root_port(0x20 + index, 16.0)
        node.hierarchy.endpoint(port, (0x10EE, 0x5004), 0x120000, None)
    return node


DESIGNS = {
    "every other rail uncabled": lambda: uncabled(slice(1, None, 2)),
    "the rails of one socket uncabled": lambda: uncabled(slice(4, None)),
    "no rail cabled": lambda: uncabled(slice(None)),
    "a spare port": lambda: spare_port(network.Nic.unplug),
    "a spare port beside a GPU": lambda: spare_port(network.Nic.unplug, beside_a_gpu=True),
    "a storage port that is down": lambda: spare_port(network.Nic.drop),
    "a storage port beside a GPU": lambda: spare_port(network.Nic.drop, beside_a_gpu=True),
    "a slower storage port": lambda: spare_port(network.Nic.mend, gigabits=200),
    "a third H100 card": lambda: cards(parts.H100_PCIE, 3, [(0, 1)], 12),
    "a third GA102 card": lambda: cards(parts.GA102, 3, [(0, 1)], 4),
    "one bridged pair of two": lambda: cards(parts.A100_PCIE, 4, [(0, 1)], 12),
    "a narrow slot": narrow_slot,
    "a board of four": board_of_four,
    "an eGPU": egpu,
    "an FPGA": lambda: with_fpgas(1),
    "four FPGAs": lambda: with_fpgas(4),
}


@pytest.mark.parametrize("ids", ["known", pytest.param("unknown", marks=pytest.mark.plain)])
@pytest.mark.parametrize("hosting", ["bare-metal", pytest.param("guest", marks=pytest.mark.plain)])
@pytest.mark.parametrize("design", DESIGNS)
def test_a_design_is_no_fault(warp, design, hosting, ids):
    node = DESIGNS[design]()
    node.set_hosting(hosting)
    if ids == "unknown":
        node.give_unknown_ids()
    warp.watch(node)
    warp.run(20)
    stays_quiet(warp)


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize(
    "platform", [platforms.hgx_a100, platforms.hgx_h200, platforms.hgx_b200, platforms.mi300x]
)
def test_a_guest_may_have_a_share_of_a_board(warp, platform, count):
    for links, switches in (True, True), (True, False), (False, False):
        warp.watch_afresh(share(platform, count, links, switches))
        stays_quiet(warp)


def set_training(node, training):
    with node.batch():
        for gpu in node.gpus if has_cables(node) else []:
            (node.isolate if training else node.reconnect)(gpu)
        if is_nvidia(node) and node.gpus[0].fabric:
            node.set_fabric(**{"state": NOT_STARTED} if training else {})


def finish_training(warp, node):
    warp.run(2)
    warp.wait(60)
    set_training(node, False)


def reboot(warp, node):
    with warp.rebooted():
        node.unload_driver()
    warp.run(2)
    warp.wait(30)
    with node.batch():
        node.load_driver()
        set_training(node, True)
    finish_training(warp, node)


def reload_driver(warp, node):
    node.unload_driver()
    warp.run(2)
    warp.wait(60)
    with node.batch():
        node.load_driver()
        set_training(node, True)
    finish_training(warp, node)


def reload_driver_unwatched(warp, node):
    with warp.stopped(seconds=600):
        node.unload_driver()
        node.load_driver()
        set_training(node, True)
        node.set_uptime(warp.uptime + 595)
        loaded = [f"[drm] Initialized amdgpu 3.64.0 for {gpu} on minor 1" for gpu in node.gpus]
        kmsg.Log(node).write(*[DRIVER_LOADS] if is_nvidia(node) else loaded)
    finish_training(warp, node)


def reset(warp, node):
    if isinstance(node, AmdNode):
        node.begin_reset()
        warp.run(4)
        node.end_reset()
    elif is_nvidia(node):
        warp.ask("release", 600)
        node.stop_answering(0)
        warp.run(4)
        node.answer_again(0)
        set_training(node, True)
        warp.run(2)
        warp.ask("release", 0)
        finish_training(warp, node)


def mig(warp, node):
    if is_nvidia(node) and node.gpus[0].part.architecture >= parts.AMPERE:
        for enabled in True, False:
            for gpu in node.gpus:
                node.set_mig(gpu, enabled)
                warp.run(0.6)
            with warp.rebooted():
                pass
            stays_quiet(warp)


def repartition(warp, node):
    if isinstance(node, AmdNode) and node.gpus[0].part.compute_dies > 1:
        node.repartition("CPX")
        stays_quiet(warp)
        node.repartition("SPX")


def passthrough(warp, node):
    for gpus in node.gpus[:1], node.gpus:
        for driver in "vfio-pci", None:
            for gpu in gpus:
                node.unbind(gpu)
            warp.run(1.5)
            for gpu in gpus:
                node.bind(gpu, driver)
            stays_quiet(warp)


# One of each kind of fabric.
EVERY_RUN = (
    "mi210", "mi250x", "mi300x", "a100_mesh", "h100_pcie_bridged", "hgx_h200", "gb200_tray",
    "pcie_with_nics",
)  # fmt: skip


@pytest.mark.parametrize(
    "platform",
    [pytest.param(name, marks=[pytest.mark.full] * (name not in EVERY_RUN)) for name in PLATFORMS],
)
def test_a_planned_change_is_no_fault(warp, platform):
    node = PLATFORMS[platform]()
    node.set_hosting("bare-metal")
    warp.watch(node)
    for change in (
        reboot,
        reload_driver,
        reload_driver_unwatched,
        reset,
        mig,
        repartition,
        passthrough,
    ):
        print(change.__name__)
        change(warp, node)
        stays_quiet(warp)
