# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Benchmarks, each beside a reference from the same run."""
