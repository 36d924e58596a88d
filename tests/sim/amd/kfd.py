# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The KFD topology: a node for each CPU socket and each partition, and the links between them."""

from typing import NamedTuple

from ..entries import KERNEL, directory, file, link, table, under
from .gpu import stable_id
from .parts import DRIVER_NAME, VENDOR

DEVICE = "sys/devices/virtual/kfd/kfd"
TOPOLOGY = f"{DEVICE}/topology"
CPU_TO_CPU, PCIE, XGMI = 1, 2, 11
HOP_WEIGHT, PARTITION_WEIGHT, PCIE_WEIGHT, NUMA_DISTANCE = 15, 13, 20, 32
NODE_KEYS = (
    "cpu_cores_count simd_count mem_banks_count caches_count io_links_count p2p_links_count "
    "cpu_core_id_base simd_id_base max_waves_per_simd lds_size_in_kb gds_size_in_kb num_gws "
    "wave_front_size array_count simd_arrays_per_engine cu_per_simd_array simd_per_cu "
    "max_slots_scratch_cu gfx_target_version vendor_id device_id location_id domain "
    "drm_render_minor hive_id num_sdma_engines num_sdma_xgmi_engines num_sdma_queues_per_engine "
    "num_cp_queues"
)


class Link(NamedTuple):
    type: int
    to: int
    weight: int
    min_bandwidth: int = 0
    max_bandwidth: int = 0
    flags: int = 1

    def properties(self, source):
        return file(
            DRIVER_NAME,
            f"type {self.type}\nversion_major 0\nversion_minor 0\nnode_from {source}\n"
            f"node_to {self.to}\nweight {self.weight}\nmin_latency 0\nmax_latency 0\n"
            f"min_bandwidth {self.min_bandwidth}\nmax_bandwidth {self.max_bandwidth}\n"
            f"recommended_transfer_size 0\nflags {self.flags}",
        )


def _host_link(gpu, to, flags=1):
    if gpu.part.cpu_xgmi_weight:
        bandwidth = gpu.driver.link_bandwidth
        return Link(XGMI, to, gpu.part.cpu_xgmi_weight, bandwidth, bandwidth)
    return Link(PCIE, to, PCIE_WEIGHT, 312, int(gpu.function.max_speed * 2000), flags)


def _xgmi_link(gpu, peer, to):
    if gpu is peer:
        return Link(XGMI, to, PARTITION_WEIGHT, 819200, 819200)
    if not (gpu.in_hive and peer.in_hive and gpu.hive is peer.hive):
        return None
    if max(gpu, peer, key=gpu.hive.members.index).partitions > 1:
        return Link(XGMI, to, 2 * PARTITION_WEIGHT + HOP_WEIGHT)
    links, each = len(gpu.trained_ports_to(peer)), gpu.driver.link_bandwidth
    return Link(XGMI, to, HOP_WEIGHT * gpu.hive.hops(gpu, peer), min(links, 1) * each, links * each)


def _hive_id(gpu):
    if gpu.in_hive:
        return gpu.hive.id
    return gpu.function.bus << 8 if gpu.partitions > 1 or gpu.part.cpu_xgmi_weight else 0


def _gpu_properties(gpu, partition):
    own_id = partition and not gpu.driver.partitions_share_unique_id
    return {
        "simd_count": gpu.part.simds // gpu.partitions,
        "wave_front_size": 64,
        "array_count": 4,
        "simd_arrays_per_engine": 1,
        "cu_per_simd_array": 10,
        "simd_per_cu": 4,
        "gfx_target_version": gpu.part.gfx_target,
        "vendor_id": VENDOR,
        "device_id": gpu.part.device,
        "location_id": gpu.function.bus << 8 | gpu.function.slot << 3 | partition,
        "drm_render_minor": gpu.render_minor + partition,
        "hive_id": _hive_id(gpu),
        "unique_id": stable_id(gpu.unique_id, partition) if own_id else gpu.unique_id,
        "num_xcc": gpu.part.compute_dies // gpu.partitions,
    }


