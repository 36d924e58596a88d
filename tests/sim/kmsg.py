# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The kernel log of a node in a directory, and the lines that drivers write to it."""

import re

KERNEL, USER = 0, 1
NO_WORDS = " 0x00000000" * 5
NO_LINK_MASK = "NVRM: knvlinkUpdatePostRxDetectLinkMask_IMPL: Failed to update Rx Detect Link mask!"


def escape(text):
    return re.sub(r"[^ -\[\]-~]", lambda match: f"\\x{ord(match[0]):02x}", text)


class Log:
    def __init__(self, node):
        self.node = node
        self.sequence = 0

    def record(self, text, facility=KERNEL, age=0):
        usec = round((self.node.host.uptime - age) * 1e6)
        self.sequence += 1
        return f"{8 * facility + 4},{self.sequence - 1},{usec},-;{escape(text)}\n"

    def append(self, data):
        with open(self.node.root / "dev/kmsg", "a") as stream:
            stream.write(data)

    def write(self, *lines, **options):
        self.append("".join(self.record(line, **options) for line in lines))

    def reboot(self):
        self.node.reboot()
        (self.node.root / "dev/kmsg").write_text("")
        self.sequence = 0


def xid(gpu, code, text, process=None):
    who = "" if process is None else f"pid=4711, name={process}, "
    return f"NVRM: Xid (PCI:{gpu.removesuffix('.0')}): {code}, {who}{text}"


def xid74(gpu, link, first_word=0, **options):
    words = ", ".join(map(hex, [first_word, 0, 0 if first_word else 0x10000, 0, 0, 0, 0]))
    return xid(gpu, 74, f"NVLink: fatal error detected on link {link}({words})", **options)


def xid79(gpu):
    return xid(gpu, 79, "GPU has fallen off the bus.")


def xid145(gpu, link, **options):
    text = f"RLW_SRC_TRACK Nonfatal XC1 i0 Link {link:02} (0x040988e2{NO_WORDS})"
    return xid(gpu, 145, text, **options)


def xid149(gpu, link, why=2):
    text = f"NETIR_LINK_EVT  Fatal   XC0 i0 Link {link:02} ({why << 20 | 0x405C6:#010x}{NO_WORDS})"
    return xid(gpu, 149, text)


def xid154(gpu, action, before=0):
    change = f"from {before:#x} (Something) to {action:#x} (Something)"
    return xid(gpu, 154, f"GPU recovery action changed {change}")


def xid155(gpu, link, fatal=True):
    severity = " Fatal  " if fatal else "Nonfatal"
    text = f"NVLINK_SW_DEFINED_ERROR {severity} XC0 i0 Link {link:02} : Link Down While Active.\n"
    return xid(gpu, 155, text)


def nvrm(*lines):
    """One printk is one record, however many lines it has."""
    return "\n".join(f"NVRM: {line}" for line in lines)


def dead_at_probe(gpu):
    return nvrm(
        f"The NVIDIA GPU {gpu}",
        "(PCI ID: 10de:2335) installed in this system has",
        "fallen off the bus and is not responding to commands.",
    )


def invalid_bar(gpu):
    return nvrm(
        "This PCI I/O region assigned to your NVIDIA device is invalid:",
        f"BAR0 is 0M @ 0x0 (PCI:{gpu})",
    )


def init_adapter_failed(gpu):
    return [
        nvrm(f"GPU {gpu}: RmInitAdapter failed! (0x62:0x65:1859)"),
        nvrm(f"GPU {gpu}: rm_init_adapter failed, device minor number 0"),
    ]


def degraded(instance, link):
    text = f"GPU{instance} marked Degraded. Error originated on linkId {link}!"
    return nvrm(f"knvlinkSetDegradedMode_IMPL: {text}")


def sxid(switch, code, text):
    return f"nvidia-nvswitch0: SXid (PCI:{switch}): {code}, {text}"


def amdgpu(gpu, text):
    return f"amdgpu {gpu}: amdgpu: {text}"


def ras(gpu, count, kind):
    errors = f"{count} new {kind} hardware errors detected in xgmi_wafl block"
    return f"amdgpu {gpu}: {{3}}socket: 1, die: 0, {errors}"


def aer(device, severity, status, mask=0, driver="pcieport"):
    prefix = f"{driver} {device}:"
    return [
        f"{prefix} PCIe Bus Error: severity={severity}, type=Physical Layer, (Receiver ID)",
        f"{prefix}   device [8086:2030] error status/mask={status:08x}/{mask:08x}",
    ]
