# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reading an AMD GPU does no harm, and claims only what its firmware really updates."""

import dataclasses
import errno

import pytest

from sim import platforms
from sim.amd import costs, parts
from sim.amd.platforms import Builder

HOUR = 3600
HANDFUL = 10
EHWPOISON = 133
full = pytest.mark.full


def stalled(warp, node, gpu=1, error=errno.ETIME):
    node.hang_smu(gpu, error)
    warp.run(10)
    warp.expect(("device-stalled", node.addresses[gpu]))


def pair(part, **options):
    builder = Builder(part, **options)
    builder.mesh([builder.gpu(bus, on_card_switch=False) for bus in (0x05, 0x27)])
    return builder.node(bmc=False)


def busy_hour(warp, node):
    """With a requested sample every minute. Returns the reads."""
    warp.reads()
    for _ in range(60):
        warp.run(HOUR / 60)
        warp.ask("sample")
    return warp.reads()


AMD = "mi50", "mi100", "mi210", "mi250x", "mi300a", "mi300x", "mi325x", "mi355x", "mi300x_vf"


@pytest.mark.parametrize(
    ("platform", "kernel"),
    [
        (lambda **options: pair(parts.MI300X_VF, **options), "7.2"),
        pytest.param(platforms.mi300x, "6.12", marks=full),
        pytest.param(platforms.mi250x, "6.1", marks=full),
        *(pytest.param(platforms.ALL[name], "7.2", marks=full) for name in (*AMD, "radeon")),
    ],
)
def test_an_hour_with_a_hung_smu_costs_a_handful_of_log_lines_and_host_requests(
    warp, platform, kernel
):
    node = warp.watch(platform(kernel=kernel))
    node.hang_smu(0, errno.EIO if node.gpu(0).part.series == 50 else errno.ETIME)
    reads = busy_hour(warp, node)
    warp.expect(("device-stalled", node.addresses[0]))
    assert 0 < sum(costs.log_lines(gpu, reads) for gpu in node.gpus) <= HANDFUL
    assert max(costs.host_requests(gpu, reads, HOUR) for gpu in node.gpus) <= HANDFUL / 2


@pytest.mark.parametrize("error", [errno.ETIME, errno.EREMOTEIO, errno.EBUSY])
def test_a_peers_flapping_link_does_not_wake_a_hung_smu_and_a_reset_mends_it(warp, error):
    node = warp.watch(platforms.mi300a(kernel="6.12", metrics="1.7"))
    stalled(warp, node, error=error)
    warp.reads()
    for change in (node.drop_cable, node.mend_cable):
        change(2, 3)
        warp.ask("sample")
        warp.run()
    assert costs.log_lines(node.gpu(1), warp.reads()) == 0
    warp.expect(("link-down", node.link_ids(2, 3)[0]), ("link-up", node.link_ids(2, 3)[0]))

    node.begin_reset()
    warp.run()
    warp.expect()
    node.end_reset()
    warp.run()
    warp.expect(("device-restored", node.addresses[1]))
    assert warp.describe()["health"] == "ok"


def test_an_smu_that_recovers_by_itself_is_noticed(warp):
    node = warp.watch(pair(parts.MI300X))
    stalled(warp, node)
    node.hang_smu(1, 0)
    warp.run(40)
    warp.expect(("device-restored", node.addresses[1]))
    assert warp.describe()["health"] == "ok"


def test_one_timeout_is_no_stall(warp):
    node = warp.watch(pair(parts.MI300X))
    for _ in range(3):
        node.hang_smu(1)
        warp.run(1)
        assert warp.describe()["health"] == "unknown"
        node.hang_smu(1, 0)
        warp.run(5)
        assert warp.describe()["health"] == "ok"
    warp.expect()


def test_an_smu_that_is_busy_once_is_asked_again_at_the_next_sample(warp):
    node = warp.watch(pair(parts.MI300X))
    node.hang_smu(1, errno.EBUSY)
    warp.ask("sample")
    warp.run(0.01)
    assert warp.describe()["health"] == "unknown"
    node.hang_smu(1, 0)
    warp.run(0.3)
    assert warp.describe()["health"] == "ok"
    warp.expect()


def test_a_table_of_all_ones_is_a_stall(warp):
    stalled(warp, warp.watch(pair(parts.MI300X)), error=EHWPOISON)


def test_a_fatal_error_is_a_stall_only_if_no_reset_follows(warp):
    node = warp.watch(pair(parts.MI300X))
    node.hang_smu(1, errno.EACCES)
    warp.run(20)
    warp.expect()
    warp.run(20)
    warp.expect(("device-stalled", node.addresses[1]))


