# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What copies do on a simulated node: how fast they go, and which links count them.

An end of a copy is HOST or a GPU, named as the node names one. A link is named by its id, such as
node.link_ids(a, b)[0] or node.pcie_link_ids(gpu)[0].
"""

import collections
import math
from typing import NamedTuple

from .amd import fabric as xgmi
from .amd.gpu import AmdGpu
from .nvidia import parts as nvidia
from .nvidia.gpu import NvidiaGpu

HOST = "host"
GB = 1e9

# What one link delivers one way, from published measurements where there are any.
NVLINK = {
    nvidia.PASCAL: 18.2 * GB, nvidia.VOLTA: 24.1 * GB, nvidia.AMPERE: 276 * GB / 12,
    nvidia.HOPPER: 371 * GB / 18, nvidia.BLACKWELL: 772 * GB / 18, nvidia.RUBIN: 772 * GB / 18,
}  # fmt: skip
C2C = 40 * GB
XGMI_BY_LANE_GBPS = {25: 38 * GB, 32: 46.6 * GB, 36: 59.9 * GB}
XGMI_BUNDLE = 142 / (4 * 38)
XGMI_FORWARDED = 36 / 38
XGMI_TO_CPU = 26 * GB
APU_MEMORY = 850 * GB
PCIE_EFFICIENCY = 0.82
NVLINK_PACKET = 256


class Lane(NamedTuple):
    """One direction of one link. An end is a port, or None where no port counts."""

    name: tuple
    ids: tuple
    rate: float
    sender: object = None
    receiver: object = None


def runtime_of(gpu):
    return {AmdGpu: "hip", NvidiaGpu: "cuda"}.get(type(gpu))


def _nvlink(sender, receiver):
    ports = [port for port in (sender, receiver) if port]
    part = ports[0].gpu.part
    if ports[0].type == "c2c":
        rate = C2C * ports[0].speed / nvidia.C2C_SPEED
    else:
        rate = min(NVLINK[part.architecture], 0.94e6 * part.speed) * ports[0].speed / part.speed
    works = all(port.state != nvidia.INACTIVE for port in ports)
    ids = tuple(port.id for port in ports)
    return Lane((sender, receiver), ids, rate * works, sender, receiver)


def _nvlinks(gpu, kind, outwards):
    ports = [port for port in gpu.ports + gpu.c2c_ports if port.far and port.far.kind == kind]
    return [_nvlink(port, None) if outwards else _nvlink(None, port) for port in ports]


def _nvlink_route(a, b):
    if direct := [_nvlink(port, port.peer) for port in a.ports if port.peer in b.ports]:
        return [direct]
    hops = [_nvlinks(a, "switch", True), _nvlinks(b, "switch", False)]
    return hops if all(hops) else []


def _xgmi_hop(a, b, efficiency):
    ports = [port for port in a.ports_to(b) if port.trained]
    rate = XGMI_BY_LANE_GBPS[a.part.lane_gbps] * efficiency * (XGMI_BUNDLE if ports[1:] else 1)
    return [
        Lane((port,), (port.id, port.peer.id), rate * _xgmi_works(port), port, port.peer)
        for port in ports
    ]


def _xgmi_works(port):
    """One end that says down may only have been misread."""
    ends = port, port.peer
    return not any(end.disabled for end in ends) and any(end.status == xgmi.UP for end in ends)


def _xgmi_route(a, b):
    """The widest with as many hops as firmware's table has."""
    hops = a.hive.hops(a, b) if a.in_hive and b.in_hive and a.hive is b.hive else 0
    walks = [[a]]
    for _ in range(hops):
        walks = [
            [*walk, gpu]
            for walk in walks
            for gpu in a.hive.gpus
            if gpu not in walk and any(port.trained for port in walk[-1].ports_to(gpu))
        ]
    efficiency = XGMI_FORWARDED if hops > 1 else 1
    routes = [
        [_xgmi_hop(near, far, efficiency) for near, far in zip(walk, walk[1:], strict=False)]
        for walk in walks
        if walk[-1] is b
    ]
    return max(routes, key=lambda route: min(map(len, route)), default=[])


def _pcie_route(gpu, upwards, peer=None):
    """Up to the root port, or to the switch that `peer` shares."""
    shared = peer.function.links() if peer else []
    hops = []
    for number, ends in enumerate(gpu.function.links() or [(gpu.function,)]):
        if ends not in shared:
            speed, width = min(end.speed for end in ends), min(end.width for end in ends)
            rate = PCIE_EFFICIENCY * width * speed * GB / 8 * (0.8 if speed < 8 else 128 / 130)
            ids = f"{gpu.address}/pcie{number}", ends
            hops.append([Lane((*ends, upwards), ids, rate)])
    return hops


def _host_route(gpu, upwards, peer=None):
    if isinstance(gpu, NvidiaGpu):
        lanes = _nvlinks(gpu, "cpu", upwards)
        return [lanes] if lanes else _pcie_route(gpu, upwards, peer)
    if gpu.part.cpu_xgmi_weight:
        return [[Lane((gpu, upwards), (), APU_MEMORY if gpu.part.apu else XGMI_TO_CPU)]]
    return _pcie_route(gpu, upwards, peer)


