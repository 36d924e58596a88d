# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The faults, as a reader of the directory sees them."""

import concurrent.futures
import os
import struct

import pytest

from sim import platforms
from sim.directory import DirectoryPresentation


def device(node, gpu):
    return node.root / "sys/bus/pci/devices" / node.gpu(gpu).address


def tree(root):
    """Every path below `root`, with a link's text or a file's bytes."""

    def describe(path):
        return os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()

    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}


def inodes(root):
    return {path: path.lstat().st_ino for path in root.rglob("*")}


@pytest.mark.parametrize(("slot_order", "slot"), [("port", 5), ("firmware", 7)])
def test_a_drop_rewrites_only_the_slot_at_each_end(slot_order, slot, tmp_path):
    node = platforms.mi300x(metrics="1.8", slot_order=slot_order).in_directory(tmp_path)
    before = inodes(tmp_path)
    node.drop_cable(0, 1)
    changed = {path for path, inode in inodes(tmp_path).items() if before[path] != inode}
    assert changed == {tmp_path / node.path(gpu, "gpu_metrics") for gpu in (0, 1)}
    assert node.link_ids(0, 1) == ("0000:05:00.0/xgmi5", "0000:27:00.0/xgmi5")
    for path in changed:
        status = struct.unpack_from("<8H", path.read_bytes(), 264)
        assert status == (0xFFFF, *(int(other != slot) for other in range(1, 8)))


def test_a_batch_shows_nothing_until_it_ends(tmp_path):
    node = platforms.mi300x().in_directory(tmp_path)
    before = tree(tmp_path)
    with node.batch():
        node.isolate(3)
        assert tree(tmp_path) == before
    assert tree(tmp_path) != before


def test_unbinding_removes_the_highest_hive_link(tmp_path):
    node = platforms.mi100().in_directory(tmp_path)

    def members():
        links = sorted((device(node, 0) / "xgmi_hive_info").glob("node*"))
        return [node.addresses.index(link.resolve().name) for link in links]

    node.unbind(1)
    assert members() == [0, 1, 2]
    assert not (device(node, 1) / "gpu_metrics").exists()
    node.bind(1)
    assert members() == [0, 1, 2, 1]


def test_reads_fail_during_a_reset(tmp_path):
    node = platforms.mi210().in_directory(tmp_path)
    node.begin_reset(0)
    with pytest.raises(OSError):
        (device(node, 3) / "gpu_metrics").read_bytes()
    assert (device(node, 4) / "gpu_metrics").read_bytes()
    node.end_reset(0)
    assert (device(node, 3) / "gpu_metrics").read_bytes()


def test_a_hung_read_ends_with_the_files_bytes(tmp_path):
    with (
        concurrent.futures.ThreadPoolExecutor() as pool,
        platforms.mi300x().in_directory(tmp_path) as node,
    ):
        node.hang_reads(0, "gpu_metrics")
        with open(device(node, 0) / "gpu_metrics", "rb", buffering=0) as stream:
            read = pool.submit(stream.read, 4096)
            assert not concurrent.futures.wait([read], timeout=0.05).done
            node.restore(0, "gpu_metrics")
            assert read.result(timeout=10) == node.content(0, "gpu_metrics")


@pytest.mark.parametrize("name", ["mi50", "mi300a", "radeon", "pcie_only"])
def test_a_tree_after_many_changes_equals_one_written_afresh(name, tmp_path):
    node = platforms.ALL[name]().in_directory(tmp_path / "changed")
    last = len(node.gpus) - 1
    changes = [
        lambda: node.set_pcie_link(0, width=4, speed=2.5),
        lambda: node.add_aer_errors(0, 3),
        lambda: node.stop_answering(last),
        lambda: node.suspend(0),
        lambda: node.remove(0),
        lambda: node.add(0),
        lambda: node.bind(last, "vfio-pci"),
        node.unload_driver,
        node.load_driver,
        lambda: node.reboot(missing=[0]),
        node.reboot,
    ]
    for step, change in enumerate(changes):
        before = node.snapshot()
        change()
        assert node.snapshot() != before
        fresh = DirectoryPresentation(tmp_path / str(step))
        fresh.apply(node, node.snapshot(), {})
        assert tree(node.root) == tree(fresh.root), step
