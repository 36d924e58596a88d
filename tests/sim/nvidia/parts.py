# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""NVIDIA's GPUs, and the codes of its library."""

import enum
from typing import NamedTuple

VENDOR = 0x10DE
DRIVER_NAME = "nvidia"
SWITCH_DRIVER_NAME = "nvidia-nvswitch"
GPU_CLASS, VGA_CLASS = 0x030200, 0x030000
SWITCH_CLASS = 0x068000
PASCAL, VOLTA, AMPERE, HOPPER, BLACKWELL, RUBIN = 4, 5, 7, 9, 10, 13
INACTIVE, ACTIVE, SLEEP = 0, 1, 2
C2C_SPEED = 44712
# Bandwidth modes, by the kernel driver's numbers: one of Hopper's, and one of Blackwell's.
LEAST_BANDWIDTH, EIGHT_LINKS = 2, 8 << 3 | 5


class Error(enum.IntEnum):
    UNINITIALIZED = 1
    INVALID_ARGUMENT = 2
    NOT_SUPPORTED = 3
    NO_PERMISSION = 4
    NOT_FOUND = 6
    DRIVER_NOT_LOADED = 9
    TIMEOUT = 10
    GPU_IS_LOST = 15
    ARGUMENT_VERSION_MISMATCH = 25
    UNKNOWN = 999


class Part(NamedTuple):
    name: str
    device: int
    architecture: int
    version: str  # of NVLink
    links: int
    speed: int  # MB/s, one way
    pcie_speed: float
    c2c_links: int = 0
    class_code: int = GPU_CLASS


P100 = Part("Tesla P100-SXM2-16GB", 0x15F9, PASCAL, "1.0", 4, 20000, 8.0)
V100 = Part("Tesla V100-SXM3-32GB-H", 0x1DB8, VOLTA, "2.0", 6, 25781, 8.0)
A100_40GB = Part("NVIDIA A100-SXM4-40GB", 0x20B0, AMPERE, "3.0", 12, 25000, 16.0)
A100_80GB = Part("NVIDIA A100-SXM4-80GB", 0x20B2, AMPERE, "3.0", 12, 25000, 16.0)
A100_PCIE = Part("NVIDIA A100-PCIE-40GB", 0x20F1, AMPERE, "3.0", 12, 25000, 16.0)
GA102 = Part("NVIDIA GeForce RTX 3090", 0x2204, AMPERE, "3.1", 4, 14062, 16.0, 0, VGA_CLASS)
H100_PCIE = Part("NVIDIA H100 PCIe", 0x2331, HOPPER, "4.0", 18, 26562, 32.0)
H200 = Part("NVIDIA H200", 0x2335, HOPPER, "4.0", 18, 26562, 32.0)
H20 = H200._replace(name="NVIDIA H20", device=0x2329)
B200 = Part("NVIDIA B200", 0x2901, BLACKWELL, "5.0", 18, 53125, 32.0)
GB200 = Part("NVIDIA GB200", 0x2941, BLACKWELL, "5.0", 18, 53125, 32.0, c2c_links=5)
VR200 = Part("NVIDIA Graphics Device", 0x3041, RUBIN, "6.0", 36, 41000, 64.0)

# Where each generation keeps its counters, by gpulink's names for them.
COUNTER_CALLS = {
    "replays": 0, "recoveries": 1, "crc_errors": 2, "data_crc_errors": 3, "ecc_errors": 4,
}  # fmt: skip
NVLINK4_FIELDS = {"replays": 161, "recoveries": 162, "crc_errors": 163}
KIB_FIELDS = {"transmit_bytes": 138, "receive_bytes": 139}
NVLINK5_FIELDS = {
    "transmit_packets": 201, "transmit_bytes": 202, "receive_packets": 203, "receive_bytes": 204,
    "malformed_packets": 206, "buffer_overruns": 207, "receive_errors": 208,
    "receive_remote_errors": 209, "receive_general_errors": 210, "integrity_errors": 211,
    "transmit_discards": 212, "recovery_failures": 214, "recoveries": 215,
    "effective_errors": 219, "symbol_errors": 221,
    **{f"fec_bin{number}": 235 + number for number in range(16)},
}  # fmt: skip
C2C_FIELDS = {"crc_errors": 231, "replays": 232, "back_to_back_replays": 233}
PCIE_FIELDS = {"replays": 94, "replay_rollovers": 95}
HOPPER_PCIE_FIELDS = {"recoveries": 169, "naks_received": 174, "naks_sent": 177}
BER_FIELDS = {"effective": 220, "symbol": 222, "raw": 293}


def counter_calls(part):
    if part.architecture >= HOPPER:
        return {}
    return dict(list(COUNTER_CALLS.items())[: 5 if part.architecture == AMPERE else 4])


def counter_fields(part):
    if part.architecture >= BLACKWELL:
        return NVLINK5_FIELDS
    if part.architecture == HOPPER:
        return NVLINK4_FIELDS | KIB_FIELDS
    return KIB_FIELDS if part.architecture > PASCAL else {}


def pcie_fields(part):
    return PCIE_FIELDS | (HOPPER_PCIE_FIELDS if part.architecture >= HOPPER else {})
