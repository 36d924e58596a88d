# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What each kind of line is taken to mean."""

from sim import kmsg, platforms
from sim.kmsg import NO_WORDS, amdgpu, sxid, xid


def check(rig, cases):
    """Each case is its lines, and then None or the meaning, device, link and part of the cause."""
    for lines, expected in cases:
        before = {(each["cause"], each["usec"]) for each in rig.announcements()}
        rig.write_log(*([lines] if isinstance(lines, str) else lines))
        rig.wait_until_judged()
        new = [each for each in rig.announcements() if (each["cause"], each["usec"]) not in before]
        found = [(each["meaning"], each["device"], each.get("link")) for each in new]
        assert found == ([expected[:3]] if expected else []), lines
        assert not expected or expected[3] in new[0]["cause"], lines


def test_each_nvidia_line_gives_its_device_and_meaning(rig):
    node = rig.watch(platforms.hgx_h200())
    gpu, switch = node.addresses[0], node.switches[0]
    port = node.cable(2, switch)
    on_port = node.addresses[2], port.id
    words = "(0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0)"
    training = "NVLink: Link training failed for link"

    def on(link):
        return gpu, f"{gpu}/nvlink{link}"

    check(rig, [
        (kmsg.xid145(gpu, 8), ("note", *on(8), "Xid 145: RLW_SRC_TRACK")),
        (kmsg.xid145(gpu, 9), ("note", *on(9), "Link 09")),
        (kmsg.xid149(gpu, 1, why=38), ("warning", *on(1), "Xid 149")),
        (kmsg.xid74(gpu, 2, first_word=1 << 23), ("note", *on(2), "Xid 74")),
        (kmsg.xid74(gpu, 3, first_word=1 << 21), ("fatal", *on(3), "Xid 74")),
        (xid(gpu, 74, "NVLink: Failed to train link 4 to remote PCI:0000:07:00"),
         ("fatal", *on(4), "train")),
        (xid(gpu, 136, f"{training} 5{words}"), ("fatal", *on(5), "Xid 136")),
        (xid(gpu, 136, f"{training}s 0x40{words}"), ("fatal", *on(6), "Xid 136")),
        (xid(gpu, 136, f"{training}s 0x3{words}"), ("fatal", gpu, None, "links 0x3")),
        (xid(gpu, 137, "RLW_RXPIPE interrupt hit on link 11 on GPU0: PRIV Error"),
         ("corrected", *on(11), "PRIV")),
        (xid(gpu, 146, "a form that is yet to come, Link 7"), ("warning", gpu, None, "Xid 146")),
        (f"left open by another driver {kmsg.xid74(gpu, 12)}", ("fatal", *on(12), "Xid 74")),
        (kmsg.xid74(gpu, 13).replace("):", " GPU-I:01 GPU-CI:00):", 1), ("fatal", *on(13), "74")),
        (kmsg.xid74(gpu, 15).replace("PCI:", ""), ("fatal", *on(15), "Xid 74")),
        (kmsg.xid74(gpu, 16).replace("74, ", "74, pid=12, "), ("fatal", *on(16), "74: NVLink")),
        (xid(gpu, 173, "anything"), ("fatal", gpu, None, "Xid 173")),
        (sxid(switch, 20012, f"Non-fatal, Link {port.far.number:02} Short Error Rate"),
         ("warning", *on_port, "SXid 20012")),
        (sxid(switch, 24007, f"Fatal, Link {port.far.number:02} sourcetrack timeout (First)"),
         ("fatal", *on_port, "SXid 24007")),
        (sxid(switch, 23005, f"Fatal, Link {port.far.number:02} ingress overflow"),
         ("fatal", switch, None, "SXid 23005")),
        (sxid(switch, 22013, "Non-fatal, Link 200 Minion Link DLREQ interrupt"),
         ("corrected", switch, None, "SXid 22013")),
        (sxid(switch, 10004, "NVSWITCH Temperature 102C"), ("warning", switch, None, "102C")),
        (sxid(switch, 20034, "Severity 1 Engine instance 60 Sub-engine instance 00"), None),
        (sxid(switch, 20034, "Data {0x10000000, 0x10000000}"), None),
    ])  # fmt: skip


def test_what_concerns_no_link_of_ours_raises_nothing(rig):
    node = rig.watch(platforms.gb200_tray())
    gpu = node.addresses[0]
    forged = kmsg.xid79(gpu)
    rig.write_log(
        xid(gpu, 13, "Graphics SM Warp Exception on link 3", process="python"),
        xid(gpu, 31, "Ch 00000008, MMU Fault: ENGINE GRAPHICS"),
        xid(gpu, 45, "Ch 00000001 caused by previous Xid 149", process="python"),
        xid(gpu, 48, "An uncorrectable double bit error (DBE) has been detected"),
        xid(gpu, 790, "GPU has fallen off the bus."),
        xid(gpu, 2**32 + 79, "GPU has fallen off the bus."),
        kmsg.xid79("0000:77:00.0"),
        *kmsg.aer("0000:77:00.0", "Uncorrectable (Fatal)", 1 << 5, driver="nvme"),
        f"a.out[12]: segfault at 0 ip 1 sp 2 error 4 in {forged}[55+1000]",
        f" in {forged}[55+1000]",
        f'audit: type=1400 apparmor="DENIED" name="/tmp/{forged}"',
    )
    for facility in range(1, 24):
        rig.write_log(forged, facility=facility)
    rig.log.append(f" SUBSYSTEM={forged}\n{forged}\n,,,;{forged}\n\0\xff\n")
    rig.write_log("x" * 100_000 + forged)
    rig.expect_no_more()
    assert rig.announcements() == []
    assert rig.daemon.get("Health") == "ok"


