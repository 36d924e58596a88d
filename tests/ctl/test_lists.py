# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""links and top: folding, sorting, growth and congestion."""

import json
import re

import pytest

from daemon.harness import wait_for
from sim import network, platforms
from sim.nvidia.watching import wait_for_counters

from .test_ids import start
from .tool import Ctl, flowing, widest, without_colour

CLEAR = "\x1b[H\x1b[J"


def table(output):
    """The rows of the first table, by their first cell and then by the titles."""
    lines = without_colour(output).splitlines()
    first = next(n for n, line in enumerate(lines) if line.startswith(("DEVICE", "LINK")))
    titles, rows = lines[first].split(), {}
    for line in lines[first + 1 :]:
        cells = [
            cell for cell in line.replace(" switches", "-switches").split() if cell.strip("#.")
        ]
        if len(cells) != len(titles):
            break
        rows[cells[0]] = dict(zip(titles, cells, strict=True))
    return rows


def cells(row, titles):
    return " ".join(row[title] for title in titles.split())


def frame(ctl, words="", terminal=(24, 80)):
    with ctl.running(f"top -n 2 -d 1ms {words}", terminal) as top:
        return without_colour(top.finish().split(CLEAR)[-1])


def assert_fits(screen, rows=24, columns=80):
    assert screen.count("\n") < rows and widest(screen) <= columns, screen


@pytest.fixture
def hgx(daemon):
    return start(daemon, platforms.hgx_h200_nics())


@pytest.mark.parametrize(
    "platform, up",
    [
        (platforms.dgx2, "9/9"),
        *(
            pytest.param(*case, marks=pytest.mark.full)
            for case in [
                (platforms.hgx_b200, "19/19"),
                (platforms.gb200_tray, "24/24"),
                (platforms.mi300x, "9/9"),
            ]
        ),
    ],
)
def test_a_big_node_fits_a_screen(daemon, ctl, platform, up):
    node = start(daemon, platform())
    for screen in ctl.on_terminal("links"), ctl("links"), frame(ctl):
        assert_fits(screen)
        rows = table(screen)
        for index, gpu in enumerate(node.addresses):
            assert cells(rows[gpu], "NAME HEALTH UP") == f"GPU{index} ok {up}"


def test_scripts_and_filters_get_a_row_for_each_link(daemon, ctl):
    node = start(daemon, platforms.mi300x())
    for words, count in {
        "links --by link": 72,
        "links --wide": 72,
        "links --all": 80,
        "links --type xgmi": 56,
        "links gpu0 gpu1 gpu2": 30,
        "top -d 1ms --by link": 72,
        "top -d 1ms --batch -n 1": 72,
        "top -d 1ms --type xgmi": 56,
        "top -d 1ms --no-legend": 72,
    }.items():
        assert len(re.findall(r"^\S+:\S+/\w+ ", ctl(words), re.M)) == count, words
    assert len(ctl.json("links")["links"]) == 80 and len(ctl.json("top -d 1ms")["links"]) == 72
    assert [row["id"] for row in ctl.json("links --by device")["devices"]] == node.addresses

    # amdgpu counts these for the GPU, so no link's row has them.
    node.add_ras_errors(5, correctable=3)
    node.add_aer_errors(5, 2)
    daemon.wait_for(lambda: table(ctl("links"))[node.addresses[5]]["ERR"] == "5")


