# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What reads of amdgpu's files cost. `reads` counts them by path, while the node did not change."""

import math

RAS_FILES = "ras/aca_xgmi_wafl", "ras/xgmi_wafl_err_count"
# A guest's driver asks its host for the RAS counts at most this often.
HOST_REQUEST_SECONDS = 5


def _count(reads, gpu, *names):
    return sum(reads[f"bus/pci/devices/{gpu.address}/{name}"] for name in names)


def log_lines(gpu, reads):
    """A message to a hung SMU logs one line, and a failure to get the metrics table another."""
    if not gpu.smu_errno or gpu.resetting:
        return 0
    lines = 2 * _count(reads, gpu, "gpu_metrics", "gpu_busy_percent")
    # The older RAS code of the MI300 asks the SMU once for each kind of error.
    if gpu.part.series == 300 and gpu.driver.ras == "legacy" and not gpu.part.virtual:
        lines += 2 * _count(reads, gpu, *RAS_FILES)
    return lines


def host_requests(gpu, reads, seconds):
    if not gpu.part.virtual:
        return 0
    return min(_count(reads, gpu, *RAS_FILES), math.ceil(seconds / HOST_REQUEST_SECONDS))


def unguarded_accesses(gpu, reads):
    """Reads that reach the GPU's registers even while it resets."""
    partition = [] if gpu.driver.guards_partition_mode else ["current_compute_partition"]
    return _count(reads, gpu, "pcie_replay_count", *partition)
