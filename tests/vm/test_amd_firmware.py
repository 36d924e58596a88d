# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The module and an SMU that does not answer."""

import pytest


@pytest.mark.full
def test_the_module_backs_off_from_a_hung_smu_until_a_reset(guest, product, node, netlink):
    def reads(name):
        return node.read_counts(2)[name]

    address, witness = node.addresses[2], "power_dpm_force_performance_level"
    node.hang_smu(2)
    product.wait_for_event("device-stalled", address)
    before, rounds = reads("gpu_metrics"), reads(witness)
    netlink().do("sample")
    guest.wait_for(lambda: reads(witness) > rounds + 4)
    assert reads("gpu_metrics") == before

    node.begin_reset()
    rounds = reads(witness)
    guest.wait_for(lambda: reads(witness) > rounds + 1)
    node.end_reset()
    product.wait_for_event("device-restored", address)
    assert product.settle()["source"] == "kernel"