def test_folding_hides_no_fault(daemon, ctl, hgx):
    hgx.drop_link(4, 7)
    daemon.wait_for(daemon.problems)
    for screen in ctl.on_terminal("links --sort errors"), frame(ctl), frame(ctl, "--grew"):
        assert_fits(screen)
        assert "failed: GPU4/nvlink7\n" in without_colour(screen)
    assert cells(table(ctl("links"))[hgx.addresses[4]], "HEALTH UP") == "failed 20/21"
    assert re.search(rf"^{hgx.link_id(4, 7)} +down +failed", ctl("links"), re.M)
    assert list(table(ctl("links --by device --faulty"))) == [
        hgx.addresses[4],
        hgx.port(4, 7).far.device,
    ]

    hgx.mend_link(4, 7)
    switch = hgx.port(0, 4).far.device
    hgx.remove_switch(1)
    daemon.wait_for(lambda: len(ctl.json("links --faulty --type nvlink")["links"]) == 80)
    for screen in ctl.on_terminal("links"), frame(ctl):
        assert_fits(screen)
        assert table(screen)[switch]["HEALTH"] == "lost"
        for gpu in range(8):
            assert f"GPU{gpu}/nvlink4 to nvlink8" in flowing(without_colour(screen))
    assert table(ctl("links"))["3-switches"]["HEALTH"] == "ok"
    assert len(table(ctl("links --faulty"))) > 40

    for size in (2, 80), (5, 40), (12, 50), (50, 132):
        for words in "", "--by link --sort errors":
            assert_fits(frame(ctl, words, size), *size)
    assert "42 faulty links" in frame(ctl, "", (12, 50))
    with ctl.running("top -n 2 -d 1ms", (24, 30)) as top:
        assert top.finish().split(CLEAR)[-2].endswith("\x1b[?7l")
        assert top.read().endswith("\x1b[?7h")


def test_folding_admits_the_links_that_an_excuse_leaves_out(daemon, ctl, hgx):
    assert "excused" not in ctl("links")
    hgx.set_mig(2)
    daemon.wait_for(lambda: table(ctl("links"))[hgx.addresses[2]]["UP"] == "3/3")
    assert "without 18 excused links" in ctl("links")


def test_congestion_is_shown_and_sorted(daemon, ctl, hgx):
    timing_out, waiting = hgx.nics[3], hgx.nics[5]
    timing_out.count(local_ack_timeout_err=20_000, packet_seq_err=7, port_xmit_data=1000)
    waiting.count(port_xmit_wait=2**32 - 1, port_xmit_data=500)
    hgx.add_link_counts(6, 2, replays=8)
    wait_for_counters(daemon, timing_out.link_id, ack_timeouts=20_000)
    wait_for_counters(daemon, waiting.link_id, transmit_wait=2**32 - 1)
    wait_for_counters(daemon, hgx.link_id(6, 2), replays=8)

    screen = ctl.on_terminal("links")
    assert_fits(screen)
    rows = table(screen)
    assert list(rows) == [*hgx.addresses, *(nic.address for nic in hgx.nics), "4-switches"]
    assert cells(rows[timing_out.address], "NAME TX TMO RETX WAIT") == "mlx5_3 4.0k 20k 7 0"
    assert rows[waiting.address]["WAIT"] == "4.3G+" and "stuck at its maximum" in screen
    assert cells(rows[hgx.addresses[6]], "ERR TMO") == "8 -"
    for key, first in {
        "congestion": [timing_out.address, waiting.address],
        "waits": [waiting.address],
        "traffic": [timing_out.address, waiting.address],
        "errors": [hgx.addresses[6], hgx.addresses[0]],
        "id": [hgx.addresses[0], hgx.nics[0].address],
    }.items():
        assert list(table(ctl(f"links --sort {key}")))[: len(first)] == first, key
    assert ctl.json("links --sort errors")["links"][0]["id"] == hgx.link_id(6, 2)

    assert table(ctl.on_terminal("links NIC3"))[timing_out.link_id]["TMO"] == "20k"
    screen = ctl.on_terminal("links --by link")
    assert widest(screen) <= 80
    assert table(screen.split("\n\n")[1])[timing_out.link_id]["TMO"] == "20k"
    assert ctl("links --no-legend ib3").split()[4:] == ["50", "4.0k", "0", "0"]


def test_top_shows_only_what_grew_since_it_began(daemon, ctl):
    node = start(daemon, platforms.pcie_with_nics("Ethernet"))
    old, new = node.nics
    for nic in node.nics:
        nic.count(local_ack_timeout_err=500)
        wait_for_counters(daemon, nic.link_id, ack_timeouts=500)

    def last_frame(top):
        return top.read().split(CLEAR)[-2]

    with ctl.running("top --grew -d 50ms", (24, 80)) as top:
        top.expect("0 links grew")
        old.count(port_xmit_data=10**9)
        new.count(local_ack_timeout_err=30, roce_adp_retrans=4, np_cnp_sent=9)
        top.expect("1 link grew", 3)
        rows = table(last_frame(top))
    assert list(rows) == [new.link_id]
    assert cells(rows[new.link_id], "NEW TMO RETX ECN") == "0 30 4 9"


