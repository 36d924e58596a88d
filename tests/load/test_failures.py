# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""When gpulink-load cannot start or go on, it says why, and ends."""

import json
import os
import select
import signal
import subprocess

import pytest

from load.program import PROGRAM, TIMEOUT, plan, run, run_plan
from sim import platforms
from sim.copies import HOST
from sim.runtimes import Runtimes

SYSTEM_NOT_READY = 802


@pytest.fixture(params=["a100_mesh", "mi100"])
def runtimes(request):
    with Runtimes(platforms.ALL[request.param]()) as runtimes:
        runtimes.is_cuda = request.param == "a100_mesh"
        yield runtimes


def refusal(result):
    assert not result.having("round")
    return result.error


def test_a_missing_library_is_named(runtimes):
    runtimes.remove_library()
    error = refusal(run(runtimes, [(0, 1)]))
    assert ("libcuda.so.1" if runtimes.is_cuda else "libamdhip64.so") in error
    assert error.startswith("Cannot load")


def test_a_library_that_lacks_a_function_is_too_old(runtimes):
    for name in "libcuda.so.1", "libamdhip64.so.6":
        path = runtimes.directory / name
        path.write_bytes(path.read_bytes().replace(b"EventQuery", b"EventQuerx"))
    assert "is too old: it has no" in refusal(run(runtimes))


def test_hip_is_found_by_its_versioned_name():
    with Runtimes(platforms.radeon()) as runtimes:
        for name in "libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.5":
            (runtimes.directory / name).unlink()
            (runtimes.directory / name).touch()
        assert run(runtimes, [(HOST, 0)]).rate(HOST, 0)


def test_a_runtime_that_cannot_start_gives_its_error_and_advice():
    with Runtimes(platforms.hgx_h200()) as runtimes:
        runtimes.fail_start(SYSTEM_NOT_READY)
        assert refusal(run(runtimes)) == (
            "CUDA cannot start: CUDA_ERROR_SYSTEM_NOT_READY. Check that the fabric manager runs."
        )


@pytest.mark.parametrize("visible, hidden", [("1,2,3", 3), ("", 0)])
def test_a_hidden_gpu_is_named_with_the_variable(runtimes, visible, hidden):
    variable = "CUDA_VISIBLE_DEVICES" if runtimes.is_cuda else "HIP_VISIBLE_DEVICES"
    error = refusal(run_plan(runtimes, plan(runtimes.node), **{variable: visible}))
    assert f"does not show {runtimes.node.addresses[hidden]}, and {variable} is set" in error


def test_a_gpu_that_the_runtime_lacks_is_named(runtimes):
    runtimes.node.unbind(2)
    assert f"does not show {runtimes.node.addresses[2]}. " in refusal(run(runtimes))


def test_a_mig_instance_is_not_taken_for_its_gpu():
    node = platforms.a100_mesh()
    node.set_mig(1)
    with Runtimes(node) as runtimes:
        assert f"an instance of {node.addresses[1]}, as with MIG" in refusal(run(runtimes))


@pytest.mark.parametrize("sign", ["busy", "memory"])
def test_a_gpu_in_use_is_refused_unless_forced(runtimes, sign):
    document = plan(runtimes.node, [(0, 1)])
    if sign == "busy":
        document["gpus"][1]["busy"] = True
    else:
        runtimes.hold_memory(1)
    error = refusal(run_plan(runtimes, document))
    assert error.startswith(f"{runtimes.node.addresses[1]} is in use")
    assert "--force" in error
    assert not runtimes.pinned
    assert run_plan(runtimes, document | {"force": True}).rate(0, 1)


def test_a_gpu_is_in_use_if_any_partition_is():
    node = platforms.mi300x(partition="QPX")
    with Runtimes(node) as runtimes:
        runtimes.hold_memory(6, partition=2)
        assert refusal(run(runtimes)).startswith(f"{node.addresses[6]} is in use")