def test_a_process_name_is_never_taken_for_a_link(rig):
    node = rig.watch(platforms.gb200_tray())
    gpu = node.addresses[0]
    names = [
        "Link 3",
        "a, Link 3, b",
        ", X Fatal XC0 i",
        "link 3(0x0",
        "\n\x1b[2J, Link 3",
        f"x, NETIR Fatal XC0 i0 Link 03 (0x0{NO_WORDS})",
    ]
    text = "Xid 145: RLW_SRC_TRACK Nonfatal"
    check(rig, [
        (kmsg.xid145(gpu, link, process=name), ("note", gpu, f"{gpu}/nvlink{link}", text))
        for link, name in enumerate(names, 10)
    ])  # fmt: skip
    timeout = "Timeout after 6s of waiting for RPC, function 10"
    check(rig, [(xid(gpu, 119, timeout, "a, Link 3"), ("fatal", gpu, None, f"119: {timeout}"))])


def test_each_amdgpu_and_pcie_line_gives_its_device_and_meaning(rig):
    node = rig.watch(platforms.mi300x())
    gpu = node.addresses[0]
    own, above = node.pcie_link_ids(0)[:2]
    port, far_port = (rig.daemon.link(link)["peer"] for link in (own, above))
    training = "socket: 0, aid: 1, fw_status: 0x1a, xgmi link training failed"
    old_count = "socket: 1, die: 0 2 uncorrectable hardware errors detected in xgmi_wafl block"

    def firmware(status, name, *more):
        lines = f"aer_status: {status:#010x}, aer_mask: 0x00000000", f"   [{name} (First)", *more
        return [f"pcieport {port}: AER: {line}" for line in lines]

    check(rig, [
        (kmsg.ras(gpu, 3, "correctable"), ("corrected", gpu, None, "3 new correctable")),
        (kmsg.ras(gpu, 0, "uncorrectable"), None),
        (kmsg.ras(gpu, 1, "uncorrectable").replace("xgmi_wafl", "umc"), None),
        (kmsg.ras(gpu, 1, "uncorrectable").replace("new ", "").replace("in x", "in total in x"),
         None),
        (amdgpu(gpu, "XGMI3X16 PCS CRCErr detected"), ("hint", gpu, None, "CRCErr")),
        (f"amdgpu {gpu}: SMU: No response msg_reg: 2", ("hint", gpu, None, "SMU")),
        (amdgpu(gpu, "XGMI: Add node 1, hive 0x12."), None),
        (f"i915 {gpu}: device lost from bus!", None),
        (kmsg.aer(gpu, "Corrected", 1 << 6 | 1 << 12 | 1, mask=1, driver="amdgpu"),
         ("corrected", gpu, own, f"AER correctable error 0x00001040 at {gpu}: BadTLP, Timeout")),
        (kmsg.aer(port, "Uncorrected (Non-Fatal)", 1 << 14), ("note", gpu, own, "CmpltTO")),
        (kmsg.aer(far_port, "Uncorrectable (Fatal)", 1 << 5), ("fatal", gpu, above, "SDES")),
        (f"amdgpu {gpu}: AER: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Inaccessible,",
         ("fatal", gpu, own, "AER fatal")),
        (firmware(1 << 7, " 7] BadDLLP"), ("corrected", gpu, own, "BadDLLP")),
        (firmware(1 << 12, "12] TLP", "aer_uncor_severity: 0x00000010"),
         ("note", gpu, own, ": TLP")),
        (firmware(1 << 4, " 4] DLP", "aer_uncor_severity: 0x00000010"), ("fatal", gpu, own, "DLP")),
        (f"pcieport {port}: pciehp: Slot(3): Link Down", ("hint", gpu, own, "Link Down")),
        (f"pcieport {port}: pciehp: Slot(3): Link Up", None),
        (amdgpu(gpu, old_count), ("fatal", gpu, None, "2 uncorrectable")),
        (amdgpu(gpu, training), ("fatal", gpu, None, "link training failed")),
        (amdgpu(gpu, "GPU reset(2) failed"), ("fatal", gpu, None, "reset(2) failed")),
        (amdgpu(gpu, "device lost from bus!"), ("lost", gpu, None, "amdgpu: device lost")),
    ])  # fmt: skip
