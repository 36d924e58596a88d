# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Encodes gpu_metrics. Whatever a sample does not provide reads all ones."""

import struct

FIXED_REVISIONS = ("1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6", "1.7", "1.8")
FIXED_SIZES = (80, 96, 104, 120, 288, 360, 1664, 2208, 3872)
_ = None
# Field: its id in 1.9, then its size and its offset in each fixed revision.
FIELDS = {
    "system_clock":           (8,  8, (8,  32, 32, 32, 32,  96,  24,   32,   32)),
    "firmware_timestamp":     (32, 8, (_,  _,  96, 96, 232, 304, 256,  288,  288)),
    "accumulation":           (9,  4, (_,  _,  _,  _,  _,   _,   32,   40,   40)),
    "pcie_width":             (16, 2, (74, 74, 74, 74, 48,  112, 60,   68,   68)),
    "pcie_speed":             (17, 2, (75, 76, 76, 76, 50,  114, 62,   70,   70)),
    "xgmi_width":             (18, 2, (_,  _,  _,  _,  52,  116, 64,   72,   72)),
    "xgmi_speed":             (19, 2, (_,  _,  _,  _,  54,  118, 66,   74,   74)),
    "pcie_bandwidth_total":   (22, 8, (_,  _,  _,  _,  64,  128, 80,   88,   88)),
    "pcie_bandwidth_now":     (23, 8, (_,  _,  _,  _,  72,  136, 88,   96,   96)),
    "recoveries":             (24, 8, (_,  _,  _,  _,  80,  144, 96,   104,  104)),
    "replays":                (25, 8, (_,  _,  _,  _,  88,  152, 104,  112,  112)),
    "replay_rollovers":       (26, 8, (_,  _,  _,  _,  96,  160, 112,  120,  120)),
    "naks_sent":              (27, 4, (_,  _,  _,  _,  _,   168, 120,  128,  128)),
    "naks_received":          (28, 4, (_,  _,  _,  _,  _,   172, 124,  132,  132)),
    "xgmi_read_kb":           (29, 8, (_,  _,  _,  _,  104, 176, 128,  136,  136)),
    "xgmi_write_kb":          (30, 8, (_,  _,  _,  _,  168, 240, 192,  200,  200)),
    "xgmi_status":            (31, 2, (_,  _,  _,  _,  _,   _,   _,    264,  264)),
    "partitions":             (38, 2, (_,  _,  _,  _,  _,   _,   306,  338,  338)),
    "other_end_recoveries":   (39, 4, (_,  _,  _,  _,  _,   _,   1656, 2200, 3864)),
}  # fmt: skip

U16, U32, U64 = 2, 4, 6
PLAIN, MHZ, CELSIUS, WATT, NS, TEN_NS, GT_S, TENTH_GT_S, GB_S, KB, PERCENT = range(11)


def _records(value_type, unit, *ids, count=1):
    return [(record_id, value_type, unit, count) for record_id in ids]


def _mi300_records(accumulation_type):
    return [
        *_records(U16, CELSIUS, 0, 1, 2),
        *_records(U16, WATT, 3),
        *_records(U16, PERCENT, 4, 5),
        *_records(U64, GB_S, 6),
        *_records(U64, PLAIN, 7),
        *_records(U64, NS, 8),
        *_records(accumulation_type, PLAIN, 9),
        *_records(U32, PLAIN, 10, 11, 12, 13, 14, 15),
        *_LINK_RATE_RECORDS,
        *_records(U32, PERCENT, 20, 21),
        *_records(U64, PERCENT, 22),
        *_records(U64, GB_S, 23),
        *_records(U64, PLAIN, 24, 25, 26),
        *_records(U32, PLAIN, 27, 28),
        *_records(U64, KB, 29, 30, count=8),
        *_records(U16, PLAIN, 31, count=8),
        *_records(U64, TEN_NS, 32),
        *_records(U16, MHZ, 33, count=8),
        *_records(U16, MHZ, 34, 35, 36, count=4),
        *_records(U16, MHZ, 37),
        *_records(U32, PLAIN, 39),
        *_ENGINE_RECORDS,
        *_records(U64, PERCENT, 43, count=8),
        *_records(U64, PLAIN, 44, 45, 46, 47, count=8),
        *_records(U16, CELSIUS, 48, count=8),
        *_records(U16, CELSIUS, 50, count=4),
        *_records(U16, CELSIUS, 51, count=8),
    ]


