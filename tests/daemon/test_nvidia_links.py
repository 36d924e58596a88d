# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""NVLink and C2C: drops, what only looks like a drop, and counters."""

import struct

import pytest

from sim import platforms
from sim.nvidia.answers import large_field, small_field
from sim.nvidia.parts import EIGHT_LINKS, LEAST_BANDWIDTH, Error
from sim.nvidia.watching import gaps, wait_for_counters, wait_for_link, watch

from .harness import summary

STATE_FIELD, RECEIVE_ERRORS_FIELD, TRANSMIT_BYTES_FIELD = 165, 208, 202


def test_a_direct_link_that_drops_is_one_event_and_keeps_its_peer(daemon):
    node = watch(daemon, platforms.a100_mesh())
    near, far = node.link_ids(1, 3, index=2)
    node.drop_cable(3, 1, index=2)
    (down,) = daemon.expect(("link-down", near))
    assert (down.details["peer"], down.details["confirmed"]) == (far, True)
    for end, peer in (near, far), (far, near):
        wait_for_link(daemon, end, state="down", health="failed", peer=peer)
        assert daemon.link(end)["counters"]["down_events"] == 1
    path = daemon.path(node.path_id(1, 3))
    assert (path["links"], path["bandwidth"]) == (3, 75e9)

    node.mend_cable(1, 3, index=2)
    daemon.expect(("link-up", near))
    assert daemon.problems() == []


def test_a_switched_link_that_drops_is_one_event_on_the_gpu(daemon):
    node = watch(daemon, platforms.hgx_h200())
    near, far = node.link_ids(5, node.switches[1])
    node.drop_cable(5, node.switches[1])
    (down,) = daemon.expect(("link-down", near))
    assert down.details["peer"] == far
    wait_for_link(daemon, far, state="down", health="failed")
    assert [daemon.path(node.path_id(0, other))["links"] for other in (4, 5)] == [18, 17]

    node.mend_cable(5, node.switches[1])
    daemon.expect(("link-up", near))
    wait_for_link(daemon, far, state="up", health="ok")


@pytest.mark.timewarp
@pytest.mark.parametrize(
    "name, link, peer",
    [("rubin_tray", 35, "nvfabric"), ("gb200_tray", "c2c4", "cpu1"), ("p100_power8", 3, "cpu1")],
)
def test_a_link_without_a_far_port_drops(daemon, name, link, peer):
    node = watch(daemon, platforms.ALL[name]())
    node.drop_link(3, link)
    (down,) = daemon.expect(("link-down", node.link_id(3, link)))
    assert down.details["peer"] == peer


@pytest.mark.timewarp
@pytest.mark.parametrize("name", ["a100_mesh", "hgx_h200", "gb200_tray"])
def test_a_gpu_without_nvlinks_is_one_device_isolated(daemon, name):
    node = watch(daemon, platforms.ALL[name]())
    node.isolate(2)
    daemon.expect(("device-isolated", node.addresses[2]))
    node.reconnect(2)
    daemon.expect(("device-restored", node.addresses[2]))
    daemon.expect_silence()


def test_a_lost_switch_is_one_event(daemon):
    node = watch(daemon, platforms.hgx_h200())
    node.lose_switch(1)
    daemon.expect(("device-lost", node.switches[1]))
    daemon.expect_silence()
    assert {path["links"] for path in daemon.describe()["paths"].values()} == {13}

    node.restore_switch(1)
    daemon.expect(("device-restored", node.switches[1]))
    daemon.expect_silence()
    assert daemon.get("Health") == "ok"


@pytest.mark.timewarp
def test_a_link_that_is_dead_after_a_reboot_is_missed(daemon):
    node = watch(daemon, platforms.hgx_b200())
    with daemon.stopped():
        node.reboot(dead_links=[(1, 7)], dead_gpus=[6])
    daemon.wait_for(lambda: len(daemon.problems()) >= 2)
    assert sorted(summary(daemon.events())) == [
        ("device-isolated", node.addresses[6]),
        ("link-down", node.link_id(1, 7)),
    ]


