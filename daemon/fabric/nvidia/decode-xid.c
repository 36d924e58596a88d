// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Decodes the Xids that concern links. Meanings and actions follow NVIDIA's Xid catalogue. Each
 * code has its own parser, which matches the text from its start.
 */
#include "fabric/nvidia/nvidia.h"

#define MAX_PROCESS_NAME 15
#define MAX_LINK_NUMBER 255
#define XID_74_WORDS 7

#define RESET "Drain the node and reset the GPU. "
#define LINK_ERROR(advice, ...)                                                        \
	{                                                                              \
		.meaning = MEANS_FATAL, .reason = "nvlink-error",                      \
		.summary = "a fatal NVLink error", .action = RESET advice, __VA_ARGS__ \
	}

static const struct diagnosis link_error = LINK_ERROR("If it recurs, contact the vendor.");
static const struct diagnosis badly_seated = LINK_ERROR("Have its seating and cables checked.");
static const struct diagnosis poor_signal = LINK_ERROR("Have the link's signal quality examined.");
static const struct diagnosis switched_off =
	LINK_ERROR("Software took the link down; find out which.");
static const struct diagnosis peer_failed = LINK_ERROR(
	"The cause is at the link's far end; look there.", .role = ROLE_POSSIBLE_FOLLOW_ON);

DIAGNOSIS(not_trained, FATAL, "training-failed", "that an NVLink has failed to train",
	  RESET "If it recurs, have the link's signal quality examined.");
DIAGNOSIS(c2c_error, FATAL, "c2c-error", "a fatal error of its link to the CPU",
	  "Drain the node and reboot it. If it recurs, contact the vendor.");
DIAGNOSIS(fell_off, LOST, "fell-off-bus", "that it has fallen off the bus",
	  "Drain and power-cycle the node. If it recurs, have the GPU serviced.");
DIAGNOSIS(firmware_stuck, FATAL, "firmware-stuck", "that its firmware does not answer",
	  RESET "Until then the state of its links is not known.");
DIAGNOSIS(link_warning, WARNING, "nvlink-error", "an NVLink error that needs no reset",
	  "Watch the link. If it recurs, have it serviced after the node's job.");
DIAGNOSIS(bit_errors, WARNING, "bit-errors", "a high bit error rate",
	  "The link may fail soon. Have it serviced after the node's job, then acknowledge.");
DIAGNOSIS(nonfatal, NOTE, "nvlink-error", "a nonfatal NVLink error",
	  "None here. Look for a fatal error on another GPU of the NVLink domain.",
	  .role = ROLE_FOLLOW_ON);

static const struct diagnosis harmless = { .meaning = MEANS_CORRECTED };
static const struct diagnosis recovered = { .meaning = MEANS_RESET_DONE };
static const struct diagnosis recovered_in_place = { .meaning = MEANS_RESET_DONE,
						     .in_place = true };

#define RECOVERY(advice, ...)                                                                \
	{                                                                                    \
		.meaning = MEANS_FATAL, .role = ROLE_FOLLOW_ON, .reason = "recovery-needed", \
		.summary = "that it needs recovery", .action = (advice), __VA_ARGS__         \
	}

/* Indexed by the driver's recovery action. Entry 0 is for unknown actions. */
static const struct diagnosis recoveries[] = {
	RECOVERY("Drain the node, and do what the driver asks for in the cause."),
	RECOVERY("Drain the node and reset the GPU."),
	RECOVERY("Drain the node and reboot it."),
	RECOVERY("Stop the peer-to-peer traffic of this GPU, then do what the driver asks next.",
		 .in_place = true),
	RECOVERY("Let the node's jobs end, then reset the GPU."),
	RECOVERY("Recover the IMEX domain.", .in_place = true),
};

static const struct diagnosis *find_recovery(u64 action)
{
	return &recoveries[action < ARRAY_SIZE(recoveries) ? action : 0];
}

