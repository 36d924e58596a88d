# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""bandwidth.py on the stand-ins for CUDA and HIP."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from sim import platforms
from sim.runtimes import HOST, Runtimes


def check(runtimes):
    command = [sys.executable, Path(__file__).with_name("bandwidth.py"), "--seconds=0"]
    environment = os.environ | runtimes.environment
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


def test_the_load_agrees_with_a_plain_program_of_each_vendor():
    with Runtimes(platforms.both_vendors()) as runtimes:
        status, report = check(runtimes)
    assert (status, report.splitlines()[-1]) == (0, "The built-in load agrees.")
    assert report.count("agree    data: 6 copies") == report.count("agree    host to") == 2


@pytest.mark.parametrize("factor, expected", [(0.96, 0), (0.94, 1), (1.06, 1)])
def test_the_rates_must_be_within_five_percent(factor, expected):
    node = platforms.h100_pcie_bridged()
    link = node.pcie_link_ids(0)[0]
    with Runtimes(node) as runtimes:
        # The cable carries nothing until the load is past the copy that is compared.
        cable = node.link_ids(0, 1)[0]
        runtimes.when_loaded(cable, lambda: runtimes.slow_link(link, factor))
        status, report = check(runtimes)
    assert (status, f"DIFFER   host to {node.addresses[0]}" in report) == (expected, bool(expected))


def test_corrupt_data_does_not_pass():
    with Runtimes(platforms.h100_pcie_bridged()) as runtimes:
        runtimes.corrupt(1, HOST)
        status, report = check(runtimes)
    assert status == 1
    assert f"DIFFER   data: host to {runtimes.node.addresses[1]}" in report


def test_a_gpu_in_use_is_left_alone():
    with Runtimes(platforms.h100_pcie_bridged()) as runtimes:
        runtimes.hold_memory(0)
        status, report = check(runtimes)
    assert (status, "is in use" in report, runtimes.copying.is_set()) == (2, True, False)


@pytest.mark.parametrize("has_library", [True, False])
def test_a_machine_without_a_gpu_says_so(has_library):
    with Runtimes(platforms.no_gpus()) as runtimes:
        if not has_library:
            runtimes.remove_library()
        assert check(runtimes) == (
            2,
            "The built-in load was not checked. Neither CUDA nor HIP shows a GPU here.\n",
        )