def name_files(number, is_gpu):
    return {
        "gpu_id": file(DRIVER_NAME, 1000 + 977 * number if is_gpu else 0),
        "name": file(DRIVER_NAME, "ip discovery" if is_gpu else ""),
    }


def _node_entries(number, properties, io_links, p2p_links):
    counts = {"io_links_count": len(io_links), "p2p_links_count": len(p2p_links)}
    properties = dict.fromkeys(NODE_KEYS.split(), 0) | properties | counts
    entries = name_files(number, properties["simd_count"])
    entries["properties"] = table(DRIVER_NAME, properties.items())
    for name, links in ("io_links", io_links), ("p2p_links", p2p_links):
        entries[name] = directory(DRIVER_NAME)
        for index, each in enumerate(links):
            entries[f"{name}/{index}/properties"] = each.properties(number)
    return under(f"nodes/{number}", entries)


class Topology:
    def __init__(self, node):
        self._node = node
        self.sockets = 1 + max(gpu.function.numa_node for gpu in node.gpus)
        self.gpus = []
        self.generation = 1
        self._pinned = None

    def add(self, gpu):
        self.gpus.append(gpu)
        self.generation += gpu.partitions

    def remove(self, gpu):
        self.gpus.remove(gpu)
        self.generation += gpu.partitions

    def pin(self, entries):
        """Serve these instead whenever the topology is as it is now."""
        self._pinned = self._generate(), entries

    def _socket_entries(self, socket, partitions):
        io_links = [
            Link(CPU_TO_CPU, other, NUMA_DISTANCE, flags=0)
            for other in range(self.sockets)
            if other != socket
        ]
        p2p_links = []
        for number, (gpu, _) in partitions.items():
            host = _host_link(gpu, number, flags=3)
            if gpu.function.numa_node == socket:
                io_links.append(host)
            else:
                p2p_links.append(Link(host.type, number, host.weight + NUMA_DISTANCE, flags=3))
        properties = {"cpu_cores_count": 64, "cpu_core_id_base": 64 * socket}
        return _node_entries(socket, properties, io_links, p2p_links)

    def _partition_entries(self, number, partitions):
        gpu, partition = partitions[number]
        host = _host_link(gpu, gpu.function.numa_node)
        io_links = [host]
        p2p_links = [
            Link(host.type, socket, host.weight + NUMA_DISTANCE)
            for socket in range(self.sockets)
            if socket != host.to
        ]
        for other, (peer, _) in partitions.items():
            if other == number:
                continue
            if xgmi := _xgmi_link(gpu, peer, other):
                io_links.append(xgmi)
            else:
                distance = NUMA_DISTANCE if peer.function.numa_node != host.to else 0
                p2p_links.append(Link(PCIE, other, 2 * host.weight + distance, flags=3))
        return _node_entries(number, _gpu_properties(gpu, partition), io_links, p2p_links)

    def _generate(self):
        every = [(gpu, partition) for gpu in self.gpus for partition in range(gpu.partitions)]
        partitions = dict(enumerate(every, self.sockets))
        entries = {}
        for socket in range(self.sockets):
            entries |= self._socket_entries(socket, partitions)
        for number in partitions:
            entries |= self._partition_entries(number, partitions)
        return entries

    def entries(self):
        if not self._node.driver_loaded:
            return {}
        nodes = self._generate()
        if self._pinned and nodes == self._pinned[0]:
            nodes = self._pinned[1]
        platform = [("platform_oem", 0), ("platform_id", 0), ("platform_rev", 2)]
        entries = {"system_properties": table(DRIVER_NAME, platform)} | nodes
        entries["generation_id"] = file(DRIVER_NAME, self.generation, announces=True)
        return under(TOPOLOGY, entries) | {"sys/class/kfd/kfd": link(KERNEL, DEVICE)}
