# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Odd but healthy nodes, nodes that change during the load, and what a result leaves behind."""

import itertools

import pytest

from sim import platforms, rails
from sim.copies import HOST
from sim.nvidia import parts
from sim.nvidia.platforms import Builder

from .trial import Trial, use_network, verdict

LOADS = ["built_in", "command"]


def subjects(record):
    return [part["subject"] for part in record["failed"]]


# Healthy nodes


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("hgx_h200", lambda node: node.set_link_speed(1, 4, 10000)),
        ("hgx_h200", lambda node: node.drop_link(1, 4)),
        ("hgx_h200", lambda node: node.set_pcie_link(1, width=4)),
        ("hgx_h200", lambda node: node.remove(1)),
        ("hgx_h200", lambda node: node.remove_switch(1)),
        ("a100_mesh", lambda node: node.drop_cable(1, 2)),
        ("mi300x", lambda node: node.drop_cable(1, 2)),
    ],
    ids=["slow", "down", "narrow", "gpu", "switch", "cable", "only-cable"],
)
def test_an_accepted_loss_passes(warp, name, damage, load):
    trial = Trial(warp, getattr(platforms, name)())
    damage(trial.node)
    warp.run(5)
    warp.ask("accept", "")
    warp.run()
    assert warp.problems() == []
    record = getattr(trial, load)()
    assert verdict(record) == ("pass",), record["why"]


@pytest.mark.parametrize("change", [{"speed": 2.5}, {"width": 1}])
def test_the_pcie_link_of_a_switch_carries_no_load_and_may_rest(warp, change):
    trial = Trial(warp, platforms.hgx_h200())
    trial.node.set_pcie_link(trial.node.switches[0], **change)
    warp.run(5)
    assert warp.check().startswith("OK:")
    record = trial.built_in()
    assert verdict(record) == ("pass",), record["why"]


def test_a_card_of_another_model_needs_no_peer_access(warp):
    builder = Builder(parts.A100_PCIE)
    for bus in 0x10, 0x20, 0x30, 0x40:
        builder.gpu(bus)
    builder.part = parts.GA102
    builder.gpu(0x50)
    trial = Trial(warp, builder.node(570))
    odd = trial.node.gpu(4)
    trial.copies.has_peer_access = lambda a, b: odd.address not in (a, b)
    record = trial.built_in()
    assert verdict(record) == ("pass",), record["why"]


def test_sleeping_links_wake_for_the_load(warp):
    trial = Trial(warp, platforms.hgx_b200())

    def sleep():
        for link in range(18):
            trial.node.sleep_link(3, link)
        warp.run()

    sleep()
    trial.begin()
    for link in range(18):
        trial.node.mend_link(3, link)
    copies = trial.measure()
    sleep()
    record = trial.end(copies=copies)
    assert verdict(record) == ("pass",)
    assert sum(link["type"] == "nvlink" for link in record["links"]) == 8 * 18


# Nodes that are not proven


def test_links_that_a_bandwidth_mode_has_switched_off_are_unproven(warp):
    trial = Trial(warp, platforms.hgx_b200())
    trial.node.set_bandwidth_mode(3, spare=range(9))
    warp.run(3)
    spares = [trial.node.link_id(gpu, link) for gpu in range(8) for link in range(9)]
    for link in spares:
        trial.copies.idle_link(link)
    record = trial.built_in()
    assert verdict(record) == ("incomplete",)
    assert "bandwidth mode" in record["why"]


def test_a_gpu_that_turns_up_during_the_load_is_unproven(warp):
    node = platforms.a100_pcie()
    node.remove(5)
    trial = Trial(warp, node)
    trial.begin()
    copies = trial.measure()
    node.add(5)
    warp.run(3)
    record = trial.end(copies=copies)
    assert verdict(record) == ("incomplete",)
    assert node.gpu(5).address in record["why"]


def test_a_board_that_is_replaced_during_the_load_is_unproven(warp):
    trial = Trial(warp, platforms.mi300x())
    trial.begin()
    copies = trial.measure()
    trial.node.replace_gpu(2)
    warp.run(3)
    record = trial.end(copies=copies)
    assert verdict(record) == ("incomplete",)
    assert "board was replaced" in record["why"]


def test_a_counter_that_has_stopped_leaves_its_link_unproven(warp):
    node = rails.hgx(rails.IB)
    node.nics[0].count(symbol_error=0xFFFF)
    record = Trial(warp, node).command()
    assert verdict(record) == ("incomplete",)
    assert "stopped at its maximum" in record["why"]


def test_a_later_report_does_not_undo_a_corrupt_copy(warp):
    trial = Trial(warp, platforms.mi300x())
    trial.begin()
    copies = trial.measure()
    assert trial.end(copies=[copies[-1] | {"outcome": "corrupt"}, *copies])["result"] == "fail"


