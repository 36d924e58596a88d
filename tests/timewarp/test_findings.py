# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""One cause is one finding. test_matrix.py has the single faults of each platform."""

import copy
import itertools
import zlib

import pytest

from sim import kmsg, network, platforms
from sim.amd.ualink import RACK

from .faults import FAULTS, PLATFORMS, SUSPECTS, has_cables, has_nics, is_nvidia
from .test_matrix import SANITIZED, STATELESS
from .test_nvidia_messages import watch

DRAIN_AND_RESET = 4


def findings(warp):
    return warp.ask("describe")["node"]["findings"]


def found(warp):
    return sorted((each["suspect"], each["subject"]) for each in findings(warp))


def actions(warp):
    return {each["details"]["action"] for each in warp.ask("describe")["node"]["problems"]}


def drop_everywhere(node, *links):
    with node.batch():
        for gpu, link in itertools.product(range(len(node.gpus)), links):
            node.drop_link(gpu, link)


def drop_last_cable(node):
    if is_nvidia(node):
        node.drop_link(-1, len(node.gpus[-1].ports) - 1)
    else:
        node.drop_cable(-2, -1)


def has_far_cable(node):
    return (
        has_cables(node) and node.gpus[-1].ports_to(node.gpus[-2])
        if not is_nvidia(node)
        else (
            node.gpus[-1].ports
            and node.gpus[-1].ports[-1].far
            and node.gpus[-1].ports[-1].far.device not in (*node.addresses[:2], *node.switches[:1])
        )
    )


# Each befalls a part that no fault of faults.py touches.
SECOND_FAULTS = {
    "gpu-gone": (lambda node: True, lambda node: node.remove(-1), "gpu"),
    "gpu-narrow": (lambda node: True, lambda node: node.set_pcie_link(-1, width=8), "link"),
    "link-down": (has_far_cable, drop_last_cable, "link"),
    "nic-down": (has_nics, lambda node: node.nics[-1].drop(), "link"),
}
OF_EVERY_GPU = "no-driver", "no-fabric-manager"


def pairs_of_faults():
    for platform, make in PLATFORMS.items():
        node = make()
        if len(node.gpus) < 4 or platform in STATELESS:
            continue
        pairs = [
            (first, second, apart)
            for first, second, apart in itertools.product(SUSPECTS, SECOND_FAULTS, (0, 600))
            if first not in OF_EVERY_GPU
            and FAULTS[first].fits(node)
            and SECOND_FAULTS[second][0](node)
        ]
        sample = [pair for pair in pairs if zlib.crc32(repr((platform, pair)).encode()) % 12 == 0]
        marks = [pytest.mark.plain] * (platform not in SANITIZED)
        yield pytest.param(platform, sample, id=f"{platform}-sample", marks=marks)
        yield pytest.param(platform, pairs, id=f"{platform}-all", marks=[pytest.mark.full, *marks])


@pytest.mark.parametrize(("platform", "pairs"), pairs_of_faults())
def test_two_unrelated_faults_are_two_findings(warp, platform, pairs):
    wrong = []
    for first, second, apart in pairs:
        node = warp.watch_afresh(PLATFORMS[platform]())
        _, strike, suspect = SECOND_FAULTS[second]
        strike(node)
        if apart:
            warp.run(4)
            warp.wait(apart)
        FAULTS[first].strike(node)
        warp.run(FAULTS[first].seconds)
        warp.wait(200)
        warp.run(1)
        if [each for each, _ in found(warp)] != sorted([SUSPECTS[first][0], suspect]):
            wrong.append(f"{first} {apart} s after {second}: {found(warp)}")
    assert not wrong, "\n".join(wrong)


def test_the_same_links_down_on_a_whole_tray_point_to_the_rack(warp):
    node = warp.watch(platforms.gb200_tray())
    drop_everywhere(node, 4, 5)
    warp.run()
    (finding,) = findings(warp)
    assert (finding["suspect"], finding["links"]) == ("rack-switch", "nvlink4,nvlink5")
    events = [event for event in warp.events if event.kind == "link-down"]
    assert [event.sequence for event in events] == sorted(finding["problems"]) and len(events) == 8
    assert {event.details["incident"] for event in events} == {finding["id"]}
    assert {event.details["action"] for event in events} == actions(warp) == {finding["action"]}
    assert "reboot" not in finding["action"]
    assert warp.check().startswith("CRITICAL: rack-switch nvlink4,nvlink5: link-down ")

    node.drop_link(2, 11)
    warp.run()
    assert found(warp) == [("link", node.link_id(2, 11)), ("rack-switch", "nvlink4,nvlink5")]


