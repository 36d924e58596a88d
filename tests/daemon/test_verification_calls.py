# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""BeginVerification and EndVerification: their limits, and callers and nodes that change."""

import contextlib
import json
import os
import subprocess
import time

import jeepney
import pytest
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import DBusErrorResponse, unwrap_msg

from sim import platforms
from sim.verdict import watch

from .harness import CHECKOUT, NAME, TIMEOUT, Daemon
from .stores import out_of_reach, wait_for_storage
from .test_surroundings import ADDRESS, own_bus, restart
from .verifying import records, run_command

PLACES = 8
NOBODY = 65534
DONE = json.dumps({"command": "true", "outcome": "done"})
BEGIN = jeepney.new_method_call(ADDRESS, "BeginVerification", "as", ([],))


def end_call(load=DONE):
    return jeepney.new_method_call(ADDRESS, "EndVerification", "s", (load,))


def ask(connection, message):
    return json.loads(unwrap_msg(connection.send_and_get_reply(message, timeout=TIMEOUT))[0])


def refusal(connection, message):
    """The last word of the error's name, or None."""
    try:
        ask(connection, message)
    except DBusErrorResponse as error:
        return error.name.rpartition(".")[2]
    return None


def next_reply(connection):
    while (message := connection.receive(timeout=TIMEOUT)).header.message_type.name == "signal":
        pass
    return message


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:

        def connect(daemon, uid=None):
            """The bus knows a connection by the user who opened it."""
            own = os.geteuid()
            os.seteuid(own if uid is None else uid)
            try:
                return stack.enter_context(open_dbus_connection(daemon.bus_address))
            finally:
                os.seteuid(own)

        yield connect


@pytest.fixture
def shared_daemon(tmp_path):
    """On a bus that every user may join, under the shipped policy."""
    if os.geteuid():
        pytest.skip("it connects as another user")
    config = tmp_path / "bus.conf"
    config.write_text(
        f"""<busconfig><listen>unix:abstract=gpulink-calls-{os.getpid()}</listen>
        <policy context="default"><allow user="*"/><allow send_type="method_return"/>
        <allow send_type="error"/><allow send_type="signal"/><allow receive_sender="*"/>
        <allow send_destination="org.freedesktop.DBus"/></policy>
        <include>{CHECKOUT}/systemd/{NAME}.conf</include></busconfig>"""
    )
    command = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={config}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bus:
        try:
            with contextlib.closing(Daemon(tmp_path, bus.stdout.readline().strip())) as daemon:
                yield daemon
        finally:
            bus.terminate()


def fill_places(connections):
    for connection in connections:
        connection.send(BEGIN)
    for connection in connections:
        unwrap_msg(next_reply(connection))


def test_a_malformed_load_is_refused_and_the_verification_goes_on(daemon, connect):
    watch(daemon, platforms.mi300a())
    caller = connect(daemon)
    ask(caller, BEGIN)
    wrong = {"outcome": ["pass", 1], "command": [1, None, ""], "message": [[]], "copies": [{}]}
    wrong |= {"gpus": ["all"], "runtimes": [0]}
    loads = [json.dumps({"outcome": "done", key: x}) for key in wrong for x in wrong[key]]
    for load in "", "{", "[]", "{}", "null", "[" * 1000, *loads:
        assert refusal(caller, end_call(load)) == "InvalidArgs", load

    odd = [1, "text", [], {"from": [], "to": {}, "outcome": 2, "gpu": 3, "runtime": {}}, None]
    load = {"outcome": "done", "copies": odd, "gpus": odd, "runtimes": odd}
    assert ask(caller, end_call(json.dumps(load)))["result"] == "incomplete"


def test_a_load_may_be_only_as_long_as_its_plan_needs(daemon, connect):
    """Parsed, it takes some hundred times its length."""
    watch(daemon, platforms.mi300a())
    caller = connect(daemon)
    copies = [copy for round_ in ask(caller, BEGIN)["rounds"] for copy in round_]
    load = {"outcome": "failed", "copies": [{}] * 100_000}
    assert refusal(caller, end_call(json.dumps(load))) == "LimitsExceeded"
    load["copies"] = [copy | {"outcome": "failed", "message": "x" * 400} for copy in copies]
    assert ask(caller, end_call(json.dumps(load)))["result"] == "incomplete"


def test_a_long_message_is_cut_and_stays_text(daemon, connect):
    watch(daemon, platforms.mi300a())
    caller = connect(daemon)
    ask(caller, BEGIN)
    load = {"command": "é" * 600, "outcome": "failed", "message": "%s\x1b[2J\n\ud800" + "€" * 600}
    record = ask(caller, end_call(json.dumps(load)))
    assert record["why"].startswith("%s") and record["why"].isprintable()
    assert records(daemon) == [record]


def test_a_verification_belongs_to_one_connection_which_has_only_one(daemon, connect):
    watch(daemon, platforms.mi300a())
    caller, other = connect(daemon), connect(daemon)
    assert refusal(caller, end_call()) == "NoSuchVerification"
    ask(caller, BEGIN)
    assert refusal(caller, BEGIN) == "Failed"
    assert refusal(other, end_call()) == "NoSuchVerification"

    caller.send(end_call())
    caller.send(end_call())
    kinds = sorted(next_reply(caller).header.message_type.name for _ in range(2))
    assert kinds == ["error", "method_return"]
    assert len(records(daemon)) == 1
    assert refusal(caller, BEGIN) is None


