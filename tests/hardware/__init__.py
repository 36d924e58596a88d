# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The comparison with a vendor's tool on a real machine, and its own tests."""
