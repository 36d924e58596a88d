// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>

#include <gpulink/names.h>

#include "base/util.h"
#include "listen/decode.h"
#include "model/fabric.h"

const struct diagnosis driver_loaded = { .meaning = MEANS_RESET_DONE, .loaded = true };
/* A failed probe is a fault only if the device still has no driver. */
const struct diagnosis probe_failed = { .meaning = MEANS_HINT, .gave_up = true };

bool diagnose(struct announcement *announcement, const struct topic *topic, u32 code,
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

/* Takes the first @len characters of @pattern, which hold no *. */
static bool take_words(struct gl_text *text, const char *pattern, size_t len)
{
	struct gl_text rest = *text;
	u64 number;

	for (size_t i = 0; i < len; i++) {
		if (pattern[i] == ' ') {
			while (rest.pos < rest.end && isspace((u8)*rest.pos))
				rest.pos++;
		} else if (pattern[i] == '#') {
			if (!gl_text_number(&rest, 10, &number))
				return false;
		} else if (rest.pos == rest.end ||
			   tolower((u8)*rest.pos++) != tolower((u8)pattern[i])) {
			return false;
		}
	}
	*text = rest;
	return true;
}

bool decode_pattern(struct gl_text *text, const char *pattern)
{
	struct gl_text rest = *text;

	for (bool may_skip = false;; may_skip = true) {
		size_t len = strcspn(pattern, "*");

		while (!take_words(&rest, pattern, len))
			if (!may_skip || rest.pos++ == rest.end)
				return false;
		if (!pattern[len])
			break;
		pattern += len + 1;
	}
	*text = rest;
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

static bool decode_message(struct log_decoder *decoder, const char *driver, const char *message,
			   struct announcement *ret)
{
	const struct fabric_ops *fabric;

	for_each_fabric(fabric, decode_message)
		if (fabric->decode_message(decoder, driver, message, ret))
			return true;
	return false;
}

/* What dev_printk() writes: the driver or the bus, the device, and the message. */
static bool decode_device_line(struct log_decoder *decoder, const char *line,
			       struct announcement *ret)
{
	struct gl_text text = text_of(line);
	char driver[GL_ID_SIZE];

	text.pos += strcspn(line, " ");
	snprintf(driver, sizeof(driver), "%.*s", (int)(text.pos - line), line);
	return gl_text_take(&text, " ") && decode_address(&text, true, ret->address) &&
	       gl_text_take(&text, ": ") && decode_message(decoder, driver, text.pos, ret);
}

bool decode_log_line(struct log_decoder *decoder, const char *line, struct announcement *ret)
{
	struct gl_text text = text_of(line);
	const struct fabric_ops *fabric;

	*ret = (struct announcement){ .port = NO_PORT };
	/* A record from the previous boot has no number. */
	if (decode_pattern(&text, "{#} " FIRMWARE_RECORD ": "))
		return decode_message(decoder, FIRMWARE_RECORD, text.pos, ret);
	for_each_fabric(fabric, decode_line)
		if (fabric->decode_line(line, ret))
			return true;
	return decode_device_line(decoder, line, ret);
}

bool decode_trace_record(const struct trace_record *record, struct announcement *ret)
{
	struct gl_text device = { record->device,
				  record->device + strnlen(record->device, TRACE_DEVICE_SIZE) };
	char text[TRACE_TEXT_SIZE + 1] = {};
	const struct fabric_ops *fabric;

	*ret = (struct announcement){ .port = NO_PORT };
	memcpy(text, record->text, TRACE_TEXT_SIZE);
	if (decode_address(&device, true, ret->address))
		for_each_fabric(fabric, decode_trace)
			if (fabric->decode_trace(record, text, ret))
				return true;
	return false;
}