def test_a_switch_of_the_rack_explains_what_the_drivers_log(warp):
    node, write = watch(warp, platforms.gb200_tray())
    drop_everywhere(node, 7)
    write(
        *(kmsg.xid149(gpu, link, why=21) for gpu in node.addresses for link in (7, 12)),
        *(kmsg.xid154(gpu, DRAIN_AND_RESET) for gpu in node.addresses),
    )
    assert found(warp) == [("rack-switch", "nvlink7")] and len(warp.problems()) == 8


@pytest.mark.parametrize("restart", [False, True])
def test_a_link_that_outlasts_its_switch_s_fault_gets_its_own_advice(warp, restart):
    node = warp.watch(platforms.gb200_tray())
    node.drop_link(3, 0)
    warp.run()
    alone = actions(warp)
    node.mend_link(3, 0)
    warp.run()

    drop_everywhere(node, 4)
    warp.run()
    assert actions(warp) != alone
    if restart:
        with warp.stopped():
            pass
    for gpu in range(3):
        node.mend_link(gpu, 4)
    warp.run()
    assert found(warp) == [("link", node.link_id(3, 4))] and actions(warp) == alone


def test_links_that_fail_one_after_another_end_with_one_action(warp):
    node = warp.watch(platforms.gb200_tray())
    for gpu in range(4):
        node.drop_link(gpu, 4)
        warp.run(2)
    problems = warp.ask("describe")["node"]["problems"]
    assert found(warp) == [("rack-switch", "nvlink4")] and len(actions(warp)) == 1
    assert {each["details"]["incident"] for each in problems} == {problems[0]["id"]}


def test_the_history_keeps_the_finding_that_explained_the_most(warp):
    node = warp.watch(platforms.gb200_tray())
    for change in node.drop_link, node.mend_link:
        for gpu in range(4):
            change(gpu, 4)
            warp.run(2)
        with warp.stopped():
            pass
    explanation = warp.explain()
    (finding,) = explanation["findings"]
    assert (finding["suspect"], finding["links"]) == ("rack-switch", "nvlink4")
    assert len(finding["problems"]) == 4 and "to_usec" in finding and "reboot" not in str(finding)
    assert explanation["rack"]["gpus"] == 4 and not findings(warp)


def test_the_history_follows_what_is_left_of_a_finding(warp):
    node = warp.watch(platforms.gb200_tray())
    drop_everywhere(node, 4)
    warp.run()
    for gpu in range(1, 4):
        node.mend_link(gpu, 4)
    warp.run(65)
    listed = {(each["suspect"], "to_usec" in each) for each in warp.explain()["findings"]}
    assert listed == {("rack-switch", True), ("link", False)}


def bystand(gpus):
    return [
        line for gpu in gpus for line in (kmsg.xid145(gpu, 12), kmsg.xid154(gpu, DRAIN_AND_RESET))
    ]


@pytest.mark.parametrize("count", [1, 4])
def test_bystanders_point_elsewhere(warp, count):
    node, write = watch(warp, platforms.gb200_tray())
    write(*bystand(node.addresses[:count]))
    assert found(warp) == [("elsewhere", "")] and len(warp.problems()) == count
    with warp.stopped():
        pass
    assert found(warp) == [("elsewhere", "")]


def test_one_gpu_that_asks_for_recovery_out_of_the_blue_is_no_bystander(warp):
    node, write = watch(warp, platforms.gb200_tray())
    write(kmsg.xid154(node.addresses[1], DRAIN_AND_RESET))
    assert found(warp) == [("gpu", node.addresses[1])]


@pytest.mark.parametrize("culprit_first", [True, False])
def test_the_culprit_explains_the_bystanders_on_its_tray(warp, culprit_first):
    node, write = watch(warp, platforms.gb200_tray())
    culprit = node.addresses[2]
    steps = [[kmsg.xid149(culprit, 3)], bystand(node.addresses)]
    for lines in steps if culprit_first else reversed(steps):
        write(*lines)
    assert found(warp) == [("gpu", culprit)] and len(warp.problems()) == 4

    warp.wait(600)
    node.drop_link(0, 9)
    warp.run()
    assert found(warp) == [("gpu", culprit), ("link", node.link_id(0, 9))]


def test_one_gpu_whose_link_the_far_end_took_down_is_not_hidden_among_bystanders(warp):
    node, write = watch(warp, platforms.gb200_tray())
    write(kmsg.xid149(node.addresses[2], 3, why=21), *bystand(node.addresses))
    assert found(warp) == [("link", node.link_id(2, 3))]


