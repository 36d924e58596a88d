# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the PCI core and the firmware log, and where errors are counted."""

import pytest

from sim import kmsg, platforms
from sim.pci import firmware_record


def watch(warp):
    node = warp.watch(platforms.pcie_only())
    return node, kmsg.Log(node), node.addresses[0], node.function(0).parent.address


def counters(warp, link):
    return warp.describe()["links"][link]["counters"]


def heard(warp):
    recent = warp.describe()["announcements"]["recent"]
    return [(each["meaning"], each["device"], each["cause"]) for each in recent]


def test_errors_that_only_the_firmware_logs_are_counted_on_their_link(warp):
    node, log, gpu, port = watch(warp)
    log.write(*firmware_record(gpu), *firmware_record(port, "recoverable") * 2)
    warp.run(6)
    seen = counters(warp, f"{gpu}/pcie0")
    assert {name: count for name, count in seen.items() if count} == {
        "aer_correctable": 1,
        "peer_aer_nonfatal": 2,
    }
    warp.expect()

    # The kernel logs at most two records in five seconds.
    for _ in range(45):
        warp.wait(55)
        log.write(*firmware_record(gpu) * 24)
        warp.run(5)
    (event,) = warp.expect(("link-errors", f"{gpu}/pcie0"))
    assert "Firmware reports a correctable PCIe error" in event.details["cause"]
    with warp.stopped():
        pass
    warp.run(6)
    assert counters(warp, f"{gpu}/pcie0")["aer_correctable"] == 1 + 45 * 24


def test_an_error_that_the_kernel_counts_too_is_counted_once(warp):
    node, log, gpu, _ = watch(warp)
    for _ in range(2):
        log.write(*firmware_record(gpu))
        warp.run(1)
        log.write(
            f"xe {gpu}: AER: aer_status: 0x00000040, aer_mask: 0x00000000",
            f"xe {gpu}:    [ 6] BadTLP                ",
        )
        node.add_aer_errors(0, 5)
        warp.run(6)
    assert counters(warp, f"{gpu}/pcie0")["aer_correctable"] == 10


def test_errors_are_observed_only_where_the_kernel_gets_them(warp):
    def coverage():
        return [each["coverage"]["pcie_errors"] for each in warp.describe()["devices"].values()]

    node = platforms.pcie_only()
    node.function(0).ancestors()[-1].firmware_first = True
    warp.watch(node)
    assert coverage() == ["unsupported", "unsupported", "observed", "observed"]
    assert warp.describe()["health"] == "ok"
    node.set_hosting("guest")
    with warp.stopped():
        pass
    assert coverage() == ["unsupported"] * 4


STATUS = "  device [8086:0bda] error status/mask=00000020/00000000"
FATAL = "severity=Uncorrectable (Fatal), type=Transaction Layer, (Receiver ID)"
RECEIVED = "pcieport {port}: AER: Multiple Uncorrectable (Fatal) error message received from {gpu}"
FATAL_LINES = {
    "containment": [
        "pcieport {port}: DPC: containment event, status:0x1f05, ERR_FATAL received from {gpu}"
    ],
    "failed reset": ["pcieport {port}: AER: subordinate device reset failed"],
    "no details, 6.12": [RECEIVED, "pcieport {port}: AER: found no error details for {gpu}"],
    "no details, 7.2": [f"{RECEIVED} (no details found"],
    "CXL": [f"xe {{gpu}}: CXL Bus Error: {FATAL}", f"xe {{gpu}}: {STATUS}"],
    "mixed with another error": [
        f"xe {{gpu}}: PCIe Bus Error: {FATAL}",
        "nvme 0000:77:00.0: PCIe Bus Error: severity=Correctable, type=Physical Layer",
        f"xe {{gpu}}: {STATUS}",
    ],
    "reworded": [
        "xe {gpu}: AER: PCIe bus error: severity = uncorrected fatal",
        "xe {gpu}: AER: device [8086:0bda] status/mask=0x00000020/0x00000000",
    ],
    "firmware": firmware_record("{gpu}", "fatal", number="{{7}}"),
}


