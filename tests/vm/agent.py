# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs inside the guest, and does what the host asks over a virtio serial port.

It stays resident because starting Python under emulation takes about a second. Each request has a
thread, so one that is stuck in the kernel holds up no other. The host imports the framing.
"""

import contextlib
import ctypes
import errno
import functools
import glob
import itertools
import marshal
import os
import pwd
import select
import signal
import socket
import struct
import subprocess
import threading
import time

BUS_SIGNAL = 4
BUS_TIMEOUT = 25  # As busctl's.
DEVICES = "/sys/bus/pci/devices"
LENGTH = struct.Struct("=I")
MARSHAL_VERSION = 4
NETLINK_GENERIC = 16
SYS_SETGROUPS, SYS_SETRESUID, SYS_SETRESGID = 116, 117, 119
sockets = {}
bus_connections = []
bus_lock = threading.Lock()
processes = {}
process_numbers = itertools.count()
kernel_records = []
kernel_log_lock = threading.Lock()


def encode(message):
    body = marshal.dumps(message, MARSHAL_VERSION)
    return LENGTH.pack(len(body)) + body


def receive(stream):
    """Raises EOFError when the other side has gone."""
    header = stream.read(LENGTH.size)
    if len(header) < LENGTH.size:
        raise EOFError
    return marshal.loads(stream.read(*LENGTH.unpack(header)))


class Process:
    def __init__(self, command, user, stdin):
        environment = {"PATH": "/usr/sbin:/usr/bin", "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
        identity = {}
        if user:
            account = pwd.getpwnam(user)
            identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            environment |= {"HOME": account.pw_dir, "USER": user}
        # Files, unlike pipes, never fill up, and can be read while the process runs.
        self.files = [os.memfd_create(name) for name in ("stdin", "stdout", "stderr")]
        os.pwrite(self.files[0], stdin, 0)
        self.child = subprocess.Popen(
            ["sh", "-c", command] if isinstance(command, str) else command,
            stdin=self.files[0],
            stdout=self.files[1],
            stderr=self.files[2],
            env=environment,
            start_new_session=True,
            **identity,
        )
        self.ended = threading.Event()
        threading.Thread(target=self._reap, daemon=True).start()

    def _reap(self):
        self.child.wait()
        self.ended.set()

    def status(self, timeout):
        self.ended.wait(timeout)
        returncode = self.child.returncode
        return returncode, *(os.pread(fd, os.fstat(fd).st_size, 0) for fd in self.files[1:])

    def signal(self, number):
        if not self.ended.is_set():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.child.pid, number)


def run(command, user, stdin, timeout):
    """The status is None if the command ran out of time."""
    process = Process(command, user, stdin)
    result = process.status(timeout)
    process.signal(signal.SIGKILL)
    for descriptor in process.files:
        os.close(descriptor)
    return result


def spawn(command, user):
    number = next(process_numbers)
    processes[number] = Process(command, user, b"")
    return number


def process_status(number, timeout):
    return processes[number].status(timeout)


def process_signal(number, signal_number):
    processes[number].signal(signal_number)


def read(path):
    with open(path, "rb") as stream:
        return stream.read()


def write(path, data):
    """In one system call, which is what sysfs and /dev/gpusim take as a unit."""
    with open(path, "wb", buffering=0) as stream:
        if data and stream.write(data) != len(data):
            raise OSError(f"short write to {path}")


def replace(path, data):
    """In one step, making the directories above it."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write(f"{path}.new", data)
    os.rename(f"{path}.new", path)


def exists(path):
    return os.path.exists(path)


def inspect(paths):
    """For each path a link's text, a file's bytes, None for a directory, or the errno."""

    def describe(path):
        try:
            if os.path.islink(path):
                return os.readlink(path)
            return None if os.path.isdir(path) else read(path)
        except OSError as error:
            return error.errno

    return {path: describe(path) for path in paths}


def walk(top):
    """Every file below a directory. Links are not followed."""
    return [f"{parent}/{name}" for parent, _, names in os.walk(top) for name in names]


def writable(paths):
    """Those that can be opened for writing. Nothing is written."""

    def opens(path):
        try:
            os.close(os.open(path, os.O_WRONLY))
        except PermissionError:
            return False
        return True

    return list(filter(opens, paths))


def as_user(user, name, *arguments):
    """Call another function. Unlike libc's wrappers, these change only this request's thread."""
    account, libc = pwd.getpwnam(user), ctypes.CDLL(None, use_errno=True)
    for call in (
        (SYS_SETGROUPS, 0, None),
        (SYS_SETRESGID, *[account.pw_gid] * 3),
        (SYS_SETRESUID, *[account.pw_uid] * 3),
    ):
        if libc.syscall(*call):
            raise OSError(ctypes.get_errno(), f"cannot become {user}")
    return globals()[name](*arguments)


def wall_usec():
    return time.time_ns() // 1000


def watch_open(path):
    descriptor = os.open(path, os.O_RDONLY)
    os.read(descriptor, 4096)
    return descriptor


