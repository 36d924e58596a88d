// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Raw tracepoints, because they can be loaded before the module that has the tracepoint.
 * Each program names only the leading arguments that every kernel agrees on.
 */
#include <stdbool.h>

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "listen/bpf/kernel.h"
#include "listen/bpf/storm.h"

#define FNV_BASIS 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

/* Strings as they appear in an integer into which characters are shifted from the right. */
#define TEXT_FATAL 0x466174616cULL /* "Fatal", which neither "Nonfatal" nor "Non-fatal" has */
#define TEXT_OPEN_HEX 0x283078ULL  /* "(0x" */
#define ENDS_IN(recent, text, length) is_equal((recent) & ((1ULL << 8 * (length)) - 1), text)

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, STORM_RING_SIZE);
} records SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TRACE_MAX_WATCHED);
	__uint(key_size, TRACE_DEVICE_SIZE);
	__uint(value_size, 1);
} watched SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, STORM_MAX_SHAPES);
	__type(key, struct storm_key);
	__type(value, struct storm_tally);
} shapes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, STORM_MAX_FAMILIES);
	__type(key, struct storm_key);
	__type(value, struct storm_tally);
} families SEC(".maps");

__u64 dropped;
__u32 window;

/* Comparisons that give 0 or 1 with no branch, for numbers below 2^63. */
static __always_inline __u64 is_below(__u64 a, __u64 b)
{
	__u64 difference = a - b;

	asm volatile("" : "+r"(difference));
	return difference >> 63;
}

static __always_inline __u64 is_equal(__u64 a, __u64 b)
{
	return is_below(a ^ b, 1);
}

/*
 * Hashes the part of an Xid's text that identifies the error: the unit, the severity, the link and
 * the first register, which gives the cause. The other registers may differ each time, so only
 * whether they are all zero counts.
 *
 * The loop has no branch, because the verifier would follow each one in each iteration.
 */
static __always_inline void find_shape(const char *text, struct storm_key *key)
{
	__u64 hash = FNV_BASIS, recent = 0;
	__u64 is_fatal = 0, in_first_register = 0, in_others = 0, others_set = 0;

	for (int i = 0; i < TRACE_TEXT_SIZE; i++) {
		__u64 c = (unsigned char)text[i];

		others_set |= in_others & is_below('0', c) & is_below(c, 'x');
		c &= in_others - 1;
		hash = (hash ^ c) * FNV_PRIME;
		recent = recent << 8 | c;
		in_others |= is_equal(c, '{') | (in_first_register & is_equal(c, ' '));
		in_first_register |= ENDS_IN(recent, TEXT_OPEN_HEX, 3);
		is_fatal |= ENDS_IN(recent, TEXT_FATAL, 5);
	}
	key->shape = hash ^ others_set;
	key->is_fatal = is_fatal;
}

