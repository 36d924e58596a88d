# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A QEMU guest in which kernel code is tested."""