def watch_wait(descriptor, timeout):
    """What a sysfs file holds once poll() wakes, or None if it does not."""
    poller = select.poll()
    poller.register(descriptor, select.POLLPRI)
    return os.pread(descriptor, 4096, 0) if poller.poll(timeout * 1000) else None


def watch_close(descriptor):
    os.close(descriptor)


def netlink_open():
    new = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)
    new.bind((0, 0))
    sockets[new.fileno()] = new
    return new.fileno()


def netlink_option(number, level, option, value):
    sockets[number].setsockopt(level, option, value)


def netlink_send(number, datagrams):
    for datagram in datagrams:
        sockets[number].send(datagram)


def netlink_receive(number, timeout):
    """One datagram, or None if none comes."""
    if not select.select([sockets[number]], [], [], timeout)[0]:
        return None
    size = sockets[number].recv_into(bytearray(1), 1, socket.MSG_PEEK | socket.MSG_TRUNC)
    return sockets[number].recv(size)


def netlink_close(number):
    sockets.pop(number).close()


def _bus_exchange(connection, request):
    """Returns the reply. Signals, which the bus sends unasked, are skipped."""
    connection.write(request)
    connection.flush()
    while len(header := connection.read(16)) == 16:
        body, _, fields = struct.unpack_from("=3I", header, 4)
        message = header + connection.read(fields + -fields % 8 + body)
        if header[1] != BUS_SIGNAL:
            return message
    raise ConnectionResetError(errno.ECONNRESET, "the bus has gone")


def _bus_connect(hello):
    with socket.socket(socket.AF_UNIX) as new:
        new.settimeout(BUS_TIMEOUT)
        new.connect("/run/dbus/system_bus_socket")
        connection = new.makefile("rwb")
    connection.write(b"\0AUTH EXTERNAL 30\r\nBEGIN\r\n")
    connection.flush()
    connection.readline()
    _bus_exchange(connection, hello)
    return connection


def bus_ask(hello, request):
    """Send a message on the system bus, as root. It is sent again if the bus has restarted."""
    with bus_lock:
        if bus_connections:
            connection = bus_connections.pop()
            with contextlib.suppress(ConnectionError):
                reply = _bus_exchange(connection, request)
                bus_connections.append(connection)
                return reply
        connection = _bus_connect(hello)
        reply = _bus_exchange(connection, request)
        bus_connections.append(connection)
        return reply


def http_get(port, path, timeout):
    with socket.create_connection(("127.0.0.1", port), timeout) as connection:
        connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return connection.makefile("rb").read()


@functools.cache
def _kmsg():
    return os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)


def kernel_log(start):
    with kernel_log_lock:
        with contextlib.suppress(BlockingIOError):
            while True:
                kernel_records.append(os.read(_kmsg(), 8192))
        return kernel_records[start:]


def _checked(*command):
    status, _, errors = run(list(command), None, b"", 60)
    if status != 0:
        raise RuntimeError(f"{' '.join(command)} failed: {errors.decode()}")


def _is_loaded(driver):
    return os.path.exists(f"/sys/bus/pci/drivers/{driver}")


# These bring about a state, and so accept that a test has got there by other means.


def load(driver):
    if not _is_loaded(driver):
        _checked("modprobe", driver)


def unload(driver):
    if _is_loaded(driver):
        _checked("rmmod", driver)


def bind(address, driver):
    load(driver)
    if not os.path.exists(f"/sys/bus/pci/drivers/{driver}/{address}"):
        write(f"/sys/bus/pci/drivers/{driver}/bind", address.encode())


def unbind(address):
    with contextlib.suppress(FileNotFoundError):
        write(f"{DEVICES}/{address}/driver/unbind", address.encode())


def remove_device(address):
    with contextlib.suppress(FileNotFoundError):
        write(f"{DEVICES}/{address}/remove", b"1")


def set_power(address, control, status):
    write(f"{DEVICES}/{address}/power/control", control.encode())
    while read(f"{DEVICES}/{address}/power/runtime_status").decode().strip() != status:
        time.sleep(0.005)


def steps(calls):
    for name, *arguments in calls:
        globals()[name](*arguments)


def main():
    (port,) = glob.glob("/dev/vport*")
    descriptor = os.open(port, os.O_RDWR)
    send_lock = threading.Lock()

    def serve(number, name, arguments):
        try:
            reply = number, "ok", globals()[name](*arguments)
        except OSError as error:
            reply = number, "errno", (error.errno, error.strerror or str(error), error.filename)
        except Exception as error:
            reply = number, "error", repr(error)
        with send_lock:
            replies.write(encode(reply))
            replies.flush()

    with open(descriptor, "rb") as requests, open(descriptor, "wb", closefd=False) as replies:
        replies.write(encode((0, "ok", None)))
        replies.flush()
        while True:
            threading.Thread(target=serve, args=receive(requests), daemon=True).start()


if __name__ == "__main__":
    main()
