# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""QEMU, and the channel to the agent in it. A guest that dies or hangs makes every call fail."""

import concurrent.futures
import dataclasses
import itertools
import json
import os
import socket
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

from . import agent, initramfs, rootfs
from .kernels import cached, tool

BOOT_TIMEOUT = 240
# Multiplies the time limits, for a slow kernel.
PATIENCE = int(os.environ.get("GPULINK_PATIENCE", 1))
PRODUCT_UUID = "6b1f0c52-7d3e-4a98-b5c4-2e90a1d7f368"
KERNEL_ARGUMENTS = (
    "console=ttyS0 loglevel=5 panic=-1 oops=panic log_buf_len=8M mitigations=off "
    "cryptomgr.notests no_timer_check tsc=reliable pcie_ports=native slub_debug=FZP "
    "systemd.unit=multi-user.target systemd.show_status=error "
    # QEMU reuses its translation of a library only if each process has it at the same address.
    "norandmaps nokaslr "
    # Bookkeeping that nothing here looks at.
    "init_on_alloc=0 psi=0 audit=0 udev.children_max=2"
)
# The simulator has bus 0 from slot 8 on, and the buses below these.
REAL_ROOT_PORT, REAL_DEVICE = "0000:fd:00.0", "0000:fe:00.0"
CXL_ROOT_PORT, CXL_DEVICE, CXL_SLOT = "0000:fb:00.0", "0000:fc:00.0", 7
REAL_PCIE_DEVICES = (
    "pxb-pcie,id=expander,bus_nr=0xfd,bus=pcie.0,addr=4",
    "pcie-root-port,id=root-port,bus=expander,chassis=1",
    "e1000e,bus=root-port,romfile=",
    "pxb-cxl,id=cxl-bridge,bus_nr=0xfb,bus=pcie.0,addr=5",
    f"cxl-rp,id=cxl-port,bus=cxl-bridge,chassis=2,slot={CXL_SLOT}",
)


class GuestError(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Setup:
    """How a guest differs from the usual one. Later options override earlier ones."""

    root_image: Callable[[], Path] = rootfs.image
    qemu_options: tuple[str, ...] = ()
    kernel_arguments: str = ""
    # Paths below /etc that become links to /dev/null.
    masked: tuple[str, ...] = ()


def _qemu(kernel, accelerator):
    return [
        "setpriv", "--pdeathsig", "KILL", tool("qemu-system-x86_64"),
        "-M", "q35,sata=off,smbus=off,i8042=off,cxl=on", "-accel", accelerator, "-cpu", "qemu64",
        "-smp", "2", "-m", "1G", "-nodefaults", "-display", "none", "-no-reboot",
        "-kernel", str(kernel.image),
    ]  # fmt: skip


def kvm_works(kernel):
    """In a nested machine /dev/kvm may open and then hang, so see a kernel get through its boot."""

    def probe(directory):
        command = [*_qemu(kernel, "kvm"), "-serial", "stdio", "-append", "console=ttyS0 panic=-1"]
        try:
            result = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=8
            )
        except subprocess.TimeoutExpired:
            return
        if b"Unable to mount root" in result.stdout:
            (directory / "works").touch()

    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    host_boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return (cached(f"kvm-{host_boot}", probe) / "works").exists()


class Machine:
    def __init__(self, kernel, directory, setup):
        directory.mkdir(parents=True, exist_ok=True)
        self.console = directory / "console.log"
        self.accelerator = os.environ.get("GPULINK_ACCEL") or (
            "kvm" if kvm_works(kernel) else "tcg"
        )
        self._failure = None
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._hello = concurrent.futures.Future()
        self._waiting = {0: self._hello}

        with concurrent.futures.ThreadPoolExecutor() as pool:
            root = pool.submit(setup.root_image)
            archive = initramfs.build(kernel, directory, setup.masked)
        self._socket, theirs = socket.socketpair()
        self._monitor, their_monitor = socket.socketpair()
        self._monitor_lines = None
        command = [
            *_qemu(kernel, self.accelerator),
            "-initrd", str(archive), "-serial", "stdio",
            "-uuid", PRODUCT_UUID,
            "-append", f"{KERNEL_ARGUMENTS} {setup.kernel_arguments}",
            "-drive", f"file={root.result()},format=raw,if=none,id=root,snapshot=on,cache=unsafe",
            "-device", "virtio-blk-pci,drive=root,bus=pcie.0,addr=2",
            "-device", "virtio-serial-pci,max_ports=2,bus=pcie.0,addr=3",
            "-chardev", f"socket,id=agent,fd={theirs.fileno()}",
            "-device", "virtserialport,chardev=agent",
            "-chardev", f"socket,id=monitor,fd={their_monitor.fileno()}",
            "-mon", "monitor,mode=control",
            "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off",
            *(word for device in REAL_PCIE_DEVICES for word in ("-device", device)),
            *setup.qemu_options,
        ]  # fmt: skip
        with theirs, their_monitor, open(self.console, "wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno(), their_monitor.fileno()],
            )
        threading.Thread(target=self._receive_replies, daemon=True).start()
        self._await(self._hello, BOOT_TIMEOUT, "booting")

    def _receive_replies(self):
        try:
            with self._socket.makefile("rb") as stream:
                while True:
                    number, *reply = agent.receive(stream)
                    self._waiting.pop(number).set_result(reply)
        except (EOFError, OSError):
            self._failure = self._failure or "the guest has stopped"
        with self._lock:
            for waiter in self._waiting.values():
                waiter.set_result(("dead", None))

    def _error(self):
        tail = self.console.read_text(errors="replace").splitlines()[-60:]
        return GuestError("\n".join([f"{self._failure}; {self.console} ends:", *tail]))

    def _await(self, waiter, timeout, activity):
        try:
            outcome, value = waiter.result(timeout * PATIENCE)
        except concurrent.futures.TimeoutError:
            outcome = "dead"
            self._time_out(activity)
        if outcome == "dead":
            raise self._error()
        if outcome == "errno":
            raise OSError(*value)
        if outcome == "error":
            raise GuestError(value)
        return value

    def _time_out(self, activity):
        self._failure = self._failure or f"the guest hung while {activity}"
        self.stop()

    def call(self, name, *arguments, timeout=120):
        """Call a function of the agent. No answer in time ends the guest: its state is unknown."""
        waiter, number = concurrent.futures.Future(), next(self._numbers)
        activity = f"serving {name}{arguments!r:.200}"
        # A frozen guest stops reading too, which would block a large request for ever.
        watchdog = threading.Timer(timeout * PATIENCE, self._time_out, [activity])
        watchdog.start()
        try:
            with self._lock:
                if self._failure:
                    raise self._error()
                self._waiting[number] = waiter
                self._socket.sendall(agent.encode((number, name, arguments)))
        except OSError:
            self._failure = self._failure or "the guest has stopped"
            raise self._error() from None
        finally:
            watchdog.cancel()
        return self._await(waiter, timeout, activity)

    def monitor(self, command, **arguments):
        """Give QEMU a command of QMP, and return its answer."""
        if not self._monitor_lines:
            self._monitor.settimeout(60)
            self._monitor_lines = self._monitor.makefile()
            self.monitor("qmp_capabilities")
        self._monitor.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        for reply in map(json.loads, self._monitor_lines):
            if "error" in reply:
                raise GuestError(f"{command}: {reply['error']['desc']}")
            if "return" in reply:
                return reply["return"]
        raise self._error()

    def stop(self):
        self._process.kill()
        self._process.wait()
        self._monitor.close()
