# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs the named suites side by side, and closes with one count over them all."""

import concurrent.futures
import os
import pathlib
import subprocess
import sys
import xml.etree.ElementTree

BUILD = pathlib.Path(os.environ.get("GPULINK_BUILD", "build"))
FULL = bool(os.environ.get("GPULINK_FULL"))
PYTEST = [sys.executable, "-m", "pytest", "-q"]
NICE = ["nice", "-n10"]
PROCESSORS = len(os.sched_getaffinity(0))


def userspace(workers):
    """They give way to the guest, whose tests run one at a time and so take longest."""
    return [*NICE, *PYTEST, "-n", str(min(workers, 12)), "tests", "--ignore=tests/vm"]


# The build, the command, and the markers that select for `make test` and for `make test-full`.
# Many of the sanitized tests wait, so they get more workers than there are processors.
SUITES = {
    "sanitized": (
        BUILD / "sanitized",
        userspace(2 * PROCESSORS),
        "sanitized and not plain and not full",
        "sanitized",
    ),
    "plain": (
        BUILD,
        userspace(2 * PROCESSORS if FULL else PROCESSORS),
        "(plain or not sanitized) and not full",
        "",
    ),
    "guest": (BUILD, [*PYTEST, "tests/vm"], "not full", ""),
}


def run(suite):
    """Returns how many tests passed, failed and were skipped."""
    build, command, quick, full = SUITES[suite]
    report = BUILD / f"{suite}.xml"
    report.unlink(missing_ok=True)
    make = [*NICE, "make", "-s", f"BUILD={BUILD}", "sanitized-programs"]
    if suite == "sanitized" and subprocess.run(make).returncode:
        return 0, 1, 0
    command = [*command, f"--junitxml={report}", "-m", full if FULL else quick]
    environment = os.environ | {"GPULINK_BUILD": str(build)}
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    print(f"== {suite}\n{result.stdout}", flush=True)
    status = result.returncode
    if not report.exists():
        return 0, 1, 0
    cases = xml.etree.ElementTree.parse(report).iter("testcase")
    outcomes = [{child.tag for child in case} for case in cases]
    failed = sum(bool(outcome & {"failure", "error"}) for outcome in outcomes)
    skipped = sum(outcome == {"skipped"} for outcome in outcomes)
    return len(outcomes) - failed - skipped, failed or int(status != 0), skipped


def main():
    suites = sys.argv[1:]
    print("Running the suites", *suites, flush=True)
    with concurrent.futures.ThreadPoolExecutor(len(suites)) as pool:
        passed, failed, skipped = map(sum, zip(*pool.map(run, suites), strict=True))
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