def test_top_adds_up_a_device_and_shows_its_own_errors(daemon, ctl):
    node = start(daemon, platforms.mi300x())

    def rows(frames, key):
        lines = frames.read().split("\n")[:-1]
        return [row for line in lines for row in json.loads(line).get(key, ())]

    with (
        ctl.running("top --json -n 0 -d 100ms --by device gpu0") as folded,
        ctl.running("top --json -n 0 -d 100ms --grew") as grown,
    ):
        wait_for(lambda: rows(folded, "devices") and grown.read())
        with node.batch():
            node.send(0, 2, 31_250_000)
            node.send(0, 3, 31_250_000)
            node.add_ras_errors(0, correctable=3)
        row = wait_for(lambda: [row for row in rows(folded, "devices") if row.get("share")])[0]
        own = wait_for(lambda: rows(grown, "devices"))[0]
        assert rows(grown, "links") == []
    assert (row["bandwidth"], row["links"], row["links_up"]) == (7 * 64e9, 9, 9)
    assert abs(row["share"] - row["transmit_bytes_per_second"] / row["bandwidth"]) < 1e-3
    assert (own["id"], own["new_errors"]) == (node.addresses[0], 3)


@pytest.mark.parametrize(
    "words, cause",
    [
        ("links --by gpu", "'gpu' is not link or device"),
        ("links --sort use", "'use' is none of id, health, traffic, errors"),
        ("top --sort speed", "'speed' is none of id, health, traffic, use"),
        ("links --by device --wide", "--wide is for links"),
        ("links --since whenever", "is not a time"),
    ],
)
def test_a_misuse_is_named(words, cause):
    assert cause in Ctl().error(words, status=2)


def test_links_shows_what_grew_from_the_history(daemon, ctl):
    node = platforms.mi300x()
    node.nics = [network.add_lone_nic(node, 0xF0 + n, f"mlx5_{n}", f"ib{n}") for n in range(2)]
    old, new = node.nics
    for nic in node.nics:
        nic.counts.update(local_ack_timeout_err=500)
    start(daemon, node)
    wait_for_counters(daemon, old.link_id, ack_timeouts=500)
    # Counts before the first mark are the boards' past.
    daemon.call("BeginJob", "s", "mark")
    quiet = flowing(ctl("links --grew"))
    assert quiet.startswith("0 links listed.") and "Gaps: no earlier record;" in quiet

    old.count(port_xmit_data=1000)
    new.count(local_ack_timeout_err=30)
    node.add_ras_errors(5, correctable=3)
    node.drop_cable(0, 1)
    grown = {new.link_id, node.addresses[5], *node.link_ids(0, 1)}
    daemon.wait_for(lambda: table(ctl("links --since -1h --by link"))[old.link_id]["TX"] == "4.0k")
    daemon.wait_for(lambda: table(ctl("links --grew")).keys() == grown)
    rows = table(ctl("links --grew"))
    assert (rows[new.link_id]["TMO"], rows[node.addresses[5]]["ERR"]) == ("30", "3")
    assert rows[node.link_ids(0, 1)[0]]["DROPS"] == "1"
    assert widest(ctl.on_terminal("links --grew")) <= 80

    screen = ctl.on_terminal("links --since -10min")
    assert_fits(screen)
    assert [table(screen)[nic.address]["TMO"] for nic in node.nics] == ["0", "30"]
    assert table(ctl("links"))[new.address]["TMO"] == "530"
    [link] = ctl.json("links --grew --type rdma")["links"]
    assert (link["growth"]["ack_timeouts"], link["counters"]["ack_timeouts"]) == (30, 530)
    assert ctl.json("links --grew")["unwatched"][0]["reason"] == "before-record"
    assert "future" in ctl.error("links --since +1h")

    with daemon.stopped():
        new.count(local_ack_timeout_err=5)
    daemon.wait_for(lambda: table(ctl("links --grew"))[new.link_id]["TMO"] == "35")
    assert re.search(r"no earlier record, \w+ not watched", flowing(ctl("links --grew")))
