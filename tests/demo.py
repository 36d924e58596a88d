# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Breaks and mends a link of a simulated node under the real daemon, on a private bus."""

import contextlib
import os
import pathlib
import re
import subprocess
import tempfile
import time

from sim import platforms

BUILD = pathlib.Path(os.environ.get("GPULINK_BUILD", "build"))
MANAGER = ["org.gpulink1", "/org/gpulink1", "org.gpulink1.Manager"]


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_for(condition):
    deadline = time.monotonic() + 10
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("The daemon did not react.")
        time.sleep(0.02)


def read(path):
    return path.read_text() if path.exists() else ""


def busctl(*arguments):
    print("\n$ busctl", *arguments, flush=True)
    subprocess.run(["busctl", "--user", *arguments], check=True)


def show_metrics(textfile, pattern):
    print(f"\n$ grep -E '{pattern}' gpulink.prom")
    for line in read(textfile).splitlines():
        if re.search(pattern, line):
            print(line)


def show_change(title, change, health, directory, pattern):
    print(f"\n== {title}")
    signals, textfile = directory / "signals", directory / "gpulink.prom"
    seen = len(read(signals))
    change()
    wait_for(
        lambda: read(signals)[seen:].count("Member=Event") == 2 and "};\n\n" in read(signals)[-4:]
    )
    wait_for(lambda: f'gpulink_node_health{{state="{health}"}} 1' in read(textfile))
    print("\n$ busctl monitor --match member=Event")
    print(read(signals)[seen:].rstrip())
    busctl("get-property", *MANAGER, "Health")
    show_metrics(textfile, pattern)


def demonstrate(node, directory):
    gpu, link = node.link_ids(0, 1)[0].split("/")
    peer = node.addresses[1]
    pattern = f"^gpulink_(problem|link_(up|down).*{gpu}.*{link}|path_.*weight.*{gpu}.*{peer})"
    wait_for(lambda: "gpulink_running 1" in read(directory / "gpulink.prom"))
    print("== Eight simulated MI300X, all well")
    busctl("get-property", *MANAGER, "Health")
    show_metrics(directory / "gpulink.prom", pattern)

    monitor = ["busctl", "--user", "monitor", "--match", "member=Event"]
    with (
        (directory / "signals").open("w") as signals,
        running(monitor, stdout=signals, stderr=subprocess.PIPE) as listener,
    ):
        listener.stderr.readline()
        show_change("A link drops", lambda: node.drop_cable(0, 1), "critical", directory, pattern)
        show_change("It is mended", lambda: node.mend_cable(0, 1), "ok", directory, pattern)


def main():
    with tempfile.TemporaryDirectory() as name:
        directory = pathlib.Path(name)
        bus_command = ["dbus-daemon", "--session", "--nofork", "--print-address"]
        daemon_command = [BUILD / "gpulinkd", "--user", "--config=/dev/null"]
        daemon_command += [f"--sysroot={directory}/node", f"--state-dir={directory}/state"]
        daemon_command += [f"--textfile={directory}/gpulink.prom"]
        with (
            platforms.mi300x().in_directory(directory / "node") as node,
            running(bus_command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as bus,
        ):
            os.environ["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
            os.environ["SYSTEMD_PAGER"] = ""
            with (directory / "log").open("w") as log, running(daemon_command, stderr=log):
                try:
                    demonstrate(node, directory)
                except BaseException:
                    print(read(directory / "log"))
                    raise


if __name__ == "__main__":
    main()
