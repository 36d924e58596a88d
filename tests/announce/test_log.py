# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Following the log: where it starts and resumes, what it misses, and storms."""

import pathlib
import re
import signal

import pytest

from sim import kmsg, platforms

STORM = 100_000


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_resumes_where_the_last_run_stopped(rig, how):
    node = rig.watch(platforms.a100_mesh())
    first, second = node.addresses[:2]
    rig.write_log(kmsg.xid74(first, 1))
    rig.expect(("driver-error", first))
    rig.daemon.call("Acknowledge", "s", "")
    rig.expect(("device-restored", first))
    with rig.daemon.stopped(how):
        rig.write_log(kmsg.xid74(second, 2), age=3600)
    (missed,) = rig.expect(("driver-error", second))
    assert missed.severity == "critical"
    rig.expect_no_more()


def test_a_new_boot_is_read_from_its_start(rig):
    node = rig.watch(platforms.mi300x(), *["noise"] * 50)
    gpu = node.addresses[0]
    with rig.daemon.stopped():
        rig.log.reboot()
        rig.write_log(
            kmsg.amdgpu(gpu, "socket: 0, aid: 0, fw_status: 0x4, xgmi link training failed")
        )
    (error,) = rig.expect(("driver-error", gpu))
    assert error.details["reason"] == "training-failed"


def test_what_was_logged_just_before_the_first_start_counts(rig):
    node = platforms.a100_mesh()
    rig.watch(node, kmsg.xid79(node.addresses[0]), age=20)
    rig.expect(("device-lost", node.addresses[0]))


def test_an_old_error_does_not_fail_a_node_on_which_gpulink_is_new(rig):
    node = platforms.a100_mesh()
    reloaded, doubtful, mild = node.addresses[:3]
    backlog = [
        kmsg.xid79(reloaded),
        "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.65.06",
        kmsg.xid79(doubtful),
        kmsg.xid145(mild, 1),
    ]
    rig.watch(node, *backlog, age=7200)
    (warning,) = rig.expect(("driver-error", doubtful))
    assert (warning.severity, warning.details["reason"]) == ("warning", "logged-earlier")
    rig.expect_no_more()


def test_half_a_record_a_replaced_file_and_a_missing_one(rig):
    def coverage():
        rows = rig.daemon.describe()["announcements"]["coverage"]
        return {row["source"]: row["status"] for row in rows}

    node = rig.watch(platforms.mi300x())
    path, (a, b) = node.root / "dev/kmsg", node.addresses[:2]
    assert (coverage()["kernel_log"], coverage()["tracepoint_aer"]) == ("observed", "unsupported")
    record = rig.log.record(kmsg.ras(a, 1, "uncorrectable"))
    rig.log.append(record[:50])
    rig.daemon.describe()
    rig.log.append(record[50:])
    rig.expect(("driver-error", a))

    path.unlink()
    rig.daemon.wait_for(lambda: coverage()["kernel_log"] == "unsupported")
    rig.log.sequence += 7
    rig.write_log(kmsg.ras(b, 1, "uncorrectable"))
    rig.expect(("driver-error", b))
    assert rig.daemon.describe()["announcements"]["dropped"] == {"log": 7, "tracepoint": 0}


@pytest.mark.plain
def test_a_storm_is_counted_exactly_and_hides_no_fatal_error(rig):
    def private_kib():
        status = pathlib.Path(f"/proc/{rig.daemon.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])

    def count():
        return sum(each["count"] for each in rig.announcements() if each["device"] == noisy)

    node = rig.watch(platforms.gb200_tray())
    noisy, failing = node.addresses[:2]
    lines = [kmsg.xid145(noisy, link) for link in range(10)]
    rig.write_log(*lines * 100)
    rig.expect(("driver-error", noisy))
    before = private_kib()

    half = lines * (STORM // 20)
    rig.write_log(*half, kmsg.xid79(failing), *half)
    assert rig.daemon.get("Source") == "direct"
    rig.expect(("device-lost", failing))
    rig.wait_until_judged()
    grown = private_kib() - before
    assert count() == STORM + 1000
    rig.expect_no_more()
    # A sanitizer keeps what is freed.
    assert grown < 1024 or "sanitized" in str(rig.daemon.command()[0])


def test_a_backlog_spares_an_excluded_gpu(rig):
    node = platforms.a100_mesh()
    gpu, node.peers = node.addresses[0], dict
    rig.watch(node, kmsg.xid(gpu, 119, "Timeout"), config=f"[Daemon]\nExclude={gpu}\n")
    rig.expect_no_more()


def test_a_fault_that_was_cured_while_the_daemon_was_away_is_only_told(rig):
    node = rig.watch(platforms.a100_mesh())
    gpu = node.addresses[0]
    with rig.daemon.stopped():
        rig.write_log(kmsg.xid74(gpu, 1), "NVRM: loading NVIDIA UNIX x86_64 Kernel Module", age=30)
    (note,) = rig.expect(("driver-error", gpu))
    assert note.severity == "info"

    rig.daemon.wait_for(lambda: rig.daemon.link(f"{gpu}/nvlink1")["state"] == "up")
    node.drop_link(0, 1)
    rig.resample(0)
    (down,) = rig.expect(("link-down", f"{gpu}/nvlink1"))
    assert "cause" not in down.details


def test_an_old_word_of_a_switch_may_be_from_a_reset_that_nobody_saw(rig):
    node = rig.watch(platforms.hgx_h200())
    port = node.cable(1, node.switches[0])
    line = kmsg.sxid(node.switches[0], 20034, f"Fatal, Link {port.far.number} LTSSM Fault Up")
    with rig.daemon.stopped():
        rig.write_log(line, age=3600)
    (error,) = rig.expect(("driver-error", node.addresses[1]))
    assert (error.severity, error.details["reason"]) == ("warning", "logged-earlier")
