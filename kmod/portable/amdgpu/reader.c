// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The amdgpu reader: which files it reads, and when. It must never read
 * xgmi_error, which a read clears, or pcie_bw, which sleeps for a second.
 */
#include <gpulink/host.h>

#include "portable/amdgpu/amdgpu.h"
#include "portable/sysfs/pci.h"

/* Old drivers report link states for a virtual function, and those cannot be trusted. */
static bool is_virtual_function(u64 product, struct gl_attr *attr, const char *address)
{
	static const u16 products[] = { 0x7410, 0x74b5, 0x74b6, 0x74b9,
					0x74bc, 0x74bd, 0x75b0, 0x75b3 };

	for (unsigned int i = 0; i < ARRAY_SIZE(products); i++)
		if (products[i] == product)
			return true;
	return !gl_attr_readlink(attr, GL_PCI_DEVICES "/%s/physfn", address);
}

static void set_metrics_gap(struct gl_amdgpu *gpu, int error)
{
	struct gl_gap *gap = &gpu->metrics_gap;

	if (gpu->resetting) {
		gl_gap_explain(gap, "gpu_metrics", GPULINK_GAP_CAUSE_BUSY,
			       "the GPU is resetting or starting");
	} else if (error == -EPROTONOSUPPORT) {
		gl_gap_explain(
			gap, "gpu_metrics", GPULINK_GAP_CAUSE_UNSUPPORTED,
			"revision %u.%u is unknown: no xGMI state, traffic or speed, no PCIe replays",
			gpu->metrics.format, gpu->metrics.content);
	} else if (!gpu->readable) {
		gl_gap_from_error(gap, "gpu_metrics", error);
		/* For this file, EACCES means that a fatal error is pending. */
		if (gap->cause == GPULINK_GAP_CAUSE_DENIED)
			gap->cause = GPULINK_GAP_CAUSE_FAILED;
	}
}

static void read_metrics(struct gl_amdgpu *gpu, struct gl_attr *attr, const char *address)
{
	int ret = gl_attr_read_device(attr, address, "gpu_metrics");

	if (ret)
		gl_metrics_clear(&gpu->metrics);
	else
		ret = gl_metrics_parse(&gpu->metrics, attr->data, attr->len);

	gpu->resetting = ret == -EPERM || ret == -EBUSY;
	/* Shared virtual functions have no such file; with power management off it is refused. */
	gpu->readable = !ret || ((ret == -ENOENT || ret == -EOPNOTSUPP) && !gpu->had_status);
	gpu->metrics_gap.cause = 0;
	set_metrics_gap(gpu, ret);
}

static void read_ras(struct gl_amdgpu *gpu, struct gl_attr *attr, const char *address)
{
	int ret = gl_attr_read_device(attr, address, "ras/aca_xgmi_wafl");
	u64 correctable, uncorrectable;
	struct gl_text text;

	if (ret == -ENOENT)
		ret = gl_attr_read_device(attr, address, "ras/xgmi_wafl_err_count");
	text = gl_attr_text(attr);
	gpu->ras_gap.cause = 0;
	memset(gpu->ras, 0xff, sizeof(gpu->ras));

	if (ret) {
		if (ret != -ENOENT)
			gl_gap_from_error(&gpu->ras_gap, "ras", ret);
	} else if (gl_text_take(&text, "Query currently inaccessible")) {
		gl_gap_explain(&gpu->ras_gap, "ras", GPULINK_GAP_CAUSE_BUSY,
			       "the driver cannot query the counts now");
	} else if (gl_attr_keyed(attr, "ue: ", &uncorrectable) ||
		   gl_attr_keyed(attr, "ce: ", &correctable)) {
		gl_gap_from_error(&gpu->ras_gap, "ras", -EBADMSG);
	} else {
		gpu->ras[GL_RAS_CORRECTABLE] = correctable;
		gpu->ras[GL_RAS_UNCORRECTABLE] = uncorrectable;
		gl_attr_keyed(attr, "de: ", &gpu->ras[GL_RAS_DEFERRED]);
	}
}

/* Vega, MI100 and MI200. From Navi and MI300 on, the driver leaves a constant 0 in the file. */
static bool counts_replays(u64 product)
{
	return (product >= 0x6600 && product < 0x7000) ||
	       (product >= 0x7388 && product <= 0x7390) || (product >= 0x7408 && product <= 0x740f);
}

