# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The installed service: how it starts, what it tells the outside, and who may do what."""

import itertools
import json

import pytest

from sim import platforms
from vm.machine import PRODUCT_UUID, GuestError
from vm.product import CLASS, CONFIG, NAME, OBJECT, TEXTFILE, link_directory, summary


def test_udev_starts_everything_when_a_gpu_appears_and_not_before(guest, product):
    product.discard_node()
    product.forget()
    guest.present(platforms.no_gpus())
    guest.wait_for(lambda: not guest.run("systemctl list-jobs --no-legend").stdout)
    assert not product.loaded
    assert product.unit("ActiveState") == "inactive"

    node = product.share(platforms.mi300x)
    guest.wait_for(lambda: product.unit("ActiveState") == "active")
    assert product.loaded
    assert product.unit("FragmentPath").endswith("/lib/systemd/system/gpulinkd.service")
    seen = product.wait_until_healthy()
    assert product.property("Source") == "kernel"
    assert [device["id"] for device in seen["devices"]] == node.addresses
    assert product.events() == []


def test_a_link_drops_and_is_mended(guest, product, node):
    (near, far), path = node.link_ids(0, 1), node.path_id(0, 1)
    a, b = node.addresses[:2]
    series = f'gpulink_link_up{{device="{a}",link="{near.partition("/")[2]}"}}'
    faults = [("link-down", near), ("path-weight-increased", path)]
    recoveries = [("link-up", near), ("path-restored", path)]
    assert product.property("Source") == "kernel"

    with (
        product.monitoring() as heard,
        product.polling(f"{link_directory(near)}/state") as state,
        product.polling(f"{CLASS}/{a}/paths/{b}/weight") as weight,
    ):
        product.settle()
        assert (state(timeout=0), weight(timeout=0)) == (None, None)

        node.drop_cable(0, 1)
        assert (state(), weight()) == ("down", "30")
        guest.wait_for(lambda: len(heard()) >= 2)
        metrics = guest.wait_for(lambda: (m := product.metrics()).get(series) == 0 and m)
        assert metrics["node_textfile_scrape_error"] == 0
        assert product.settle()["health"] == "critical"
        assert summary(heard()) == faults
        down, longer = sorted(heard())
        assert (down.severity, down.details["peer"]) == ("critical", far)
        assert (longer.details["old_weight"], longer.details["new_weight"]) == (15, 30)

        node.mend_cable(0, 1)
        assert (state(), weight()) == ("up", "15")
        guest.wait_for(lambda: len(heard()) >= 4)
        guest.wait_for(lambda: product.metrics().get(series) == 1)
        assert product.settle()["health"] == "ok"
        assert summary(heard()[2:]) == recoveries
        assert heard() == product.events()


def test_events_are_structured_entries_in_the_journal(guest, product, node):
    def entries(kind):
        return [entry for entry in product.journal() if entry.get("GPULINK_KIND") == kind]

    near, far = node.link_ids(2, 3)
    node.drop_cable(2, 3)
    event = product.wait_for_event("link-down", near)
    node.mend_cable(2, 3)
    (recovery,) = guest.wait_for(lambda: entries("link-up"))
    (fault,) = entries("link-down")
    expected = {
        "MESSAGE": f"link-down: {event.message}",
        "MESSAGE_ID": "6f1c5b0e8a3d4c7f9b2e41d7a5c08e93",
        "PRIORITY": "2",
        "GPULINK_SUBJECT": near,
        "GPULINK_PEER": far,
        "GPULINK_SEVERITY": "critical",
        "GPULINK_SEQUENCE": str(event.sequence),
        "GPULINK_REASON": event.details["reason"],
    }
    assert {field: fault.get(field) for field in expected} == expected
    assert recovery["GPULINK_CLOSES"] == str(event.sequence)


def test_a_job_is_exact_through_the_module_and_outlasts_a_restart(guest, product, node):
    assert product.property("Source") == "kernel"
    node.add_ras_errors(2, correctable=1)
    product.call("BeginJob", "s", "7")
    node.add_ras_errors(2, correctable=60)
    product.call("EndJob", "s", "7")
    node.add_ras_errors(2, correctable=1)
    product.stop()
    product.start()
    explanation = json.loads(product.call("Explain", "tts", 0, 0, "7")[0])
    assert explanation["job"]["exact"] and not explanation["unwatched"]
    assert [(each["subject"], each["growth"]) for each in explanation["suspects"]] == [
        (node.addresses[2], {"xgmi_correctable": 60})
    ]


