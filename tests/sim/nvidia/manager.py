# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The fabric manager, as the driver and systemd show it."""

import dataclasses

from ..entries import KERNEL, directory, file

# NV0000_CTRL_GET_SYSTEM_FABRIC_STATUS
SKIP, UNINITIALIZED, IN_PROGRESS, INITIALIZED = 1, 2, 3, 4
UNIT = "nvidia-fabricmanager.service"


@dataclasses.dataclass
class Manager:
    """`place` is "service", "container", "elsewhere" (a host or a rack), or None if not needed.

    Whether it registers with the driver from Hopper on is not known, so `registers` can be false.
    """

    place: str | None
    before_hopper: bool
    running: bool = True
    ready: bool = True
    registers: bool = True
    mode: int = 0

    @property
    def status(self):
        if not self.place:
            return SKIP
        if self.place == "elsewhere":
            # Before Hopper, a guest's driver learns of switches from links that are trained.
            trained = INITIALIZED if self.running and self.ready else SKIP
            return trained if self.before_hopper else UNINITIALIZED
        if not self.running or not self.registers:
            return UNINITIALIZED
        return INITIALIZED if self.ready else IN_PROGRESS

    def entries(self):
        entries = {
            "run/nvml/fabric-status": file(KERNEL, self.status),
            "sys/fs/cgroup/system.slice": directory(KERNEL),
        }
        if self.place == "service":
            settings = (
                f"# FABRIC_MODE=1 is for guests\nFABRIC_MODE={self.mode}\nFABRIC_MODE_RESTART=1"
            )
            entries["usr/share/nvidia/nvswitch/fabricmanager.cfg"] = file(KERNEL, settings)
            entries[f"etc/systemd/system/multi-user.target.wants/{UNIT}"] = file(KERNEL, b"")
            if self.running:
                entries[f"sys/fs/cgroup/system.slice/{UNIT}"] = directory(KERNEL)
        return entries
