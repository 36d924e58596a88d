// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Speeds, counters and error rates. Each generation keeps them somewhere else,
 * so every source is tried. The first that answers is kept for good, since a
 * counter that moved to another source would jump.
 */
#include "fabric/nvidia/probe/nvml-reader.h"

#define KIB 1024
#define MB 1000000

struct source {
	u32 value;  /* its index in a link's values */
	u32 id;	    /* of the field, or of the error counter */
	u32 unit;   /* a multiplier; 0 means 1 */
	u32 branch; /* the first driver in which @id has this meaning */
	bool whole_gpu;
	bool own_call;
};

/* clang-format off */
#define FIELD(index, name, ...) { .value = (index), .id = NV_FI_DEV_##name, __VA_ARGS__ }
#define COUNT(counter, name) FIELD(GL_COUNTER(counter), NVLINK_COUNT_##name)
#define CALL(counter, name) \
	{ .value = GL_COUNTER(counter), .id = NV_NVLINK_ERROR_DL_##name, .own_call = true }
#define FEC(bin) \
	{ .value = GL_COUNTER(FEC_BIN##bin), .id = NV_FI_DEV_NVLINK_COUNT_FEC_HISTORY_0 + (bin) }
/* clang-format on */

/* Of two sources of one value, the better comes first. */
static const struct source nvlink_sources[] = {
	FIELD(NVML_SPEED, NVLINK_GET_SPEED, .unit = MB),
	FIELD(NVML_SPEED, NVLINK_SPEED_MBPS_COMMON, .unit = MB, .whole_gpu = true),

	/* NVLink 5 and later */
	COUNT(TRANSMIT_BYTES, XMIT_BYTES),
	COUNT(RECEIVE_BYTES, RCV_BYTES),
	COUNT(TRANSMIT_PACKETS, XMIT_PACKETS),
	COUNT(RECEIVE_PACKETS, RCV_PACKETS),
	COUNT(MALFORMED_PACKETS, MALFORMED_PACKET_ERRORS),
	COUNT(BUFFER_OVERRUNS, BUFFER_OVERRUN_ERRORS),
	COUNT(RECEIVE_ERRORS, RCV_ERRORS),
	COUNT(RECEIVE_REMOTE_ERRORS, RCV_REMOTE_ERRORS),
	COUNT(RECEIVE_GENERAL_ERRORS, RCV_GENERAL_ERRORS),
	COUNT(INTEGRITY_ERRORS, LOCAL_LINK_INTEGRITY_ERRORS),
	COUNT(TRANSMIT_DISCARDS, XMIT_DISCARDS),
	COUNT(RECOVERIES, LINK_RECOVERY_EVENTS),
	COUNT(RECOVERY_FAILURES, LINK_RECOVERY_FAILED_EVENTS),
	COUNT(EFFECTIVE_ERRORS, EFFECTIVE_ERRORS),
	COUNT(SYMBOL_ERRORS, SYMBOL_ERRORS),
	FIELD(NVML_EFFECTIVE_BER, NVLINK_COUNT_EFFECTIVE_BER),
	FIELD(NVML_SYMBOL_BER, NVLINK_COUNT_SYMBOL_BER),
	FIELD(NVML_RAW_BER, NVLINK_COUNT_RAW_BER_V2, .branch = 595),
	/* clang-format off */
	FEC(0), FEC(1), FEC(2), FEC(3), FEC(4), FEC(5), FEC(6), FEC(7),
	FEC(8), FEC(9), FEC(10), FEC(11), FEC(12), FEC(13), FEC(14), FEC(15),
	/* clang-format on */

	/* Up to NVLink 4 */
	FIELD(GL_COUNTER(TRANSMIT_BYTES), NVLINK_THROUGHPUT_DATA_TX, .unit = KIB),
	FIELD(GL_COUNTER(RECEIVE_BYTES), NVLINK_THROUGHPUT_DATA_RX, .unit = KIB),
	FIELD(GL_COUNTER(REPLAYS), NVLINK_ERROR_DL_REPLAY),
	FIELD(GL_COUNTER(RECOVERIES), NVLINK_ERROR_DL_RECOVERY),
	FIELD(GL_COUNTER(CRC_ERRORS), NVLINK_ERROR_DL_CRC),
	CALL(REPLAYS, REPLAY),
	CALL(RECOVERIES, RECOVERY),
	CALL(CRC_ERRORS, CRC_FLIT),
	CALL(DATA_CRC_ERRORS, CRC_DATA),
	CALL(ECC_ERRORS, ECC_DATA),
};

static const struct source c2c_sources[] = {
	FIELD(NVML_SPEED, C2C_LINK_GET_MAX_BW, .unit = MB),
	FIELD(GL_COUNTER(CRC_ERRORS), C2C_LINK_ERROR_INTR),
	FIELD(GL_COUNTER(REPLAYS), C2C_LINK_ERROR_REPLAY),
	FIELD(GL_COUNTER(BACK_TO_BACK_REPLAYS), C2C_LINK_ERROR_REPLAY_B2B),
};

static const struct source pcie_sources[] = {
	FIELD(GL_COUNTER(PCIE_REPLAYS), PCIE_REPLAY_COUNTER),
	FIELD(GL_COUNTER(PCIE_REPLAY_ROLLOVERS), PCIE_REPLAY_ROLLOVER_COUNTER),
	FIELD(GL_COUNTER(PCIE_RECOVERIES), PCIE_L0_TO_RECOVERY_COUNTER),
	FIELD(GL_COUNTER(PCIE_NAKS_SENT), PCIE_COUNT_NAKS_SENT),
	FIELD(GL_COUNTER(PCIE_NAKS_RECEIVED), PCIE_COUNT_NAKS_RECEIVED),
};

_Static_assert(ARRAY_SIZE(nvlink_sources) <= 64, "a set of sources is a u64");

/* One round's reading of one type of link. */
struct sweep {
	struct nvml_links *links;
	const struct source *sources;
	unsigned int n_sources;
	u64 wanted;
};

static bool has_bit(u64 set, unsigned int index)
{
	return set >> index & 1;
}

/* Whether another source already provides this source's value. */
static bool superseded(const struct sweep *sweep, unsigned int index)
{
	if (has_bit(sweep->links->answered, index))
		return false;
	for (unsigned int other = 0; other < sweep->n_sources; other++)
		if (has_bit(sweep->links->answered, other) &&
		    sweep->sources[other].value == sweep->sources[index].value)
			return true;
	return false;
}

static void add_source(struct nvml_gpu *gpu, const struct nvml_links *links,
		       const struct source *source)
{
	for (u32 number = 0; number < links->count && !source->own_call; number++)
		if (links->items[number].seen_up)
			nvml_batch_add(gpu, source->id, source->whole_gpu ? 0 : number);
}

static void plan(struct nvml_gpu *gpu, struct sweep *sweep, bool ask_for_all)
{
	struct nvml_links *links = sweep->links;

	if (ask_for_all)
		links->refused = 0;
	for (unsigned int i = 0; i < sweep->n_sources; i++) {
		if (has_bit(links->refused, i) || superseded(sweep, i) ||
		    nvml_driver_branch < sweep->sources[i].branch)
			continue;
		sweep->wanted |= 1ULL << i;
		add_source(gpu, links, &sweep->sources[i]);
	}
}

static u32 fetch(struct nvml_gpu *gpu, const struct source *source, u32 number, u64 *ret_value)
{
	u64 unit = max(source->unit, 1U);
	u32 result;

	if (!source->own_call)
		result = nvml_batch_take(gpu, ret_value);
	else if (gpu->lost)
		result = NV_ERROR_GPU_IS_LOST;
	else
		result = nvml_call(DeviceGetNvLinkErrorCounter, gpu->handle, number, source->id,
				   ret_value);
	*ret_value = !result && *ret_value < GL_ABSENT / unit ? *ret_value * unit : GL_ABSENT;
	return result;
}

static void take_source(struct nvml_gpu *gpu, const struct sweep *sweep, unsigned int index)
{
	const struct source *source = &sweep->sources[index];
	struct nvml_links *links = sweep->links;
	bool redundant = superseded(sweep, index);
	bool unsupported = true;

	for (u32 number = 0; number < links->count; number++) {
		struct nvml_link *link = &links->items[number];
		u64 value = GL_ABSENT;
		u32 result;

		if (!link->seen_up || (redundant && source->own_call))
			continue;
		result = fetch(gpu, source, number, &value);
		if (result == NV_ERROR_GPU_IS_LOST)
			nvml_check(gpu, "link counters", result);
		if (redundant)
			continue;
		link->values[source->value] = value;
		unsupported &= nvml_unsupported(result);
		if (!result)
			links->answered |= 1ULL << index;
		else if (link->state == GPULINK_LINK_STATE_UP)
			nvml_check(gpu, "link counters", result);
	}
	if (unsupported && !has_bit(links->answered, index))
		links->refused |= 1ULL << index;
}

static void take(struct nvml_gpu *gpu, const struct sweep *sweep)
{
	for (unsigned int i = 0; i < sweep->n_sources; i++)
		if (has_bit(sweep->wanted, i))
			take_source(gpu, sweep, i);
}

void nvml_read_values(struct nvml_gpu *gpu, bool ask_for_all)
{
	struct sweep nvlink = { &gpu->nvlinks, nvlink_sources, ARRAY_SIZE(nvlink_sources), 0 };
	struct sweep c2c = { &gpu->c2c_links, c2c_sources, ARRAY_SIZE(c2c_sources), 0 };

	for (size_t i = 0; i < ARRAY_SIZE(pcie_sources); i++)
		nvml_batch_add(gpu, pcie_sources[i].id, 0);
	plan(gpu, &nvlink, ask_for_all);
	plan(gpu, &c2c, ask_for_all);
	nvml_batch_run(gpu);

	for (size_t i = 0; i < ARRAY_SIZE(pcie_sources); i++)
		nvml_check(gpu, "PCIe counters",
			   nvml_batch_take(gpu, &gpu->counters[pcie_sources[i].value]));
	take(gpu, &nvlink);
	take(gpu, &c2c);
}