def test_errors_of_several_switches_on_the_links_of_one_gpu_point_to_it(warp):
    node, write = watch(warp, platforms.hgx_h200())
    ports = {switch: node.cable(2, switch) for switch in node.switches}
    first, *others = (
        kmsg.sxid(switch, 20034, f"Fatal, Link {port.far.number:02} LTSSM Fault Up")
        for switch, port in ports.items()
    )
    write(first)
    assert found(warp) == [("link", node.link_id(2, ports[node.switches[0]].number))]
    write(*others)
    assert found(warp) == [("gpu", node.addresses[2])]


@pytest.mark.parametrize(("block", "suspects"), [("xgmi_wafl", 1), ("pcie_bif", 2)])
def test_two_gpus_with_an_xgmi_error_point_to_their_link(warp, block, suspects):
    node, write = watch(warp, platforms.mi300x())
    gpus = node.addresses[2], node.addresses[5]
    write(*(kmsg.ras(gpu, 1, "uncorrectable").replace("xgmi_wafl", block) for gpu in gpus))
    expected = [("link", node.path_id(2, 5))] if suspects == 1 else [("gpu", gpu) for gpu in gpus]
    assert found(warp) == expected


def test_a_dark_switch_is_one_finding(warp):
    node = warp.watch(platforms.hgx_h200())
    node.darken_switch(1)
    warp.run()
    assert found(warp) == [("switch", node.switches[1])]
    assert len({event.details["incident"] for event in warp.events}) == 1
    node.darken_switch(2)
    warp.run()
    assert found(warp) == sorted(("switch", each) for each in node.switches[1:3])


def test_a_switch_without_a_name_is_found_whatever_the_links_numbers(warp):
    node = warp.watch(platforms.hgx_b200())
    with node.batch():
        for gpu, link in itertools.product(range(8), range(9)):
            node.drop_link(gpu, (gpu + 2 * link) % 18)
    warp.run()
    assert found(warp) == [("switch", "")] and "rack" not in warp.ask("describe")["node"]


def test_several_links_of_one_gpu_point_to_it_only_if_they_fail_together(warp):
    node = warp.watch(platforms.mi300x())
    with node.batch():
        node.drop_cable(1, 5)
        node.drop_cable(2, 5)
    warp.run()
    assert found(warp) == [("gpu", node.addresses[5])]

    node = warp.watch_afresh(platforms.mi300x())
    for gpu in 1, 2:
        node.drop_cable(gpu, 5)
        warp.run()
        warp.wait(3600)
    assert found(warp) == [("link", node.link_ids(gpu, 5)[0]) for gpu in (1, 2)]


@pytest.mark.parametrize(
    ("platform", "fault", "suspect"),
    [
        (platforms.mi300x, "stop_answering", "baseboard"),
        (platforms.hgx_h200_nics, "stop_answering", "baseboard"),
        (platforms.hgx_h200, "isolate", "baseboard"),
        (platforms.gb200_tray, "isolate", "elsewhere"),
    ],
)
def test_a_fault_of_every_gpu_points_to_what_they_share(warp, platform, fault, suspect):
    node = warp.watch(platform())
    with node.batch():
        for gpu in range(len(node.gpus)):
            getattr(node, fault)(gpu)
    warp.run(4)
    assert found(warp) == [(suspect, "")]


def test_devices_that_are_lost_behind_one_pcie_switch_point_to_it(warp):
    node = warp.watch(platforms.pcie_with_nics())
    with node.batch():
        node.remove(0)
        node.remove(node.nics[0])
    warp.run(4)
    (finding,) = findings(warp)
    assert finding["suspect"] == "switch" and "PCIe switch" in finding["summary"]
    assert len(finding["problems"]) == 2


def test_ports_that_drop_together_point_to_the_network(warp):
    node = warp.watch(platforms.hgx_h200_nics())
    with node.batch():
        for nic in node.nics:
            nic.drop()
    warp.run(4)
    assert found(warp) == [("elsewhere", "")] and len(warp.problems()) == len(node.nics)


@pytest.mark.parametrize("platform", [platforms.hgx_h200, platforms.gb200_tray])
def test_gpus_that_leave_the_fabric_together_are_one_problem_of_its_manager(warp, platform):
    node = warp.watch(platform())
    node.set_fabric(state=1)
    warp.run(30)
    warp.expect(("fabric-degraded", ""))
    assert warp.check().startswith("CRITICAL: fabric-manager: fabric-degraded")


