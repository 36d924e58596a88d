# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Seeded jobs and background errors on every link of a simulated node."""

import collections
import math
import random
from typing import NamedTuple

from sim.amd.node import AmdNode
from sim.network import PORT_COUNTERS
from sim.nvidia.node import MixedNode, NvidiaNode

# A virtual function's error counts are read only every 15 minutes.
JOB_SECONDS = 1840
BYTES_PER_JOB = 10**13
NOISY_COUNTERS = 3  # of each sort of part, in one run


class Scale(NamedTuple):
    most: float  # a healthy part's highest mean in a job
    few: float  # what a culprit has among quiet siblings


# Twenty times the most is still below each threshold.
ERRORS, RECOVERIES = Scale(15, 36), Scale(0.04, 6)
RESENT, PAUSES = Scale(600, 180), Scale(6000, 900)
SCALES = {
    **dict.fromkeys(("aer_correctable", "peer_aer_correctable", "xgmi_correctable"), ERRORS),
    **dict.fromkeys(("pcie_replays", "pcie_naks_sent", "replays", "crc_errors"), ERRORS),
    **dict.fromkeys(("receive_errors", "symbol_errors", "transmit_discards", "fec_bin9"), ERRORS),
    "recoveries": RECOVERIES,
    "ack_timeouts": Scale(40, 36),
    "retransmissions": RESENT,
    "sequence_errors": RESENT,
    "pfc_received3": PAUSES,
    "transmit_wait": Scale(10**6, 9000),
}
NIC_FILES = {
    "symbol_errors": "symbol_error", "receive_errors": "port_rcv_errors",
    "recoveries": "link_error_recovery", "transmit_discards": "port_xmit_discards",
    "transmit_wait": "port_xmit_wait", "ack_timeouts": "local_ack_timeout_err",
    "retransmissions": "roce_adp_retrans", "sequence_errors": "packet_seq_err",
    "pfc_received3": "pfc_received3",
}  # fmt: skip


class Source(NamedTuple):
    """One counter of one part."""

    subject: str
    sort: str
    counter: str
    gpus: tuple  # It is busy if all of these are.
    counts: collections.Counter  # the simulator's
    key: object

    def add(self, count):
        self.counts[self.key] += count


def halves(node):
    return [node.amd, node.nvidia] if isinstance(node, MixedNode) else [node]


