# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Machines built around files from real ones. The simulator supplies what a capture lacks."""

import re
from pathlib import Path

from ..entries import file, under
from . import kfd, parts
from .platforms import Builder, oam_board


def _properties(path):
    return {key: int(value) for key, value in map(str.split, path.read_text().splitlines())}


def _socket(node_directory):
    return _properties(node_directory / "io_links/0/properties")["node_to"]


def _captured_entries(topology, nodes):
    entries = {}
    for path, properties in nodes.items():
        names = kfd.name_files(int(path.name), properties["simd_count"])
        entries |= under(f"nodes/{path.name}", names)
    for path in topology.rglob("*"):
        if path.is_file():
            entries[str(path.relative_to(topology))] = file(parts.DRIVER_NAME, path.read_bytes())
    return entries


def from_kfd_capture(capture, **options):
    """The machine that a captured KFD tree describes, taking every hive to be a full mesh.

    The captured files are served for as long as the topology is the captured one; after an
    unbinding or a repartitioning the simulator's own take their place.
    """
    topology = Path(capture) / "topology"
    paths = sorted((topology / "nodes").iterdir(), key=lambda path: int(path.name))
    nodes = {path: _properties(path / "properties") for path in paths}
    by_bus = {}
    for path, properties in nodes.items():
        if properties["simd_count"]:
            by_bus.setdefault(properties["location_id"] >> 8, []).append(path)
    first_partitions = next(iter(by_bus.values()))
    part = parts.BY_DEVICE[nodes[first_partitions[0]]["device_id"]]
    modes = {count: mode for mode, count in parts.PARTITION_COUNTS.items()}
    options = {"partition": modes.get(len(first_partitions), "CPX")} | options
    builder = Builder(part, **{"partitions_share_unique_id": True} | options)
    hives = {}
    for bus, (path, *_) in by_bus.items():
        gpu = builder.gpu(bus, _socket(path), on_card_switch=not part.apu)
        gpu.unique_id = nodes[path].get("unique_id", 0)
        gpu.render_minor = nodes[path]["drm_render_minor"]
        hives.setdefault(nodes[path]["hive_id"], []).append(gpu)
    hives.pop(0, None)
    for hive_id, gpus in hives.items():
        builder.mesh(gpus, hive_id)
    node = builder.node(bmc=bool(part.series))
    entries = _captured_entries(topology, nodes)
    if "generation_id" in entries:
        node.kfd.generation = int(entries["generation_id"].data)
    node.kfd.pin(entries)
    return node


def from_port_map_capture(capture, **options):
    """An MI355X board wired as the first GPU's captured xgmi_port_num says, and serving it."""
    text = (Path(capture) / "xgmi_port_num").read_text()
    lines = re.findall(r"^01:(\w\w) ->  (\w\w):", text, re.MULTILINE)
    ports = [int(port, 16) for port, _ in sorted(lines, key=lambda line: line[1])]
    node = oam_board(parts.MI355X, ports, **options)
    node.override(0, "xgmi_port_num", text)
    return node


def with_metrics_capture(node, blob, gpu=0):
    """Serve a captured gpu_metrics file for one GPU, and return the node."""
    node.override(gpu, "gpu_metrics", Path(blob).read_bytes())
    return node
