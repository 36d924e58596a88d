# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""AMD's GPUs, and what the amdgpu driver says about them."""
