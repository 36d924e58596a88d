# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What mlx5 logs, in the words of Linux 6.1, 6.12 and 7.2."""

import pytest

from sim import kmsg, network, platforms

MODULE_ERROR = "Port module event[error]: module 0, Cable error, "
FATAL = "Fatal error 5 detected"
HUNG = "device's health compromised - reached miss count"
LOADING = "firmware version: 28.43.1014"
RESUMED = "mlx5_pci_resume Device state = 1 health sensors: 0 pci_status: 1. Done, err = "
LEAK = "timeout. Will cause a leak of a command resource"

FAULTS = {
    ("critical", "nic-firmware-fatal"): [
        FATAL,
        "Cold reset is required",
        "PCI slot is unavailable",
        "Health issue observed, unrecoverable hardware error, severity(3) ERROR:",
        "Health issue observed, HW fatal error\n, severity(3) ERROR:",
    ],
    ("critical", "reset-failed"): [
        "health recovery failed",
        "health recovery flow aborted, PCI reads still not working",
        "reset reload flow aborted, PCI reads still not working",
        "Driver is in error state. Unloading",
        "Firmware is not responsive (0xffff) after 2000 ms",
        "PCI link not ready (0x1041) after 2000 ms",
        "mlx5_pci_slot_reset: wait vital failed with error code: -110",
        RESUMED + "-5, device Failed",
    ],
    ("critical", "init-failed"): [
        "Firmware over 120000 MS in pre-initializing state, aborting",
        "Firmware over 2000 MS in initializing state, aborting",
    ],
    ("warning", "nic-firmware-hang"): [
        HUNG,
        "Device health is  Compromised: reached miss count 3",
        f"ACCESS_REG(0x805) {LEAK}",
        f"cmd[3]: CREATE_MKEY(0x200) Async, {LEAK}",
        "All CMD slots are stalled, aborting command",
    ],
    ("warning", "nic-firmware-error"): [
        "Health issue observed, firmware internal error, severity(3) ERROR:",
        "Health issue observed, unrecognized error, severity(2) CRITICAL:",
    ],
    ("warning", "nic-hot"): [
        "High temperature on sensors with bit set 0 1",
        "High temperature on sensors with bit set 0x0 0x1.",
        "Health issue observed, High temperature, severity(3) ERROR:",
        MODULE_ERROR + "High Temperature",
    ],
    ("warning", "nic-slot-power"): [
        MODULE_ERROR + "One or more network ports have been powered down due to "
        "insufficient/unadvertised power on the PCIe slot"
    ],
    ("info", "nic-slot-power"): ["Detected insufficient power on the PCIe slot (27W)."],
    ("info", "nic-firmware-error"): [
        "Health issue observed, firmware internal error, severity(5) NOTICE:"
    ],
    ("info", "nic-module-error"): [
        MODULE_ERROR + "Bad or shorted cable/module",
        MODULE_ERROR + "Power budget exceeded",
        MODULE_ERROR + "Unknown error",
    ],
}

HARMLESS = [
    LOADING,
    "504.112 Gb/s available PCIe bandwidth (32.0 GT/s PCIe x16 link)",
    "PCIe slot power capability was not advertised.",
    "PCIe slot advertised sufficient power (75W).",
    "Port module event: module 0, Cable plugged",
    "Port module event: module 1, Cable unplugged",
    "Port module event: module 1, Unknown status",
    "ACCESS_REG(0x805) op_mod(0x1) failed, status bad parameter(0x3), syndrome (0x1), err(-22)",
    "cmd[0]: ACCESS_REG(0x805) recovered after timeout",
    "cmd[0]: ACCESS_REG(0x805) No done completion",
    "Command completion arrived after timeout (entry idx = 0).",
    "Waiting for FW pre-initializing, timeout abort in 100s (0x87000000)",
    "Failed to create fw fatal reporter, err = -12",
    "health works are not permitted at this stage",
    "PCI Sync FW Update Reset Aborted.",
    "Live patch updated firmware version: 28.43.1016",
    "synd 0x10: High temperature",
    "NIC IFC still 7 after 2000ms.",
    "Shutdown was called",
    # Flow steering has failed to change a rule.
    "Fatal error during resize",
    "Fatal error, failed to disconnect matcher",
]