def test_links_that_were_never_up_are_unused(daemon):
    node = watch(daemon, platforms.a100_pcie())
    links = daemon.describe()["links"]
    assert {(links[port.id]["health"], links[port.id]["expected"]) for port in node.ports()} == {
        ("unused", False)
    }
    daemon.wait_for(lambda: daemon.metric("gpulink_link_up", link="pcie0"))
    assert daemon.metric("gpulink_link_up", link="nvlink0") == []
    assert daemon.events() == []


@pytest.mark.timewarp
def test_six_spare_links_are_quiet_and_one_of_the_twelve_is_not(daemon):
    node = watch(daemon, platforms.h100_pcie_bridged())
    health = [daemon.link(port.id)["health"] for port in node.gpus[0].ports]
    assert [n for n, word in enumerate(health) if word == "unused"] == [4, 5, 10, 11, 16, 17]
    node.drop_link(1, 12)
    daemon.expect(("link-down", node.link_id(0, 12)))
    assert daemon.path(node.path_id(0, 1))["links"] == 11


@pytest.mark.parametrize("name", ["a100_mesh", "hgx_h200"])
@pytest.mark.parametrize("fault", ["remove", "fail_calls"])
def test_a_gpu_off_the_bus_is_one_event_and_keeps_its_series(daemon, name, fault):
    node = watch(daemon, platforms.ALL[name]())
    gpu = node.addresses[2]
    with node.batch():
        node.isolate(2)
        node.remove(2) if fault == "remove" else node.fail_calls(2, Error.GPU_IS_LOST)
    daemon.expect(("device-lost", gpu))
    daemon.expect_silence()
    assert daemon.metric("gpulink_device_present", device=gpu) == [0]
    assert daemon.metric("gpulink_link_up", device=gpu, link="nvlink11") == [0]


@pytest.mark.parametrize("name", ["a100_mesh", "hgx_h200"])
def test_mig_disables_links_and_raises_nothing(daemon, name):
    node = watch(daemon, platforms.ALL[name]())
    port = node.port(1, 0)
    node.set_mig(1)
    for end in port.id, port.peer_id:
        wait_for_link(daemon, end, state="disabled", health="unused")
    assert daemon.device(node.addresses[1])["partition_mode"] == "MIG"

    # A new probe has never seen these links up, and so does not know where they lead.
    with daemon.stopped():
        pass
    wait_for_link(daemon, port.id, state="disabled", health="unused")
    node.drop_link(2, 11)
    daemon.expect(("link-down", node.link_id(2, 11)))

    node.set_mig(1, False)
    wait_for_link(daemon, port.id, state="up", health="ok")
    for end in port.ends:
        assert daemon.link(end.id)["counters"]["down_events"] == 0
    assert len(daemon.events()) == 1


@pytest.mark.timewarp
def test_links_that_a_bandwidth_mode_puts_to_sleep_are_unused_and_get_time_to_wake(daemon):
    node = watch(daemon, platforms.gb200_tray())
    node.set_bandwidth_mode(EIGHT_LINKS, spare=range(8, 18))
    for gpu in range(len(node.gpus)):
        wait_for_link(daemon, node.link_id(gpu, 17), state="disabled", health="unused")
    assert daemon.device(node.addresses[0])["fabric"]["bandwidth_mode"] == EIGHT_LINKS
    assert daemon.path(node.path_id(0, 1))["links"] == 8

    with node.batch():
        node.set_bandwidth_mode(0)
        node.drop_link(0, 17)
    wait_for_link(daemon, node.link_id(0, 17), state="down", health="training")
    assert daemon.events() == []


@pytest.mark.timewarp
@pytest.mark.parametrize("name, mode", [("hgx_h200", LEAST_BANDWIDTH), ("gb200_tray", EIGHT_LINKS)])
def test_a_bandwidth_mode_hides_no_drop(daemon, name, mode):
    node = platforms.ALL[name]()
    node.set_bandwidth_mode(mode, spare=range(8, 18))
    watch(daemon, node)
    assert daemon.device(node.addresses[1])["fabric"]["bandwidth_mode"] == mode
    node.drop_link(1, 3)
    daemon.expect(("link-down", node.link_id(1, 3)))


