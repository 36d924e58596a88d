# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs the built-in load on this machine's first two GPUs, and compares it with a plain program.

It copies for a few seconds, and refuses GPUs whose memory is in use. The exit status is 0 if all
agrees, 1 if something differs, and 2 if nothing could be compared.
"""

import argparse
import contextlib
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("GPULINK_BUILD", "build")
PLAIN = sys.executable, Path(__file__).with_name("plain.py")
TOLERANCE = 0.05
PATIENCE = 300


class Failure(Exception):
    pass


def lines_of(*command, text=""):
    try:
        result = subprocess.run(
            command, input=text, capture_output=True, text=True, timeout=PATIENCE
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(error) from error
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    if result.returncode:
        said = lines[-1].get("error") if lines else None
        raise Failure(said or f"Exit status {result.returncode}. {result.stderr.strip()}")
    return lines


def described(runtime, address):
    gpu = {"id": address, "runtime": runtime}
    with contextlib.suppress(OSError):
        gpu["numa_node"] = int(Path(f"/sys/bus/pci/devices/{address}/numa_node").read_text())
    return gpu


def check(runtime, gpus, seconds):
    """Prints what it finds, and returns whether all is well."""
    plan = {
        "gpus": [described(runtime, gpu) for gpu in gpus],
        "rounds": [[{"from": a, "to": b}] for a, b in itertools.permutations(["host", *gpus], 2)],
        "round_usec": round(seconds * 1e6),
    }
    lines = lines_of(BUILD / "gpulink-load", text=json.dumps(plan))
    print(*map(json.dumps, lines), sep="\n")
    copies = [line for line in lines if line.get("outcome") in ("done", "corrupt")]
    corrupt = [copy for copy in copies if copy["outcome"] == "corrupt"]
    for copy in corrupt:
        print(f"DIFFER   data: {copy['from']} to {copy['to']}: {copy['message']}")
    if not corrupt:
        print(f"agree    data: {len(copies)} copies")

    ours, (theirs,) = copies[0]["bytes_per_second"], lines_of(*PLAIN, runtime, gpus[0])
    agrees = abs(ours - theirs) <= TOLERANCE * theirs
    said = f"a plain program has {theirs / 1e9:.2f} GB/s, gpulink {ours / 1e9:.2f}"
    print(f"{'agree ' if agrees else 'DIFFER'}   host to {gpus[0]}: {said}")
    return agrees and not corrupt


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each copy")
    seconds = parser.parse_args().seconds
    results = []
    for runtime in "cuda", "hip":
        (addresses,) = lines_of(*PLAIN, runtime)
        # Partitions are listed as further functions.
        if gpus := sorted({each for each in addresses if each.endswith(".0")})[:2]:
            print(f"\n== The built-in load, with {runtime}")
            results.append(check(runtime, gpus, seconds))
    if not results:
        raise Failure("Neither CUDA nor HIP shows a GPU here.")
    print(f"The built-in load {'agrees' if all(results) else 'differs'}.")
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        print(f"The built-in load was not checked. {failure}", file=sys.stderr)
        sys.exit(2)