@pytest.mark.parametrize(
    ("driver", "words"), [("vfio-pci", "is passed to a guest"), (None, "has no driver")]
)
def test_a_gpu_that_is_not_driven_here_is_unproven_in_plain_words(warp, driver, words):
    trial = Trial(warp, platforms.a100_pcie())
    trial.node.unbind(2)
    if driver:
        trial.node.bind(2, driver)
    warp.run(3)
    record = trial.built_in()
    assert verdict(record) == ("incomplete",)
    assert words in record["why"]


# One fault, one part, and a problem that stays


def test_a_gpu_whose_links_go_first_is_the_one_part_to_blame(warp):
    trial = Trial(warp, platforms.mi300x())

    def die():
        for peer in 1, 6:
            trial.node.drop_cable(4, peer)
            warp.run()
        trial.node.remove(4)
        warp.run(3)

    assert subjects(trial.command(meanwhile=die, outcome="failed")) == [trial.node.gpu(4).address]


def test_a_switch_whose_links_go_one_by_one_is_the_one_part_to_blame(warp):
    trial = Trial(warp, platforms.hgx_h200())

    def die():
        trial.node.drop_link(2, 0)
        warp.run()
        trial.node.lose_switch(0)
        warp.run(3)

    assert subjects(trial.command(meanwhile=die, outcome="failed")) == [trial.node.switches[0]]


def test_a_link_with_several_problems_is_named_once(warp):
    trial = Trial(warp, platforms.hgx_h200())

    def wear_out():
        trial.node.add_link_counts(4, 9, replays=5000)
        warp.run(3)
        trial.node.drop_link(4, 9)
        warp.run(3)

    link = trial.node.link_id(4, 9)
    assert verdict(trial.command(meanwhile=wear_out)) == ("fail", (link, "link-dropped"))


def test_a_link_that_comes_up_during_the_load_leaves_a_problem(warp):
    trial = Trial(warp, platforms.mi300x())
    trial.node.drop_cable(2, 5)
    warp.run()

    def mend():
        trial.node.mend_cable(2, 5)
        warp.run()

    assert subjects(trial.command(meanwhile=mend)) == [trial.node.link_ids(2, 5)[0]]
    assert warp.check().startswith("CRITICAL")


def test_a_warning_that_is_acknowledged_during_the_load_leaves_a_problem(warp):
    trial = Trial(warp, platforms.hgx_h200())

    def count_and_acknowledge():
        trial.node.add_link_counts(4, 9, replays=5000)
        warp.run(3)
        warp.ask("acknowledge", "")
        assert warp.problems() == []

    assert trial.command(meanwhile=count_and_acknowledge)["result"] == "fail"
    assert warp.check().startswith("WARNING")


def test_a_link_that_was_slow_for_a_while_is_held_to_be_slow(warp):
    trial = Trial(warp, platforms.hgx_h200())

    def retrain():
        for width in 8, 16:
            trial.node.set_pcie_link(3, width=width)
            warp.run(4)

    trial.command(meanwhile=retrain)
    assert warp.problems() == [("verify-failed", trial.node.pcie_link_ids(3)[0], "slow")]


def test_a_drop_does_not_hide_behind_a_warning(warp):
    trial = Trial(warp, platforms.hgx_b200())

    def count():
        trial.node.add_link_counts(4, 9, symbol_errors=5000, recovery_failures=1)
        warp.run(3)

    assert subjects(trial.command(meanwhile=count)) == [trial.node.link_id(4, 9)]
    assert warp.check().startswith("CRITICAL")


def test_a_problem_of_the_whole_node_that_has_passed_blames_no_part(warp):
    trial = Trial(warp, platforms.hgx_h200())

    def restart_the_manager():
        trial.node.set_manager(running=False)
        warp.run(130)
        assert [subject for _, subject, _ in warp.problems()] == [""]
        trial.node.set_manager(running=True)
        warp.run(15)

    assert verdict(trial.command(meanwhile=restart_the_manager)) == ("incomplete",)
    assert warp.problems() == []


def test_a_gpu_that_is_forgotten_during_the_load_is_still_named(warp):
    trial = Trial(warp, platforms.mi300x())

    def forget():
        trial.node.remove(4)
        warp.run(3)
        warp.ask("accept", "")
        warp.run()

    assert subjects(trial.command(meanwhile=forget)) == [trial.node.gpu(4).address]


# What a pass clears


def test_a_slow_cable_does_not_clear_itself_without_its_siblings(warp):
    trial = Trial(warp, platforms.mi300x())
    link = trial.node.link_ids(1, 6)[0]
    trial.copies.slow_link(link, 0.85)
    trial.built_in()
    assert trial.built_in(1, 6)["result"] == "pass"
    assert warp.problems() == [("verify-failed", link, "slow")]
    trial.copies.slow_link(link, 1)
    trial.built_in()
    assert warp.problems() == []


