// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#include "listen/decode.h"
#include "base/util.h"

bool diagnose(struct announcement *announcement, enum topic topic, u32 code,
	      const struct diagnosis *diagnosis, const char *format, ...)
{

	announcement->topic = topic;
	announcement->code = code;
	announcement->diagnosis = diagnosis;

	FORMAT_ARGUMENTS(announcement->cause, format);
	announcement->cause[strcspn(announcement->cause, "\n")] = '\0';
	gl_make_printable(announcement->cause);
	return true;
}

bool decode_address(struct gl_text *text, bool with_function, char address[GL_ID_SIZE])
{
	u64 domain, function = 0;
	u8 bus, slot;
	int len;

	if (!gl_text_number(text, 16, &domain) || domain > U32_MAX || !gl_text_take(text, ":") ||
	    !gl_text_hex_byte(text, &bus) || !gl_text_take(text, ":") ||
	    !gl_text_hex_byte(text, &slot))
		return false;
	if (with_function &&
	    (!gl_text_take(text, ".") || !gl_text_number(text, 10, &function) || function > 7))
		return false;

	len = snprintf(address, GL_ID_SIZE, "%04x:%02x:%02x.%u", (u32)domain, bus, slot,
		       (u8)function);
	if (!with_function)
		address[len - 1] = '\0';
	return true;
}

/* These messages quote the name of a file or a control group, which any user can choose. */
static bool quotes_a_user(const char *line, const char *end)
{
	static const char *const marks[] = { "segfault at ", "traps: ", "audit",
					     "oom-kill",     "cgroup",	"comm=" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (memmem(line, end - line, marks[i], strlen(marks[i])))
			return true;
	return strncmp(line, " in ", 4) == 0;
}

/* NVIDIA's lines continue whatever was logged last, so they need not start the record. */
static bool find_mark(const char *line, const char *mark, struct gl_text *ret_rest)
{
	const char *found = strstr(line, mark);

	if (!found || quotes_a_user(line, found))
		return false;
	*ret_rest = text_of(found + strlen(mark));
	return true;
}

static bool decode_nvidia_line(const char *line, struct announcement *ret)
{
	struct gl_text text;

	if (find_mark(line, "NVRM: Xid (", &text))
		return decode_xid_line(text, ret);
	return find_mark(line, ": SXid (PCI:", &text) && decode_sxid_line(text, ret);
}

/* What dev_printk() writes: the driver or the bus, the device, and the message. */
static bool decode_device_line(struct log_decoder *decoder, const char *line,
			       struct announcement *ret)
{
	struct gl_text text = text_of(line);
	bool from_amdgpu = gl_text_take(&text, "amdgpu ");

	if (!from_amdgpu) {
		text.pos += strcspn(line, " ");
		gl_text_take(&text, " ");
	}
	if (!decode_address(&text, true, ret->address) || !gl_text_take(&text, ": "))
		return false;
	return decode_pcie_message(decoder, text.pos, ret) || decode_probe_message(text.pos, ret) ||
	       (from_amdgpu && decode_amdgpu_message(text.pos, ret));
}

bool decode_log_line(struct log_decoder *decoder, const char *line, struct announcement *ret)
{
	*ret = (struct announcement){ .port = NO_PORT };
	return decode_probe_line(line, ret) || decode_nvidia_line(line, ret) ||
	       decode_device_line(decoder, line, ret);
}

bool decode_trace_record(const struct trace_record *record, struct announcement *ret)
{
	struct gl_text device = { record->device,
				  record->device + strnlen(record->device, TRACE_DEVICE_SIZE) };
	char text[TRACE_TEXT_SIZE + 1] = {};

	*ret = (struct announcement){ .port = NO_PORT };
	memcpy(text, record->text, TRACE_TEXT_SIZE);
	/* The log's Xid has no function, and the two must be recognised as one. */
	if (!decode_address(&device, record->kind != TRACE_XID, ret->address))
		return false;

	switch (record->kind) {
	case TRACE_XID:
		return decode_xid(record->code, text, ret);
	case TRACE_SXID:
		return decode_sxid(record->code, text, ret);
	case TRACE_AER:
		return decode_aer(record->code, record->severity, ret);
	case TRACE_CXL_CORRECTABLE:
	case TRACE_CXL_UNCORRECTABLE:
		return decode_cxl(record->code, record->kind == TRACE_CXL_CORRECTABLE, ret);
	case TRACE_PCIE_LINK:
	case TRACE_HOTPLUG:
		return decode_port_change(text, record->kind == TRACE_PCIE_LINK, ret);
	default:
		return false;
	}
}
