# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Every simulated machine. Each function returns a healthy node that is not presented yet."""

from . import pci
from .amd.captured import from_kfd_capture, from_port_map_capture, with_metrics_capture
from .amd.platforms import (
    mi50,
    mi100,
    mi210,
    mi250x,
    mi300a,
    mi300x,
    mi300x_vf,
    mi325x,
    mi355x,
    radeon,
    ualink_tray,
)
from .network import add_nic, hgx_h200_nics
from .node import Gpu, Node
from .nvidia.platforms import (
    a100_mesh,
    a100_pcie,
    both_vendors,
    dgx2,
    ga102_bridged,
    gb200_tray,
    h100_pcie_bridged,
    hgx_a100,
    hgx_b200,
    hgx_h20,
    hgx_h200,
    p100_power8,
    rubin_tray,
)

__all__ = [
    "ALL",
    "from_kfd_capture",
    "from_port_map_capture",
    "ga102_bridged",
    "hgx_h20",
    "hgx_h200_nics",
    "ualink_tray",
    "with_metrics_capture",
]


def pcie_only():
    """Four Intel GPUs, each two of which share a PCIe switch and its uplink."""
    hierarchy = pci.Hierarchy()
    gpus = []
    for numa_node, bus in enumerate((0x18, 0x98)):
        root_port = hierarchy.root_port(bus, 32.0, numa_node)
        for port in hierarchy.switch(root_port, [bus + 2, bus + 3]):
            gpus.append(Gpu(hierarchy.endpoint(port, (0x8086, 0x0BDA), 0x038000, "xe")))
    hierarchy.bmc_display()
    return Node(hierarchy, gpus)


def pcie_with_nics(layer="InfiniBand"):
    """Two Intel GPUs, each of which shares a PCIe switch with one of `node.nics`."""
    hierarchy = pci.Hierarchy()
    gpus, nic_ports = [], []
    for numa_node, bus in enumerate((0x18, 0x98)):
        root_port = hierarchy.root_port(bus, 32.0, numa_node)
        to_nic, to_gpu = hierarchy.switch(root_port, [bus + 2, bus + 3])
        gpus.append(Gpu(hierarchy.endpoint(to_gpu, (0x8086, 0x0BDA), 0x038000, "xe")))
        nic_ports.append(to_nic)
    node = Node(hierarchy, gpus)
    stem = "ib" if layer == "InfiniBand" else "eth"
    node.nics = [
        add_nic(node, port, f"mlx5_{index}", f"{stem}{index}", layer=layer)
        for index, port in enumerate(nic_ports)
    ]
    return node


def no_gpus():
    """A server whose only display device is its management controller's."""
    hierarchy = pci.Hierarchy()
    hierarchy.bmc_display()
    return Node(hierarchy, [])


ALL = {
    platform.__name__: platform
    for platform in (
        mi50, mi100, mi210, mi250x, mi300a, mi300x, mi325x, mi355x, mi300x_vf, radeon, pcie_only,
        p100_power8, dgx2, a100_mesh, a100_pcie, hgx_a100, h100_pcie_bridged, hgx_h200, hgx_b200,
        gb200_tray, rubin_tray, both_vendors,
    )
}  # fmt: skip