static __always_inline struct storm_tally *find_tally(void *map, const struct storm_key *key,
						      const struct storm_tally *empty)
{
	struct storm_tally *tally = bpf_map_lookup_elem(map, key);

	if (tally)
		return tally;
	bpf_map_update_elem(map, key, empty, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

/* The last quarter of the ring is reserved for urgent records. */
static __always_inline bool deliver(struct trace_record *record, bool urgent)
{
	if (!urgent && bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > STORM_RING_SIZE / 4 * 3)
		return false;
	record->count = 1;
	return bpf_ringbuf_output(&records, record, sizeof(*record), 0) == 0;
}

/* Two CPUs may race for the last place in a burst, which is harmless. */
static __noinline int submit(struct storm_tally *new, struct storm_key *key)
{
	struct trace_record *record = &new->held;
	struct storm_tally *family, *tally;
	bool urgent, always = false;

	record->boottime_ns = bpf_ktime_get_boot_ns();
	__builtin_memcpy(key->device, record->device, sizeof(key->device));
	key->window = window;
	key->kind = record->kind;
	key->code = record->code;
	key->severity = record->severity;
	tally = find_tally(&shapes, key, new);

	key->shape = 0;
	family = find_tally(&families, key, new);
	urgent = key->is_fatal || !family || !family->family_seen;
	if (family)
		family->family_seen = true;

	if (!tally) {
		/* A family's tally cannot tell one link from another, so it is the last resort. */
		tally = family;
		always = key->is_fatal;
	}

	if (!tally) {
		if (!deliver(record, urgent))
			__sync_fetch_and_add(&dropped, 1);
	} else if ((always || tally->delivered < STORM_BURST) && deliver(record, urgent)) {
		tally->delivered++;
	} else {
		tally->held.boottime_ns = record->boottime_ns;
		__sync_fetch_and_add(&tally->held.count, 1);
	}
	return 0;
}

static __always_inline bool is_watched(struct trace_record *record, const char *address)
{
	bpf_probe_read_kernel_str(record->device, sizeof(record->device), address);
	return bpf_map_lookup_elem(&watched, record->device);
}

static __always_inline int submit_xid(enum trace_kind kind, const struct pci_dev *pdev, __u32 code,
				      const char *text)
{
	struct storm_tally new = { .held = { .kind = kind, .code = code } };
	struct storm_key key = {};

	if (!is_watched(&new.held, BPF_CORE_READ(pdev, dev.kobj.name)))
		return 0;
	bpf_probe_read_kernel_str(new.held.text, sizeof(new.held.text), text);
	find_shape(new.held.text, &key);
	return submit(&new, &key);
}

/*
 * @dev is a port's PCI device, or a struct cxl_memdev. That begins with a struct device,
 * called memN, whose parent is the PCI device.
 */
static __always_inline int submit_cxl(enum trace_kind kind, const struct device *dev, __u32 status)
{
	struct storm_tally new = { .held = { .kind = kind, .code = status } };
	const char *name = BPF_CORE_READ(dev, kobj.name);
	char initial = 0;

	bpf_probe_read_kernel(&initial, sizeof(initial), name);
	if (initial == 'm')
		name = BPF_CORE_READ(dev, parent, kobj.name);
	return is_watched(&new.held, name) ? submit(&new, &(struct storm_key){}) : 0;
}

SEC("raw_tp/nvidia_dev_xid")
int BPF_PROG(xid, const struct pci_dev *pdev, __u32 code, const char *text)
{
	return submit_xid(TRACE_XID, pdev, code, text);
}

SEC("raw_tp/nvswitch_dev_sxid")
int BPF_PROG(sxid, const struct pci_dev *pdev, __u32 code, const char *text)
{
	return submit_xid(TRACE_SXID, pdev, code, text);
}

SEC("raw_tp/aer_event")
int BPF_PROG(aer, const char *address, __u32 status, __u8 severity)
{
	struct storm_tally new = {
		.held = { .kind = TRACE_AER, .code = status, .severity = severity },
	};

	return is_watched(&new.held, address) ? submit(&new, &(struct storm_key){}) : 0;
}

/* The two CXL programs are also attached to the tracepoints of CXL ports. */
SEC("raw_tp/cxl_aer_correctable_error")
int BPF_PROG(cxl_correctable, const struct device *dev, __u32 status)
{
	return submit_cxl(TRACE_CXL_CORRECTABLE, dev, status);
}

SEC("raw_tp/cxl_aer_uncorrectable_error")
int BPF_PROG(cxl_uncorrectable, const struct device *dev, __u32 status)
{
	return submit_cxl(TRACE_CXL_UNCORRECTABLE, dev, status);
}

SEC("raw_tp/pcie_link_event")
int BPF_PROG(pcie_link, const struct pci_bus *bus, __u32 reason, __u32 width)
{
	struct storm_tally new = {
		.held = { .kind = TRACE_PCIE_LINK, .code = reason, .link_width = width },
	};

	if (!is_watched(&new.held, BPF_CORE_READ(bus, self, dev.kobj.name)))
		return 0;
	new.held.link_speed = BPF_CORE_READ(bus, cur_bus_speed);
	return submit(&new, &(struct storm_key){ .shape = width << 16 | new.held.link_speed });
}

SEC("raw_tp/pci_hp_event")
int BPF_PROG(hotplug, const char *port, const char *slot, int event)
{
	struct storm_tally new = { .held = { .kind = TRACE_HOTPLUG, .code = event } };

	if (!is_watched(&new.held, port))
		return 0;
	bpf_probe_read_kernel_str(new.held.text, sizeof(new.held.text), slot);
	return submit(&new, &(struct storm_key){});
}