def test_a_finding_is_silenced_only_if_all_its_problems_are(warp):
    node = warp.watch(platforms.gb200_tray())
    drop_everywhere(node, 4)
    warp.run()
    warp.ask("silence", node.addresses[0])
    assert [each["silenced"] for each in findings(warp)] == [False]
    assert node.addresses[0] not in warp.check() and warp.check().startswith(
        "CRITICAL: rack-switch"
    )
    warp.ask("silence", "")
    assert [each["silenced"] for each in findings(warp)] == [True]


def test_a_tray_stays_in_its_rack_while_its_gpus_cannot_be_asked(warp):
    node = warp.watch(platforms.gb200_tray())
    rack = warp.ask("describe")["node"]["rack"]
    warp.ask("release", 3600)
    warp.run()
    assert warp.ask("describe")["node"]["rack"] == rack
    with warp.rebooted():
        node.unload_driver()
    assert warp.ask("describe")["node"]["rack"]["id"] == rack["id"]


def flap(warp, drop, mend):
    for _ in range(4):
        for change in drop, mend:
            with warp.node.batch():
                change()
            warp.run()
        warp.wait(30)
    assert {kind for kind, _, _ in warp.problems()} == {"link-flapping"}


def flap_links(warp, links):
    node = warp.node
    flap(
        warp,
        lambda: [node.drop_link(*link) for link in links],
        lambda: [node.mend_link(*link) for link in links],
    )


@pytest.mark.plain
@pytest.mark.parametrize(
    ("platform", "gpus", "numbers", "suspect"),
    [
        (platforms.gb200_tray, range(4), [4, 5], "rack-switch"),
        (platforms.gb200_tray, [1], [1, 2, 3], "gpu"),
        (platforms.hgx_b200, range(8), [4], "switch"),
        (platforms.hgx_h200, range(8), [0], "switch"),
    ],
)
def test_links_that_flap_and_then_stay_down_are_one_finding(warp, platform, gpus, numbers, suspect):
    node = warp.watch(platform(), "[Thresholds]\nOutages=0\n")
    links = list(itertools.product(gpus, numbers))
    flap_links(warp, links)
    flapping = found(warp)
    assert [each for each, _ in flapping] == [suspect]
    for down in links[:1], links:
        with node.batch():
            for link in down:
                node.drop_link(*link)
        warp.run(10)
        assert found(warp) == flapping and findings(warp)[0]["severity"] == "critical"
        assert "may fail soon" not in findings(warp)[0]["action"]


@pytest.mark.plain
def test_ports_that_flap_together_and_then_stay_down_are_one_finding(warp):
    nics = warp.watch(platforms.pcie_with_nics()).nics
    flap(warp, lambda: [nic.drop() for nic in nics], lambda: [nic.mend() for nic in nics])
    for nic in nics:
        nic.drop()
    warp.run(15)
    assert found(warp) == [("elsewhere", "")] and len(warp.problems()) == 4


@pytest.mark.parametrize("take_out", ["set_mig", "unbind"])
def test_gpus_without_links_do_not_count_against_a_switch(warp, take_out):
    node = warp.watch(platforms.gb200_tray())
    node.remove(0)
    getattr(node, take_out)(1)
    warp.run(4)
    warp.wait(600)
    before = found(warp)
    drop_everywhere(node, 4, 5)
    warp.run(4)
    assert found(warp) == [*before, ("rack-switch", "nvlink4,nvlink5")]


def test_bystanders_that_turn_up_slowly_are_one_finding_beside_a_later_fault(warp):
    node, write = watch(warp, platforms.gb200_tray())
    for gpu in node.addresses:
        node.set_uptime(warp.uptime)
        write(*bystand([gpu]))
        warp.wait(100)
    (before,) = findings(warp)
    assert len(before["problems"]) == 4
    node.remove(0)
    warp.run(4)
    assert found(warp) == [("elsewhere", ""), ("gpu", node.addresses[0])]
    assert findings(warp)[0]["id"] == before["id"]


def test_a_tray_is_not_cleared_on_its_own_evidence(warp):
    node, write = watch(warp, platforms.gb200_tray())
    write(*(kmsg.xid149(gpu, link) for link, gpu in enumerate(node.addresses)))
    (finding,) = findings(warp)
    assert finding["suspect"] == "elsewhere" and "if no other is affected" in finding["action"]


def test_a_lost_gpu_does_not_explain_a_pod_that_shrank_long_before(warp):
    node = warp.watch(platforms.ualink_tray())
    node.set_ualink(members=frozenset(RACK) - {12, 13})
    warp.run(6)
    warp.wait(600)
    node.remove(0)
    warp.run(6)
    assert found(warp) == [("elsewhere", ""), ("gpu", node.addresses[0])]


