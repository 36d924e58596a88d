# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""gpulink-load alone, on the stand-ins for its libraries."""
