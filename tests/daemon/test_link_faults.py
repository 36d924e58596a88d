# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""One fault, one event: what the daemon says when cables and GPUs fail and recover."""

import pytest

from sim import platforms


def test_a_drop_is_one_link_down_and_one_longer_path(daemon):
    node = daemon.watch(platforms.mi300x())
    near, far = node.link_ids(0, 1)
    path = node.path_id(0, 1)

    node.drop_cable(0, 1)
    down, longer = daemon.expect(("link-down", near), ("path-weight-increased", path))
    assert (down.severity, longer.severity) == ("critical", "warning")
    assert down.details["peer"] == far
    assert down.details["confirmed"] is True
    assert down.details["reason"] == "link-dropped"
    assert (longer.details["old_weight"], longer.details["new_weight"]) == (15, 30)
    assert longer.details["incident"] == down.details["incident"]
    assert daemon.problems() == [down, longer]
    assert daemon.get("Health") == "critical"
    for end in near, far:
        link = daemon.link(end)
        assert (link["state"], link["health"]) == ("down", "failed")
        assert link["counters"]["down_events"] == 1
        assert abs(link["last_down_usec"] - down.usec) < 5e6
    shown = daemon.path(path)
    assert [shown[key] for key in ("weight", "baseline_weight", "driver_weight", "hops")] == [
        *(30, 15, 15, 2)
    ]

    node.mend_cable(0, 1)
    up, restored = daemon.expect(("link-up", near), ("path-restored", path))
    assert (up.severity, up.details["closes"]) == ("info", down.sequence)
    assert restored.details["closes"] == longer.sequence
    daemon.expect_silence()
    assert daemon.problems() == []
    assert daemon.get("Health") == "ok"


def test_each_path_shares_the_incident_of_its_own_cable(daemon):
    node = daemon.watch(platforms.mi300x())
    with node.batch():
        node.drop_cable(0, 1)
        node.drop_cable(2, 3)
    daemon.wait_for(lambda: len(daemon.problems()) == 4)
    incidents = {problem.subject: problem.details["incident"] for problem in daemon.problems()}
    assert len(set(incidents.values())) == 2
    for pair in (0, 1), (2, 3):
        assert incidents[node.path_id(*pair)] == incidents[node.link_ids(*pair)[0]]


def test_a_cable_is_down_when_only_its_higher_end_says_so(daemon):
    node = daemon.watch(platforms.mi300x())
    node.drop_cable(6, 2, one_end=True)
    daemon.expect(
        ("link-down", node.link_ids(2, 6)[0]), ("path-weight-increased", node.path_id(2, 6))
    )
    daemon.expect_silence()


def test_an_expected_link_that_turns_disabled_has_failed(daemon):
    node = daemon.watch(platforms.mi300x(metrics="1.7"))
    node.disable_link(0, 1)
    down, _ = daemon.expect(
        ("link-down", node.link_ids(0, 1)[0]), ("path-weight-increased", node.path_id(0, 1))
    )
    assert down.details["reason"] == "link-disabled"


def test_one_link_of_two_leaves_the_weight_alone(daemon):
    node = daemon.watch(platforms.mi300a())
    lower = min(node.link_ids(0, 1, index=1))
    node.drop_cable(0, 1, index=1)
    daemon.expect(("link-down", lower))
    daemon.expect_silence()
    path = daemon.path(node.path_id(0, 1))
    assert (path["weight"], path["links"], path["bandwidth"]) == (15, 1, 64e9)


def test_a_hive_cut_in_two_loses_the_paths_across(daemon):
    node = daemon.watch(platforms.mi300a())
    cut = [(a, b) for a in (0, 1) for b in (2, 3)]
    with node.batch():
        for a, b in cut:
            node.drop_cable(a, b, index=0)
            node.drop_cable(a, b, index=1)
    daemon.wait_for(lambda: len(daemon.problems()) == 12)
    lost = [problem for problem in daemon.problems() if problem.kind == "path-lost"]
    assert {problem.subject for problem in lost} == {node.path_id(a, b) for a, b in cut}
    assert {problem.severity for problem in lost} == {"critical"}

    node.mend_cable(0, 2)
    daemon.wait_for(lambda: "path-lost" not in [problem.kind for problem in daemon.problems()])
    weights = {pair: daemon.path(node.path_id(*pair))["weight"] for pair in cut}
    assert weights == {(0, 2): 15, (0, 3): 30, (1, 2): 30, (1, 3): 45}