@pytest.mark.parametrize("platform", [platforms.mi300a, platforms.gb200_tray])
def test_memory_that_the_host_shares_is_no_sign_of_use(platform):
    with Runtimes(platform()) as runtimes:
        runtimes.hold_memory(0)
        assert run(runtimes, [(0, 1)]).rate(0, 1)


def test_too_little_memory_names_the_gpu(runtimes):
    runtimes.exhaust_memory(2)
    error = refusal(run(runtimes))
    assert error.startswith(f"Too little memory is free on {runtimes.node.addresses[2]}")


def test_too_little_memory_names_the_host(runtimes):
    runtimes.refuse_pinning()
    assert refusal(run(runtimes)).startswith("Too little memory: the host cannot pin 1 MiB")


def assert_ends_after_its_round(result, outcome):
    assert [line["outcome"] for line in result.having("outcome")] == ["done", outcome, "done"]
    assert len(result.having("round")) == 2
    first, second = result.node.addresses[:2]
    assert result.error.startswith(f"The copy from {first} to {second} {outcome}")


def test_a_gpu_lost_midway_fails_its_copy(runtimes):
    runtimes.lose(1)
    result = run(runtimes, [(0, 2)], [(0, 1), (2, 3)], [(3, 2)])
    assert_ends_after_its_round(result, "failed")
    name = "CUDA_ERROR_LAUNCH_FAILED" if runtimes.is_cuda else "hipErrorLaunchFailure"
    assert name in result.copy(0, 1)["message"]


@pytest.mark.parametrize("blocks", [pytest.param(False, marks=pytest.mark.full), True])
def test_a_hung_copy_is_named(blocks):
    with Runtimes(platforms.a100_mesh()) as runtimes:
        runtimes.hang(0, 1, blocks=blocks)
        result = run(runtimes, [(0, 2)], [(0, 1), (2, 3)], [(3, 2)])
    assert_ends_after_its_round(result, "hung")


def test_it_dies_with_its_parent(tmp_path):
    with Runtimes(platforms.radeon()) as runtimes:
        document = plan(runtimes.node, [(HOST, 0)], round_usec=3600 * 10**6)
        (tmp_path / "plan").write_text(json.dumps(document))
        command = ["sh", "-c", '"$0" <"$1" & echo $! >&2; wait', PROGRAM, tmp_path / "plan"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, env=os.environ | runtimes.environment, **pipes) as parent:
            child = os.pidfd_open(int(parent.stderr.readline()))
            began = runtimes.copying.wait(TIMEOUT)
            parent.kill()
            died = bool(select.select([child], [], [], TIMEOUT)[0])
            if not died:
                signal.pidfd_send_signal(child, signal.SIGKILL)
            os.close(child)
    assert (began, died) == (True, True)


GPU = {"id": "0000:03:00.0", "runtime": "hip"}
UP = {"from": HOST, "to": GPU["id"]}


@pytest.mark.parametrize(
    "fields, why",
    [
        ("", "must hold a JSON object"),
        ("[]", "must hold a JSON object"),
        ({"gpus": None}, '"gpus" must be a JSON array'),
        ({"gpus": [7]}, '"id" must be a JSON string'),
        ({"gpus": [GPU, GPU]}, "twice"),
        ({"gpus": [GPU | {"runtime": 'x"\n'}]}, 'no runtime "x"\n"'),
        ({"gpus": [{"id": GPU["id"]}]}, "not one of its GPUs with a runtime"),
        ({"rounds": [UP]}, "a round must be a JSON array"),
        ({"rounds": [[UP, UP]]}, "two copies in one round"),
        ({"rounds": [[UP | {"to": HOST}]]}, "to itself"),
        ({"round_usec": -1}, "negative"),
        ({"force": "no"}, '"force" must be a JSON boolean'),
    ],
)
def test_a_bad_plan_is_refused(fields, why):
    good = {"gpus": [GPU], "rounds": [[UP]], "round_usec": 0}
    with Runtimes(platforms.radeon()) as runtimes:
        result = run_plan(runtimes, fields if isinstance(fields, str) else good | fields)
    assert why in refusal(result)
