# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A node of AMD GPUs, and the faults of its xGMI fabric and its driver.

A cable is named by the GPUs at its ends; `index` picks one of several between the same two.
"""

import dataclasses
import errno

from ..node import Node
from . import kfd
from .fabric import DISABLED, DOWN, UP
from .gpu import PCIE_COUNTERS, SAMPLE_NS
from .parts import PARTITION_COUNTS

LOAD_OUTCOMES = ("more-hops", "weight-0", "no-hive", "fewer-links", "failed-probe")


class AmdNode(Node):
    def __init__(self, hierarchy, gpus, hives, partition="SPX"):
        super().__init__(hierarchy, gpus)
        self.hives = hives
        self.kfd = kfd.Topology(self)
        self._dead_at_load = self._alone = None
        for gpu in gpus:
            self._set_partition_mode(gpu, partition)
            self._probed(gpu)

    def _parts(self):
        return [*super()._parts(), *self.hives, self.kfd]

    def _probed(self, gpu):
        gpu.ras.clear()
        gpu.resetting = False
        gpu.smu_errno, gpu.frozen_at = 0, None
        if gpu.hive and gpu is not self._alone:
            gpu.hive.join(gpu)
        self.kfd.add(gpu)

    def _released(self, gpu):
        if gpu.hive:
            gpu.hive.leave(gpu)
        self.kfd.remove(gpu)

    def _sampled(self, *gpus):
        """Firmware has a new sample for these GPUs."""
        for gpu in gpus:
            gpu.samples += 1
        self._changed(*gpus)

    def _chosen(self, gpu):
        return self.gpus if gpu is None else [self.gpu(gpu)]

    # The truth, for tests to compare with

    def cable(self, a, b, index=0):
        """The port on `a`; its `peer` is the port on `b`."""
        ports = self.gpu(a).ports_to(self.gpu(b))
        if index >= len(ports):
            raise LookupError(f"{self.gpu(a)} has {len(ports)} cables to {self.gpu(b)}")
        return ports[index]

    def link_ids(self, a, b, index=0):
        """The ids of the cable's links: on `a`, then on `b`."""
        port = self.cable(a, b, index)
        return port.id, port.peer.id

    def peers(self):
        """The id of the far end of every cabled link, by id."""
        return {port.id: port.peer.id for gpu in self.gpus for port in gpu.ports.values()}

    def driver_weight(self, a, b):
        """What the driver says of the pair when unpartitioned, or None without xGMI."""
        a, b = self.gpu(a), self.gpu(b)
        if a.in_hive and b.in_hive and a.hive is b.hive:
            return kfd.HOP_WEIGHT * a.hive.hops(a, b)
        return None

    def kfd_path(self, name):
        """For the faults of single files: node.override(None, node.kfd_path("generation_id"), …)"""
        return f"{kfd.TOPOLOGY}/{name}"

    # Cables

    def _set_status(self, ports, status):
        for port in ports:
            port.disabled = status == DISABLED
            # Revision 1.9 skips the slot of a disabled link, which so keeps its last value.
            if status != DISABLED or not (port.gpu.driver.metrics or "").startswith("1.9"):
                port.status = status
        self._sampled(*dict.fromkeys(port.gpu for port in ports))

    def _ends(self, a, b, index, one_end):
        port = self.cable(a, b, index)
        return [port] if one_end else [port, port.peer]

    def drop_cable(self, a, b, index=0, *, one_end=False):
        """With `one_end`, only `a` notices."""
        self._set_status(self._ends(a, b, index, one_end), DOWN)

    def mend_cable(self, a, b, index=0, *, one_end=False):
        self._set_status(self._ends(a, b, index, one_end), UP)

    def disable_link(self, a, b, index=0, *, one_end=False):
        """With `one_end`, the other end loses the link. mend_cable() undoes it."""
        with self.batch():
            self._set_status(self._ends(a, b, index, one_end), DISABLED)
            if one_end:
                self._set_status([self.cable(a, b, index).peer], DOWN)

    def misread_status(self, a, b, index=0, *, one_end=True):
        """The driver reads the wrong register: the status says down, and the cable works."""
        ends = self._ends(a, b, index, one_end)
        for port in ends:
            port.status = DOWN
        self._sampled(*(port.gpu for port in ends))

    def _all_ends(self, gpu):
        return [end for port in self.gpu(gpu).ports.values() for end in (port, port.peer)]

    def isolate(self, gpu):
        self._set_status(self._all_ends(gpu), DOWN)

    def reconnect(self, gpu):
        self._set_status(self._all_ends(gpu), UP)

    # UALink

    def set_ualink(self, gpu=None, **fields):
        """Change the fields of ualink.Place, for one GPU or for all."""
        for each in self._chosen(gpu):
            each.ualink = dataclasses.replace(each.ualink, **fields)
        self._changed(*self._chosen(gpu))

    # Counters

    def send(self, a, b, kilobytes, index=0):
        """Traffic from `a` to `b`, in the unit of the driver's counters."""
        port = self.cable(a, b, index)
        port.sent_kb += kilobytes
        if not port.disabled and not port.peer.disabled:
            port.peer.received_kb += kilobytes
        self._sampled(port.gpu, port.peer.gpu)

    def tick(self, seconds=0):
        """Advance every GPU's timestamps, which otherwise move only with a change."""
        for gpu in self.gpus:
            gpu.samples += round(seconds * 10**9 / SAMPLE_NS)
        self._sampled(*self.gpus)

    def clear_counters(self, gpu=None):
        """Zero the traffic, RAS and PCIe counts of one GPU or of all."""
        for each in self._chosen(gpu):
            each.clear_traffic()
            each.ras.clear()
            each.pcie_counts.clear()
        self._sampled(*self._chosen(gpu))

    def add_ras_errors(self, gpu, *, correctable=0, uncorrectable=0, deferred=0):
        self.gpu(gpu).ras.update(ce=correctable, ue=uncorrectable, de=deferred)
        self._changed(self.gpu(gpu))

    def add_pcie_errors(self, gpu, **counts):
        """The keywords are those of PCIE_COUNTERS."""
        if unknown := counts.keys() - PCIE_COUNTERS:
            raise TypeError(f"no such PCIe counter: {unknown}")
        self.gpu(gpu).pcie_counts.update(counts)
        self._sampled(self.gpu(gpu))

    # Firmware

    def hang_smu(self, gpu, error=errno.ETIME):
        """Until a reset, or until this is called with an `error` of 0.

        ETIME is an SMU that is silent, EREMOTEIO one that the driver has given up, and EIO either
        on an MI50. EBUSY is one that answers that it is busy. With EACCES the driver holds messages
        back after a fatal error, and with EHWPOISON the table has come back as all ones.
        """
        self.gpu(gpu).smu_errno = error
        self._changed(self.gpu(gpu))

    def freeze_metrics(self, gpu):
        """Firmware's timestamp stops, while the driver's goes on."""
        self.gpu(gpu).frozen_at = self.gpu(gpu).samples

    def disable_ras(self, gpu):
        self.gpu(gpu).ras_enabled = False
        self._changed(self.gpu(gpu))

    # The driver

    def _reset_domain(self, gpu):
        gpu = self.gpu(gpu)
        return gpu.hive.members if gpu.in_hive else [gpu]

    def begin_reset(self, gpu=0):
        """Reset the GPU's whole hive. Reads fail until end_reset()."""
        for member in self._reset_domain(gpu):
            member.resetting = True
        self._changed(*self._reset_domain(gpu))

    def end_reset(self, gpu=0, *, clear_counters=True):
        """Firmware's counters may start again; the driver's RAS totals do not."""
        for member in self._reset_domain(gpu):
            member.resetting = False
            member.smu_errno, member.frozen_at = 0, None
            if clear_counters:
                member.clear_traffic()
                member.pcie_counts.clear()
        self._sampled(*self._reset_domain(gpu))

    @staticmethod
    def _set_partition_mode(gpu, mode):
        if gpu.part.compute_dies % (PARTITION_COUNTS[mode] or 1) or (
            mode != "SPX" and gpu.part.compute_dies == 1
        ):
            raise ValueError(f"{gpu} has no {mode} mode")
        gpu.partition_mode = mode

    def repartition(self, mode, gpu=None):
        for each in self._chosen(gpu):
            self._set_partition_mode(each, mode)
            self.kfd.generation += 1 + each.partitions
        self._changed()

    def replace_gpu(self, gpu):
        """Give the GPU another chip's identity, as after a repair."""
        self.gpu(gpu).unique_id ^= 0x5A5A5A5A
        self._changed()

    def reboot(self, *, dead=None, outcome="more-hops", alone=None, **options):
        """`dead` is a pair of GPUs whose cables do not train; firmware's answer is `outcome`.

        With "fewer-links" only their first cable is dead, and with "failed-probe" the second GPU
        stays unbound. No cable of the GPU `alone` trains, so that it joins no hive.
        """
        if outcome not in LOAD_OUTCOMES:
            raise ValueError(f"the outcome must be one of {LOAD_OUTCOMES}")
        if dead:
            self.cable(*dead, index=1 if outcome == "fewer-links" else 0)
        self._dead_at_load = dead and (*map(self.gpu, dead), outcome)
        self._alone = None if alone is None else self.gpu(alone)
        with self.batch():
            super().reboot(**options)
            if dead and outcome == "failed-probe":
                self.unbind(dead[1])

    def _powered_on(self):
        self.kfd.gpus.clear()
        self.kfd.generation = 1
        for hive in self.hives:
            hive.power_on()
        for gpu in self.gpus:
            gpu.samples = 0
            gpu.clear_traffic()
            gpu.pcie_counts.clear()
            for port in gpu.ports.values():
                port.trained = gpu.function.present and port.peer.gpu.function.present
                port.status, port.disabled = UP, False
        for end in self._all_ends(self._alone) if self._alone else []:
            end.trained, end.status = False, DOWN
        if self._dead_at_load:
            self._fail_training(*self._dead_at_load)

    @staticmethod
    def _fail_training(a, b, outcome):
        for port in a.ports_to(b)[: 1 if outcome == "fewer-links" else None]:
            for end in port, port.peer:
                end.trained, end.status = False, DOWN
        if outcome == "weight-0":
            a.hive.unrouted.add(frozenset((a, b)))
        elif outcome == "no-hive":
            a.hive.formed = False