@pytest.mark.plain
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("link-down", lambda node: node.lose_switch(3)),
        ("nic-gone", lambda node: node.remove(node.nics[5])),
    ],
)
def test_a_lost_device_does_not_explain_what_was_missing_long_before(warp, first, second):
    node = platforms.hgx_h200_nics()
    FAULTS[first].at_boot(node, 600)
    warp.watch_afresh(node, uptime=600)
    warp.run(4)
    warp.wait(3600)
    (before,) = found(warp)
    second(node)
    warp.run(4)
    assert len(found(warp)) == 2 and before in found(warp)


def test_a_gpu_that_needs_a_reset_does_not_explain_its_narrow_slot(warp):
    node, write = watch(warp, platforms.gb200_tray())
    node.set_pcie_link(0, width=8)
    warp.run(4)
    warp.wait(600)
    (narrow,) = found(warp)
    node.set_uptime(warp.uptime)
    write(kmsg.xid149(node.addresses[0], 3))
    assert found(warp) == [("gpu", node.addresses[0]), narrow]


def test_errors_on_the_links_to_one_gpu_point_to_it(warp):
    node, write = watch(warp, platforms.ALL["a100_mesh"]())
    write(*(kmsg.xid74(node.addresses[gpu], node.cable(gpu, 2).number) for gpu in (0, 1, 3)))
    assert found(warp) == [("gpu", node.addresses[2])] and len(warp.problems()) == 3


def test_errors_on_the_links_of_all_gpus_do_not_point_to_the_driver(warp):
    node, write = watch(warp, platforms.hgx_b200())
    write(*(kmsg.xid149(gpu, link) for link, gpu in enumerate(node.addresses)))
    assert found(warp) == [("baseboard", "")]


def test_the_links_of_a_gpu_to_its_cpu_are_one_finding(warp):
    node = warp.watch(platforms.gb200_tray())
    with node.batch():
        for link in "c2c0", "c2c1", "c2c2":
            node.drop_link(0, link)
    warp.run(4)
    assert found(warp) == [("link", node.link_id(0, "c2c0"))] and len(warp.problems()) == 3


def test_a_pair_that_is_wired_on_its_board_has_no_bridge(warp):
    node = warp.watch(platforms.p100_power8())
    with node.batch():
        node.drop_link(0, 0)
        node.drop_link(0, 1)
    warp.run(4)
    assert found(warp) == [("link", node.link_id(0, 0))]


def test_narrow_slots_of_all_gpus_point_to_the_baseboard(warp):
    node = warp.watch(platforms.mi300x())
    with node.batch():
        for gpu in range(8):
            node.set_pcie_link(gpu, width=8)
    warp.run(4)
    assert found(warp) == [("baseboard", "")] and len(warp.problems()) == 8


@pytest.mark.parametrize(("sharing", "suspects"), [((2, 3), [2]), (range(8), [2, 3])])
def test_two_dies_with_one_serial_number_are_one_part(warp, sharing, suspects):
    node = platforms.ALL["mi250x"]()
    for gpu in sharing:
        node.override(gpu, "serial_number", b"692251001124\n")
    warp.watch(node)
    with node.batch():
        node.stop_answering(2)
        node.stop_answering(3)
    warp.run(4)
    assert found(warp) == [("gpu", node.addresses[gpu]) for gpu in suspects]


def with_dual_port_nic(node):
    first = network.add_lone_nic(node, 0x45, "mlx5_8", "ib8")
    second = copy.copy(first.function)
    second.address, second.path = second.address[:-1] + "1", second.path[:-1] + "1"
    node.hierarchy.functions.append(second)
    return node, (first, network.Nic(node, second, "mlx5_9", "ib9"))


@pytest.mark.parametrize("platform", [platforms.pcie_only, platforms.pcie_with_nics])
def test_the_two_functions_of_a_lost_nic_are_one_part(warp, platform):
    node, nics = with_dual_port_nic(platform())
    warp.watch(node)
    with node.batch():
        for nic in nics:
            node.remove(nic)
    warp.run(4)
    assert found(warp) == [("nic", nics[0].address)] and len(warp.problems()) == 2


@pytest.mark.parametrize(
    ("platform", "suspect"), [(platforms.pcie_only, "elsewhere"), (platforms.pcie_with_nics, "nic")]
)
def test_both_ports_of_a_nic_point_to_it_only_if_other_nics_work(warp, platform, suspect):
    node, nics = with_dual_port_nic(platform())
    warp.watch(node)
    with node.batch():
        for nic in nics:
            nic.drop()
    warp.run(4)
    assert [each for each, _ in found(warp)] == [suspect] and len(warp.problems()) == 2
