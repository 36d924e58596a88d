# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The history when counters come and go, parts vanish, the clock is wrong or the file is odd."""

import pytest

from sim import kmsg, pci, platforms

from .test_history import DAY, HOUR, MINUTE, history, next_minute, part, replay


@pytest.fixture
def node(warp):
    node = warp.watch(platforms.a100_mesh())
    warp.run(15)
    return node


@pytest.fixture
def nic(warp):
    nic = warp.watch(platforms.pcie_with_nics()).nics[0]
    warp.run(15)
    return nic


def timeouts_file(nic):
    return nic.port_file("hw_counters/local_ack_timeout_err")


def timeouts(explanation, nic):
    return part(explanation, nic.link_id)["growth"].get("ack_timeouts", 0)


def restore(warp, nic):
    warp.node.restore(*timeouts_file(nic))
    warp.run(70)


def test_a_counter_that_was_unreadable_is_not_charged_to_the_job_in_which_it_returns(warp, nic):
    since = next_minute(warp)
    with warp.job("blind"):
        warp.node.fail_reads(*timeouts_file(nic))
        nic.count(local_ack_timeout_err=20_000)
        warp.run(20)
    with warp.job("next"):
        restore(warp, nic)
        nic.count(local_ack_timeout_err=1)
    assert timeouts(warp.explain(job="next"), nic) == 1
    assert timeouts(warp.explain(since), nic) == 20_001


def test_a_job_whose_counters_were_unreadable_does_not_look_clean(warp, nic):
    with warp.job("blind"):
        warp.node.fail_reads(*timeouts_file(nic))
        warp.run(20)
    restore(warp, nic)
    with warp.job("later"):
        warp.run(6)
    (gap,) = warp.explain(job="blind")["unwatched"]
    assert (gap["reason"], gap["subject"]) == ("unseen", nic.address)
    assert "ack_timeouts" in gap["message"]
    assert not warp.explain(job="later")["unwatched"]


def test_counters_that_have_never_been_readable_do_not_look_clean(warp):
    node = platforms.pcie_with_nics()
    nic = node.nics[0]
    for name in nic._port_files():
        if "counters/" in name:
            node.fail_reads(*nic.port_file(name))
    warp.watch(node)
    with warp.job("blind"):
        warp.run(20)
    (gap,) = warp.explain(job="blind")["unwatched"]
    assert gap["subject"] == nic.address and "port_counters" in gap["message"]


def test_traffic_that_cannot_be_read_is_not_low(warp):
    node = warp.watch(platforms.hgx_h200_nics())
    warp.run(2)
    with warp.job("j"):
        for name in "port_xmit_data", "port_rcv_data":
            node.fail_reads(*node.nics[2].port_file(f"counters/{name}"))
        warp.run(11)
        warp.idle(10 * MINUTE)
        for nic in node.nics:
            nic.count(port_xmit_data=1 << 40, port_rcv_data=1 << 40)
    assert not warp.explain(job="j")["suspects"]


def test_a_counter_that_is_read_late_after_a_kill_is_not_counted_twice(warp, nic):
    since = next_minute(warp)
    nic.count(local_ack_timeout_err=500)
    warp.run(11)
    next_minute(warp)
    with warp.stopped(crash=True):
        warp.node.fail_reads(*timeouts_file(nic))
    next_minute(warp)
    restore(warp, nic)
    assert timeouts(warp.explain(since), nic) == 500


def test_the_counts_of_a_boot_are_no_evidence_if_they_are_read_late(warp, nic):
    since = next_minute(warp)
    with warp.rebooted():
        nic.count(local_ack_timeout_err=20_000)
        warp.node.fail_reads(*timeouts_file(nic))
    warp.run(20)
    restore(warp, nic)
    assert not warp.explain(since)["suspects"]


