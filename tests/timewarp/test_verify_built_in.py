# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The plan of the built-in load, and the verdict on what it measures."""

import itertools

import pytest

from sim import platforms
from sim.captures import capture
from sim.copies import HOST, runtime_of

from .trial import Trial, verdict, with_result

DRIVEN = [*(name for name in platforms.ALL if name != "pcie_only"), "ga102_bridged"]


def between(*ends, outcome):
    return lambda source, destination: outcome if {source, destination} == set(ends) else None


def failed_pairs(record):
    return {(pair["from"], pair["to"]) for pair in record["pairs"] if pair["result"] == "fail"}


@pytest.mark.parametrize("name", [*DRIVEN, "hgx_h200_nics"])
def test_a_healthy_node_passes(warp, name):
    trial = Trial(warp, getattr(platforms, name)())
    record = trial.built_in()
    assert verdict(record) == ("pass",), record["why"]
    assert warp.problems() == []

    gpus = trial.node.gpus
    wanted = [(a, b) for a, b in itertools.permutations(gpus, 2) if runtime_of(a) == runtime_of(b)]
    ends = [(a.address, b.address) for a, b in wanted]
    ends += [pair for gpu in gpus for pair in itertools.permutations([gpu.address, HOST])]
    assert sorted((pair["from"], pair["to"]) for pair in record["pairs"]) == sorted(ends)

    for round_ in trial.plan["rounds"]:
        together = [(copy["from"], copy["to"]) for copy in round_]
        for index, pair in enumerate(together if len(together) > 1 else []):
            others = together[:index] + together[index + 1 :]
            assert trial.copies.rate(*pair, others) == trial.copies.rate(*pair)


@pytest.mark.parametrize("name", ["mi300x", "hgx_h200"])
def test_eight_gpus_take_thirty_rounds(warp, name):
    trial = Trial(warp, getattr(platforms, name)())
    trial.begin()
    assert len(trial.plan["rounds"]) == 14 + 16


def test_the_published_matrix_of_mi300x_passes(warp):
    trial = Trial(warp, platforms.mi300x())
    trial.copies.set_matrix(capture("amd/mi300x-pair-bandwidth.txt").read_text())
    record = trial.built_in()
    assert verdict(record) == ("pass",)
    peers = [pair for pair in record["pairs"] if HOST not in pair.values()]
    assert min(pair["bytes_per_second"] for pair in peers) == 45_095_000_000
    assert {pair["expected_bytes_per_second"] for pair in peers} == {64 * 10**9}


def test_gpus_that_no_runtime_drives_are_unproven(warp):
    record = Trial(warp, platforms.pcie_only()).built_in()
    assert verdict(record) == ("incomplete",)
    assert "cannot drive" in record["why"]


def test_a_gpu_in_mig_mode_is_unproven(warp):
    node = platforms.hgx_a100()
    node.set_mig(2)
    record = Trial(warp, node).built_in()
    assert verdict(record) == ("incomplete",)
    assert "MIG" in record["why"]


def test_an_excluded_gpu_takes_no_part(warp):
    node = platforms.mi300x()
    address = node.gpu(3).address
    record = Trial(warp, node, f"[Daemon]\nExclude={address}\n").built_in()
    assert verdict(record) == ("pass",)
    assert address not in str(record)


def test_one_gpu_cannot_load_its_links_to_the_switches(warp):
    assert verdict(Trial(warp, platforms.hgx_h200()).built_in(0)) == ("incomplete",)


@pytest.mark.parametrize("factor", [0, 0.2, 0.85])
def test_a_slow_cable_of_a_mesh_is_named(warp, factor):
    trial = Trial(warp, platforms.mi300x())
    ends = trial.node.link_ids(1, 6)
    trial.copies.slow_link(ends[0], factor)
    record = trial.built_in()
    assert verdict(record) == ("fail", (ends[0], "slow" if factor else "no-share"))
    assert with_result(record, "links", "fail") == sorted(ends)
    assert (
        record["failed"][0]["location"]
        == warp.describe()["devices"][trial.node.addresses[1]]["location"]
    )


@pytest.mark.parametrize("name", ["hgx_h200", "gb200_tray", "rubin_tray"])
@pytest.mark.parametrize("factor", [0, 0.5])
def test_one_link_of_many_is_named_by_its_counter(warp, name, factor):
    trial = Trial(warp, getattr(platforms, name)())
    link = trial.node.link_id(2, 11)
    trial.copies.slow_link(link, factor)
    assert verdict(trial.built_in()) == ("fail", (link, "no-share"))


def test_a_link_that_holds_back_its_bundle_names_the_gpu(warp):
    trial = Trial(warp, platforms.hgx_h200())
    trial.copies.slow_link(trial.node.link_id(5, 3), 0.5, paces=True)
    record = trial.built_in()
    assert verdict(record) == ("fail", (trial.node.gpu(5).address, "slow"))
    assert len(failed_pairs(record)) == 14


def test_a_short_bundle_without_counters_names_the_pair(warp):
    trial = Trial(warp, platforms.mi250x())
    trial.copies.set_rate(0, 1, 107e9)
    assert verdict(trial.built_in()) == ("fail", (trial.node.path_id(0, 1), "slow"))