@pytest.fixture
def node(warp):
    node = platforms.pcie_with_nics("Ethernet")
    options = {"layer": "Ethernet", "gigabits": 25}
    node.management = network.add_lone_nic(node, 0x40, "mlx5_2", "eno1", **options)
    node.spare = network.add_lone_nic(node, 0x41, "mlx5_3", "ib3").unplug()
    node.log = kmsg.Log(warp.watch(node))
    return node


def say(warp, nic, *texts, function="poll_health"):
    warp.node.set_uptime(warp.uptime)
    warp.node.log.write(*(network.mlx5_line(nic, text, function) for text in texts))
    warp.run(2.2)


@pytest.mark.parametrize("severity, reason", FAULTS)
def test_each_fault_is_raised_with_advice_for_a_nic(warp, node, severity, reason):
    nic = node.nics[0]
    for text in FAULTS[severity, reason]:
        warp.events.clear()
        say(warp, nic, text)
        (event,) = warp.events
        found = event.kind, event.subject, event.severity, event.details["reason"]
        assert found == ("driver-error", nic.address, severity, reason), text
        assert "GPU" not in event.details["action"]
        assert event.details["cause"] == "mlx5: " + text.split("\n")[0]
        warp.ask("acknowledge", nic.address)
        warp.wait(120)


def test_routine_lines_other_drivers_and_nics_outside_the_fabric_raise_nothing(warp, node):
    nic = node.nics[0]
    for function in None, "mlx5_pcie_event":
        say(warp, nic, *HARMLESS, function=function)
    node.log.write(f"mlx4_core {nic}: {FATAL}", f"mlx5_core {nic} eth0: Link up")
    node.log.write(f"mlx5_core.sf mlx5_core.sf.2: poll_health:1:(pid 0): {FATAL}")
    for other in node.management, node.spare, "0000:77:00.2":
        say(warp, other, *(text for texts in FAULTS.values() for text in texts))
    warp.expect()
    assert warp.describe()["health"] == "ok"


@pytest.mark.parametrize(
    "recovery", ["health recovery succeeded", LOADING, RESUMED + "0, device recovered"]
)
@pytest.mark.parametrize("fault", [FATAL, HUNG])
def test_a_recovery_closes_the_problem_of_its_own_nic(warp, node, fault, recovery):
    nic, other = node.nics
    say(warp, nic, fault, "starting health recovery flow")
    say(warp, other, recovery, function=None)
    warp.expect(("driver-error", nic.address))
    say(warp, nic, recovery, function=None)
    warp.expect(("device-restored", nic.address))


def test_a_recovery_that_loads_the_firmware_and_then_fails_is_none(warp, node):
    nic = node.nics[0]
    say(warp, nic, FATAL)
    say(warp, nic, LOADING, "health recovery failed")
    assert warp.describe()["health"] == "critical"


@pytest.mark.parametrize(
    "text", ["Port module event: module 0, Cable unplugged", MODULE_ERROR + "High Temperature"]
)
def test_a_cables_message_is_the_cause_of_its_drop(warp, node, text):
    nic = node.nics[0]
    node.set_uptime(warp.uptime)
    node.log.write(network.mlx5_line(nic, text), f"mlx5_core {nic} eth0: Link down")
    # The log is read at each full second.
    warp.ask("jump", 1)
    nic.drop()
    warp.run(2)
    (event,) = warp.expect(("link-down", nic.link_id))
    assert event.details["cause"] == f"mlx5: {text}"


def test_a_failed_probe_is_the_cause_of_a_missing_driver(warp, node):
    nic = node.nics[0]
    node.unbind(nic.address)
    text = "Firmware over 120000 MS in pre-initializing state, aborting"
    say(warp, nic, text, "mlx5_init_one failed with error code -110")
    (event,) = warp.expect(("device-lost", nic.address))
    assert (event.details["reason"], event.details["cause"]) == ("no-driver", f"mlx5: {text}")
