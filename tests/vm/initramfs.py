# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The initramfs. It mounts the shared root, and adds to it what belongs to one kernel."""

import hashlib
import lzma
import os
import shutil
from pathlib import Path

from .kernels import cached, run, tool

HERE = Path(__file__).resolve().parent
DRIVER_SOURCE = HERE.parent / "sim/driver"
BOOT_MODULES = ("virtio_pci", "virtio_blk", "virtio_console", "crc32c_generic", "ext4")
# With what they depend on, these are all of Debian's modules that the guest has: so no real GPU
# driver, and depmod stays quick.
GUEST_MODULES = ("aer_inject", "autofs4", "binfmt_misc", "crc32_generic", "rdma_rxe", "veth")
# Newer kernels have neither, and need neither.
OPTIONAL_MODULES = {"crc32c_generic", "crc32_generic"}

INIT = """#!/busybox sh
set -e
/busybox mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do /busybox insmod "$module"; done
/busybox mount -t ext4 -o noatime /dev/vda /root
/busybox cp -a /additions/. /root/
exec /busybox switch_root /root /sbin/init
"""
AGENT_UNIT = """[Unit]
Description=Test agent
DefaultDependencies=no
FailureAction=poweroff-immediate

[Service]
ExecStart=/usr/bin/python3 -I /usr/local/lib/agent.py
StandardError=kmsg
"""


def _digest(paths):
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:12]


def simulator_modules(kernel):
    def build(directory):
        shutil.copytree(DRIVER_SOURCE, directory, dirs_exist_ok=True)
        # A make that runs the tests must not pass its options and its variables on to this one.
        environment = {"PATH": os.environ["PATH"]}
        make = "make", f"-j{os.cpu_count()}", "-C", kernel.kdir, f"M={directory}"
        run(*make, *kernel.simulator_variables, env=environment)

    # The debug kernel keeps its release when it is built again, and refuses the old modules' BTF.
    name = f"gpusim-{kernel.release}-{_digest([kernel.image, *DRIVER_SOURCE.iterdir()])}"
    return sorted(cached(name, build).glob("*.ko"))


def _with_dependencies(kernel, names):
    """Paths of modules in an order that loads. What is built in is left out."""
    paths = {
        path.name.partition(".")[0].replace("-", "_"): path
        for path in kernel.modules.glob("kernel/**/*.ko*")
    }
    built_in = (kernel.modules / "modules.builtin").read_text().replace("-", "_")
    ordered = {}

    def visit(name):
        name = name.replace("-", "_")
        if name and name not in ordered and f"/{name}.ko" not in built_in:
            for dependency in run(tool("modinfo"), "-F", "depends", paths[name]).split(","):
                visit(dependency.strip())
            ordered[name] = paths[name]

    for name in names:
        if name in paths or name not in OPTIONAL_MODULES:
            visit(name)
    return list(ordered.values())


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _copy_module(source, directory, prefix=""):
    content = source.read_bytes()
    content = lzma.decompress(content) if source.suffix == ".xz" else content
    _write(directory / (prefix + source.name.removesuffix(".xz")), content)


def _add_modules(kernel, additions):
    modules = additions / "usr/lib/modules" / kernel.release
    for path in _with_dependencies(kernel, GUEST_MODULES):
        _copy_module(path, modules / path.parent.relative_to(kernel.modules))
    for path in simulator_modules(kernel):
        _copy_module(path, modules / "simulator")
    for name in "modules.order", "modules.builtin", "modules.builtin.modinfo":
        shutil.copy(kernel.modules / name, modules)
    run(tool("depmod"), "--basedir", additions / "usr", kernel.release)


def build(kernel, directory, masked=()):
    """Returns the path of the archive, which is made afresh in `directory`."""
    tree = directory / "initramfs"
    shutil.rmtree(tree, ignore_errors=True)
    additions = tree / "additions"
    for name in "dev", "root":
        (tree / name).mkdir(parents=True)
    shutil.copy(tool("busybox"), tree)
    _write(tree / "init", INIT)
    for position, path in enumerate(_with_dependencies(kernel, BOOT_MODULES)):
        _copy_module(path, tree / "modules", prefix=f"{position:02}-")

    _add_modules(kernel, additions)
    _write(additions / "etc/machine-id", "0123456789abcdef0123456789abcdef\n")
    _write(additions / "etc/modules-load.d/gpusim.conf", "gpusim\n")
    _write(additions / "usr/local/lib/agent.py", (HERE / "agent.py").read_bytes())
    units = additions / "etc/systemd/system"
    _write(units / "agent.service", AGENT_UNIT)
    _write(units / "multi-user.target.d/agent.conf", "[Unit]\nWants=agent.service\n")
    for name in masked:
        path = additions / "etc" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to("/dev/null")

    run("chmod", "-R", "u=rwX,go=rX", tree)
    (tree / "init").chmod(0o755)
    archive = directory / "initramfs.cpio"
    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    run("cpio", "--create", "-H", "newc", "--owner=0:0", "-O", archive, input=names, cwd=tree)
    shutil.rmtree(tree)
    return archive
