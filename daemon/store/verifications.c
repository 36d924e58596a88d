// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/log.h"
#include "model/verification.h"
#include "store/verifications.h"

void verifications_collect(const struct node *node, struct vec *texts)
{
	const struct verification *verification;

	vec_for_each(verification, &node->verifications)
		vec_append(texts, must(strdup(verification->text)));
}

int verifications_read(sqlite3 *db, struct node *node)
{
	sqlite3_stmt *stmt;
	int ret = sqlite3_prepare_v2(db, "SELECT record FROM verifications ORDER BY number", -1,
				     &stmt, NULL);

	if (ret)
		return ret;
	while (sqlite3_step(stmt) == SQLITE_ROW) {
		if (verification_load(node, (const char *)sqlite3_column_text(stmt, 0) ?: ""))
			continue;
		log_warning("The stored record of a verification is garbled, and is dropped.");
		node->verifications_changed = true;
	}
	return sqlite3_finalize(stmt);
}

int verifications_write(sqlite3 *db, const struct vec *texts)
{
	int ret = sqlite3_exec(db, "DELETE FROM verifications", NULL, NULL, NULL);
	sqlite3_stmt *stmt = NULL;
	const char *text;

	ret = ret   ?:
		      sqlite3_prepare_v2(db, "INSERT INTO verifications (record) VALUES (?)", -1,
					 &stmt, NULL);
	vec_for_each(text, texts) {
		if (ret)
			break;
		sqlite3_bind_text(stmt, 1, text, -1, SQLITE_STATIC);
		sqlite3_step(stmt);
		ret = sqlite3_reset(stmt);
	}
	sqlite3_finalize(stmt);
	return ret;
}
