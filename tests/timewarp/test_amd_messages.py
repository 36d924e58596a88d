# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What amdgpu's lines mean, as each version words them and as a later one might."""

from sim import kmsg, platforms

AT = "socket: 2, die: 1,"
BOOT = "socket: 0, aid: 1, fw_status: 0x1a,"
FOUND = "hardware errors detected in"

MEANINGS = {
    "fatal": [
        f"{{12}} {AT} 1 new uncorrectable {FOUND} xgmi_wafl block",
        f"{{12}}{AT} 2 new uncorrectable {FOUND} xgmi_wafl block",
        f"amdgpu: socket: 1, die: 0 3 uncorrectable {FOUND} xgmi_wafl block",
        f"10 uncorrectable {FOUND} xgmi_wafl block",
        f"{{4}} {AT} 1 new uncorrectable {FOUND} pcs_xgmi block",
        f"{{4}} {AT} 1 new uncorrectable {FOUND} pcie_pl block",
        f"{{4}} {AT} 1 new uncorrectable {FOUND} mpifoe block",
        f"amdgpu: 1 uncorrectable {FOUND} pcie_bif block",
        "[drm] *ERROR* {5} socket: 0, xcd: 0, XGMI block: uncorrected error on link 0",
        "{1} Uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!",
        "{1}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!",
        f"{BOOT} wafl link training failed",
        f"{BOOT} usr cp link training failed",
        "Fatal error during GPU init",
        "XGMI: Failed to get hive id",
        "XGMI: Failed to initialize xgmi session",
        "XGMI: Get topology for extended data failure on device 1, hive 2, ret -22",
        "XGMI: node 0x1, can not match hive 0x2 in the hive list.",
        "GPU reset(3) failed with error -62",
        "GPU reset end with ret = -19",
        "GPU mode1 reset failed",
        "GPU link reset failed",
        "asic reset on init failed",
        "xgmi reset on init: reset failed with error, -62",
        "PCIe error recovery failed, err:-25",
        "pci_channel_io_perm_failure: state(3)!!",
        "GPU jobs stop begin!. Source:  2",
        "VF is in an unrecoverable state. Runtime Services are halted.",
        "ERROR: GPU over temperature range(SW CTF) detected!",
        "ERROR: GPU HW Critical Temperature Fault(aka CTF) detected!",
    ],
    "corrected": [
        f"{{12}} {AT} 5 new correctable {FOUND} xgmi_wafl block",
        f"socket: 0, die: 0 7 correctable {FOUND} xgmi_wafl block, no user action is needed.",
        f"2 correctable {FOUND} pcie_bif block",
    ],
    "hint": [
        f"{{12}} {AT} 1 new poison consumption detected in xgmi_wafl block",
        f"{AT} 1 new deferred {FOUND} xgmi_wafl block",
        "WAFL PCS TrainingErr detected",
        "SMU: I'm not done with your previous command: SMN_C2PMSG_66:0x00000009",
        "SMU: response:0xFFFFFFFF for index:9 param:0x00000000 message:GetMetricsTable?",
        "SMU: bus error for message: GetMetricsTable(9) response:0xFFFFFFFF ",
        "socket: 0, aid: 1, hbm: 1, fw_status: 0x1a, memory training failed",
        "XGMI: Set pstate failure on device 1, hive 2, ret -22",
        "GPU pre asic reset failed with err, -110 for drm dev, 0000:05:00.0",
        "No support for XGMI hive yet...",
        "GPU recovery disabled.",
    ],
    "reset-begun": ["GPU reset begin!. Source:  2", "PCI error: slot reset callback!!"],
    "reset-done": ["GPU reset(1) succeeded!", "PCIe error recovery succeeded"],
    "lost": ["device lost from bus!"],
}

