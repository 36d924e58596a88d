// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <bpf/bpf.h>
#include <malloc.h>
#include <tracepoints.skel.h>
#include <unistd.h>

#include "base/log.h"
#include "listen/trace-programs.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define LOCKDOWN "/sys/kernel/security/lockdown"

#define NEEDS_NVIDIA "NVIDIA's open driver has it from version 575"

/* The coverage of a kind is that of its first hook. */
static const struct hook {
	enum trace_kind kind;
	bool pins_gpu_driver;
	const char *tracepoint, *program, *hint;
} hooks[] = {
	{ TRACE_XID, true, "nvidia_dev_xid", "xid", NEEDS_NVIDIA },
	{ TRACE_SXID, true, "nvswitch_dev_sxid", "sxid", NEEDS_NVIDIA },
	{ TRACE_AER, false, "aer_event", "aer", NULL },
	{ TRACE_CXL_CORRECTABLE, false, "cxl_aer_correctable_error", "cxl_correctable", NULL },
	{ TRACE_CXL_CORRECTABLE, false, "cxl_port_aer_correctable_error", "cxl_correctable", NULL },
	{ TRACE_CXL_UNCORRECTABLE, false, "cxl_aer_uncorrectable_error", "cxl_uncorrectable",
	  NULL },
	{ TRACE_CXL_UNCORRECTABLE, false, "cxl_port_aer_uncorrectable_error", "cxl_uncorrectable",
	  NULL },
	{ TRACE_PCIE_LINK, false, "pcie_link_event", "pcie_link", NULL },
	{ TRACE_HOTPLUG, false, "pci_hp_event", "hotplug", NULL },
};

_Static_assert(ARRAY_SIZE(hooks) == TRACE_HOOKS, "TRACE_HOOKS is out of date");

void trace_programs_disable(struct trace_programs *programs, const char *status, const char *format,
			    ...)
{
	programs->failure.status = status;
	FORMAT_ARGUMENTS(programs->failure.detail, format);
	log_info("Running without tracepoints: %s.", programs->failure.detail);
	trace_programs_release(programs);
}

/* Under confidentiality lockdown, the verifier offers no helper that reads kernel memory. */
static bool is_locked_down(void)
{
	FILE *file = fopen(LOCKDOWN, "re");
	char modes[GL_TEXT_SIZE];
	bool locked;

	if (!file)
		return false;
	locked = fgets(modes, sizeof(modes), file) && strstr(modes, "[confidentiality]");
	fclose(file);
	return locked;
}

static void explain_failure(struct trace_programs *programs, int error)
{
	if (is_locked_down())
		trace_programs_disable(programs, "denied",
				       "kernel lockdown (confidentiality) forbids BPF tracing");
	else if (error == -EPERM || error == -EACCES)
		trace_programs_disable(programs, "denied",
				       "not allowed to load BPF: it takes CAP_BPF and CAP_PERFMON");
	else if (access(KERNEL_BTF, R_OK) < 0)
		trace_programs_disable(programs, "unsupported", "the kernel has no BTF in %s",
				       KERNEL_BTF);
	else
		trace_programs_disable(programs, "unsupported", "cannot load the BPF programs: %s",
				       strerror(-error));
}

static __printf(2, 0) int log_libbpf(enum libbpf_print_level level, const char *format,
				     va_list args)
{
	_cleanup_(freep) char *text = NULL;

	if (level != LIBBPF_WARN || vasprintf(&text, format, args) < 0)
		return 0;
	return log_full(LOG_DEBUG, 0, "%.*s", (int)strcspn(text, "\n"), text);
}

void trace_programs_load(struct trace_programs *programs)
{
	for (size_t i = 0; i < TRACE_HOOKS; i++)
		programs->links[i] = -ENOENT;

	libbpf_set_print(log_libbpf);
	programs->skeleton = tracepoints_bpf__open_and_load();
	if (!programs->skeleton)
		explain_failure(programs, -errno);
	/* libbpf has read, and freed, some megabytes of the kernel's BTF. */
	malloc_trim(0);
}

static void detach(int *link)
{
	if (*link >= 0)
		close(*link);
	*link = -ENOENT;
}

void trace_programs_release(struct trace_programs *programs)
{
	for (size_t i = 0; i < TRACE_HOOKS; i++)
		detach(&programs->links[i]);
	tracepoints_bpf__destroy(programs->skeleton);
	programs->skeleton = NULL;
}

static void attach(const struct trace_programs *programs, const struct hook *hook, int *link)
{
	const struct bpf_program *program =
		bpf_object__find_program_by_name(programs->skeleton->obj, hook->program);
	int ret = bpf_raw_tracepoint_open(hook->tracepoint, bpf_program__fd(program));

	if (ret < 0)
		ret = -errno;
	if (ret < 0 && ret != -ENOENT && ret != *link)
		log_warning_errno(ret, "Cannot attach to the tracepoint %s: %m", hook->tracepoint);
	*link = ret;
}

void trace_programs_attach(struct trace_programs *programs, bool released)
{
	programs->released = released;
	for (size_t i = 0; i < TRACE_HOOKS; i++) {
		if (released && hooks[i].pins_gpu_driver)
			detach(&programs->links[i]);
		else if (programs->links[i] < 0)
			attach(programs, &hooks[i], &programs->links[i]);
	}
}

struct coverage trace_programs_coverage(const struct trace_programs *programs, enum trace_kind kind)
{
	const struct hook *hook = hooks;
	int link;

	if (!programs->skeleton)
		return programs->failure;
	while (hook->kind != kind)
		hook++;
	link = programs->links[hook - hooks];

	if (link >= 0)
		return coverage_format("observed", "tracepoint %s", hook->tracepoint);
	if (programs->released && hook->pins_gpu_driver)
		return coverage_format("stale", "detached from %s while released",
				       hook->tracepoint);
	if (link == -ENOENT)
		return coverage_format("unsupported", "no tracepoint %s%s%s", hook->tracepoint,
				       hook->hint ? ": " : "", hook->hint ?: "");
	return coverage_format(link == -EPERM || link == -EACCES ? "denied" : "unsupported",
			       "cannot attach to %s: %s", hook->tracepoint, strerror(-link));
}

u64 trace_programs_skipped(const struct trace_programs *programs)
{
	struct bpf_program *program = NULL;
	u64 skipped = 0;

	while ((program = bpf_object__next_program(programs->skeleton->obj, program))) {
		struct bpf_prog_info info = {};
		u32 size = sizeof(info);

		if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			skipped += info.recursion_misses;
	}
	return skipped;
}
