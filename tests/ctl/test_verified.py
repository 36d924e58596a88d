# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Past verifications in status, show and report."""

from daemon.verifying import GB, fail_command, measure
from sim import platforms
from sim.verdict import watch

from .tool import flowing, widest


def test_status_and_show_have_the_measurements_of_the_present_boards(daemon, ctl):
    node = watch(daemon, platforms.mi300x())
    gpus = node.addresses
    assert "Verify" not in ctl("status")
    measure(daemon, speeds={(3, 1): 45 * GB})
    status = flowing(ctl("status"))
    assert "Measured: peers 45 to 46 GB/s (bound 64), host 55 GB/s (bound 63) Verify:" in status
    assert "Verify: pass, the whole node under the built-in load, " in status
    slow = f"45 GB/s (bound 64), {gpus[3]} to {gpus[1]}"
    assert f"Measured: {slow}" in flowing(ctl("show", node.path_id(1, 3)))
    gpu = flowing(ctl("show gpu1"))
    assert f"Slowest measured: {slow}" in gpu
    assert f"Host measured: 55 GB/s (bound 63), host to {gpus[1]}" in gpu

    with daemon.stopped():
        node.replace_gpu(3)
        node.reboot()
    daemon.settle()
    status = flowing(ctl("status"))
    assert "Measured: peers 46 GB/s" in status
    assert "Verify: outdated, " in status
    assert f"The hardware at {gpus[3]} has changed since" in status
    assert "last passed" not in status
    assert "measured" not in ctl("show gpu3")

    measure(daemon)
    fail_command(daemon, "%s%n \x1b[2J broke")
    status = ctl("status")
    assert widest(status) <= 80
    for words in (
        "(bound 63); from 2",
        "Verify: incomplete, the whole node under all_reduce_perf, ",
        "%s%n ?[2J broke",
        "The whole node last passed 2",
    ):
        assert words in flowing(status)


def test_a_report_has_what_the_records_say_of_its_subject(daemon, ctl):
    node = watch(daemon, platforms.mi300x())
    gpus = node.addresses
    uuids = [daemon.device(gpu)["uuid"] for gpu in gpus]
    assert "Verifications" not in ctl("report")
    passed = measure(daemon, (0, 1))
    failed = measure(daemon, speeds={(2, 3): 5 * GB, (3, 2): 5 * GB})
    assert "peers 5 to 46 GB/s (bound 64), host 55 GB/s (bound 63); 2 failed" in flowing(
        ctl("status")
    )
    assert ctl.json("report")["verifications"] == [failed, passed]
    since = f"@{failed['begun_usec'] / 1e6:.6f}"
    assert ctl.json("report --since", since)["verifications"] == [failed]
    why = failed["failed"][0]["why"]
    text = flowing(ctl("report").partition("==== Verifications")[2])
    assert why in text
    assert f"{gpus[2]} {gpus[3]} 5 64 fail" in text

    def of(subject):
        return ctl.json("report", subject)["verifications"]

    def copies(record):
        return sorted((pair["from"], pair["to"]) for pair in record["pairs"])

    def both_ways(a, *others):
        return sorted(ends for b in others for ends in ((a, b), (b, a)))

    (bystander,) = of("gpu5")
    assert [device["uuid"] for device in bystander["devices"]] == [uuids[5]]
    assert copies(bystander) == both_ways(gpus[5], "host", *gpus[:5], *gpus[6:])
    assert all(gpus[5] in link["id"] + link["peer"] for link in bystander["links"])
    assert bystander["failed"] == []
    whole = flowing(ctl("report gpu5")) + ctl("--json report gpu5")
    assert "Blamed: a part that is not in this report" in whole
    for fact in why, failed["why"], *uuids[:5]:
        assert fact not in whole

    for subject in *node.link_ids(2, 3), node.path_id(2, 3):
        (record,) = of(subject)
        assert copies(record) == both_ways(gpus[2], gpus[3])
        assert {link["id"] for link in record["links"]} <= set(node.link_ids(2, 3))
        assert record["failed"] == failed["failed"]
    assert copies(of(node.pcie_link_ids(5)[0])[0]) == both_ways(gpus[5], "host")

    before = of("gpu2")
    with daemon.stopped():
        node.replace_gpu(2)
        node.reboot()
    daemon.settle()
    assert of("gpu2") == []
    new = measure(daemon)
    assert [record["ended_usec"] for record in of("gpu2")] == [new["ended_usec"]]
    assert of(uuids[2]) == before
    assert why in flowing(ctl("report", uuids[2]).partition("==== Verifications")[2])
