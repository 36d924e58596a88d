# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs a verification in timewarp. The tests stand in for the caller and its load."""

import itertools
import json

from sim.copies import HOST, Copies, runtime_of


class Trial:
    def __init__(self, warp, node, config=""):
        self.warp, self.node = warp, warp.watch(node, config)
        self.copies = Copies(node)
        self.plan = None
        warp.run(3)

    def begin(self, *gpus):
        ids = " ".join(self.node.gpu(gpu).address for gpu in gpus)
        self.plan = self.warp.ask("trial", ids)["plan"]

    def end(self, outcome="done", *, root=True, **load):
        load = json.dumps({"outcome": outcome, **load})
        return self.warp.ask("verdict" if root else "user-verdict", load)["record"]

    def measure(self):
        """What the built-in load would report."""
        reports = []
        with self.node.batch():
            for round_ in self.plan["rounds"]:
                ends = [(copy["from"], copy["to"]) for copy in round_]
                for pair, copy in zip(ends, round_, strict=True):
                    if HOST not in pair and not self.copies.has_peer_access(*pair):
                        reports.append(copy | {"outcome": "no-peer-access"})
                        continue
                    rate = self.copies.copy(*pair, 1, [other for other in ends if other != pair])
                    reports.append(copy | {"outcome": "done", "bytes_per_second": round(rate)})
        self.warp.run(0.5)
        return reports

    def built_in(self, *gpus, outcomes=lambda source, destination: None, **options):
        """`outcomes` may give a copy another outcome than "done"."""
        self.begin(*gpus)
        reports = self.measure()
        for report in reports:
            report["outcome"] = outcomes(report["from"], report["to"]) or report["outcome"]
        return self.end(copies=reports, **options)

    def send(self, pairs=None, gigabytes=20):
        """A collective gives each pair the same to carry, however fast its links are."""
        for pair in itertools.permutations(self.node.gpus, 2) if pairs is None else pairs:
            if runtime_of(self.node.gpu(pair[0])) and self.copies.has_peer_access(*pair):
                self.copies.carry(*pair, gigabytes * 1e9)
        self.copies.count()
        self.warp.run(0.5)

    def command(self, *gpus, pairs=None, gigabytes=20, meanwhile=lambda: None, **options):
        self.begin(*gpus)
        self.send(pairs, gigabytes)
        meanwhile()
        return self.end(command="all_reduce_perf", **options)


def use_network(nics):
    for nic in nics:
        nic.count(port_xmit_data=5 * 10**9, port_rcv_data=5 * 10**9)


def verdict(record):
    """The result, and each part that is blamed with its reason."""
    return record["result"], *((part["subject"], part["reason"]) for part in record["failed"])


def with_result(record, key, result):
    return sorted(item["id"] for item in record[key] if item["result"] == result)