@pytest.mark.parametrize("case", FATAL_LINES)
def test_a_fatal_error_is_critical_though_the_link_reads_up(warp, case):
    _, log, gpu, port = watch(warp)
    log.write(*(line.format(gpu=gpu, port=port) for line in FATAL_LINES[case]))
    warp.run(2)
    assert warp.problems() == [("driver-error", gpu, "pcie-error")]
    assert warp.describe()["health"] == "critical"


def test_what_the_core_logs_of_a_dying_device_is_a_cause_and_no_event(warp):
    node, log, gpu, port = watch(warp)
    of_port = [
        "pciehp: Slot(3): Power fault",
        "pciehp: Slot(3): No link",
        "pciehp: Slot(3): Cannot train link: status 0x1801",
        "pciehp: pciehp_isr: no response from device",
        "Data Link Layer Link Active not set in 100 msec",
        "broken device, retraining non-functional downstream link at 2.5GT/s",
        "EDR: EDR event received",
        "AER: device recovery failed",
    ]
    of_gpu = [
        "not ready 65535ms after bus reset; giving up",
        "Unable to change power state from D3cold to D0, device inaccessible",
    ]
    log.write(*(f"pcieport {port}: {line}" for line in of_port))
    log.write(*(f"xe {gpu}: {line}" for line in of_gpu))
    warp.run(2)
    assert [
        (meaning, device, cause.split(": ", 1)[1]) for meaning, device, cause in heard(warp)
    ] == [("hint", gpu, line) for line in of_port + of_gpu]
    warp.expect()
    node.stop_answering(0)
    warp.run(2)
    assert "Power fault" in warp.expect(("device-lost", gpu))[0].details["cause"]


def test_lines_that_only_look_like_errors_raise_nothing(warp):
    _, log, gpu, port = watch(warp)
    of_port = [
        "DPC: error containment capabilities: Int Msg #0, RPExt+ PoisonedTLP+ SwTrigger+",
        "DPC: enabled with IRQ 26",
        "AER: enabled with IRQ 26",
        "AER: device recovery successful",
        f"AER: found no error details for {gpu}",
        f"AER: Uncorrectable (Fatal) error message received from {gpu}",
        "AER: Uncorrectable (Fatal) error message received from 0000:77:00.0 (no details found",
        "AER: aer_uncor_severity: 0x00462030",
        STATUS,
        "pciehp: Slot #3 AttnBtn- PwrCtrl- MRL- AttnInd- PwrInd- HotPlug+ Surprise+",
        "pciehp: Slot(3): Card present",
        "pciehp: Slot(3): Button press: canceling request to power off",
        "removing 2.5GT/s downstream link speed restriction",
    ]
    log.write(
        *(f"pcieport {port}: {line}" for line in of_port),
        f"xe {gpu}: not ready 1023ms after FLR; waiting",
        f"xe {gpu}: process 'DPC: containment event' hung",
        *firmware_record(gpu, "fatal", number=""),
        *firmware_record(gpu, "info"),
        *firmware_record(gpu, "fatal", section="memory error"),
        *firmware_record("0000:77:00.0", "fatal"),
        *(f"amdgpu {gpu}: {line}" for line in firmware_record(gpu, "fatal")),
    )
    warp.run(6)
    assert heard(warp) == []
    warp.expect()


@pytest.mark.parametrize("away", [0, 1])
@pytest.mark.parametrize("driver", ["vfio-pci", None])
def test_a_shared_link_that_is_cut_fails_a_gpu_that_is_in_use(warp, away, driver):
    node, log, _, _ = watch(warp)
    node.unbind(away)
    if driver:
        node.bind(away, driver)
    warp.run(2)
    root_port = node.function(0).ancestors()[-1].address
    log.write(FATAL_LINES["containment"][0].format(port=root_port, gpu=node.addresses[away]))
    warp.run(2)
    assert warp.problems() == [("driver-error", node.addresses[1 - away], "pcie-error")]
