# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The guest and the simulator's kernel modules, which the product's tests rely on."""

import errno
import os

import pytest

from sim import platforms
from sim.directory import DirectoryPresentation
from sim.entries import KERNEL, Kind
from vm import kernels
from vm.machine import GuestError

KFD = "/sys/class/kfd/kfd/topology"


@pytest.fixture
def node(guest):
    mark = guest.log_mark()
    yield guest.present(platforms.mi300x())
    guest.unplug()
    assert guest.kernel_warnings(mark) == []


def device(node, gpu):
    return f"/sys/bus/pci/devices/{node.gpu(gpu).address}"


def differences(guest, node, root):
    """Where the guest's sysfs is unlike the same node's directory."""
    snapshot = node.snapshot()
    DirectoryPresentation(root).apply(node, snapshot, {})
    # The guest has no DRM core.
    left_out = "sys/class/drm/", "sys/devices/platform/"
    expected = {}
    for path, entry in snapshot.items():
        if not path.startswith("sys/") or path.startswith(left_out):
            continue
        if entry.kind == Kind.LINK:
            expected[f"/{path}"] = os.readlink(root / path)
        elif entry.kind == Kind.FILE:
            expected[f"/{path}"] = entry.errno or (root / path).read_bytes()
    actual = guest.inspect(expected)
    for path in expected:
        # Newer kernels name more uncorrectable errors.
        if path.endswith("fatal") and snapshot[path[1:]].owner == KERNEL:
            known = expected[path].splitlines(keepends=True)
            actual[path] = b"".join(filter(known.__contains__, actual[path].splitlines(True)))
    return {path: (actual[path], want) for path, want in expected.items() if actual[path] != want}


def test_sysfs_matches_the_directory(guest, node, tmp_path):
    assert differences(guest, node, tmp_path / "healthy") == {}
    with node.batch():
        node.drop_cable(0, 1)
        node.set_pcie_link(1, width=8, speed=16, hop=1)
        node.add_aer_errors(2, 5)
        node.stop_answering(3)
        node.suspend(4)
        node.bind(5, "vfio-pci")
        node.remove(6)
        node.repartition("DPX", 7)
    # Linux 6.1 does not cache this one, and so reads it from the silent device.
    uncached = {"/" + node.path(3, "max_link_speed")} if guest.kernel.series == "6.1" else set()
    assert differences(guest, node, tmp_path / "broken").keys() == uncached
    assert not guest.exists(device(node, 6))
    assert not guest.exists(f"{device(node, 5)}/gpu_metrics")
    with node.batch():
        node.answer_again(3)
        node.resume(4)
        node.bind(5)
        node.add(6)
    assert differences(guest, node, tmp_path / "mended") == {}


def test_the_driver_unloads_by_itself_and_the_devices_stay(guest, node):
    files = [f"{device(node, 7)}/{name}" for name in ("gpu_metrics", "xgmi_hive_info/xgmi_hive_id")]
    files.append(f"{KFD}/generation_id")
    before = guest.inspect(files)
    guest.run("rmmod amdgpu")
    assert guest.inspect(files) == dict.fromkeys(files, errno.ENOENT)
    assert guest.read(f"{device(node, 7)}/vendor") == "0x1002\n"
    guest.run("modprobe amdgpu")
    assert guest.inspect(files) == before


def test_reads_fail_hang_and_are_counted(guest, node):
    node.begin_reset()
    with pytest.raises(OSError) as failure:
        guest.read(f"{device(node, 7)}/gpu_metrics")
    assert failure.value.errno == errno.EBUSY
    node.end_reset()

    path = f"{device(node, 0)}/vbios_version"
    node.deny_kernel_reads(0, "vbios_version")
    node.hang_reads(0, "vbios_version")
    assert node.read_counts(0)["vbios_version"] == 0
    with guest.spawn(["cat", path], user=guest.user) as reader:
        guest.wait_for(lambda: node.read_counts(0)["vbios_version"] == 1)
        assert reader.poll().returncode is None
        node.restore(0, "vbios_version")
        assert reader.wait().stdout.encode() == node.content(0, "vbios_version")


def test_an_injected_error_reaches_the_real_aer_driver(guest):
    def count():
        return int(guest.read(f"{directory}/aer_dev_correctable").split()[-1])

    directory = f"/sys/bus/pci/devices/{guest.bind_real_device()}"
    assert guest.exists(f"/sys/bus/pci/drivers/amdgpu/{guest.real_device}")
    before = count()
    guest.inject_aer_error()
    assert count() == before + 1
    guest.bind_real_device(None)


def test_an_installed_udev_rule_sees_the_gpus_arrive(guest, tmp_path):
    rule = tmp_path / "lib/udev/rules.d/99-harness.rules"
    rule.parent.mkdir(parents=True)
    rule.write_text('ACTION=="add", ATTR{class}=="0x038000", RUN+="/bin/touch /run/seen-%k"\n')
    guest.install(tmp_path)
    node = guest.present(platforms.pcie_only())
    guest.unplug()
    guest.run("rm /usr/lib/udev/rules.d/99-harness.rules")
    seen = guest.run("ls /run/seen-*").stdout.split()
    assert seen == [f"/run/seen-{address}" for address in node.addresses]


def test_commands_report_their_user_failures_and_timeouts(guest):
    assert guest.run("id -un", user=guest.user).stdout == f"{guest.user}\n"
    assert guest.run("exit 3", check=False).returncode == 3
    with pytest.raises(GuestError, match="no result"):
        guest.run("sleep 100", check=False, timeout=0.1)


def test_the_caches_that_the_module_uses_are_checked(guest):
    if guest.kernel.series not in kernels.HEADERS_METAPACKAGES:
        pytest.skip("KASAN checks this kernel's memory")
    files = [
        f"/sys/kernel/slab/{cache}/{check}"
        for cache in ("kmalloc-64", "kmalloc-4k", "kernfs_node_cache", "skbuff_head_cache")
        for check in ("poison", "red_zone", "sanity_checks")
    ]
    assert guest.inspect(files) == dict.fromkeys(files, b"1\n")


def test_node_exporter_answers(guest):
    assert "node_textfile_scrape_error 0" in guest.http_get("/metrics?collect[]=textfile")