def test_a_drop_next_to_a_hung_smu_is_seen_from_the_far_end(warp):
    node = warp.watch(platforms.mi300a())
    stalled(warp, node)
    node.drop_cable(0, 1)
    warp.run(1)
    warp.expect(("link-down", node.link_ids(0, 1)[0]))


def test_a_lost_gpu_is_left_alone_and_is_not_stalled_when_it_returns(warp):
    node = warp.watch(platforms.mi300a())
    with node.batch():
        node.stop_answering(1)
        node.hang_smu(1, errno.EREMOTEIO)
    warp.reads()
    warp.run(60)
    assert costs.log_lines(node.gpu(1), warp.reads()) == 2
    warp.expect(("device-lost", node.addresses[1]))
    with node.batch():
        node.answer_again(1)
        node.hang_smu(1, 0)
    warp.run(3)
    warp.expect(("device-restored", node.addresses[1]))
    assert warp.describe()["health"] == "ok"


@pytest.mark.parametrize("device", [0x75B8, 0x7FFE])
@pytest.mark.parametrize("metrics", ["1.9", None])
def test_a_virtual_function_is_seldom_asked_for_its_error_counts(warp, device, metrics):
    part = dataclasses.replace(parts.MI300X_VF, device=device)
    node = warp.watch(pair(part, metrics=metrics))
    node.add_ras_errors(0, uncorrectable=1)
    warp.reads()
    warp.run(30)
    assert costs.host_requests(node.gpu(0), warp.reads(), 30) == 0
    assert coverage(warp, node, "link_errors") == "observed"
    warp.wait(900)
    warp.run()
    warp.expect(("device-errors", node.addresses[0]))


def test_an_old_drivers_link_states_are_not_trusted_on_an_mi350p_virtual_function(warp):
    node = warp.watch(pair(dataclasses.replace(parts.MI300X, device=0x75B8), metrics="1.7"))
    assert coverage(warp, node, "link_state") == "unsupported"


@pytest.mark.parametrize("part", [parts.MI300X, parts.MI250X])
def test_no_register_is_read_during_a_reset_even_by_a_daemon_that_starts_then(warp, part):
    node = warp.watch(pair(part, kernel="6.12"))
    with warp.stopped():
        node.begin_reset()
    warp.ask("sample")
    warp.run(3)
    assert costs.unguarded_accesses(node.gpu(0), warp.reads()) == 0
    node.end_reset()
    warp.run()
    assert costs.unguarded_accesses(node.gpu(0), warp.reads()) > 0
    warp.expect()


def test_the_sample_that_a_resets_first_line_requests_reads_no_partition_register(warp):
    """The driver logs that a reset begins before it starts to refuse reads."""
    node = warp.watch(pair(parts.MI300X, kernel="6.12"))
    warp.run(3)
    warp.reads()
    warp.ask("sample")
    warp.run(0.1)
    assert costs.unguarded_accesses(node.gpu(0), warp.reads()) == 0


def coverage(warp, node, aspect):
    return warp.describe()["devices"][node.addresses[0]]["coverage"][aspect].partition(":")[0]


def counters(warp, node):
    return warp.describe()["devices"][node.addresses[0]]["counters"]


def test_a_frozen_metrics_table_is_not_observed(warp):
    node = warp.watch(pair(parts.MI300X))
    node.freeze_metrics(0)
    node.tick(3)
    warp.run()
    assert coverage(warp, node, "link_traffic") == "stale"
    # The driver reads the states from registers.
    assert coverage(warp, node, "link_state") == "observed"
    node.end_reset()
    warp.run()
    assert coverage(warp, node, "link_traffic") == "observed"
    warp.expect()


def test_a_disabled_ras_block_is_not_observed(warp):
    node = pair(parts.MI300X)
    node.disable_ras(0)
    warp.watch(node)
    assert coverage(warp, node, "link_errors") == "unsupported"
    assert warp.describe()["health"] == "ok"


def test_a_count_that_firmware_does_not_provide_is_left_out(warp):
    """The driver copies firmware's 32 bits of ones into a field of 64."""
    node = pair(parts.MI300X)
    node.add_pcie_errors(0, replays=2**32 - 1)
    warp.watch(node)
    assert "pcie_recoveries" in counters(warp, node)
    assert "pcie_replays" not in counters(warp, node)


def test_a_table_that_has_always_been_denied_is_no_stall(warp):
    """A security policy gives the same error as a fatal one that is pending."""
    node = pair(parts.MI300X)
    node.hang_smu(1, errno.EACCES)
    warp.watch(node)
    warp.run(45)
    warp.expect()
    assert warp.check().startswith("UNKNOWN")
    node.hang_smu(1, 0)
    warp.run()
    assert warp.check().startswith("OK")
