# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Tests of the readers, the judge and the store in simulated time."""
