# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A client of the module's family that knows only the YAML spec. Its socket is in the guest.

Anything that the spec does not describe, or does not list for the operation, is an error.
"""

import functools
import os
import struct
from pathlib import Path
from typing import NamedTuple

import yaml

SPEC_PATH = Path(__file__).resolve().parents[2] / "include/uapi/gpulink.yaml"

SOL_NETLINK, ADD_MEMBERSHIP, CAP_ACK, EXT_ACK = 270, 1, 10, 11
NLMSG_ERROR, NLMSG_DONE, CONTROLLER = 2, 3, 16
REQUEST, ACK, DUMP_INTR, DUMP = 0x1, 0x4, 0x10, 0x300
NESTED = 0x8000
HEADER = struct.Struct("=IHHII")
NUMBERS = {"u32": struct.Struct("=I"), "u64": struct.Struct("=Q")}


class Spec:
    def __init__(self):
        self.raw = yaml.safe_load(SPEC_PATH.read_text())
        self.definitions = {each["name"]: each for each in self.raw["definitions"]}
        self.sets = {
            each["name"]: self._numbered(each["attributes"]) for each in self.raw["attribute-sets"]
        }
        self.operations = self._numbered(self.raw["operations"]["list"])

    @staticmethod
    def _numbered(items):
        return {item["name"]: item | {"value": value} for value, item in enumerate(items, 1)}

    def values(self, name):
        """The value of each entry of an enum or of flags."""
        definition = self.definitions[name]
        entries = enumerate(definition["entries"], definition.get("value-start", 0))
        is_flags = definition["type"] == "flags"
        return {entry["name"]: 1 << value if is_flags else value for value, entry in entries}

    def encode(self, set_name, fields):
        data = b""
        for name, value in fields.items():
            described = self.sets[set_name][name]
            for item in value if described.get("multi-attr") else [value]:
                nested = NESTED * (described["type"] == "nest")
                data += attribute(described["value"] | nested, self._payload(described, item))
        return data

    def _payload(self, described, value):
        if described["type"] == "nest":
            return self.encode(described["nested-attributes"], value)
        if described["type"] == "string":
            return value.encode() + b"\0"
        if isinstance(value, str):
            value = self.values(described["enum"])[value]
        elif isinstance(value, set):
            value = sum(self.values(described["enum"])[flag] for flag in value)
        return NUMBERS[described["type"]].pack(value)

    def decode(self, set_name, data):
        by_number = {each["value"]: each for each in self.sets[set_name].values()}
        fields = {}
        for number, payload in attributes(data):
            described = by_number[number & ~NESTED]
            assert bool(number & NESTED) == (described["type"] == "nest")
            if described.get("multi-attr"):
                fields.setdefault(described["name"], []).append(self._value(described, payload))
            else:
                assert described["name"] not in fields
                fields[described["name"]] = self._value(described, payload)
        return fields

    def _value(self, described, payload):
        if described["type"] == "nest":
            return self.decode(described["nested-attributes"], payload)
        if described["type"] == "string":
            assert payload.endswith(b"\0")
            return payload[:-1].decode()
        (number,) = NUMBERS[described["type"]].unpack(payload)
        if "enum" not in described:
            return number
        names = {value: name for name, value in self.values(described["enum"]).items()}
        if self.definitions[described["enum"]]["type"] == "flags":
            return {names[1 << bit] for bit in range(32) if number >> bit & 1}
        return names[number]

    def decode_message(self, body):
        """The operation's name and its fields."""
        operation = list(self.operations.values())[body[0] - 1]
        model = self.operations[operation.get("notify", operation["name"])]
        listed = model.get("event") or model.get("do", model.get("dump"))["reply"]
        fields = self.decode(model["attribute-set"], body[4:])
        assert fields.keys() <= set(listed["attributes"])
        return operation["name"], fields


@functools.cache
def spec():
    return Spec()


def attribute(number, payload):
    return struct.pack("=HH", 4 + len(payload), number) + payload + bytes(-len(payload) % 4)


def attributes(data):
    while data:
        length, number = struct.unpack_from("=HH", data)
        yield number, data[4:length]
        data = data[length + -length % 4 :]


