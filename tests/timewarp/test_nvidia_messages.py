# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The verdict on what NVIDIA's drivers log about a dying switch or GPU, and about links."""

import pytest

from sim import kmsg, platforms

HOT = 10004, "Thermal Slowdown Engaged | Temp higher than WARN Threshold"
COOL = 10005, "Thermal slowdown Disengaged"
OPTICS_HOT = 28001, "OSFP Thermal Warn Activated"
OPTICS_COOL = 28002, "OSFP Thermal Warn Deactivated"


def watch(warp, node, *backlog, **options):
    """Returns the node and a function that logs lines and lets them be judged."""
    node.in_directory(warp.directory / "sysroot")
    warp.node, log = node, kmsg.Log(node)
    node.set_uptime(warp.uptime)
    log.write(*backlog, **options)
    (warp.directory / "config").write_text("")
    warp.start()
    warp.run(2)

    def write(*lines):
        log.write(*lines)
        warp.run(2.5)

    return node, write


def health(warp):
    return warp.describe()["health"]


def test_a_dying_switch_is_critical_and_blames_no_gpu(warp):
    node, write = watch(warp, platforms.hgx_h200())
    port = node.cable(0, node.switches[3]).far.number
    messages = [
        (10006, "TSENSE OVERT Threshold reached. Shutting Down"),
        (10004, "PMGR OVERT Threshold reached. Shutting Down"),
        (10008, "Fatal, Firmware initialization failure (0x1/0x2, 0x0"),
        (22010, f"Fatal, Link {port:02} MINION Watchdog timer ran out"),
    ]
    for switch, message in zip(node.switches, messages, strict=True):
        write(kmsg.sxid(switch, *message), kmsg.sxid(switch, *COOL))
        (error,) = warp.expect(("driver-error", switch))
        assert (error.severity, error.details["reason"]) == ("critical", "switch-failed")
        assert "GPU" not in error.details["action"]


def test_a_thermal_warning_lasts_until_its_own_switch_has_cooled(warp):
    node, write = watch(warp, platforms.hgx_h200())
    switch, other = node.switches[:2]
    write(kmsg.sxid(switch, *HOT), kmsg.sxid(switch, *COOL), kmsg.sxid(switch, *HOT))
    write(kmsg.sxid(other, *COOL))
    warp.expect(("driver-error", switch))
    with warp.stopped():
        pass
    warp.wait(2 * 86400)
    assert warp.problems() == [("driver-error", switch, "switch-hot")]

    write(kmsg.sxid(switch, *COOL))
    warp.expect(("device-restored", switch))
    assert health(warp) == "ok"
    write(kmsg.sxid(switch, *HOT))
    assert warp.problems() == [("driver-error", switch, "switch-hot")]


def test_a_switch_may_have_been_hot_since_long_before_the_start(warp):
    node = platforms.hgx_h200()
    hot, cooled = node.switches[:2]
    lines = kmsg.sxid(hot, *HOT), kmsg.sxid(cooled, *HOT), kmsg.sxid(cooled, *COOL)
    watch(warp, node, *lines, age=7200)
    assert [event.subject for event in warp.events if event.severity != "info"] == [hot]
    assert warp.problems() == [("driver-error", hot, "switch-hot")]


@pytest.mark.parametrize("order", [1, -1])
def test_cooling_down_closes_no_other_warning(warp, order):
    node, write = watch(warp, platforms.hgx_h200())
    switch = node.switches[0]
    for message in [HOT, (31001, "Something new")][::order]:
        write(kmsg.sxid(switch, *message))
    write(kmsg.sxid(switch, *COOL))
    assert warp.problems() == [("driver-error", switch, "switch-error")]


@pytest.mark.parametrize("order", [1, -1])
def test_a_switch_and_its_optical_modules_cool_down_separately(warp, order):
    node, write = watch(warp, platforms.hgx_h200())
    switch = node.switches[0]
    first, last = [COOL, OPTICS_COOL][::order]
    write(kmsg.sxid(switch, *HOT), kmsg.sxid(switch, *OPTICS_HOT))
    with warp.stopped():
        pass
    write(kmsg.sxid(switch, *first))
    assert warp.problems() == [("driver-error", switch, "switch-hot")]
    write(kmsg.sxid(switch, *last))
    assert warp.problems() == []


