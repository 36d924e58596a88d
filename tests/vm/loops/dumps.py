# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Timing of dumps, which has to be done inside the guest."""

import time

from .family import HEADER, NLMSG_DONE, Family
from .system import ORDER


def first_call_and_whole(rounds):
    """The shortest times, in seconds, for the request of a dump and for all of it."""
    family, request = Family(), bytes.fromhex(ORDER["requests"]["dump-reports"])
    first, whole = [], []
    for _ in range(rounds):
        began = time.thread_time()
        family.socket.send(request)
        first.append(time.thread_time() - began)
        while HEADER.unpack_from(family.socket.recv(1 << 15)[-HEADER.size - 4 :])[1] != NLMSG_DONE:
            pass
        whole.append(time.thread_time() - began)
    return min(first), min(whole)
