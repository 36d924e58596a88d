// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "history/account.h"

static u64 id_at(const struct vec *list, unsigned int index)
{
	return ((const struct account *)list->items[index])->sums.record.id;
}

static unsigned int search(const struct vec *list, u64 part)
{
	unsigned int low = 0, high = list->count;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (id_at(list, middle) < part)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct account *accounts_get(struct accounts *accounts, u64 part)
{
	struct vec *list = &accounts->list;
	unsigned int index = accounts->next;

	/* A frame mostly has its parts in the order of their ids. */
	if (index >= list->count || id_at(list, index) != part)
		index = search(list, part);
	if (index == list->count || id_at(list, index) != part) {
		struct account *account = new0(struct account);

		account->sums.record.id = part;
		vec_insert(list, index, account);
	}
	accounts->next = index + 1;
	return list->items[index];
}

static void add_settled(struct sum *sum, const struct reading *reading, u64 all_ms)
{
	u64 seen_ms = reading->since_frame ? 0 : all_ms;

	for (unsigned int i = 0; i < reading->count; i++) {
		u64 value = reading->values[i];

		if (reading->keys[i] == KEY_UNSEEN_MS)
			seen_ms -= min(seen_ms, value);
		else if (reading->keys[i] == KEY_LATE_MS)
			sum->seen_ms += value;
		sum->values[reading->keys[i]] =
			add_saturating(sum->values[reading->keys[i]], value);
	}
	sum->seen_ms += seen_ms;
}

static void add_unsettled(struct part_sums *sums, const struct reading *reading)
{
	for (unsigned int i = 0; i < reading->count; i++)
		if (reading->keys[i] < GL_COUNTERS)
			sums->unsettled[reading->keys[i]] = add_saturating(
				sums->unsettled[reading->keys[i]], reading->values[i]);
}

void accounts_add(struct accounts *accounts, const struct frame *frame, u64 first_id)
{
	const struct reading *reading;
	struct frame_reader reader;
	u64 all_ms = frame_ms(frame);

	frame_reader_init(&reader, frame);
	while ((reading = frame_next(&reader))) {
		struct account *account = accounts_get(accounts, reading->part);
		struct part_sums *sums = &account->sums;

		account->in_window = true;
		if (!reading_is_within(reading, first_id))
			continue;
		if (reading->unsettled)
			add_unsettled(sums, reading);
		else
			add_settled(&sums->window, reading, all_ms);
		sums->width = lesser_known(sums->width, reading->width);
		sums->speed = lesser_known(sums->speed, reading->speed);
		for (unsigned int i = 0; i < GL_COUNTER_WORDS; i++)
			sums->saturated[i] |= reading->saturated[i];
	}
}

void accounts_add_past(struct accounts *accounts, const struct frame *frame)
{
	const struct reading *reading;
	struct frame_reader reader;
	u64 all_ms = frame_ms(frame);

	frame_reader_init(&reader, frame);
	while ((reading = frame_next(&reader))) {
		struct part_sums *sums = &accounts_get(accounts, reading->part)->sums;

		if (!reading->unsettled)
			add_settled(&sums->past, reading, all_ms);
		for (unsigned int i = 0; i < GL_COUNTER_WORDS; i++)
			sums->past_saturated[i] |= reading->saturated[i];
	}
}

static void write_account(const struct part_sums *sums, struct frame_writer *writer)
{
	const struct sum *sum = &sums->window;
	u64 all_ms = frame_ms(&writer->frame), seen_ms = sum->seen_ms - sum->values[KEY_LATE_MS];
	struct reading reading = { .part = sums->record.id, .unsettled = true };

	for (unsigned int counter = 1; counter < GL_COUNTERS; counter++)
		reading_add(&reading, counter, sums->unsettled[counter]);
	if (reading.count)
		frame_put(writer, &reading);

	reading = (struct reading){ .part = reading.part,
				    .width = sums->width,
				    .speed = sums->speed };
	memcpy(reading.saturated, sums->saturated, sizeof(reading.saturated));
	reading_add(&reading, KEY_UNSEEN_MS, all_ms - min(all_ms, seen_ms));
	for (unsigned int key = KEY_UNSEEN_MS + 1; key < KEYS; key++)
		reading_add(&reading, key, sum->values[key]);
	frame_put(writer, &reading);
}

void accounts_write(const struct accounts *accounts, struct frame_writer *writer)
{
	const struct account *account;

	vec_for_each(account, &accounts->list)
		write_account(&account->sums, writer);
}

void accounts_release(struct accounts *accounts)
{
	vec_free_items(&accounts->list);
	accounts->next = 0;
}
