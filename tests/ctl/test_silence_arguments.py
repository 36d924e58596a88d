# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A silence covers what was meant, for as long as was meant, or is refused."""

import shlex
import time

import pytest

from sim import platforms

from .tool import flowing


@pytest.fixture
def node(daemon):
    node = daemon.watch(platforms.hgx_h200_nics())
    daemon.settle()
    return node


def test_an_id_in_the_reason_does_not_silence_the_whole_node(daemon, ctl, node):
    gpu, uuid, nic = node.addresses[5], str(node.gpu(5).uuid), node.nics[0].name
    ids = "GPU5", gpu, gpu[5:], uuid, f"GPU-{uuid}", f"{gpu}/nvlink3", "GPU0-GPU1", nic
    mistyped = (
        "GPU9",
        "GUP5",
        "gpu-5",
        "GPU 5",
        "ff:00.0",
        "0000:ff:00,0",
        "mlx5_99",
        "GPU-abcd1234",
    )
    slips = [f"1d {id} swap" for id in ids + mistyped]
    slips += ["1d swap GPU5", f"1d swap {nic}, then reboot", "1d 'GPU5 swap'", "1d swap (GPU9)"]
    slips += ["1d GPU5 --reason swap", "1d GPU5"]
    for slip in slips:
        assert "looks like an ID" in ctl.error("silence", *shlex.split(slip), status=2), slip
    assert daemon.call("ListSilences") == []


def test_the_index_of_a_gpu_is_not_taken_for_seconds(daemon, ctl, node):
    ctl("silence 1h firmware")
    before = daemon.call("ListSilences")
    for slip in "5 swap", "0 swap", "7 --reason swap":
        assert "may be a GPU or a number of seconds" in ctl.error(f"silence {slip}", status=2)
    assert daemon.call("ListSilences")[0][::2] == before[0][::2] == ("", "firmware")


def test_an_unambiguous_silence_is_set(daemon, ctl, node):
    gpu = node.addresses[5]
    for words, (subject, seconds, reason) in {
        "GPU5 1d swap": (gpu, 86400, "swap"),
        "GPU5 '1h 30min' swap": (gpu, 5400, "swap"),
        "GPU5 '2 h' swap with GPU6": (gpu, 7200, "swap with GPU6"),
        "GPU5 1month 4711": (gpu, 2629800, "4711"),
        "GPU5 1m '2 links down'": (gpu, 60, "2 links down"),
        "GPU5 1h --reason 30min": (gpu, 3600, "30min"),
        "GPU5 1h second try": (gpu, 3600, "second try"),
        "node 1d GPU5 swap": ("", 86400, "GPU5 swap"),
        "1d --reason 'GPU5 swap'": ("", 86400, "GPU5 swap"),
        "3600 reboot": ("", 3600, "reboot"),
        "2h OPS-4711 back at 10:30": ("", 7200, "OPS-4711 back at 10:30"),
        "2h GPU firmware 1.2": ("", 7200, "GPU firmware 1.2"),
    }.items():
        earliest = time.time() + seconds
        ctl("silence", *shlex.split(words))
        [silence] = daemon.call("ListSilences")
        assert silence[::2] == (subject, reason), words
        assert earliest - 1 < silence[1] / 1e6 < time.time() + seconds + 1, words
        ctl("unsilence", subject or "node")


def test_a_silence_says_how_long_it_lasts(ctl, node):
    assert "Silenced the node for 1min 30s, until " in flowing(ctl("silence 90 reboot"))