def test_the_counts_of_a_boot_are_no_evidence_after_a_restart_either(warp, node):
    since = next_minute(warp)
    with warp.rebooted():
        node.install_library(None)
        replay(warp, 800)
    warp.run(20)
    with warp.stopped():
        node.install_library(node.branch)
    warp.run(2)
    explanation = warp.explain(since)
    assert part(explanation, node.link_id(0, 0))["growth"] == {"replays": 800}
    assert not explanation["suspects"]


def test_the_first_errors_that_only_the_firmware_logs_are_growth(warp):
    node = platforms.pcie_only()
    node.remove_file(0, "aer_dev_correctable")
    warp.watch(node)
    log = kmsg.Log(node)
    warp.run(15)
    with warp.job("j"):
        log.write(*pci.firmware_record(node.addresses[0]) * 2)
        warp.run(6)
    assert part(warp.explain(job="j"), node.pcie_link_ids(0)[0])["growth"] == {"aer_correctable": 2}


def test_errors_during_a_stop_are_evidence(warp, node):
    since = next_minute(warp)
    with warp.stopped(seconds=MINUTE):
        replay(warp, 800)
    warp.run(2)
    assert [each["subject"] for each in warp.explain(since)["suspects"]] == [node.link_id(0, 0)]


def test_what_grew_before_a_pause_stays_in_its_minute(warp, node):
    minute = next_minute(warp)
    replay(warp, 9)
    warp.wait(HOUR)
    warp.run()
    assert part(warp.explain(minute, minute + MINUTE), node.link_id(0, 0))["growth"] == {
        "replays": 9
    }


def test_a_board_that_is_swapped_keeps_its_last_minute(warp, node):
    since = next_minute(warp)
    replay(warp, 40)
    node.remove(0)
    warp.run(2)
    node.replace_gpu(0)
    node.add(0)
    warp.run(12)
    parts = [p for p in warp.explain(since)["parts"] if p["subject"] == node.link_id(0, 0)]
    assert [each["growth"] for each in parts] == [{"replays": 40}, {}]


def test_a_problem_is_found_on_both_sides_of_a_step_back(warp, node):
    node.drop_cable(0, 1)
    warp.run(3)
    with warp.job("across"):
        with warp.job("before"):
            warp.run()
        warp.step(-8 * HOUR)
        with warp.job("after"):
            warp.run()
    (open_finding,) = warp.explain()["findings"]
    assert "to_usec" not in open_finding
    with warp.stopped():
        pass
    node.mend_cable(0, 1)
    warp.run(3)
    for job in "before", "after", "across":
        (finding,) = warp.explain(job=job)["findings"]
        assert finding["problems"] == open_finding["problems"]
        assert finding["from_usec"] < finding["to_usec"]


def test_a_problem_that_opens_with_no_clock_is_not_found_in_earlier_jobs(warp, node):
    with warp.job("healthy"):
        warp.run()
    warp.power_cycle()
    lost, warp.wall_clock = warp.wall_clock - 1000, 1000
    node.reboot(uptime=warp.uptime)
    warp.start()
    warp.run(2)
    node.stop_answering(3)
    warp.run(3)
    warp.step(round(lost))
    warp.run()
    assert warp.explain()["findings"] and not warp.explain(job="healthy")["findings"]


@pytest.mark.full
def test_a_crash_loop_does_not_push_out_the_days_before_it(warp):
    node = warp.watch(platforms.a100_pcie())
    warp.run(2)
    since = next_minute(warp)
    node.add_pcie_errors(0, replays=5)
    warp.run(11)
    for _ in range(520):
        warp.wait(40)
    warp.idle(16 * DAY)
    assert part(warp.explain(since), node.addresses[0])["growth"] == {"pcie_replays": 5}


def test_a_query_that_fails_does_not_cost_the_history(warp, node):
    """As one would with an SQLite that lacks a function."""
    with warp.stopped(), history(warp) as db:
        db.execute("DROP INDEX days_by_time")
    assert "failure" in warp.ask("explain", "0 0")
    assert not (warp.directory / "state/gpulink.db.history.damaged").exists()
