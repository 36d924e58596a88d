# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A simulated GPU node: described once, presented as a directory or in a guest's sysfs.

node = platforms.mi300x().in_directory(root)
node.drop_cable(0, 1)
"""
