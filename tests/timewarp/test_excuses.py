# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""An excuse covers its subject and nothing else, and ends with its board."""

import pytest

from sim import platforms
from sim.amd.platforms import mi300x
from sim.nvidia import parts

NO_PORT_MAP = frozenset({"device_id", "error", "physical_id", "num_hops", "num_links"})


def unsilenced(warp):
    problems = warp.ask("describe")["node"]["problems"]
    return [(p["kind"], p["subject"]) for p in problems if not p["silenced"]]


@pytest.mark.parametrize("excuse", ["silenced", "excluded", "vfio"])
def test_a_dead_link_without_a_peer_is_not_charged_to_an_absent_gpu(warp, excuse):
    node = mi300x(xgmi_files=NO_PORT_MAP)
    last = node.addresses[7]
    warp.watch(node, f"[Daemon]\nExclude={last}\n" if excuse == "excluded" else "")
    if excuse == "vfio":
        node.bind(7, "vfio-pci")
        warp.run()
    node.isolate(7)
    warp.run(3)
    if excuse == "silenced":
        warp.ask("silence", last)
    warp.wait(200)
    assert unsilenced(warp) == []

    node.drop_cable(0, 1)
    warp.run(3)
    assert ("link-down", node.link_ids(0, 1)[0]) in unsilenced(warp)
    assert warp.describe()["health"] == "critical"


def test_accepting_an_isolated_gpu_without_a_port_map_opens_nothing(warp):
    node = warp.watch(mi300x(xgmi_files=NO_PORT_MAP))
    node.isolate(7)
    warp.run(3)
    assert warp.problems() == [("device-isolated", node.addresses[7], "all-links-down")]
    warp.ask("accept", node.addresses[7])
    warp.run(3)
    warp.wait(200)
    with warp.stopped():
        pass
    warp.run(3)
    assert warp.problems() == []


@pytest.mark.parametrize("excuse", ["silence", "accept", "exclude"])
@pytest.mark.parametrize("platform", [platforms.hgx_h200, platforms.mi300x])
def test_an_excuse_ends_with_its_board(warp, platform, excuse):
    node = platform()
    gpu = node.addresses[2]

    def break_a_link():
        if platform is platforms.mi300x:
            node.drop_cable(2, 3)
        else:
            node.drop_link(2, 7)

    warp.watch(node)
    break_a_link()
    warp.run(3)
    if excuse == "exclude":
        with warp.stopped():
            (warp.directory / "config").write_text(f"[Daemon]\nExclude={gpu}\n")
    else:
        warp.ask(excuse, gpu)
    with warp.rebooted():
        break_a_link()
    warp.wait(200)
    assert warp.describe()["health"] == "ok"

    with warp.rebooted():
        node.replace_gpu(2)
        break_a_link()
    warp.wait(200)
    assert warp.describe()["health"] == "critical"
    assert "link-down" in dict(unsilenced(warp))


def test_an_acceptance_ends_when_the_link_is_mended(warp):
    node = warp.watch(platforms.hgx_h200())
    link = node.link_id(2, 7)
    node.drop_link(2, 7)
    warp.run(3)
    warp.ask("accept", link)
    assert warp.check() == f"OK (accepted): {link} (+7 more) has a fault that has been accepted"
    node.mend_link(2, 7)
    warp.run(3)
    assert warp.check().startswith("OK: ")


def test_an_excluded_gpu_may_leave_the_bus(warp):
    node = platforms.hgx_h200()
    warp.watch(node, f"[Daemon]\nExclude={node.addresses[2]}\n")
    for change in node.stop_answering, node.remove:
        change(2)
        warp.run(3)
    warp.expect()
    assert warp.check().startswith("OK (excluded)")


def in_bandwidth_mode(warp):
    node = warp.watch(platforms.hgx_b200())
    node.set_bandwidth_mode(parts.EIGHT_LINKS, spare=range(8, 18))
    warp.run(3)
    warp.wait(200)
    warp.expect()
    return node


def test_a_bandwidth_mode_excuses_no_link_that_is_slower_than_the_others(warp):
    node = in_bandwidth_mode(warp)
    node.set_link_speed(2, 3, 10000)
    warp.run(5)
    assert warp.problems() == [("link-degraded", node.link_id(2, 3), "speed-reduced")]


def test_a_sleeping_spare_that_dies_gets_no_grace(warp):
    node = in_bandwidth_mode(warp)
    node.drop_link(2, 12)
    warp.run(2)
    assert warp.problems() == [("link-down", node.link_id(2, 12), "link-dropped")]


def test_gpus_that_count_no_links_under_mig_lack_none(warp):
    node = platforms.hgx_h200()
    node.set_hosting("bare-metal")
    for gpu in node.gpus:
        gpu.mig, gpu.ports = True, []
    warp.watch(node)
    warp.wait(200)
    warp.expect()
    assert warp.check().startswith("OK (mig): ")
