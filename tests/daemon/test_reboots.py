# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What is remembered across restarts and reboots, and what is judged against it."""

import signal

import pytest

from sim import platforms

from .harness import summary


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stop", "kill"])
def test_a_restart_repeats_no_event_and_keeps_the_problems(daemon, how):
    node = daemon.watch(platforms.mi300x())
    link, path = node.link_ids(0, 1)[0], node.path_id(0, 1)
    node.drop_cable(0, 1)
    opened = daemon.expect(("link-down", link), ("path-weight-increased", path))
    store_id = daemon.get("StoreId")

    with daemon.stopped(how):
        pass
    daemon.expect_silence()
    assert daemon.problems() == daemon.events() == opened
    assert daemon.get("StoreId") == store_id
    assert daemon.link(link)["counters"]["down_events"] == 1

    with daemon.stopped(how):
        node.mend_cable(0, 1)
    up, _ = daemon.expect(("link-up", link), ("path-restored", path))
    assert (up.sequence, up.details["closes"]) == (3, 1)


def test_totals_never_fall(daemon):
    node = platforms.mi300x()
    node.send(0, 1, 1000)
    daemon.watch(node)
    link = node.link_ids(0, 1)[0]

    def total_becomes(kilobytes):
        daemon.wait_for(lambda: daemon.link(link)["counters"]["transmit_bytes"] == kilobytes * 1024)

    node.clear_counters()
    node.send(0, 1, 10)
    total_becomes(1010)
    with daemon.stopped():
        node.send(0, 1, 5)
    total_becomes(1015)
    with daemon.stopped():
        node.reboot()
        node.send(0, 1, 2000)
    total_becomes(3015)
    assert "# TYPE gpulink_link_transmit_bytes_total counter" in daemon.wait_for(
        lambda: daemon.metric("gpulink_running") == [1] and daemon.textfile.read_text()
    )


@pytest.mark.timewarp
@pytest.mark.parametrize("kernel", ["6.1", "7.2"])
def test_a_driver_weight_that_is_higher_after_a_reboot(daemon, kernel):
    node = daemon.watch(platforms.mi210(kernel=kernel))
    path = node.path_id(0, 1)
    with daemon.stopped():
        node.reboot(dead=(0, 1), uptime=30)
    (grown,) = daemon.expect(("path-weight-increased", path))
    assert (grown.details["old_weight"], grown.details["new_weight"]) == (15, 30)
    assert grown.details["reason"] == "driver-weight"
    assert daemon.path(path)["driver_weight"] == 30

    with daemon.stopped():
        node.reboot(uptime=30)
    daemon.expect(("path-restored", path))


@pytest.mark.timewarp
@pytest.mark.parametrize("outcome", ["more-hops", "weight-0"])
def test_a_link_that_is_dead_at_load(daemon, outcome):
    node = daemon.watch(platforms.mi300x())
    with daemon.stopped():
        node.reboot(dead=(0, 1), outcome=outcome)
    down, _ = daemon.expect(
        ("link-down", node.link_ids(0, 1)[0]), ("path-weight-increased", node.path_id(0, 1))
    )
    assert down.details["peer"] == node.link_ids(0, 1)[1]
    daemon.expect_silence()


@pytest.mark.timewarp
@pytest.mark.parametrize("platform, kernel", [("mi300x", "7.2"), ("mi100", "6.1")])
def test_a_hive_that_does_not_form_isolates_its_gpus(daemon, platform, kernel):
    node = daemon.watch(platforms.ALL[platform](kernel=kernel))
    with daemon.stopped():
        node.reboot(dead=(0, 1), outcome="no-hive")
    daemon.expect(*[("device-isolated", gpu) for gpu in sorted(node.addresses)])
    daemon.expect_silence()
    with daemon.stopped():
        node.reboot()
    daemon.expect(*[("device-restored", gpu) for gpu in sorted(node.addresses)])


@pytest.mark.timewarp
def test_a_failed_probe_loses_its_gpu(daemon):
    node = daemon.watch(platforms.mi300x())
    with daemon.stopped():
        node.reboot(dead=(0, 1), outcome="failed-probe")
    (lost,) = daemon.expect(("device-lost", node.addresses[1]))
    daemon.expect_silence()
    assert (lost.details["reason"], daemon.get("Health")) == ("no-driver", "critical")
    assert daemon.device(node.addresses[1])["state"] == "unbound"


def test_a_gpu_that_is_missing_after_a_reboot(daemon):
    node = daemon.watch(platforms.mi300x())
    with daemon.stopped():
        node.reboot(missing=[5])
    (lost,) = daemon.expect(("device-lost", node.addresses[5]))
    assert lost.details["reason"] == "device-removed"
    daemon.expect_silence()


@pytest.mark.timewarp
@pytest.mark.parametrize("files", [{}, {"xgmi_files": set()}], ids=["with-hops", "kfd-alone"])
def test_a_change_of_partition_mode_raises_nothing(daemon, files):
    node = daemon.watch(platforms.mi300x(**files))
    node.repartition("DPX", 3)
    daemon.wait_for(lambda: daemon.device(node.addresses[3])["partition_mode"] == "DPX")
    with daemon.stopped():
        node.repartition("CPX")
        node.reboot()
    daemon.expect_silence()
    description = daemon.describe()
    assert {device["partition_mode"] for device in description["devices"].values()} == {"CPX"}
    assert {(p["weight"], p["driver_weight"]) for p in description["paths"].values()} == {(15, 15)}


def test_links_train_after_a_boot_but_not_for_ever(daemon):
    node = platforms.mi300x()
    node.set_uptime(20)
    node.drop_cable(0, 1)
    node.drop_cable(2, 3)
    daemon.watch(node)
    daemon.expect_silence()
    assert daemon.link(node.link_ids(0, 1)[0])["health"] == "training"
    assert daemon.get("Health") == "unknown"

    node.mend_cable(2, 3)
    daemon.wait_for(lambda: daemon.link(node.link_ids(2, 3)[0])["health"] == "ok")
    with daemon.stopped():
        node.drop_cable(2, 3)
    daemon.expect(
        ("link-down", node.link_ids(2, 3)[0]), ("path-weight-increased", node.path_id(2, 3))
    )

    node.set_uptime(181)
    down, _ = daemon.expect(
        ("link-down", node.link_ids(0, 1)[0]), ("path-weight-increased", node.path_id(0, 1))
    )
    assert down.details["reason"] == "link-not-trained"


def test_a_driver_reload_raises_nothing(daemon):
    node = daemon.watch(platforms.mi300x())
    node.unload_driver()
    daemon.wait_for(lambda: daemon.device(node.addresses[0])["state"] == "unbound")
    with node.batch():
        node.load_driver()
        node.drop_cable(0, 1)
    daemon.wait_for(lambda: daemon.link(node.link_ids(0, 1)[0])["state"] == "down")
    daemon.settle()
    node.mend_cable(0, 1)
    daemon.wait_for(lambda: daemon.get("Health") == "ok")
    assert summary(daemon.events()) == []
