# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs the named suites, and closes with one count over them all."""

import concurrent.futures
import os
import pathlib
import subprocess
import sys
import xml.etree.ElementTree

BUILD = pathlib.Path(os.environ.get("GPULINK_BUILD", "build"))
FULL = bool(os.environ.get("GPULINK_FULL"))
# These tests mostly wait, so there are more workers than processors.
USERSPACE = ["-n", str(min(3 * os.cpu_count(), 12)), "tests", "--ignore=tests/vm"]
# The build, pytest's arguments, and the markers that select for `make test` and `make test-full`.
SUITES = {
    "sanitized": (BUILD / "sanitized", USERSPACE, "sanitized and not plain", "sanitized"),
    "plain": (BUILD, USERSPACE, "plain or not sanitized", ""),
    "guest": (BUILD, ["tests/vm"], "", ""),
}


def run(suite):
    """Returns how many tests passed, failed and were skipped."""
    build, arguments, quick, full = SUITES[suite]
    markers = full if FULL else f"({quick}) and not full" if quick else "not full"
    report = BUILD / f"{suite}.xml"
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={report}", "-m", markers]
    command += arguments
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
    # The guest takes longest and leaves processors idle, so the others run beside it.
    suites = sorted(sys.argv[1:], key=lambda suite: suite != "guest")
    print("Running the suites", *suites, flush=True)
    with concurrent.futures.ThreadPoolExecutor(2 if "guest" in suites else 1) as pool:
        passed, failed, skipped = map(sum, zip(*pool.map(run, suites), strict=True))
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