def test_a_gpu_without_links_is_one_device_isolated(daemon):
    node = daemon.watch(platforms.mi300x())
    gpu = node.addresses[3]
    node.isolate(3)
    daemon.expect(("device-isolated", gpu))
    daemon.expect_silence()
    sick = [id for id, device in daemon.describe()["devices"].items() if device["health"] != "ok"]
    assert sick == [gpu]

    node.reconnect(3)
    daemon.expect(("device-restored", gpu))
    daemon.expect_silence()


def test_links_that_stay_down_after_an_isolation_get_their_own_events(daemon):
    node = daemon.watch(platforms.mi300x())
    node.isolate(0)
    daemon.expect(("device-isolated", node.addresses[0]))
    with node.batch():
        node.reconnect(0)
        node.drop_cable(0, 4)
    daemon.expect(
        ("device-restored", node.addresses[0]),
        ("link-down", node.link_ids(0, 4)[0]),
        ("path-weight-increased", node.path_id(0, 4)),
    )


@pytest.mark.parametrize(
    "fault, repair", [("remove", "add"), ("stop_answering", "answer_again")], ids=lambda name: name
)
def test_a_lost_gpu_is_one_event_and_keeps_its_series(daemon, fault, repair):
    node = daemon.watch(platforms.mi300x())
    gpu = node.addresses[2]
    getattr(node, fault)(2)
    (lost,) = daemon.expect(("device-lost", gpu))
    assert lost.severity == "critical"
    daemon.expect_silence()
    assert daemon.device(gpu)["state"] == "lost"
    daemon.wait_for(lambda: daemon.metric("gpulink_device_present", device=gpu) == [0])
    assert daemon.metric("gpulink_link_up", device=gpu, link="xgmi1") == [0]

    getattr(node, repair)(2)
    daemon.expect(("device-restored", gpu))
    daemon.expect_silence()
    daemon.wait_for(lambda: daemon.get("Health") == "ok")


def test_a_lost_gpu_lengthens_the_path_that_had_no_way_but_through_it(daemon):
    node = daemon.watch(platforms.mi250x())
    node.stop_answering(0)
    daemon.expect(("device-lost", node.addresses[0]), ("path-weight-increased", node.path_id(1, 6)))
    daemon.expect_silence()


def test_a_hung_gpu_is_stalled_and_delays_no_other(daemon):
    node = daemon.watch(platforms.mi300x())
    node.hang_reads(7, "gpu_metrics")
    daemon.expect(("device-stalled", node.addresses[7]))
    link = daemon.link(node.link_ids(7, 0)[0])
    assert (link["state"], link["health"]) == ("unknown", "unknown")
    assert daemon.link(node.pcie_link_ids(7)[0])["state"] == "up"

    node.drop_cable(0, 1)
    daemon.expect(
        ("link-down", node.link_ids(0, 1)[0]), ("path-weight-increased", node.path_id(0, 1))
    )
    node.restore(7, "gpu_metrics")
    daemon.expect(("device-restored", node.addresses[7]))


@pytest.mark.parametrize("change", ["unbind", "vfio-pci", "suspend"])
def test_a_gpu_that_is_taken_away_on_purpose_raises_nothing(daemon, change):
    node = daemon.watch(platforms.mi300x())
    with node.batch():
        if change == "vfio-pci":
            node.bind(4, change)
        else:
            getattr(node, change)(4)
        node.isolate(4)
    state = {"unbind": "unbound", "vfio-pci": "passthrough", "suspend": "suspended"}[change]
    daemon.wait_for(lambda: daemon.device(node.addresses[4])["state"] == state)
    daemon.expect_silence()
    assert daemon.get("Health") == ("unknown" if change == "unbind" else "ok")

    node.drop_cable(0, 1)
    daemon.expect(
        ("link-down", node.link_ids(0, 1)[0]), ("path-weight-increased", node.path_id(0, 1))
    )
