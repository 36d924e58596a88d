# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The bus, its clients and the log misbehave. Detection carries on."""

import contextlib
import fcntl
import itertools
import os
import re
import signal
import sqlite3
import subprocess
from pathlib import Path

import jeepney
import pytest
from jeepney.io.blocking import open_dbus_connection

from sim import platforms

from . import processes
from .harness import MANAGER, NAME, ROOT, TIMEOUT, Daemon, summary, wait_for
from .stores import lose_a_gpu, wait_until_noted

ADDRESS = jeepney.DBusAddress(ROOT, NAME, MANAGER)
ERROR_NAME = jeepney.HeaderFields.error_name


class Bus:
    """A private one that can be stopped, and started again at the same address."""

    def __init__(self, directory):
        self.address = f"unix:abstract=gpulink-{os.getpid()}-{hash(directory):x}"
        self.start()

    def start(self):
        command = ["dbus-daemon", "--session", "--nofork", "--print-address"]
        self.process = subprocess.Popen(
            [*command, f"--address={self.address}"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.process.stdout.readline()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@contextlib.contextmanager
def own_bus(directory):
    bus = Bus(directory)
    daemon = Daemon(directory, bus.address)
    try:
        yield bus, daemon
    finally:
        bus.process.send_signal(signal.SIGCONT)
        try:
            daemon.close()
        finally:
            bus.kill()


def is_exported(daemon, subject):
    return daemon.metric("gpulink_problem", kind="device-lost", subject=subject) == [1]


def is_idle(daemon):
    return Path(f"/proc/{daemon.process.pid}/stat").read_text().split()[2] == "S"


def call_without_reading(connection, count, member, signature=None, *arguments):
    message = jeepney.new_method_call(ADDRESS, member, signature, arguments)
    serials = range(1000, 1000 + count)
    connection.sock.sendall(b"".join(message.serialise(serial=serial) for serial in serials))


def restart(bus, daemon):
    """The listener is back before the daemon is."""
    with processes.held([daemon.process.pid] if daemon.process else [], wait_for):
        bus.start()
        daemon.connect()
    if daemon.process:
        daemon.wait_for(daemon._has_name, "the bus name")


def start_with_a_full_log(daemon):
    """Returns the end of the pipe that nobody reads."""
    reader, writer = os.pipe()
    size = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    os.write(writer, b"\n" * size)
    daemon.node = platforms.mi300x().in_directory(daemon.directory / "sysroot")
    daemon.start(stderr=writer)
    os.close(writer)
    return reader


def fill_the_queue_of_the_log(daemon):
    """Each refusal is logged, and a thousand messages may wait."""
    daemon.config_file.write_text("?")
    for _ in range(1000):
        with pytest.raises(jeepney.DBusErrorResponse):
            daemon.call("Reload")


def test_detection_carries_on_while_the_bus_restarts(tmp_path):
    with own_bus(tmp_path) as (bus, daemon):
        node = daemon.watch(platforms.mi300x())
        for gpu in 0, 2:
            bus.kill()
            node.stop_answering(gpu)
            lost = node.addresses[gpu]
            daemon.wait_for(lambda lost=lost: is_exported(daemon, lost), "the metrics")
            daemon.wait_for(lambda lost=lost: lost in daemon.log(), "the log")

            restart(bus, daemon)
            assert daemon.next_signal("device-lost").subject == lost
            assert summary(daemon.events()[-1:]) == [("device-lost", lost)]
            node.stop_answering(gpu + 1)
            assert daemon.next_signal("device-lost").subject == node.addresses[gpu + 1]
            wait_until_noted(daemon, gpu + 2)
        assert len(daemon.call("ListDevices")) == 8
        assert daemon.log().count("The connection to the bus is lost") == 2


@pytest.mark.parametrize("daemon_dies", [False, True])
def test_a_signal_that_the_bus_never_read_is_sent_again(tmp_path, daemon_dies):
    with own_bus(tmp_path) as (bus, daemon):
        node = daemon.watch(platforms.mi300x())
        bus.process.send_signal(signal.SIGSTOP)
        node.stop_answering(0)
        daemon.wait_for(lambda: "device-lost" in daemon.log(), "the log")
        if daemon_dies:
            daemon.process.kill()
            daemon.process.wait()
            daemon.process = None
        bus.kill()
        restart(bus, daemon)
        if daemon_dies:
            daemon.start()
        daemon.expect(("device-lost", node.addresses[0]))


def test_detection_carries_on_while_the_bus_does_not_read(tmp_path):
    with own_bus(tmp_path) as (bus, daemon), open_dbus_connection(bus.address) as client:
        node = daemon.watch(platforms.hgx_b200())
        # The calls reach the daemon, and their answers are more than a socket holds.
        daemon.process.send_signal(signal.SIGSTOP)
        call_without_reading(client, 250, "Describe")
        client.send_and_get_reply(jeepney.message_bus.GetId())
        bus.process.send_signal(signal.SIGSTOP)
        daemon.process.send_signal(signal.SIGCONT)
        node.stop_answering(0)
        daemon.wait_for(lambda: is_exported(daemon, node.addresses[0]), "the metrics")
        daemon.wait_for(lambda: node.addresses[0] in daemon.log() and is_idle(daemon))
        bus.process.send_signal(signal.SIGCONT)
        daemon.expect(("device-lost", node.addresses[0]))

        errors = [client.receive(timeout=TIMEOUT).header.fields.get(ERROR_NAME) for _ in range(250)]
        assert errors[:64] == [None] * 64
        assert set(errors) == {None, "org.freedesktop.DBus.Error.LimitsExceeded"}
        assert daemon.get("Health") == "critical"


def test_clients_that_flood_and_never_read(daemon):
    node = daemon.watch(platforms.mi300x())
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(open_dbus_connection(daemon.bus_address)) for _ in range(4)]
        for client in clients:
            client.send_and_get_reply(
                jeepney.message_bus.AddMatch(jeepney.MatchRule(type="signal"))
            )
            call_without_reading(client, 25, "Describe")
            call_without_reading(client, 500, "ListDevices")
        node.stop_answering(0)
        daemon.expect(("device-lost", node.addresses[0]))
    daemon.expect_silence()


def test_an_event_overtakes_a_flood_of_replays(daemon):
    """Each answer takes long to build, so the event loop must get a turn between two."""
    node = daemon.watch(platforms.mi300x())
    node.stop_answering(0)
    daemon.expect(("device-lost", node.addresses[0]))
    with (
        daemon.stopped(),
        contextlib.closing(sqlite3.connect(daemon.state_dir / "gpulink.db")) as db,
        db,
    ):
        copy = "INSERT INTO events SELECT ?, usec, kind, subject, severity, message, details"
        db.executemany(f"{copy} FROM events WHERE sequence = 1", [[n] for n in range(2, 5001)])
        db.execute("UPDATE node SET last_sequence = 5000, signalled_sequence = 5000")

    with open_dbus_connection(daemon.bus_address) as client:
        rule = jeepney.MatchRule(type="signal", member="Event")
        client.send_and_get_reply(jeepney.message_bus.AddMatch(rule))
        call_without_reading(client, 64, "ListEvents", "tu", 0, 0)
        client.sock.settimeout(TIMEOUT)
        with client.sock.makefile("rb") as stream:
            for answers in itertools.count():
                # Only the fixed header is parsed: Python would take seconds over each answer.
                header = stream.read(16)
                if header[1] == jeepney.MessageType.signal.value:
                    break
                stream.read(jeepney.low_level.calc_msg_size(header) - len(header))
                if answers == 24:
                    node.stop_answering(1)
    assert answers < 56
    daemon.stop(signal.SIGKILL)


def test_an_event_that_the_log_never_took_is_logged_at_the_next_start(daemon):
    with open(start_with_a_full_log(daemon)):
        (lost,) = lose_a_gpu(daemon, daemon.node)
        with daemon.stopped(signal.SIGKILL):
            pass
    daemon.wait_for(lambda: lost.message in daemon.log(), "the log")


def test_an_event_is_not_dropped_with_the_messages_that_the_log_has_no_room_for(daemon):
    with open(start_with_a_full_log(daemon)) as log:
        fill_the_queue_of_the_log(daemon)
        (lost,) = lose_a_gpu(daemon, daemon.node)
        daemon.process.terminate()
        assert log.read().count(lost.message) == 1
    daemon.stop()


def test_a_log_that_nobody_reads(daemon):
    reader = start_with_a_full_log(daemon)
    node = daemon.node
    for gpu in 0, 1:
        node.stop_answering(gpu)
        daemon.expect(("device-lost", node.addresses[gpu]))
    fill_the_queue_of_the_log(daemon)

    with open(reader) as log:
        lost = (line for line in log if line.startswith("device-lost"))
        assert all(address in next(lost) for address in node.addresses[:2])
        daemon.process.terminate()
        assert re.search(r"^\d messages were dropped", log.read(), re.M)
    daemon.stop()


@pytest.mark.parametrize("gone", [False, True])
def test_a_gpu_that_has_not_been_read_yet_is_not_missing(daemon, gone):
    node = platforms.mi300x()
    node.hang_reads(0, "power/runtime_status")
    if gone:
        node.remove(7)
    daemon.watch(node)
    daemon.wait_for(lambda: daemon.describe()["fingerprint"])
    assert daemon.get("Health") == ("critical" if gone else "unknown")
    assert [event.kind for event in daemon.events()].count("device-lost") == gone
