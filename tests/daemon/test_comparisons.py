# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""CheckProfile() and ListChanges(), which compare the node and change nothing."""

import re

import pytest
from jeepney import DBusErrorResponse

from sim import platforms
from sim.nvidia.watching import watch

from .harness import CHECKOUT

MI300X = {"devices": [0x100274A1], "gpus": [8], "link_type": "xgmi", "numbers": {"Links": 7}}


def check(daemon, devices, gpus, link_type="", fingerprint="", numbers=(), nics=()):
    arguments = devices, gpus, link_type, fingerprint, dict(numbers), list(nics)
    return daemon.call("CheckProfile", "auaussa{su}a(stsu)", *arguments)


def changes(daemon):
    return {change[:2]: (change[2][1], change[3][1]) for change in daemon.call("ListChanges")}


def test_a_check_leaves_the_daemon_s_own_profile_and_verdict_alone(daemon):
    daemon.watch(platforms.mi300x())
    profile, log = daemon.get("Profile"), daemon.log()
    assert check(daemon, **MI300X) == "pass"
    assert check(daemon, **MI300X | {"numbers": {"Links": 8}}) == "fail"
    assert check(daemon, **MI300X | {"nics": [("mlx5_0", 0, "PXB", 200)]}) == "fail"
    daemon.expect_silence()
    assert (daemon.get("Profile"), daemon.get("Health"), daemon.log()) == (profile, "ok", log)


def test_a_profile_that_cannot_be_checked_in_full_is_refused(daemon):
    daemon.watch(platforms.mi300x())
    for arguments, cause in (
        ({"devices": []}, "'devices' needs from 1"),
        ({"gpus": [8] * 10000}, "'gpus' needs from 1"),
        ({"link_type": "token-ring"}, "'token-ring' is not a type of link"),
        ({"link_type": ""}, "'Links' needs a type of link"),
        ({"numbers": {"Colour": 1}}, "'Colour' is unknown"),
        ({"nics": [("mlx5_0", 0, "", 0)] * 65}, "At most 64 NICs"),
        ({"nics": [("x" * 1000, 0, "", 0)]}, "with names of"),
        ({"nics": [("mlx5_0", 0, "far", 0)]}, "'far' is not a distance"),
    ):
        with pytest.raises(DBusErrorResponse, match=f"InvalidArgs.*{cause}"):
            check(daemon, **MI300X | arguments)
    assert check(daemon, **MI300X) == "pass"


def test_an_excluded_gpu_that_is_gone_does_not_count(daemon):
    node = platforms.pcie_only()
    daemon.watch(node, f"[Daemon]\nExclude={node.addresses[3]}\n")
    assert check(daemon, [0x80860BDA], [4]) == "pass"
    node.remove(3)
    daemon.wait_for(lambda: check(daemon, [0x80860BDA], [4]) == "fail")


def test_a_silence_does_not_make_gpus_that_cannot_be_read_pass(daemon):
    node = watch(daemon, platforms.a100_mesh())
    gpu = daemon.device(node.addresses[0])
    devices = [gpu["vendor"] << 16 | gpu["product"]]
    assert check(daemon, devices, [4]) == "pass"
    node.fail_calls(0)
    daemon.wait_for(lambda: daemon.get("Health") == "unknown")
    assert check(daemon, devices, [4]) == "unknown"
    daemon.call("Silence", "sts", "", 10**9, "repair")
    assert (daemon.get("Health"), check(daemon, devices, [4])) == ("ok", "unknown")


def test_changes_are_listed_through_a_silence_and_until_they_are_accepted(daemon):
    node = daemon.watch(platforms.mi300x())
    assert changes(daemon) == {}
    node.drop_cable(0, 1)
    daemon.wait_for(lambda: len(daemon.problems()) == 2)
    daemon.call("Silence", "sts", "", 10**9, "repair")
    assert changes(daemon) == {(link, "state"): ("up", "down") for link in node.link_ids(0, 1)} | {
        (node.path_id(0, 1), "links"): (1, 0),
        (node.path_id(0, 1), "weight"): (15, 30),
    }
    daemon.call("AcceptBaseline", "s", "")
    assert changes(daemon) == {}


def test_the_bus_policy_lets_anyone_compare():
    policy = (CHECKOUT / "systemd/org.gpulink1.conf").read_text().split('context="default"')[1]
    assert {"CheckProfile", "ListChanges"} <= set(re.findall(r'send_member="(\w+)"', policy))
