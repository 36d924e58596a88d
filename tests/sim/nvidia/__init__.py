# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""NVIDIA nodes, and a stand-in for libnvidia-ml.so.1 that serves them."""