def test_a_lagging_cable_does_not_clear_itself_without_its_siblings(warp):
    trial = Trial(warp, platforms.mi300x())
    pairs = [pair for pair in itertools.permutations(range(8), 2) if set(pair) != {1, 6}]
    trial.command(pairs=pairs)
    assert trial.command(1, 6)["result"] == "pass"
    assert warp.problems() == [("verify-failed", trial.node.link_ids(1, 6)[0], "no-share")]


def test_a_pair_that_is_skipped_keeps_its_problem(warp):
    trial = Trial(warp, platforms.a100_pcie())
    trial.copies.deny_peer_access(0, 5)
    problem = "verify-failed", trial.node.path_id(0, 5), "no-peer-access"
    trial.built_in()
    assert warp.problems() == [problem]
    assert trial.built_in(0, 5)["result"] == "pass"
    assert warp.problems() == [problem]


def test_a_card_that_corrupts_its_peers_data_does_not_clear_itself_alone(warp):
    trial = Trial(warp, platforms.a100_pcie())
    gpu = trial.node.gpu(2).address
    trial.built_in(outcomes=lambda source, to: "corrupt" if source == gpu and to != HOST else None)
    assert trial.built_in(2)["result"] == "pass"
    assert warp.problems() == [("verify-failed", gpu, "corrupt-data")]


def test_a_command_does_not_prove_the_pcie_link_that_it_may_not_have_used(warp):
    trial = Trial(warp, platforms.hgx_h200())
    link = trial.node.pcie_link_ids(3)[0]
    trial.begin()
    copies = trial.measure()
    trial.node.add_aer_errors(3, 50)
    assert verdict(trial.end(copies=copies)) == ("fail", (link, "errors-under-load"))
    assert trial.command()["result"] == "pass"
    assert warp.problems() == [("verify-failed", link, "errors-under-load")]
    assert trial.built_in()["result"] == "pass"
    assert warp.problems() == []


def test_a_command_does_not_prove_an_idle_link_to_the_processor(warp):
    trial = Trial(warp, platforms.gb200_tray())
    link = trial.node.gpu(1).c2c_ports[0].id

    def blink():
        for step in trial.node.drop_link, trial.node.mend_link:
            step(1, link.partition("/")[2])
            warp.run(3)

    assert subjects(trial.command(meanwhile=blink)) == [link]
    assert trial.command()["result"] == "pass"
    assert warp.problems() == [("verify-failed", link, "dropped-under-load")]
    assert trial.built_in()["result"] == "pass"
    assert warp.problems() == []


def test_a_port_for_storage_is_proven_by_its_traffic(warp):
    trial = Trial(warp, rails.hgx(rails.IB, storage=2))
    nic = trial.node.storage[0]

    def blink_port():
        for step in nic.drop, nic.mend:
            step()
            warp.run(3)

    assert subjects(trial.command(meanwhile=blink_port)) == [nic.link_id]
    assert trial.command()["result"] == "pass"
    assert warp.check().startswith("CRITICAL")
    assert trial.command(meanwhile=lambda: use_network([nic]))["result"] == "pass"
    assert warp.problems() == []


def test_a_port_that_was_slow_is_proven_by_its_traffic(warp):
    trial = Trial(warp, rails.hgx(rails.IB))
    nics = trial.node.nics

    def retrain():
        for gigabits in 200, 400:
            nics[0].set(gigabits=gigabits)
            warp.run(4)

    trial.command(meanwhile=retrain)
    assert warp.problems() == [("verify-failed", nics[0].link_id, "slow")]
    assert trial.command(meanwhile=lambda: use_network(nics))["result"] == "pass"
    assert warp.problems() == []


@pytest.mark.parametrize("divided", [range(8), [3]])
def test_a_partition_that_cannot_fill_its_links_is_unproven_and_not_blamed(warp, divided):
    node = platforms.mi300x()
    for gpu in divided:
        node.repartition("CPX", gpu)
    trial = Trial(warp, node)
    assert verdict(trial.built_in()) == ("pass",)
    for pair in itertools.permutations(range(8), 2):
        if set(pair) & set(divided):
            trial.copies.set_rate(*pair, 25e9)
    record = trial.built_in()
    assert (verdict(record), warp.problems()) == (("incomplete",), [])
    assert "partition" in record["why"]


def test_only_root_can_prove_a_nic_whose_counters_are_seldom_read(warp):
    trial = Trial(warp, platforms.hgx_h200_nics())
    assert verdict(trial.command(root=False)) == ("pass",)
    warp.ask("slow", 5)
    warp.run(15)
    record = trial.command(root=False)
    assert verdict(record) == ("incomplete",) and "root" in record["why"]
    assert verdict(trial.command()) == ("pass",)