LOOK_ALIKES = [
    f"{{12}} {AT} 1 uncorrectable {FOUND} total in xgmi_wafl block",
    f"Total 4 uncorrectable {FOUND} xgmi_wafl block",
    f"{{12}} {AT} 1 poison consumption detected in total in xgmi_wafl block",
    f"{{12}} {AT} 0 new uncorrectable {FOUND} xgmi_wafl block",
    f"socket: 1, die: 1 0 uncorrectable {FOUND} xgmi_wafl block",
    *(f"{AT} 1 new uncorrectable {FOUND} {name} block" for name in ("umc", "athub", "ucie_pcs")),
    "{3} GPU reset for gfx RAS poison consumption is issued!",
    "{1} [Hardware Error]: Accelerator Check Architecture events logged",
    "[drm] UVD VCPU state may lost due to RAS ERREVENT_ATHUB_INTERRUPT",
    "[drm] *ERROR* dpcd_set_link_settings: DP link training failed",
    "Failed to register xgmi_wafl_pcs ras block!",
    "Failed to disallow XGMI power down",
    "XGMI RAS error query not supported",
    "XGMI: Add node 1, hive 0x12.",
    " Process xgmi uncorrect pid 4711 thread GPU CTF) detected pid 4711",
    "VM memory stats for proc xgmi uncorrect(7) task a(7) is non-zero when fini",
    "PCIE atomic ops is not supported",
    "Ring gfx_0.0.0 reset failed",
    "soft reset failed, will fallback to full reset!",
    "GPU reset end with ret = 0",
    "GPU mode1 reset",
    "VRAM is lost due to GPU reset!",
    "Reduce soft CTF limit to 95 (by an offset 5)",
    "SMU: unknown command: index:9 param:0x00000000 message:GetMetricsTable",
    "SMU is initialized successfully!",
]


def log(warp, *messages):
    warp.node.set_uptime(warp.uptime)
    warp.log.write(*(f"amdgpu {warp.node.addresses[0]}: {message}" for message in messages))
    warp.run(1)


def watch(warp):
    node = warp.watch(platforms.radeon())
    warp.log = kmsg.Log(node)
    return node


def recent(warp):
    return warp.describe()["announcements"]["recent"]


def test_each_line_has_its_meaning(warp):
    watch(warp)
    found = {}
    for meaning, messages in MEANINGS.items():
        for message in messages:
            before = recent(warp)
            log(warp, message)
            new = [each["meaning"] for each in recent(warp) if each not in before]
            if new != [meaning]:
                found[message] = new
    assert found == {}


def test_look_alike_lines_are_not_decoded(warp):
    watch(warp)
    log(warp, *LOOK_ALIKES)
    assert recent(warp) == []
    warp.expect()


def test_an_aer_line_under_the_drivers_name_is_left_to_its_own_decoder(warp):
    node = watch(warp)
    warp.log.write(*kmsg.aer(node.addresses[0], "Uncorrectable (Non-Fatal)", 1 << 14, 0, "amdgpu"))
    warp.run()
    assert [each["meaning"] for each in recent(warp)] == ["note"]


def test_a_fatal_error_in_the_unified_wording_is_one_critical_problem_until_the_reset(warp):
    gpu = watch(warp).addresses[0]
    log(warp, MEANINGS["fatal"][0], LOOK_ALIKES[0])
    (event,) = warp.expect(("driver-error", gpu))
    assert (event.severity, event.details["reason"]) == ("critical", "xgmi-error")
    log(warp, "GPU reset begin!. Source:  2", "GPU reset(1) succeeded!")
    warp.expect(("device-restored", gpu))


def test_a_virtual_functions_count_that_is_logged_after_the_reset_is_only_a_warning(warp):
    """A guest's driver logs the host's new errors whenever it is next asked for the counts."""
    node = warp.watch(platforms.ALL["mi300x_vf"]())
    warp.log = kmsg.Log(node)
    log(warp, "GPU reset begin!. Source:  5", "GPU reset(1) succeeded!")
    log(warp, f"1 uncorrectable {FOUND} xgmi_wafl block")
    (event,) = warp.expect(("driver-error", node.addresses[0]))
    assert (event.severity, event.details["reason"]) == ("warning", "xgmi-error")