def test_pairs_that_are_all_slow_fail_by_the_topology(warp):
    trial = Trial(warp, platforms.h100_pcie_bridged())
    for pair in (0, 1), (1, 0):
        trial.copies.set_rate(*pair, 120e9)
    assert verdict(trial.built_in()) == ("fail", (trial.node.path_id(0, 1), "slow"))


@pytest.mark.parametrize("seconds", [0, 5])
def test_a_narrow_pcie_link_is_named_once(warp, seconds):
    trial = Trial(warp, platforms.mi300x())
    trial.node.set_pcie_link(4, width=8)
    warp.run(seconds)
    record = trial.built_in()
    assert [part["subject"] for part in record["failed"]] == [trial.node.pcie_link_ids(4)[0]]
    assert failed_pairs(record) == set(itertools.permutations([trial.node.gpu(4).address, HOST]))


def test_a_slow_way_to_the_host_names_the_gpu(warp):
    trial = Trial(warp, platforms.hgx_h200())
    trial.copies.slow_link(trial.node.pcie_link_ids(4)[0], 0.6)
    assert verdict(trial.built_in()) == ("fail", (trial.node.gpu(4).address, "slow"))


@pytest.mark.parametrize(("hosting", "result"), [("bare-metal", "fail"), ("guest", "pass")])
def test_only_a_host_knows_what_its_pcie_tree_promises(warp, hosting, result):
    node = platforms.hgx_h200()
    node.set_hosting(hosting)
    trial = Trial(warp, node)
    for gpu in node.gpus:
        trial.copies.set_rate(HOST, gpu, 13e9)
    assert trial.built_in()["result"] == result


@pytest.mark.parametrize(
    ("outcome", "reason"), [("corrupt", "corrupt-data"), ("hung", "copy-failed")]
)
def test_a_bad_copy_is_critical_until_the_built_in_load_passes(warp, outcome, reason):
    trial = Trial(warp, platforms.mi300x())
    link, addresses = trial.node.link_ids(1, 6)[0], trial.node.addresses
    record = trial.built_in(outcomes=between(addresses[1], addresses[6], outcome=outcome))
    assert verdict(record) == ("fail", (link, reason))

    assert trial.command()["result"] == "pass"
    assert warp.check().startswith("CRITICAL")
    assert trial.built_in(0, 1, 2)["result"] == "pass"
    assert warp.check().startswith("CRITICAL")
    assert trial.built_in(1, 6)["result"] == "pass"
    assert warp.check().startswith("OK:")


def test_a_gpu_that_corrupts_all_it_gets_is_named_and_needs_all_its_peers_to_clear(warp):
    trial = Trial(warp, platforms.mi300x())
    address = trial.node.gpu(3).address
    record = trial.built_in(outcomes=lambda _, to: "corrupt" if to == address else None)
    assert verdict(record) == ("fail", (address, "corrupt-data"))
    assert trial.built_in(3, 4)["result"] == "pass"
    assert warp.problems() == [("verify-failed", address, "corrupt-data")]


def test_corrupt_data_does_not_hide_behind_a_warning(warp):
    trial = Trial(warp, platforms.mi300x())
    link, addresses = trial.node.link_ids(1, 6)[0], trial.node.addresses
    trial.copies.idle_link(link)
    trial.built_in(outcomes=between(addresses[1], addresses[6], outcome="corrupt"))
    assert warp.problems() == [("verify-failed", link, "corrupt-data")]


def test_an_error_of_the_runtime_blames_no_part(warp):
    trial = Trial(warp, platforms.mi300x())
    record = trial.built_in(outcomes=between(*trial.node.addresses[:2], outcome="failed"))
    assert (verdict(record), warp.problems()) == (("incomplete",), [])


@pytest.mark.parametrize("name", ["mi300x", "hgx_h200", "mi250x", "a100_mesh"])
def test_a_linked_pair_without_peer_access_is_named(warp, name):
    trial = Trial(warp, getattr(platforms, name)())
    trial.copies.deny_peer_access(0, 1)
    assert verdict(trial.built_in()) == ("fail", (trial.node.path_id(0, 1), "no-peer-access"))


def test_a_copy_that_was_not_reported_is_unproven(warp):
    trial = Trial(warp, platforms.mi250x())
    trial.begin()
    assert verdict(trial.end(copies=trial.measure()[:-1])) == ("incomplete",)


def test_errors_that_come_only_under_load_are_named(warp):
    trial = Trial(warp, platforms.hgx_b200())
    link = trial.node.link_id(1, 2)
    trial.copies.when_loaded(link, lambda: trial.node.add_link_counts(1, 2, symbol_errors=5))
    assert verdict(trial.built_in()) == ("fail", (link, "errors-under-load"))


def test_a_suspended_gpu_may_wake_for_the_load(warp):
    trial = Trial(warp, platforms.radeon())
    trial.node.suspend(0)
    warp.run(3)
    trial.begin()
    trial.node.resume(0)
    warp.run(1)
    record = trial.end(copies=trial.measure())
    assert verdict(record) == ("pass",), record["why"]
