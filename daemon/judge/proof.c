// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "judge/judge.h"
#include "judge/proof.h"
#include "judge/verdict-reputation.h"
#include "model/label.h"

bool proof_has_failed(const struct node *node, const char *subject, enum disproof disproof)
{
	struct reputation_part part = reputation_part_find(node, subject);

	return part.reputation && part.reputation->disproofs & BIT(disproof);
}

void proof_fail(struct node *node, const char *subject, enum disproof disproof, const char *message)
{
	struct reputation_part part = reputation_part_find(node, subject);

	if (!part.reputation)
		return;
	part.reputation->disproofs |= BIT(disproof);
	reputation_changed(node, &part);
	reputation_raise_disproof(node, &part, message);
}

void proof_pass(struct node *node, const char *subject)
{
	struct reputation_part part = reputation_part_find(node, subject);
	struct link *link = part.link;

	if (!part.reputation)
		return;
	reputation_forgive(node, &part, "verified", "has passed a verification");
	if (!link)
		return;
	link->record.flaps = 0;
	if (link->far)
		link->far->record.flaps = 0;
	problem_close(node, FAULT_LINK_FLAPPING, link->id, CLOSED_BECAUSE("verified"),
		      "%s has passed a verification", LINK_LABEL(link));
	node->save_soon = true;
}
