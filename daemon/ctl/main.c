// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* gpulinkctl, and the list of its verbs. */
#include "ctl/args/command-line.h"
#include "ctl/verbs/verbs.h"

/* The first is the default, and the fabrics' verbs take the place of the NULL. */
static const struct verb *const own_verbs[] = {
	&verb_status,	 &verb_links,	&verb_show,	&verb_topo,   &verb_top,
	&verb_events,	 &verb_explain, &verb_fleet,	&verb_job,    &verb_check,
	&verb_verify,	 &verb_place,	&verb_baseline, &verb_ack,    &verb_silence,
	&verb_unsilence, NULL,		&verb_reload,	&verb_report, &verb_capture,
};

static struct vec verbs;

static void collect_verbs(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(own_verbs); i++) {
		if (own_verbs[i]) {
			vec_append(&verbs, (void *)own_verbs[i]);
			continue;
		}
		for (const struct fabric_ctl *const *fabric = fabric_ctls; *fabric; fabric++)
			for (size_t j = 0; (*fabric)->verbs && (*fabric)->verbs[j]; j++)
				vec_append(&verbs, (void *)(*fabric)->verbs[j]);
	}
}

int main(int argc, char **argv)
{
	int status;

	collect_verbs();
	status = command_line_run(&verbs, argv, &client_timeout_usec);
	client_close();
	text_release();
	return status;
}