class Message(NamedTuple):
    type: int
    flags: int
    body: bytes


class Refusal(OSError):
    """With the extended ack: `words`, and the `offset` of the attribute that is at fault."""

    def __init__(self, number, extended):
        extended = dict(attributes(extended))
        self.words = extended.get(1, b"").rstrip(b"\0").decode()
        self.offset = NUMBERS["u32"].unpack(extended[2])[0] if 2 in extended else None
        super().__init__(number, self.words or os.strerror(number))


class Dump(list):
    interrupted = False
    buffers = 0


class Client:
    def __init__(self, guest, user=None):
        self._call = functools.partial(guest.call, "as_user", user) if user else guest.call
        self._socket = self._call("netlink_open")
        self._unread = []
        for option in CAP_ACK, EXT_ACK:
            self.set_option(SOL_NETLINK, option, 1)
        self.family, self._groups = self._resolve()

    def close(self):
        self._call("netlink_close", self._socket)

    def set_option(self, level, option, value):
        self._call("netlink_option", self._socket, level, option, value)

    def _resolve(self):
        name = attribute(2, spec().raw["name"].encode() + b"\0")
        self.send(self._datagram(CONTROLLER, 3, ACK, name))
        (body,) = self._answers()
        family = dict(attributes(body[4:]))
        groups = [dict(attributes(group)) for _, group in attributes(family[7])]
        ids = {group[1][:-1].decode(): NUMBERS["u32"].unpack(group[2])[0] for group in groups}
        return struct.unpack("=H", family[1])[0], ids

    @staticmethod
    def _datagram(family, command, flags, data):
        header = HEADER.pack(HEADER.size + 4 + len(data), family, REQUEST | flags, 1, 0)
        return header + struct.pack("=BBH", command, 1, 0) + data

    def request(self, name, fields=None, flags=0, extra=b""):
        """The bytes of a request, with `extra` ones after its fields."""
        operation = spec().operations[name]
        data = spec().encode(operation["attribute-set"], fields or {}) + extra
        return self._datagram(self.family, operation["value"], flags, data)

    def send(self, *datagrams):
        self._call("netlink_send", self._socket, datagrams)

    def _receive(self, timeout=30):
        data = self._call("netlink_receive", self._socket, timeout)
        assert data or not timeout, "the kernel sent nothing"
        messages = []
        while data:
            length, kind, flags, _, _ = HEADER.unpack_from(data)
            messages.append(Message(kind, flags, data[HEADER.size : length]))
            data = data[length + -length % 4 :]
        return messages

    def _answers(self):
        bodies = Dump()
        while True:
            bodies.buffers += 1
            for message in self._receive():
                bodies.interrupted |= bool(message.flags & DUMP_INTR)
                if message.type not in (NLMSG_ERROR, NLMSG_DONE):
                    bodies.append(message.body)
                elif error := struct.unpack_from("=i", message.body)[0]:
                    echoed = HEADER.size * (message.type == NLMSG_ERROR)
                    raise Refusal(-error, message.body[4 + echoed :])
                else:
                    return bodies

    def do(self, name, fields=None, extra=b""):
        self.send(self.request(name, fields, ACK, extra))
        replies = [spec().decode_message(body)[1] for body in self._answers()]
        return replies[0] if replies else None

    def begin_dump(self, name, fields=None):
        """The kernel fills the first buffer now, and each of the others when one is read."""
        self.send(self.request(name, fields, DUMP))

    def end_dump(self):
        dump = self._answers()
        dump[:] = [spec().decode_message(body)[1] for body in dump]
        return dump

    def dump(self, name, fields=None):
        self.begin_dump(name, fields)
        return self.end_dump()

    def subscribe(self):
        (group,) = spec().raw["mcast-groups"]["list"]
        self.set_option(SOL_NETLINK, ADD_MEMBERSHIP, self._groups[group["name"]])
        return self

    def notifications_until(self, condition):
        """Each as (name, fields), up to the first for which condition(name, fields) holds."""
        heard = []
        while not (heard and condition(*heard[-1])):
            self._unread = self._unread or self._receive()
            heard.append(spec().decode_message(self._unread.pop(0).body))
        return heard
