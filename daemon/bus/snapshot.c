// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "bus/snapshot.h"

static void append(struct snapshot *snapshot, const void *bytes, size_t size)
{
	if (snapshot->len + size > snapshot->room) {
		snapshot->room = max(snapshot->len + size, 2 * snapshot->room);
		snapshot->bytes = must(realloc(snapshot->bytes, snapshot->room));
	}
	if (size)
		memcpy(snapshot->bytes + snapshot->len, bytes, size);
	snapshot->len += size;
}

static size_t size_at(const struct snapshot *snapshot, size_t offset)
{
	size_t size;

	memcpy(&size, snapshot->bytes + offset, sizeof(size));
	return size;
}

void snapshot_add(struct snapshot *snapshot, const void *value, size_t size)
{
	snapshot->last = snapshot->len;
	append(snapshot, &size, sizeof(size));
	append(snapshot, value, size);
}

void snapshot_add_text(struct snapshot *snapshot, const char *text)
{
	snapshot_add(snapshot, text, strlen(text));
}

void snapshot_add_number(struct snapshot *snapshot, u64 number)
{
	snapshot_add(snapshot, &number, sizeof(number));
}

void snapshot_extend(struct snapshot *snapshot, const void *more, size_t size)
{
	size_t total = size_at(snapshot, snapshot->last) + size;

	memcpy(snapshot->bytes + snapshot->last, &total, sizeof(total));
	append(snapshot, more, size);
}

u64 snapshot_differences(const struct snapshot *a, const struct snapshot *b)
{
	size_t in_a = 0, in_b = 0;
	u64 differences = 0;

	for (u64 bit = 1; in_a < a->len; bit <<= 1) {
		size_t len_a = sizeof(size_t) + size_at(a, in_a);
		size_t len_b = sizeof(size_t) + size_at(b, in_b);

		if (len_a != len_b || memcmp(a->bytes + in_a, b->bytes + in_b, len_a) != 0)
			differences |= bit;
		in_a += len_a;
		in_b += len_b;
	}
	return differences;
}

void snapshot_copy(struct snapshot *to, const struct snapshot *from)
{
	to->len = 0;
	to->last = from->last;
	append(to, from->bytes, from->len);
}

void snapshot_release(struct snapshot *snapshot)
{
	free(snapshot->bytes);
}