@pytest.mark.timewarp
def test_a_sleeping_link_is_healthy_and_waking_is_no_flap(daemon):
    node = watch(daemon, platforms.hgx_b200())
    link = node.link_id(4, 9)
    for change, state in (node.sleep_link, "sleep"), (node.mend_link, "up"):
        change(4, 9)
        wait_for_link(daemon, link, state=state, health="ok")
        assert daemon.path(node.path_id(0, 4))["links"] == 18
    assert daemon.link(link)["counters"]["down_events"] == 0
    assert daemon.events() == []


def test_a_state_that_cannot_be_read_or_understood_is_unknown_and_spoils_no_other(daemon):
    node = watch(daemon, platforms.gb200_tray())
    with node.batch():
        node.sleep_link(0, 3)
        node.answer_field(0, STATE_FIELD, Error.TIMEOUT, scope=3)
        node.answer_field(1, STATE_FIELD, small_field(3), scope=3)
        node.fail_calls(2)
    for gpu, detail in enumerate(["timed out", "value 3 is unknown", "NVML error 999"]):
        wait_for_link(daemon, node.link_id(gpu, 3), state="unknown", health="unknown")
        assert detail in gaps(daemon, node.addresses[gpu])[0]["detail"]
    assert [daemon.link(node.link_id(gpu, 4))["state"] for gpu in (0, 1)] == ["up", "up"]

    node.behave()
    daemon.wait_for(lambda: daemon.get("Health") == "ok")
    assert [gaps(daemon, gpu) for gpu in node.addresses] == [[]] * 4
    assert daemon.events() == []


@pytest.mark.timewarp
def test_links_whose_state_is_withheld_are_unknown_unless_mig_explains_it(daemon):
    node = watch(daemon, platforms.hgx_h200())
    link = node.link_id(0, 0)
    node.withhold_states(0)
    wait_for_link(daemon, link, state="unknown", health="unknown")
    assert "no longer gives" in gaps(daemon, node.addresses[0])[0]["detail"]
    with daemon.stopped():
        pass
    daemon.settle()
    assert daemon.link(link)["health"] == "unknown"

    node.set_mig(0)
    wait_for_link(daemon, link, state="disabled", health="unused")
    assert (daemon.get("Health"), daemon.events()) == ("ok", [])


@pytest.mark.timewarp
@pytest.mark.parametrize(
    "name, link",
    [("dgx2", 5), ("a100_mesh", 11), ("hgx_h200", 17), ("rubin_tray", 35), ("gb200_tray", "c2c2")],
)
def test_every_counter_of_a_generation_arrives_under_its_own_name(daemon, name, link):
    node = platforms.ALL[name]()
    names = sorted(node.port(1, link).counter_names)
    counts = {name: 2**33 + 1024 * number for number, name in enumerate(names)}
    node.add_link_counts(1, link, **counts)
    node.add_pcie_errors(1, replays=7, replay_rollovers=2)
    watch(daemon, node)
    if failures := counts.get("recovery_failures"):
        counts |= {"recoveries": counts["recoveries"] + failures, "link_downed": failures}
    wait_for_counters(daemon, node.link_id(1, link), **counts)
    wait_for_counters(daemon, node.addresses[1], pcie_replays=7, pcie_replay_rollovers=2)
    assert set(daemon.link(node.link_id(0, link))["counters"].values()) == {0}


@pytest.mark.timewarp
def test_values_of_every_type_are_decoded_and_a_bad_one_spoils_no_other(daemon):
    node = platforms.gb200_tray()
    values = [(0, "d", 5.0), (1, "I", 5), (2, "Q", 5), (4, "q", 5), (5, "i", 5), (6, "H", 5)]
    values += [(5, "i", -5), (4, "q", -5), (0, "d", float("nan")), (77, "Q", 5)]
    for link, (type, layout, value) in enumerate(values):
        answer = struct.pack(f"<II{layout}", type, 0, value)
        node.answer_field(0, RECEIVE_ERRORS_FIELD, answer, scope=link)
    node.answer_field(0, RECEIVE_ERRORS_FIELD, Error.UNKNOWN, scope=10)
    node.refuse_batches_with(1, RECEIVE_ERRORS_FIELD)
    watch(daemon, node)

    counters = [daemon.link(node.link_id(0, link))["counters"] for link in range(12)]
    assert [each.get("receive_errors") for each in counters] == [5] * 6 + [None] * 5 + [0]
    assert all("symbol_errors" in each for each in counters)
    assert "link counters" in gaps(daemon, node.addresses[0])[0]["detail"]
    others = daemon.link(node.link_id(1, 0))["counters"].keys()
    assert others >= node.port(1, 0).counter_names - {"receive_errors"}
    assert "receive_errors" not in others