def nics(node):
    """Each rail, and the GPU that it serves."""
    rails = getattr(node, "nics", [])
    return [(nic, node.gpus[i * len(node.gpus) // len(rails)]) for i, nic in enumerate(rails)]


def fabric_ports(node):
    """Each cabled port, and the GPUs at its ends."""
    for half in halves(node):
        if isinstance(half, NvidiaNode):
            for port in half.ports():
                if port.far:
                    yield port, tuple(end.gpu for end in port.ends)
        elif isinstance(half, AmdNode):
            for gpu in half.gpus:
                for port in gpu.ports.values():
                    yield port, (gpu, port.peer.gpu)


def pcie_sources(function, gpu, sort):
    for hop, ends in enumerate(function.links()):
        for end, counter in zip(ends, ("aer_correctable", "peer_aer_correctable"), strict=True):
            subject, key = f"{function.address}/pcie{hop}", ("correctable", "BadTLP")
            yield Source(subject, f"{sort} pcie{hop}", counter, (gpu,), end.aer, key)


def possible_sources(node):
    for gpu in node.gpus:
        sort, own = type(gpu).__name__, {}
        yield from pcie_sources(gpu.function, gpu, sort)
        if hasattr(gpu, "pcie_counts"):
            own = {f"pcie_{key}": (gpu.pcie_counts, key) for key in ("replays", "naks_sent")}
        if hasattr(gpu, "ras"):
            own["xgmi_correctable"] = gpu.ras, "ce"
        if hasattr(gpu, "ras") and gpu.part.series < 300:  # Its NAKs are shown as replays.
            own.pop("pcie_naks_sent")
            own["pcie_replays"] = gpu.pcie_counts, "naks_sent"
        for counter, place in own.items():
            yield Source(gpu.address, sort, counter, (gpu,), *place)
    for port, gpus in fabric_ports(node):
        for counter in sorted(SCALES.keys() & getattr(port, "counter_names", ())):
            yield Source(port.id, port.type, counter, gpus, port.counts, counter)
    for nic, gpu in nics(node):
        yield from pcie_sources(nic.function, gpu, "nic")
        for counter, file in NIC_FILES.items():
            yield Source(nic.link_id, "port", counter, (gpu,), nic.counts, file)


def sources(node, described):
    """Those that the hardware provides. A shared uplink is taken once, at its first device."""
    parts, found = described["devices"] | described["links"], {}
    for source in possible_sources(node):
        if source.counter in parts.get(source.subject, {}).get("counters", ()):
            found.setdefault((id(source.counts), source.key), source)
    return list(found.values())


class Noise:
    """Each counter is sparse or dense, is bursty or not, and follows the load or not.

    Healthy parts differ by up to a factor of three, and so nearly do the loads of the job's GPUs.
    """

    def __init__(self, node, seed):
        self.node, self.chance = node, random.Random(seed)
        count = len(node.gpus)
        job = max(count // self.chance.choice([1, 1, 2, 4]), min(count, 2))
        self.loads = {
            gpu: self.chance.uniform(0.4, 1) * (index < job) for index, gpu in enumerate(node.gpus)
        }
        self.sources, self.habits, self.factors = [], {}, []
        self.sizes = collections.Counter()

    def age(self):
        """Gives the counters lifetime totals that differ by far more than any culprit's growth."""
        for source in possible_sources(self.node):
            limit = 2 ** PORT_COUNTERS.get(source.key, 20) // 4
            source.add(int(self.log_uniform(1, limit)))

    def choose(self, described):
        found, by_sort = sources(self.node, described), collections.defaultdict(set)
        for source in found:
            by_sort[source.sort].add(source.counter)
        for sort, counters in by_sort.items():
            for counter in self.chance.sample(sorted(counters), min(len(counters), NOISY_COUNTERS)):
                scale = SCALES[counter]
                self.habits[sort, counter] = (
                    scale.most * self.log_uniform(0.01, 1),
                    self.chance.choice([1, max(scale.few / 12, 1)]),
                    self.chance.choice([0, 0.5, 1]),
                )
        self.sources = [source for source in found if (source.sort, source.counter) in self.habits]
        self.sizes.update((s.sort, s.counter) for s in self.sources if self.load(s.gpus))
        self.factors = [self.log_uniform(3**-0.5, 3**0.5) for _ in self.sources]

    def log_uniform(self, low, high):
        return math.exp(self.chance.uniform(math.log(low), math.log(high)))

    def poisson(self, mean):
        if mean > 30:
            return max(round(self.chance.gauss(mean, mean**0.5)), 0)
        count = 0
        while (mean := mean - self.chance.expovariate(1)) > 0:
            count += 1
        return count

    def bursts(self, mean, size):
        """Their sizes are geometric."""
        count = self.poisson(mean / size)
        if size == 1 or not count:
            return count
        return count + self.poisson(self.chance.gammavariate(count, size - 1))

    def load(self, gpus):
        return min(self.loads[gpu] for gpu in gpus)

    def typical(self, source):
        level, _, load_share = self.habits[source.sort, source.counter]
        return level * (1 + load_share * (self.load(source.gpus) - 1))

    def carry(self, jobs, slow=()):
        """The links with an id in `slow` carry a tenth of their share."""

        def share(link_id, gpus):
            amount = jobs * BYTES_PER_JOB * self.load(gpus) * self.chance.uniform(0.9, 1)
            return int(amount / (10 if link_id in slow else 1))

        for gpu, load in self.loads.items():
            gpu.busy_percent = 95 if load else 0
        for port, gpus in fabric_ports(self.node):
            amount = share(port.id, gpus)
            if hasattr(port, "counts"):
                port.counts.update(transmit_bytes=amount, receive_bytes=amount)
            else:
                port.sent_kb += amount // 1024
                port.peer.received_kb += amount // 1024
        for nic, gpu in nics(self.node):
            words = share(nic.link_id, [gpu]) // 4
            nic.counts.update(port_xmit_data=words, port_rcv_data=words)

    def count(self, jobs):
        for source, factor in zip(self.sources, self.factors, strict=True):
            size = self.habits[source.sort, source.counter][1]
            source.add(self.bursts(self.typical(source) * factor * jobs, size))

    def has_busy_sibling(self, source):
        return self.sizes[source.sort, source.counter] > 1

    def pick_culprit(self, has_past):
        """A part of the job with a busy sibling or a past. Each sort of counter is as likely."""
        by_sort = collections.defaultdict(list)
        for source in self.sources:
            if self.load(source.gpus) and (has_past or self.has_busy_sibling(source)):
                by_sort[source.sort, source.counter].append(source)
        return self.chance.choice(self.chance.choice(list(by_sort.values())))

    def culprit_count(self, source):
        """In a job: 10 to 20 times its siblings or else its past, and a few dozen or their like."""
        usual, few = self.typical(source), SCALES[source.counter].few
        if not self.has_busy_sibling(source):
            usual *= self.factors[self.sources.index(source)]
        few *= 1 if source.counter == "recoveries" else self.chance.uniform(1, 1.5)
        return round(self.chance.uniform(10, 20) * usual + few)

    def reset_counters(self, spared):
        """Those of one GPU, its links and its NIC start again from zero."""
        gpu = self.chance.choice(self.node.gpus)
        for source in self.sources:
            if source.gpus[0] is gpu and source.subject != spared:
                source.counts[source.key] = 0

    def show(self):
        """Presents what has been counted."""
        for gpu in self.node.gpus:
            if hasattr(gpu, "samples"):
                gpu.samples += 1
        self.node.counted()
