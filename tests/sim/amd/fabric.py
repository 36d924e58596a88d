# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""xGMI: the cables as they are now, and the hives as the driver saw them when it loaded."""

import dataclasses

from ..entries import file, link, under
from .parts import DRIVER_NAME

DOWN, UP, NOT_AVAILABLE, DISABLED = 0, 1, 2, 0xFFFF
PORTS = 8


@dataclasses.dataclass(eq=False)
class Port:
    gpu: object
    number: int
    peer: "Port | None" = dataclasses.field(default=None, repr=False)
    status: int = UP
    disabled: bool = False
    received_kb: int = 0
    sent_kb: int = 0
    # Firmware leaves out of its tables a link that did not train at boot.
    trained: bool = True

    @property
    def id(self):
        return f"{self.gpu.address}/xgmi{self.number}"


def connect(a, a_port, b, b_port):
    if a_port in a.ports or b_port in b.ports:
        raise ValueError(f"port {a_port} of {a} or port {b_port} of {b} is taken")
    near = a.ports[a_port] = Port(a, a_port)
    near.peer = b.ports[b_port] = Port(b, b_port, near)


def connect_free_ports(a, b, count=1):
    for _ in range(count):
        a_port, b_port = (min(set(range(PORTS)) - gpu.ports.keys()) for gpu in (a, b))
        connect(a, a_port, b, b_port)


class Hive:
    def __init__(self, hive_id, gpus, long_routes=None):
        """`long_routes` gives the hops of pairs that firmware does not route the shortest way."""
        self.id = hive_id
        self.gpus = gpus
        self._long_routes = long_routes or {}
        for position, gpu in enumerate(gpus):
            gpu.hive = self
            # Probe order is not the order on the board.
            gpu.physical_id = (3 * position + 2) % len(gpus) if len(gpus) % 3 else position
        self.power_on()

    def power_on(self):
        self.formed = True
        self.unrouted = set()
        self.members = []
        self.node_links = []
        self.home = None
        self._hops = {}

    def hops(self, a, b):
        """By firmware's routing table; 0 if that has no route."""
        pair = frozenset((a, b))
        if pair not in self._hops:
            shortest = 0 if pair in self.unrouted else self._shortest(a, b)
            self._hops[pair] = shortest and max(shortest, self._long_routes.get(pair, 0))
        return self._hops[pair]

    def _shortest(self, a, b):
        reached = {a}
        for hops in range(len(self.gpus)):
            if b in reached:
                return hops
            reached |= {p.peer.gpu for gpu in reached for p in gpu.ports.values() if p.trained}
        return 0

    def join(self, gpu):
        """A newcomer takes the last column of its peers' tables, whoever was there before."""
        if not self.formed:
            return
        self.home = self.home or gpu
        count = len(self.members)
        for member in self.members:
            member.table[count:] = [gpu]
        self.members.append(gpu)
        self.node_links[count:] = [gpu]
        gpu.table = list(self.members)
        if not gpu.driver.stale_hive_links:
            self._tidy()

    def leave(self, gpu):
        """The driver removes the highest node link, not the GPU's own, and updates no table."""
        if gpu not in self.members:
            return
        self.members.remove(gpu)
        self.node_links.pop()
        if not self.members:
            self.home = None
        if not gpu.driver.stale_hive_links:
            self._tidy()

    def _tidy(self):
        self.members.sort(key=self.gpus.index)
        self.node_links = list(self.members)
        self.home = self.members[0] if self.members else None
        for member in self.members:
            member.table = list(self.members)

    @property
    def path(self):
        return f"{self.home.path}/xgmi_hive_info"

    def entries(self):
        """The directory outlives an unbinding of the GPU that it lies under, but not a removal."""
        if not self.home:
            return {}
        entries = {
            f"{member.path}/xgmi_hive_info": link(member.address, self.path)
            for member in self.members
            if member is not self.home
        }
        if self.home.function.present:
            files = {"xgmi_hive_id": file(DRIVER_NAME, self.id)}
            for number, gpu in enumerate(self.node_links, 1):
                files[f"node{number}"] = link(DRIVER_NAME, gpu.path)
            entries |= under(self.path, files)
        return entries
