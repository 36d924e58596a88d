# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Tests of gpulinkd and its probes, on a private bus and a sysroot."""
