/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One way in which a part stands out, and the words for it. */
#pragma once

#include "explain/signs.h"

enum basis {
	BASIS_NONE,
	BASIS_SIBLINGS,
	BASIS_PAST,
	BASIS_ALONE,	/* there was nothing to compare it with */
	BASIS_TOGETHER, /* it speaks for most of its siblings */
	BASIS_TRAFFIC,	/* it carried too little */
};

struct clue {
	enum basis basis;
	struct sign sign;
	double score;
	double count, usual;
	bool at_least;		  /* the counter is saturated */
	unsigned int fellows, of; /* with BASIS_TOGETHER, and itself among them */
	bool risen;		  /* with BASIS_TOGETHER: above their past */
};

const char *clue_reason(const struct clue *clue);
/* @second may be NULL, or else has the same basis. @far is the other end, if that stands out too.
 */
char *clue_sentence(const struct clue *clue, const struct clue *second, const char *far);