@pytest.mark.timewarp
def test_a_counter_keeps_its_source_while_that_fails(daemon):
    node = platforms.gb200_tray()
    node.answer_field(0, 138, large_field(10**9))
    node.send(0, "nvfabric", 1)
    watch(daemon, node)
    node.answer_field(0, TRANSMIT_BYTES_FIELD, Error.TIMEOUT)
    daemon.wait_for(lambda: gaps(daemon, node.addresses[0]))
    with node.batch():
        node.behave()
        node.send(0, "nvfabric", 1)
    wait_for_counters(daemon, node.link_id(0, 0), transmit_bytes=2048)


@pytest.mark.timewarp
def test_one_link_may_have_a_speed_of_its_own(daemon):
    node = watch(daemon, platforms.hgx_b200())
    node.set_link_speed(2, 5, 26562)
    wait_for_link(daemon, node.link_id(2, 5), bandwidth=26562e6)
    assert daemon.link(node.link_id(2, 6))["bandwidth"] == 53125e6


def test_traffic_is_a_true_count_of_bytes(daemon):
    node = platforms.a100_mesh()
    node.send(0, 1, 3)
    watch(daemon, node)
    near, far = node.link_ids(0, 1)
    labels = {"device": node.addresses[0], "link": near.split("/")[1]}
    daemon.wait_for(lambda: daemon.metric("gpulink_link_transmit_bytes_total", **labels) == [3072])
    assert "# TYPE gpulink_link_transmit_bytes_total counter" in daemon.textfile.read_text()

    node.send(0, 1, 4)
    wait_for_counters(daemon, far, receive_bytes=7168, transmit_bytes=0)
    daemon.settle()
    assert daemon.link(near)["counters"]["transmit_bytes"] == 7168


@pytest.mark.timewarp
def test_totals_carry_on_when_counters_are_cleared(daemon):
    node = platforms.hgx_h200()
    node.add_link_counts(0, 0, crc_errors=40, transmit_bytes=8192)
    watch(daemon, node)
    with node.batch():
        node.clear_counters()
        node.add_link_counts(0, 0, transmit_bytes=1024)
    wait_for_counters(daemon, node.link_id(0, 0), crc_errors=40, transmit_bytes=9216)
    assert daemon.events() == []


def test_bit_error_rates_are_exported_and_fail_nothing(daemon):
    node = platforms.hgx_b200()
    node.set_ber(0, 2, raw=(8, 6), effective=(3, 10), symbol=(15, 12))
    watch(daemon, node)
    rates = {"raw": 8e-6, "effective": 3e-10, "symbol": 15e-12}
    assert daemon.link(node.link_id(0, 2))["ber"] == pytest.approx(rates, rel=1e-6, abs=0)
    labels = {"device": node.addresses[0], "link": "nvlink2"}
    shown = daemon.wait_for(lambda: daemon.metric("gpulink_link_bit_error_ratio", **labels))
    assert shown == [rates["effective"]]
    daemon.expect_silence()
    assert daemon.get("Health") == "ok"


@pytest.mark.timewarp
def test_the_raw_rate_is_not_asked_of_a_driver_in_which_its_id_is_not_settled(daemon):
    node = platforms.gb200_tray(branch=580)
    node.answer_field(0, 293, large_field(0x101))
    watch(daemon, node)
    assert daemon.link(node.link_id(0, 0))["ber"].keys() == {"effective", "symbol"}


@pytest.mark.timewarp
def test_a_mesh_that_is_first_seen_with_one_gpu_in_mig_mode_is_healthy(daemon):
    node = platforms.a100_mesh()
    node.set_mig(1)
    watch(daemon, node)
    daemon.expect_silence()
    node.set_mig(1, False)
    wait_for_link(daemon, node.link_ids(0, 1)[0], state="up", health="ok")
    daemon.expect_silence()