static void read_replays(struct gl_amdgpu *gpu, struct gl_attr *attr, const char *address)
{
	gpu->pcie_replays = GL_ABSENT;
	if (gpu->readable && gpu->metrics.format == 1 && counts_replays(gpu->product))
		gl_attr_number(attr, address, "pcie_replay_count", 10, &gpu->pcie_replays);
}

static void read_identity(struct gl_amdgpu *gpu, struct gl_attr *attr, const char *address)
{
	gl_attr_line(attr, address, "product_name", gpu->model, sizeof(gpu->model));
	gl_attr_line(attr, address, "serial_number", gpu->serial, sizeof(gpu->serial));
	gl_attr_line(attr, address, "unique_id", gpu->unique_id, sizeof(gpu->unique_id));
	/* History follows this id, so a damaged one must not pass for another board's. */
	if (strlen(gpu->unique_id) != 16 || strspn(gpu->unique_id, "0123456789abcdef") != 16)
		gpu->unique_id[0] = '\0';
	gl_attr_number(attr, address, "device", 16, &gpu->product);
	gpu->virtual_function = is_virtual_function(gpu->product, attr, address);
}

static void read_topology(struct gl_sampler *sampler, struct gl_amdgpu *gpu, bool full)
{
	struct gl_attr *attr = &sampler->attr;
	u64 generation = gpu->kfd.generation;
	bool was_valid = gpu->kfd.valid;

	/* KFD raises its generation before it has filled the new nodes in, so look twice. */
	gl_kfd_read(&gpu->kfd, attr, sampler->device, full || gpu->kfd_changed);
	gpu->kfd_changed = gpu->kfd.generation != generation;

	/* The driver makes the hive's files one by one, and adds the KFD node after them. */
	if (!full && !gpu->kfd_changed && was_valid)
		return;
	gl_hive_read(&gpu->hive, attr, sampler->device);
	if (gpu->resetting && gpu->identified)
		return;
	read_identity(gpu, attr, sampler->device);
	gl_attr_line(attr, sampler->device, "current_compute_partition", gpu->partition_mode,
		     sizeof(gpu->partition_mode));
	gpu->identified = true;
}

static void clear_counts(struct gl_amdgpu *gpu)
{
	memset(gpu->ras, 0xff, sizeof(gpu->ras));
	gpu->pcie_replays = GL_ABSENT;
	gpu->busy_percent = GL_ABSENT;
	gpu->ras_gap.cause = 0;
}

/*
 * Each read restarts the driver's 5 s autosuspend timer. A GPU without xGMI is
 * therefore read only in full rounds, which leaves it time to fall asleep.
 */
static bool needs_polling(const struct gl_amdgpu *gpu)
{
	bool has_xgmi_fields = gpu->metrics.format == 1 && gpu->metrics.content >= 4;

	return !gpu->readable || has_xgmi_fields || gpu->hive.id || gpu->kfd.hive;
}

static void amdgpu_read(struct gl_sampler *sampler)
{
	struct gl_amdgpu *gpu = sampler->state;
	struct gl_attr *attr = &sampler->attr;
	bool full = sampler->full_round || !gpu->identified;

	gpu->suspended = gl_pci_suspended(attr, sampler->device);
	if (gpu->suspended) {
		gl_metrics_clear(&gpu->metrics);
		gpu->readable = false;
		gpu->resetting = false;
		gpu->metrics_gap.cause = 0;
		clear_counts(gpu);
		return;
	}

	if (full || needs_polling(gpu) || (sampler->slow_round && !gpu->metrics.format))
		read_metrics(gpu, attr, sampler->device);
	if (!full && !sampler->slow_round)
		return;

	read_topology(sampler, gpu, full);
	gl_ualink_read(&gpu->ualink, &gpu->ualink_gap, attr, sampler->device);
	if (gpu->resetting) {
		clear_counts(gpu);
	} else if (full || needs_polling(gpu)) {
		read_ras(gpu, attr, sampler->device);
		read_replays(gpu, attr, sampler->device);
		gpu->busy_percent = GL_ABSENT;
		gl_attr_number(attr, sampler->device, "gpu_busy_percent", 10, &gpu->busy_percent);
	}
}

static void amdgpu_release(struct gl_sampler *sampler)
{
	struct gl_amdgpu *gpu = sampler->state;

	gl_host_free(gpu->kfd.routes);
}

const struct gl_reader gl_amdgpu_reader = {
	.id = GPULINK_READER_AMDGPU,
	.driver = "amdgpu",
	.state_size = sizeof(struct gl_amdgpu),
	.read = amdgpu_read,
	.report = gl_amdgpu_report,
	.release = amdgpu_release,
};
