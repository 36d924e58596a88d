# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the tests of a node with an empty store share."""


def settle(warp):
    warp.run(4)
    warp.wait(200)
    warp.run(4)
    return warp.check()


def first_sight(warp, node, config="", hosting="bare-metal"):
    node.set_hosting(hosting)
    warp.watch(node, config)
    return settle(warp)


def alarms(line):
    return line.startswith(("WARNING", "CRITICAL"))


def is_plain(line):
    return line.startswith("OK:")
