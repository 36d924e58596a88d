# SPDX-License-Identifier: GPL-2.0-only OR MIT
from sim import kmsg, platforms


def test_an_announced_reset_keeps_the_reader_off_the_whole_hive(rig):
    """The driver's reader does not report this reset, so only the message can tell."""

    def sampled(gpu):
        return rig.daemon.device(node.addresses[gpu])["sampled_usec"]

    def width(gpu):
        return rig.daemon.link(node.pcie_link_ids(gpu)[0])["width"]

    node = rig.watch(platforms.mi300x())
    before = {gpu: sampled(gpu) for gpu in (0, 5)}
    for gpu in before:
        node.set_pcie_link(gpu, width=8)
    rig.write_log(kmsg.amdgpu(node.addresses[0], "GPU reset begin!"))
    rig.resample(5)
    rig.daemon.wait_for(lambda: all(sampled(gpu) > before[gpu] for gpu in before))
    assert [width(gpu) for gpu in before] == [16, 16]

    rig.daemon.wait_for(lambda: rig.resample(5) or width(5) == 8)
