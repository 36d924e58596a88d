# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Answers one program's stand-in. Each request names a method, and gives its arguments."""

import enum
import time
import uuid
from typing import NamedTuple

from ..copies import GB, HOST, runtime_of
from ..nvidia import parts

# A program sizes its buffers by it, so a small GPU makes a cheap test.
MEMORY = 256 << 20
CONTEXT_SHARE = 0.02
NO_DEVICE = 100
DMA_ENGINE = 50 * GB
FIRST_MULTICAST_BRANCH = 530


class Fate(enum.IntEnum):
    WORKS = 0
    CORRUPTS = 1
    LOSES_GPU = 2
    NEVER_ENDS = 3
    BLOCKS = 4
    DROPS_DATA = 5


class Trap(NamedTuple):
    ends: set
    fate: Fate
    midway: bool = True  # It spares single copies, which are those of setting up.
    then: object = None


class Flow(NamedTuple):
    source: object
    destination: object
    size: int
    staged: bool


def is_switched(gpu):
    return any(port.far and port.far.kind == "switch" for port in gpu.ports)


class Session:
    def __init__(self, runtimes):
        self.runtimes, self.node = runtimes, runtimes.node
        self.devices = []
        self.flows = {}
        self.counted_at = time.monotonic()
        runtimes.sessions.add(self)

    def answer(self, request, *words):
        arguments = words if request == "start" else map(int, words)
        answer = getattr(self, f"_{request}")(*arguments) or [0]
        return " ".join(str(int(word) if isinstance(word, int) else word) for word in answer)

    def close(self):
        if self in self.runtimes.sessions:
            self.runtimes.sessions.remove(self)
            self._count()

    def _end_of(self, device):
        return HOST if device < 0 else self.devices[device][0]

    def _start(self, runtime, one_engine, visible=""):
        """A runtime's order is not that of the addresses."""
        self.runtime, self.one_engine = runtime, one_engine == "1"
        self.devices = [
            (gpu, partition)
            for gpu in reversed(self.node.gpus)
            if runtime_of(gpu) == runtime and gpu.bound and gpu.function.answering
            for partition in range(getattr(gpu, "partitions", 1))
        ]
        if visible != "all":
            self.devices = [self.devices[int(number)] for number in visible.split(",") if number]
        error = self.runtimes.start_error or (0 if self.devices else NO_DEVICE)
        return error, 0 if error else len(self.devices)

    def _describe(self, device):
        gpu, partition = self.devices[device]
        total = self.runtimes.memory.get(gpu, MEMORY)
        taken = self.runtimes.taken.get((gpu, partition), 0)
        memory = total, max(round(total * (1 - taken - CONTEXT_SHARE)), 0)
        if self.runtime == "hip":
            return f"{gpu.address[:-1]}{partition}", "-", *memory, gpu.part.apu, False, -1, -1
        identity = uuid.uuid5(gpu.uuid, "instance") if gpu.mig else gpu.uuid
        multicast = is_switched(gpu) and gpu.part.architecture >= parts.HOPPER
        if getattr(self.node, "nvidia", self.node).branch < FIRST_MULTICAST_BRANCH:
            multicast = -1
        traits = False, bool(gpu.c2c_ports), multicast, -1 if is_switched(gpu) else 8
        return gpu.address.upper(), identity.hex, *memory, *traits

    def _access(self, device, peer):
        return [self.runtimes.has_peer_access(self._end_of(device), self._end_of(peer))]

    def _pin(self, device, size, mask):
        self.runtimes.pinned[self._end_of(device)] = {n for n in range(64) if mask >> n & 1}
        return [self.runtimes.can_pin]

    def _fate(self, ends, copies):
        for trap in self.runtimes.traps:
            if trap.ends <= ends and (copies > 1 or not trap.midway):
                if trap.then:
                    trap.then()
                return trap.fate
        return Fate.WORKS

    def _begin(self, stream, source, destination, copies, size, staged):
        flow = Flow(self._end_of(source), self._end_of(destination), size, bool(staged))
        beside = [
            other[:2]
            for session in self.runtimes.sessions
            for other_stream, flows in session.flows.items()
            if (session, other_stream) != (self, stream)
            for other in flows
        ]
        rate = self.runtimes.rate(*flow[:2], beside, staged=flow.staged)
        if self.one_engine:
            rate = min(rate, DMA_ENGINE)
        if copies > 1:
            self.runtimes.copying.set()
        fate = self._fate(set(flow[:2]), copies) if rate else Fate.NEVER_ENDS
        if fate in (Fate.LOSES_GPU, Fate.NEVER_ENDS, Fate.BLOCKS):
            return fate, 0
        self.flows.setdefault(stream, []).append(flow)
        return fate, size / rate

    def _end(self, stream):
        for flow in self.flows.pop(stream, []):
            self.runtimes.carry(*flow[:3], staged=flow.staged)
        if time.monotonic() - self.counted_at > 1:
            self._count()

    def _count(self):
        self.runtimes.count()
        self.counted_at = time.monotonic()