def test_the_heat_of_an_excluded_switch_does_not_come_back(warp):
    node, write = watch(warp, platforms.hgx_h200())
    write(kmsg.sxid(node.switches[0], *HOT))
    with warp.stopped():
        (warp.directory / "config").write_text(f"[Daemon]\nExclude={node.switches[0]}\n")
    warp.wait(2 * 86400)
    assert [event.kind for event in warp.events].count("driver-error") == 1


def test_cool_modules_do_not_hide_heat_from_before_the_start(warp):
    node = platforms.hgx_h200()
    switch = node.switches[0]
    watch(warp, node, *(kmsg.sxid(switch, *m) for m in (HOT, OPTICS_HOT, OPTICS_COOL)), age=7200)
    assert warp.problems() == [("driver-error", switch, "switch-hot")]


def test_heat_outlasts_the_warning_that_took_its_place(warp):
    node, write = watch(warp, platforms.hgx_h200())
    switch = node.switches[0]
    write(kmsg.sxid(switch, *HOT), kmsg.sxid(switch, 31001, "Something new"))
    warp.wait(2 * 86400)
    assert warp.problems() == [("driver-error", switch, "switch-hot")]
    write(kmsg.sxid(switch, *COOL))
    assert warp.problems() == []


def test_links_that_are_switched_off_on_purpose_raise_no_alarm(warp):
    node, write = watch(warp, platforms.gb200_tray())
    a, b, c, d = node.addresses
    node.sleep_link(0, 3)
    write(kmsg.xid155(a, 3), kmsg.xid155(b, 3, fatal=False), kmsg.xid(c, 155, "anything"))
    node.set_bandwidth_mode(3, spare=range(9))
    write(*(kmsg.xid155(d, link) for link in range(9)))
    notes = warp.expect(*(("driver-error", gpu) for gpu in node.addresses))
    assert {note.severity for note in notes} == {"info"}
    assert health(warp) == "ok"


def test_a_shutdown_from_before_the_start_is_no_alarm(warp):
    node = platforms.gb200_tray()
    watch(warp, node, kmsg.xid155(node.addresses[0], 3), age=7200)
    assert warp.problems() == []


def test_a_shutdown_or_a_failed_start_during_a_release_is_no_alarm(warp):
    node, write = watch(warp, platforms.gb200_tray())
    warp.ask("release", 10)
    write(kmsg.xid155(node.addresses[0], 3), *kmsg.init_adapter_failed(node.addresses[1]))
    assert warp.problems() == []
    warp.run(10)
    assert health(warp) == "ok"


def test_a_link_that_xid_155_leaves_down_is_one_link_down(warp):
    node, write = watch(warp, platforms.gb200_tray())
    for gpu, line in enumerate(
        [kmsg.xid155(node.addresses[0], 3), kmsg.xid(node.addresses[1], 155, "anything")]
    ):
        node.drop_link(gpu, 3)
        write(line)
        (down,) = warp.expect(("link-down", node.link_id(gpu, 3)))
        assert (down.severity, down.details["cause"][:8]) == ("critical", "Xid 155:")


def test_a_fatal_xid_155_warns_if_the_link_is_back_and_stands_if_it_cannot_be_read(warp):
    node, write = watch(warp, platforms.gb200_tray())
    back, unread = node.addresses[:2]
    node.fail_calls(1)
    write(kmsg.xid155(back, 3), kmsg.xid155(unread, 3))
    severities = {e.subject: e.severity for e in warp.events if e.kind == "driver-error"}
    assert severities == {back: "warning", unread: "critical"}


def test_a_gpu_that_is_dead_at_its_probe_says_so_until_it_is_bound(warp):
    node = platforms.a100_mesh()
    gpu = node.addresses[1]
    node.unbind(1)
    failed = f"nvidia {gpu}: probe with driver nvidia failed with error -1"
    loaded = "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.65.06"
    watch(warp, node, kmsg.dead_at_probe(gpu), failed, loaded, age=7200)
    (error,) = (event for event in warp.events if event.subject == gpu)
    assert (error.severity, error.details["reason"]) == ("critical", "fell-off-bus")
    assert "in this system has fallen off the bus" in error.details["cause"]
    node.bind(1)
    warp.run(5)
    assert warp.problems() == []