def test_anyone_may_verify_through_the_module_and_only_root_is_recorded(guest, product, node):
    def verify(user):
        running = f"/tmp/load-of-{user}"
        load = f"touch {running}; while [ -e {running} ]; do sleep 0.1; done"
        command = ["gpulinkctl", "verify", "-o", f"{running}.json", "--", "sh", "-c", load]
        with guest.spawn(command, user=user) as process:
            guest.wait_for(lambda: guest.exists(running))
            with node.batch():
                for a, b in itertools.permutations(range(8), 2):
                    node.send(a, b, 2**21)
            guest.run(["rm", running])
            process.wait()
        record = json.loads(guest.read(f"{running}.json"))
        return record["result"], record.get("why"), record["recorded"]

    assert product.property("Source") == "kernel"
    assert verify(guest.user) == ("pass", None, False)
    assert verify(None) == ("pass", None, True)
    assert len(product.call("ListVerifications", user=guest.user)[0]) == 1

    # The installed load program is found, and the guest has no runtime.
    result = guest.run(["gpulinkctl", "verify"], check=False)
    assert result.returncode == 3 and "libamdhip64.so" in result.stdout


def test_the_watchdog_is_fed(guest, product, node):
    started = product.unit("InvocationID"), product.unit("WatchdogTimestampMonotonic")
    assert product.unit("WatchdogUSec") == "30s"
    guest.wait_for(lambda: product.unit("WatchdogTimestampMonotonic") != started[1], interval=0.5)
    assert (product.unit("InvocationID"), product.unit("SubState")) == (started[0], "running")


def test_a_report_has_the_journal_and_the_servers_uuid_only_for_root(guest, product, node):
    command = ["gpulinkctl", "--json", "report", node.addresses[0]]
    report = json.loads(guest.run(command).stdout)
    assert report["server"]["product_uuid"] == PRODUCT_UUID and report["lacking"] == []
    assert report["journal"]
    assert all(node.addresses[0][:-2] in line["message"] for line in report["journal"])

    report = json.loads(guest.run(command, user=guest.user).stdout)
    assert report["server"]["sys_vendor"] == "QEMU" and "product_uuid" not in report["server"]
    assert ["sudo" in item["why"] for item in report["lacking"]] == [True, True]


def test_anyone_may_read_and_only_root_may_change(guest, product, node):
    user = guest.user
    files = [
        path
        for path in guest.call("walk", "/sys/devices/virtual/gpulink")
        if not path.endswith("/uevent")
    ]
    contents = guest.call("as_user", user, "inspect", files)
    assert f"/sys/devices/virtual/gpulink/{node.addresses[7]}/links/pcie0/state" in contents
    assert {path for path, content in contents.items() if not isinstance(content, bytes)} == set()
    assert guest.call("as_user", user, "writable", [*files, CONFIG]) == []
    guest.wait_for(lambda: guest.exists(TEXTFILE))
    assert guest.call("as_user", user, "writable", [TEXTFILE]) == []

    for method in "Describe", "ListDevices", "ListLinks", "ListPaths", "ListCoverage":
        assert product.call(method, user=user)[0]
    assert product.call("ListProblems", user=user) == [[]]
    assert product.call("ListEvents", "tu", 0, 10, user=user) == [[]]
    assert product.call("Explain", "tts", 0, 0, "", user=user)[0]
    assert product.call("ListUnwatched", "tt", 0, 0, user=user)[0]
    assert product.property("Health", user=user) == "ok"
    objects = "org.freedesktop.DBus.ObjectManager", "GetManagedObjects"
    output = guest.run(["busctl", "call", NAME, OBJECT, *objects], user=user).stdout
    assert all(f"org.gpulink1.{kind}" in output for kind in ("Device", "Link", "Path"))

    changes = [("Release", "t", 1000), ("Resume",), ("Reload",), ("Silence", "sts", "", 1, "x")]
    changes += [("BeginJob", "s", "1"), ("EndJob", "s", "1")]
    for change in [*changes, ("Acknowledge", "s", ""), ("AcceptBaseline", "s", "")]:
        with pytest.raises(GuestError, match=r"(?i)access denied"):
            product.call(*change, user=user)
    product.call("Resume")
    guest.run(["systemctl", "reload", "gpulinkd"])