def test_only_gpus_that_are_watched_can_be_named(daemon):
    node = platforms.hgx_h200()
    daemon.watch(node, f"[Daemon]\nExclude={node.addresses[0]}\n")
    daemon.settle()
    for names, cause in [
        (node.addresses[:2], "is excluded"),
        ([node.switches[0]], "is not a GPU"),
        (["nothing"], "There is no device"),
        (node.addresses[1:2] * 129, "At most 128"),
    ]:
        with pytest.raises(DBusErrorResponse, match=cause):
            daemon.call("BeginVerification", "as", names)


def test_a_caller_that_goes_at_any_stage_frees_its_place(daemon, connect):
    watch(daemon, platforms.mi300a())
    holders = [connect(daemon) for _ in range(PLACES)]
    fill_places(holders)
    for stage in "first reading", "load", "second reading":
        caller = connect(daemon)
        assert refusal(caller, BEGIN) == "LimitsExceeded"
        holders.pop().close()
        daemon.wait_for(lambda caller=caller: not refusal(caller, BEGIN), "a place")
        if stage == "first reading":
            ask(caller, end_call())
            caller.send(BEGIN)
        elif stage == "second reading":
            caller.send(end_call())
        caller.close()
        holders.append(connect(daemon))
        daemon.wait_for(lambda: not refusal(holders[-1], BEGIN), "a place")


def test_a_restart_of_the_bus_ends_every_verification(tmp_path, connect):
    with own_bus(tmp_path) as (bus, daemon):
        watch(daemon, platforms.mi300a())
        callers = [connect(daemon) for _ in range(PLACES)]
        fill_places(callers)
        callers[0].send(end_call(json.dumps({"outcome": "interrupted"})))
        bus.kill()
        restart(bus, daemon)
        # They get the names that the others had.
        callers = [connect(daemon) for _ in range(PLACES)]
        assert {refusal(caller, end_call()) for caller in callers} == {"NoSuchVerification"}
        fill_places(callers)


def test_other_users_are_not_recorded_and_cannot_crowd_root_out(shared_daemon, connect):
    daemon = shared_daemon
    node = watch(daemon, platforms.mi300x())
    users = [connect(daemon, NOBODY) for _ in range(PLACES)]
    fill_places(users)
    assert refusal(connect(daemon, NOBODY), BEGIN) == "LimitsExceeded"
    passed = run_command(daemon)
    assert passed["result"] == "pass"

    node.add_ras_errors(2, correctable=50)
    record = ask(users[0], end_call())
    assert (record["result"], record["recorded"]) == ("fail", False)
    assert (records(daemon), daemon.problems()) == ([passed], [])


def test_only_root_has_the_hardware_read(shared_daemon, connect):
    daemon = shared_daemon
    daemon.interval = "10s"
    node = daemon.watch(platforms.mi300a())

    def sampled():
        return daemon.device(node.addresses[0])["sampled_usec"]

    # A regular sample may fall between two looks, but not between each two.
    def is_read_for(uid):
        caller, before = connect(daemon, uid), sampled()
        caller.send(BEGIN)
        assert refusal(caller, BEGIN) == "Failed"
        with contextlib.suppress(TimeoutError):
            caller.receive(timeout=0.5)
        return sampled() > before

    assert not all(is_read_for(NOBODY) for _ in range(3))
    before = sampled()
    ask(connect(daemon), BEGIN)
    assert sampled() > before


@pytest.mark.full
def test_other_users_wait_until_each_counter_of_a_nic_has_been_read(shared_daemon, connect):
    """Those of ethtool are read every 10 s."""
    watch(shared_daemon, platforms.pcie_with_nics())
    user = connect(shared_daemon, NOBODY)
    asked = time.time()
    ask(user, BEGIN)
    ended = time.time()
    record = ask(user, end_call())
    assert record["begun_usec"] / 1e6 >= asked + 10 and record["ended_usec"] / 1e6 >= ended + 10


@pytest.mark.full
def test_samples_that_do_not_come_in_time_prove_nothing(shared_daemon, connect):
    shared_daemon.interval = "1min"
    shared_daemon.watch(platforms.mi300a())
    user = connect(shared_daemon, NOBODY)
    ask(user, BEGIN)
    assert "could not be read in time" in ask(user, end_call())["why"]


def test_a_store_that_comes_late_brings_neither_traffic_nor_errors(daemon, connect):
    node = watch(daemon, platforms.mi300a())
    run_command(daemon)
    node.add_ras_errors(2, correctable=50)
    daemon.settle()
    daemon.stop()
    node.reboot()
    caller = connect(daemon)
    with out_of_reach(daemon):
        daemon.settle()
        ask(caller, BEGIN)
    wait_for_storage(daemon, "ok")
    record = ask(caller, end_call())
    assert (record["result"], record["failed"]) == ("incomplete", [])
    assert "store" in record["why"]
    assert not any(link.get("transmit_bytes") for link in record["links"])


def test_a_gpu_that_is_excluded_during_the_load_is_unproven(daemon, connect):
    node = watch(daemon, platforms.mi300a())
    caller = connect(daemon)
    ask(caller, BEGIN)
    daemon.config_file.write_text(f"[Daemon]\nExclude={node.addresses[1]}\n")
    daemon.call("Reload")
    record = ask(caller, end_call())
    assert (record["result"], record["failed"]) == ("incomplete", [])
    assert "is excluded" in record["devices"][1]["why"]