def test_the_reason_for_a_refusal_is_the_cause_of_no_driver(warp):
    node = platforms.a100_mesh()
    gpu = node.addresses[1]
    node.unbind(1)
    failed = f"nvidia {gpu}: probe with driver nvidia failed with error -1"
    watch(warp, node, kmsg.invalid_bar(gpu), failed)
    (lost,) = (event for event in warp.events if event.subject == gpu)
    assert lost.details["reason"] == "no-driver"
    assert "is invalid: BAR0 is 0M" in lost.details["cause"]


def test_a_gpu_that_does_not_start_is_critical_until_it_is_read(warp):
    node = platforms.a100_mesh()
    gpu = node.addresses[1]
    node.fail_calls(1)
    watch(warp, node, *kmsg.init_adapter_failed(gpu))
    with warp.stopped():
        pass
    warp.run(60)
    assert warp.problems() == [("driver-error", gpu, "init-failed")]
    assert "RmInitAdapter failed! (0x62:0x65:1859)" in warp.events[0].details["cause"]
    node.behave()
    warp.run(35)
    assert health(warp) == "ok"


def test_a_start_that_failed_only_once_is_a_note(warp):
    node = platforms.a100_mesh()
    watch(warp, node, *kmsg.init_adapter_failed(node.addresses[1]), age=20)
    (note,) = warp.expect(("driver-error", node.addresses[1]))
    assert note.severity == "info"


def test_a_failed_start_is_no_alarm_for_a_gpu_that_is_passed_through(warp):
    node = platforms.a100_mesh()
    node.bind(1, "vfio-pci")
    watch(warp, node, *kmsg.init_adapter_failed(node.addresses[1]), age=20)
    assert warp.problems() == []


def test_passing_a_gpu_through_withdraws_its_failure_to_start(warp):
    node = platforms.a100_mesh()
    node.fail_calls(1)
    watch(warp, node, *kmsg.init_adapter_failed(node.addresses[1]))
    assert warp.problems() == [("driver-error", node.addresses[1], "init-failed")]
    node.bind(1, "vfio-pci")
    warp.run(5)
    assert warp.problems() == []


def test_without_nvml_only_a_repeated_failure_to_start_is_critical(warp):
    node = platforms.a100_mesh()
    gpu = node.addresses[1]
    node.install_library(None)
    _, write = watch(warp, node)
    write(*kmsg.init_adapter_failed(gpu))
    warp.run(35)
    assert warp.problems() == []
    write(*kmsg.init_adapter_failed(gpu))
    warp.run(35)
    assert warp.problems() == [("driver-error", gpu, "init-failed")]


def test_a_message_without_an_address_explains_a_fault_and_raises_none(warp):
    node, write = watch(warp, platforms.gb200_tray())
    write(kmsg.degraded(2, 3))
    warp.expect()
    node.drop_link(0, 3)
    warp.run(5)
    (down,) = warp.expect(("link-down", node.link_id(0, 3)))
    assert "GPU2 marked Degraded" in down.details["cause"]

    node.drop_link(1, 4)
    write(kmsg.xid155(node.addresses[1], 4))
    (down,) = warp.expect(("link-down", node.link_id(1, 4)))
    assert down.details["cause"].startswith("Xid 155")


def test_a_fall_counts_once_with_its_xid_and_also_without(warp):
    node, write = watch(warp, platforms.a100_mesh())
    a, b = node.addresses[:2]
    fell = "NVRM: GPU {}: GPU has fallen off the bus.".format
    write(kmsg.xid79(a), fell(a), fell(b))
    warp.expect(("device-lost", a), ("device-lost", b))
    recent = warp.describe()["announcements"]["recent"]
    assert [(each["device"], each["topic"], each["count"]) for each in recent] == [
        (a, "xid", 1),
        (b, "nvidia", 1),
    ]