_LINK_RATE_RECORDS = [
    *_records(U16, PLAIN, 16),
    *_records(U16, TENTH_GT_S, 17),
    *_records(U16, PLAIN, 18),
    *_records(U16, GT_S, 19),
]
_ENGINE_RECORDS = [
    *_records(U32, PERCENT, 40, count=8),
    *_records(U16, PERCENT, 41, count=40),
    *_records(U16, PERCENT, 42, count=4),
]
_SMU15_RECORDS = [
    *_records(U16, CELSIUS, 0, 1, 2),
    *_records(U16, CELSIUS, 48, count=12),
    *_records(U16, CELSIUS, 49, 50, count=2),
    *_records(U16, CELSIUS, 51, count=8),
    *_records(U16, WATT, 3),
    *_records(U16, PERCENT, 4, 5),
    *_records(U64, GB_S, 6),
    *_records(U64, PLAIN, 7),
    *_records(U64, NS, 8),
    *_records(U64, PLAIN, 9, 10, 11, 12, 13, 14),
    *_records(U32, PLAIN, 15),
    *_LINK_RATE_RECORDS,
    *_records(U64, PLAIN, 20, 21),
    *_records(U64, PLAIN, 22, count=2),
    *_records(U32, GB_S, 23, count=2),
    *_records(U64, PLAIN, 24, 25, 26, 27, 28),
    *_records(U16, PLAIN, 31, count=8),
    *_records(U64, KB, 29, 30),
    *_records(U64, TEN_NS, 32),
    *_records(U16, MHZ, 33, count=8),
    *_records(U16, MHZ, 34, count=2),
    *_records(U16, MHZ, 35, 36, count=4),
    *_records(U16, MHZ, 37, count=2),
    *_records(U64, PLAIN, 39),
    *_ENGINE_RECORDS,
    *_records(U64, PLAIN, 43, 44, 45, 46, 47, count=8),
]
RECORD_LAYOUTS = {
    "1.9": _mi300_records(U64),
    "1.9-dkms": _mi300_records(U32),
    "1.9-smu15": _SMU15_RECORDS,
}
REVISIONS = (*FIXED_REVISIONS, *RECORD_LAYOUTS)
UNKNOWN_REVISION_SIZE = 512


def _pack(values, size):
    ones = (1 << 8 * size) - 1
    return b"".join((ones if v is None else v & ones).to_bytes(size, "little") for v in values)


def _header(size, revision):
    major, minor = revision.partition("-")[0].split(".")
    return struct.pack("<HBB", size, int(major), int(minor))


def _encode_fixed(revision, sample):
    column = FIXED_REVISIONS.index(revision)
    blob = bytearray(_header(FIXED_SIZES[column], revision).ljust(FIXED_SIZES[column], b"\xff"))
    for name, value in sample.items():
        _, size, offsets = FIELDS[name]
        if revision == "1.0" and name in ("pcie_width", "pcie_speed"):
            size = 1
        if (offset := offsets[column]) is not None:
            packed = _pack(value if isinstance(value, list) else [value], size)
            blob[offset : offset + len(packed)] = packed
    return bytes(blob)


def _encode_records(revision, sample):
    by_id = {FIELDS[name][0]: value for name, value in sample.items()}
    body = struct.pack("<i", len(RECORD_LAYOUTS[revision]))
    for record_id, value_type, unit, count in RECORD_LAYOUTS[revision]:
        values = by_id.get(record_id)
        if not isinstance(values, list):
            values = [values] * count
        elif count == 1:
            values = [sum(value or 0 for value in values)]
        body += struct.pack("<Q", count | record_id << 10 | value_type << 20 | unit << 24)
        body += _pack(values, 1 << value_type // 2)
    return _header(4 + len(body), revision) + body


def encode(revision, sample):
    """`sample` maps names in FIELDS to a number, or to a list with one for each slot."""
    if revision in FIXED_REVISIONS:
        return _encode_fixed(revision, sample)
    if revision in RECORD_LAYOUTS:
        return _encode_records(revision, sample)
    # Zeros, so that a reader who guesses at a known layout sees every link down.
    return _header(UNKNOWN_REVISION_SIZE, revision).ljust(UNKNOWN_REVISION_SIZE, b"\0")
