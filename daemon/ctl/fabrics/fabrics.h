/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a fabric may add to gpulinkctl, by defining NAME_ctl in fabric/NAME/ctl/. */
#pragma once

#include "ctl/args/verb.h"
#include "ctl/client/view.h"

/* Every member is optional. */
struct fabric_ctl {
	const struct verb *const *verbs; /* ends with NULL */
	u32 vendor;
	const char
		*visible_devices; /* the variable that limits that vendor's runtime to some GPUs */
	/* Fields of the summary, after the health and after the domains */
	void (*print_health)(const struct view *view);
	void (*print_domains)(const struct view *view);
	/* After the legend of the matrix, of which @gpu is the first */
	void (*print_legend)(json_object *gpu);
};

/* Ends with NULL. */
extern const struct fabric_ctl *const fabric_ctls[];

#define call_fabrics(hook, argument)                                                \
	do {                                                                        \
		for (const struct fabric_ctl *const *_f = fabric_ctls; *_f; _f++) { \
			if ((*_f)->hook)                                            \
				(*_f)->hook(argument);                              \
		}                                                                   \
	} while (0)
