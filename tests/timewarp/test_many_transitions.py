# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Links that never stop flapping: every drop is counted, and neither memory nor the store grows."""

import itertools
import os
import re
import sqlite3
from pathlib import Path

import pytest

from sim import platforms

STORE_LIMIT = 16 * 2**20
EVENTS_KEPT = 10_000
# The first GPU keeps its cables, so that none is isolated.
CABLES = list(itertools.combinations(range(1, 8), 2))
ENDS = 2 * len(CABLES)


def anonymous_kib(process):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def prepare_switch(node):
    """Returns a function that drops or mends the cables, much faster than the simulator would."""
    tables = {}
    for change, down in (node.drop_cable, True), (node.mend_cable, False):
        with node.batch():
            for cable in CABLES:
                change(*cable)
        tables[down] = [node.content(gpu, "gpu_metrics") for gpu in node.gpus]
    paths = [node.root / node.path(gpu, "gpu_metrics") for gpu in node.gpus]

    def switch(down):
        for path, table in zip(paths, tables[down], strict=True):
            descriptor = os.open(path, os.O_WRONLY)
            os.write(descriptor, table)
            os.close(descriptor)

    return switch


@pytest.mark.parametrize(
    "transitions, flap_drops",
    [
        (2_000, 0),
        pytest.param(50_000, 0, marks=pytest.mark.full),
        pytest.param(1_000_000, 4, marks=pytest.mark.full),
    ],
)
def test_no_transition_is_lost_and_nothing_grows(warp, transitions, flap_drops):
    """Without FlapDrops every drop is an event, which fills the store."""
    config = f"[Daemon]\nInterval=50ms\n[Thresholds]\nFlapDrops={flap_drops}\n"
    node = warp.watch(platforms.mi300x(), config)
    switch, drops = prepare_switch(node), -(-transitions // (2 * ENDS))
    memory, store, link_downs = [], [], 0
    for _ in range(drops):
        for down in True, False:
            switch(down)
            # A link that is down for longer than it is up would get one more link-down.
            warp.run(0.075 if down else 0.125)
        link_downs += sum(event.kind == "link-down" for event in warp.events)
        warp.events.clear()
        memory.append(anonymous_kib(warp.process))
        store.append(sum(file.stat().st_size for file in (warp.directory / "state").iterdir()))

    with warp.stopped(crash=True):
        pass
    links = warp.describe()["links"]
    counted = {name: links[name]["counters"]["down_events"] for name in node.peers()}
    flapped = {end for cable in CABLES for end in node.link_ids(*cable)}
    assert counted == {name: drops * (name in flapped) for name in node.peers()}
    assert link_downs == len(CABLES) * (flap_drops - 1 if flap_drops else drops)
    print(f"{2 * sum(counted.values())} transitions; store at most {max(store)} bytes;")
    print(
        f"KiB at a tenth, half and the end: {memory[drops // 10], memory[drops // 2], memory[-1]}"
    )

    assert max(store) < STORE_LIMIT
    database = sqlite3.connect(warp.directory / "state/gpulink.db")
    kept, last = database.execute("SELECT count(*), max(sequence) FROM events").fetchone()
    database.close()
    assert kept == min(last, EVENTS_KEPT)
    # SQLite's cache takes the first thousands to fill, and ASan holds on to what is freed.
    if (
        transitions > EVENTS_KEPT
        and "libasan" not in Path(f"/proc/{warp.process.pid}/maps").read_text()
    ):
        assert max(memory[drops // 2 :]) <= max(memory[: drops // 2]) + 64