class Copies:
    def __init__(self, node):
        self.node = node
        self._factors, self._pacing = {}, set()
        self._given_rates = {}
        self._without_access = []
        self._actions = []
        self._uncounted = collections.Counter()

    def end(self, which):
        return HOST if which == HOST else self.node.gpu(which)

    def _node_of(self, gpu):
        return getattr(self.node, "amd" if isinstance(gpu, AmdGpu) else "nvidia", self.node)

    def _link(self, link_id):
        """A PCIe link has an id for each GPU below it, so its ends stand for it."""
        address, name = link_id.split("/")
        if name.startswith("pcie") and (links := self.node.function(address).links()):
            return links[int(name.removeprefix("pcie"))]
        if not name.startswith("pcie") and link_id not in self.node.peers():
            raise LookupError(f"there is no link {link_id}")
        return link_id

    # Faults

    def slow_link(self, link_id, factor, *, paces=False):
        """It says nothing, and runs at `factor` of its rate. It carries that much less than the
        links beside it, unless it `paces` them: then all carry the same, as slowly."""
        self._factors[self._link(link_id)] = factor
        (self._pacing.add if paces else self._pacing.discard)(self._link(link_id))

    def idle_link(self, link_id):
        """It is up and carries nothing. A pair with no other link copies by way of the host."""
        self.slow_link(link_id, 0)

    def when_loaded(self, link_id, action):
        """Calls `action()`, which may add errors, whenever traffic of the link is counted."""
        self._actions.append((self._link(link_id), action))

    def deny_peer_access(self, a, b):
        """Only the runtime knows. NvidiaNode.refuse_p2p() tells NVML as well."""
        self._without_access.append({self.end(a), self.end(b)})

    def set_rate(self, source, destination, bytes_per_second):
        self._given_rates[self.end(source), self.end(destination)] = bytes_per_second

    def set_matrix(self, text):
        """A row of GB/s for each source, with a dash for the GPU itself."""
        for source, row in enumerate(text.strip().splitlines()):
            for destination, cell in enumerate(row.split()):
                if cell != "-":
                    self.set_rate(source, destination, float(cell) * GB)

    # The model

    def has_peer_access(self, a, b):
        a, b = self.end(a), self.end(b)
        if a is b or type(a) is not type(b) or {a, b} in self._without_access:
            return False
        return isinstance(a, AmdGpu) or self._node_of(a).allows_p2p(a, b)

    def _working(self, hop):
        def factor(lane):
            return math.prod(self._factors.get(each, 1) for each in lane.ids)

        lanes = [lane._replace(rate=lane.rate * factor(lane)) for lane in hop]
        lanes = [lane for lane in lanes if lane.rate]
        pace = [lane.rate for lane in lanes if self._pacing.intersection(lane.ids)]
        return [lane._replace(rate=min([lane.rate, *pace])) for lane in lanes]

    def route(self, source, destination, *, staged=False):
        """The hops, each a list of the lanes that share its traffic."""
        a, b = self.end(source), self.end(destination)
        if HOST in (a, b):
            hops = _host_route(b, False) if a == HOST else _host_route(a, True)
        elif staged or type(a) is not type(b):
            hops = _host_route(a, True) + _host_route(b, False)
        else:
            hops = _xgmi_route(a, b) if isinstance(a, AmdGpu) else _nvlink_route(a, b)
            if not hops or not all(map(self._working, hops)):
                hops = _host_route(a, True, b) + _host_route(b, False, a)
        return [self._working(hop) for hop in hops]

    def rate(self, source, destination, beside=(), **options):
        """Bytes per second, while the (source, destination) pairs of `beside` copy too."""
        users = collections.Counter(
            lane.name for other in beside for hop in self.route(*other) for lane in hop
        )
        route = self.route(source, destination, **options)
        rate = min(sum(lane.rate / (1 + users[lane.name]) for lane in hop) for hop in route)
        return self._given_rates.get((self.end(source), self.end(destination)), rate)

    def carry(self, source, destination, size, **options):
        """Sends `size` bytes, which the counters show after the next count()."""
        for hop in self.route(source, destination, **options):
            total = sum(lane.rate for lane in hop)
            for lane in hop:
                self._uncounted[lane] += size * lane.rate / total

    def count(self):
        uncounted, self._uncounted = self._uncounted, collections.Counter()
        with self.node.batch():
            for lane, size in uncounted.items():
                self._count(lane, round(size))
            loaded = {each for lane in uncounted for each in lane.ids}
            for link, action in self._actions:
                if link in loaded:
                    action()

    def _count(self, lane, size):
        if isinstance(lane.sender, xgmi.Port):
            a, b = lane.sender.gpu, lane.receiver.gpu
            self._node_of(a).send(a, b, size // 1024, a.ports_to(b).index(lane.sender))
            return
        for port, way in (lane.sender, "transmit"), (lane.receiver, "receive"):
            counts = {f"{way}_bytes": size, f"{way}_packets": size // NVLINK_PACKET}
            if port and (known := {k: v for k, v in counts.items() if k in port.counter_names}):
                self._node_of(port.gpu).add_link_counts(port.gpu, port.number, **known)

    def copy(self, source, destination, seconds, beside=()):
        """Copies for that long, moves the counters, and returns the bytes per second. Many are
        much quicker inside one node.batch()."""
        rate = self.rate(source, destination, beside)
        self.carry(source, destination, rate * seconds)
        self.count()
        return rate
