# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Thirty days of everything that is done to a healthy node raise nothing."""

import itertools
import random

import pytest

from sim import platforms
from sim.amd.node import AmdNode
from sim.nvidia.node import NvidiaNode

DAY = 86400
CAN_SLEEP = {"h100_pcie_bridged", "hgx_h200", "hgx_b200", "gb200_tray", "rubin_tray"}
HAS_MIG = CAN_SLEEP | {"a100_mesh", "a100_pcie", "hgx_a100"}


class Life:
    def __init__(self, warp, platform):
        self.warp, self.platform = warp, platform
        self.chance = random.Random(platform)
        self.older = False
        warp.watch(platforms.ALL[platform]())

    @property
    def node(self):
        return self.warp.node

    def gpu(self):
        return self.chance.randrange(len(self.node.gpus))

    def has_fabric(self):
        return isinstance(self.node, AmdNode | NvidiaNode) and bool(self.node.peers())

    def train(self):
        """One GPU's links take a minute to come up."""
        if self.has_fabric():
            gpu = self.gpu()
            self.node.isolate(gpu)
            yield
            self.warp.run()
            self.warp.wait(60)
            self.node.reconnect(gpu)
        else:
            yield

    def reboot(self):
        training = self.train()
        with self.warp.rebooted(crash=self.chance.random() < 0.3):
            next(training)
        next(training, None)

    def restart_daemon(self):
        with self.warp.stopped(crash=self.chance.random() < 0.5):
            pass

    def reload_driver(self):
        self.node.unload_driver()
        self.warp.run()
        training = self.train()
        with self.node.batch():
            self.node.load_driver()
            next(training)
        next(training, None)

    def reset(self):
        if isinstance(self.node, AmdNode):
            gpu, training = self.gpu(), self.train()
            self.node.begin_reset(gpu)
            self.warp.run(5)
            self.node.end_reset(gpu)
            if len(self.node.hives) == 1:
                next(training)
                next(training, None)

    def repartition(self):
        if isinstance(self.node, AmdNode) and self.node.gpus[0].part.compute_dies > 1:
            self.node.repartition("DPX")
            self.warp.run()
            self.node.repartition("SPX")
        elif self.platform in HAS_MIG:
            gpu = self.gpu()
            self.node.set_mig(gpu)
            self.warp.run()
            self.warp.wait(3600)
            self.node.set_mig(gpu, False)

    def idle(self):
        gpu = self.gpu()
        if not self.node.pcie_link_ids(gpu):
            return
        self.node.set_pcie_link(gpu, speed=2.5)
        self.warp.run()
        self.warp.wait(3600)
        self.node.set_pcie_link(gpu)

    def sleep(self):
        gpu = self.gpu()
        if self.platform in CAN_SLEEP:
            self.node.sleep_link(gpu, 0)
            self.warp.run()
            self.node.mend_link(gpu, 0)
        else:
            self.node.suspend(gpu)
            self.warp.run()
            self.node.resume(gpu)

    def count_and_clear(self):
        if isinstance(self.node, AmdNode | NvidiaNode):
            self.node.add_pcie_errors(self.gpu(), replays=40)
            self.node.add_aer_errors(self.gpu(), 25)
            self.warp.run()
            self.node.clear_counters()

    def pass_through(self):
        gpu = self.gpu()
        self.node.unbind(gpu)
        self.warp.run()
        self.node.bind(gpu, "vfio-pci")
        if self.has_fabric():
            self.node.isolate(gpu)
        self.warp.run()
        self.warp.wait(7200)
        self.node.unbind(gpu)
        self.node.bind(gpu)
        self.warp.run()
        if self.has_fabric():
            self.node.reconnect(gpu)

    def change_kernel(self):
        """Rolls back, or upgrades again."""
        self.older = not self.older
        options = {}
        if self.older and isinstance(self.node, AmdNode):
            options = {"kernel": self.chance.choice(["6.1", "6.12"])}
        self.warp.power_cycle()
        self.warp.watch(platforms.ALL[self.platform](**options))


# One of each kind of fabric. The others run under `make test-full`.
EVERY_RUN = {"mi250x", "mi300x", "mi300x_vf", "radeon", "a100_mesh", "hgx_h200", "gb200_tray"}


@pytest.mark.parametrize(
    "platform",
    [
        pytest.param(name, marks=() if name in EVERY_RUN else pytest.mark.full)
        for name in platforms.ALL
    ],
)
def test_thirty_healthy_days_raise_nothing(warp, platform):
    life = Life(warp, platform)
    doings = [life.restart_daemon, life.change_kernel, life.idle]
    # The simulator has one driver to a node; a change of kernel is this one's reboot.
    if platform != "both_vendors":
        doings += [life.reboot, life.reload_driver, life.reset, life.repartition, life.sleep]
        doings += [life.count_and_clear, life.pass_through]
    days = list(itertools.islice(itertools.cycle(doings), 30))
    life.chance.shuffle(days)
    fingerprint = warp.describe()["fingerprint"]

    for day, doing in enumerate(days):
        doing()
        warp.run()
        warp.wait(DAY)
        node = warp.describe()
        when = f"day {day}: {doing.__name__}"
        assert warp.events == [], when
        assert (node["health"], node.get("why_unknown")) == ("ok", None), when
        assert node["fingerprint"] == fingerprint, when