/* A parser returns NULL if the text does not have the expected format. */
typedef const struct diagnosis *(*xid_parser)(struct gl_text text, int *ret_port);

static bool take_link(struct gl_text *text, int *ret_port)
{
	u64 number;

	if (gl_text_take(text, "-1"))
		return true;
	if (!gl_text_number(text, 10, &number) || number > MAX_LINK_NUMBER)
		return false;
	*ret_port = (int)number;
	return true;
}

static bool take_spaces(struct gl_text *text)
{
	size_t count = strspn(text->pos, " ");

	text->pos += count;
	return count;
}

static bool take_word(struct gl_text *text, u64 *ret_word)
{
	text->pos += strspn(text->pos, " (,");
	return gl_text_take(text, "0x") && gl_text_number(text, 16, ret_word);
}

static bool take_unit(struct gl_text *text)
{
	size_t len = strspn(text->pos, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

	text->pos += len;
	return len && take_spaces(text);
}

static const struct diagnosis *parse_74(struct gl_text text, int *ret_port)
{
	const u64 seating = BIT(8) | BIT(9) | BIT(12) | BIT(16) | BIT(17) | BIT(24) | BIT(28);
	const u64 benign = BIT(0) | BIT(23) | BIT(30), secondary = BIT(1) | BIT(20);
	u64 first = 0, others = 0, word;
	int words = 0;

	if (gl_text_take(&text, "NVLink: failed to train link ") ||
	    gl_text_take(&text, "NVLink: Failed to train link "))
		return take_link(&text, ret_port) ? &not_trained : NULL;
	if (!gl_text_take(&text, "NVLink: fatal error detected on link ") ||
	    !take_link(&text, ret_port))
		return NULL;

	while (take_word(&text, &word))
		*(words++ ? &others : &first) |= word;
	if (first & seating)
		return &badly_seated;
	if (first & (BIT(21) | BIT(22)))
		return &poor_signal;
	if (words < XID_74_WORDS || !first || others || first & ~(benign | secondary))
		return &link_error;
	return first & secondary ? &peer_failed : &nonfatal;
}

static const struct diagnosis *parse_136(struct gl_text text, int *ret_port)
{
	u64 mask;

	if (!gl_text_take(&text, "NVLink: Link training failed for link"))
		return NULL;
	if (take_spaces(&text))
		return take_link(&text, ret_port) ? &not_trained : NULL;
	if (!gl_text_take(&text, "s") || !take_word(&text, &mask))
		return NULL;
	if (__builtin_popcountll(mask) == 1)
		*ret_port = __builtin_ctzll(mask);
	return &not_trained;
}

static const struct diagnosis *parse_137(struct gl_text text, int *ret_port)
{
	bool fits = take_unit(&text) && gl_text_take(&text, "interrupt hit on link ") &&
		    take_link(&text, ret_port);

	return fits ? &harmless : NULL;
}

/* Bits 25 to 20 of the first word say why an NVLink 5 went down. */
static const struct diagnosis *diagnose_link_down(u64 word)
{
	switch (word >> 20 & 0x3f) {
	case 2:
	case 4:
	case 10:
		return &poor_signal;
	case 42:
	case 43:
		return &badly_seated;
	case 21:
	case 32 ... 37:
		return &peer_failed;
	case 15:
	case 17:
	case 22:
		return &switched_off;
	case 38:
	case 40:
		return &link_warning;
	default:
		return &link_error;
	}
}

static const struct diagnosis *parse_nvlink5(struct gl_text text, int *ret_port)
{
	struct gl_text unit = text;
	bool fatal;
	u64 word;

	if (!take_unit(&text))
		return NULL;
	fatal = gl_text_take(&text, "Fatal");
	if ((!fatal && !gl_text_take(&text, "Nonfatal")) || !take_spaces(&text) ||
	    !gl_text_take(&text, "XC") || !gl_text_number(&text, 10, &word) ||
	    !take_spaces(&text) || !gl_text_take(&text, "i") || !gl_text_number(&text, 10, &word) ||
	    !take_spaces(&text) || !gl_text_take(&text, "Link") || !take_spaces(&text) ||
	    !take_link(&text, ret_port))
		return NULL;

	if (!fatal)
		return gl_text_take(&unit, "NETIR_BER_EVENT ") ? &bit_errors : &nonfatal;
	if ((gl_text_take(&unit, "NETIR_LINK_EVT ") || gl_text_take(&unit, "NETIR_LINK_DOWN ")) &&
	    take_word(&text, &word))
		return diagnose_link_down(word);
	return &link_error;
}

static const struct diagnosis *parse_154(struct gl_text text, int *ret_port)
{
	const char *change;
	u64 before, action;

	if (!gl_text_take(&text, "GPU recovery action changed from ") || !take_word(&text, &before))
		return NULL;
	change = strstr(text.pos, ") to ");
	text = text_of(change ?: "");
	if (!gl_text_take(&text, ") to ") || !take_word(&text, &action))
		return NULL;
	if (action)
		return find_recovery(action);
	return find_recovery(before)->in_place ? &recovered_in_place : &recovered;
}

static const struct xid {
	u32 first, last;
	xid_parser parse;
	const struct diagnosis *otherwise;
} xids[] = {
	{ 74, 74, parse_74, &link_error },	 { 79, 79, NULL, &fell_off },
	{ 119, 120, NULL, &firmware_stuck },	 { 136, 136, parse_136, &not_trained },
	{ 137, 137, parse_137, &harmless },	 { 144, 150, parse_nvlink5, &link_warning },
	{ 154, 154, parse_154, &recoveries[0] }, { 155, 155, NULL, &link_error },
	{ 173, 173, NULL, &c2c_error },
};

static const struct xid *find_xid(u32 code)
{
	for (size_t i = 0; i < ARRAY_SIZE(xids); i++)
		if (code >= xids[i].first && code <= xids[i].last)
			return &xids[i];
	return NULL;
}

bool decode_xid(u32 code, const char *message, struct announcement *ret)
{
	const struct xid *xid = find_xid(code);
	const struct diagnosis *diagnosis;

	if (!xid)
		return false;
	diagnosis = xid->parse ? xid->parse(text_of(message), &ret->port) : NULL;
	return diagnose(ret, &xid_topic, code, diagnosis ?: xid->otherwise, "Xid %u: %s", code,
			message);
}

/*
 * Skips "pid=..., name=..., ". A process chooses its own name, which may contain commas and imitate
 * a message, so the message starts at the last comma after which the text parses.
 */
static const char *skip_process(const struct xid *xid, struct gl_text text)
{
	const char *fitting = NULL, *likely = NULL, *name;
	int port;

	if (!gl_text_take(&text, "pid="))
		return text.pos;
	text.pos += strcspn(text.pos, ",");
	if (!gl_text_take(&text, ", ") || !gl_text_take(&text, "name="))
		return text.pos;

	name = text.pos;
	for (const char *comma = strstr(name, ", "); comma; comma = strstr(comma + 1, ", ")) {
		if (!likely || comma - name <= MAX_PROCESS_NAME)
			likely = comma + 2;
		if (xid->parse && xid->parse(text_of(comma + 2), &port))
			fitting = comma + 2;
	}
	return fitting ?: likely ?: "";
}

bool decode_xid_line(struct gl_text text, struct announcement *ret)
{
	const struct xid *xid;
	u64 code;

	/* Old drivers omit the prefix. */
	gl_text_take(&text, "PCI:");
	if (!decode_address(&text, false, ret->address))
		return false;
	/* Skip the MIG instance, if one is named. */
	text.pos += strcspn(text.pos, ")");
	if (!gl_text_take(&text, "): ") || !gl_text_number(&text, 10, &code) || code > U32_MAX ||
	    !gl_text_take(&text, ", "))
		return false;
	xid = find_xid(code);
	return xid && decode_xid(code, skip_process(xid, text), ret);
}
