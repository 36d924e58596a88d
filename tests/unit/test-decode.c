// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "listen/decode.h"
#include "unit.h"

/* @rest is what is left of @string after the match, or NULL if nothing may be taken. */
static void expect_rest(const char *string, const char *pattern, const char *rest)
{
	struct gl_text text = text_of(string);

	assert_int_equal(decode_pattern(&text, pattern), !!rest);
	assert_string_equal(text.pos, rest ?: string);
}

static void a_pattern_ignores_case_and_spacing(void **state)
{
	expect_rest("Link Down!", "link down", "!");
	expect_rest("link \t\n down", "LINK DOWN", "");
	expect_rest("{3}socket", "{3} socket", "");
	expect_rest("link   3", "link ", "3");
	expect_rest("li nk", "link", NULL);
	expect_rest("anything", "", "anything");
}

static void a_pattern_is_anchored_and_takes_all_or_nothing(void **state)
{
	expect_rest("uncorrectable", "correctable", NULL);
	expect_rest("link up", "link down", NULL);
	expect_rest("link", "link down", NULL);
	expect_rest("link 3 is up", "link * down", NULL);
	expect_rest("", "a", NULL);
}

static void a_hash_takes_one_decimal_number(void **state)
{
	expect_rest("link 08a", "link #", "a");
	expect_rest("link -1", "link #", NULL);
	expect_rest("link ", "link #", NULL);
	expect_rest("99999999999999999999999", "#", NULL);
}

static void a_star_skips_to_the_first_match(void **state)
{
	expect_rest("a b1 b2", "a*b", "1 b2");
	expect_rest("links, link 7.", "*link #", ".");
	expect_rest("aab", "*ab", "");
	expect_rest("one\ntwo three", "one*two*three", "");
	expect_rest("ab", "a*", "b");
	expect_rest("b a", "*a*b", NULL);
	expect_rest("", "*", "");
}

static void a_pattern_stops_at_the_end_of_the_text(void **state)
{
	const char *string = "link  12 down";
	struct gl_text text = { string, string + 7 };

	assert_false(decode_pattern(&text, "*down"));
	assert_false(decode_pattern(&text, "link 12"));
	assert_true(decode_pattern(&text, "link # "));
	assert_ptr_equal(text.pos, text.end);
}

UNIT_MAIN(cmocka_unit_test(a_pattern_ignores_case_and_spacing),
	  cmocka_unit_test(a_pattern_is_anchored_and_takes_all_or_nothing),
	  cmocka_unit_test(a_hash_takes_one_decimal_number),
	  cmocka_unit_test(a_star_skips_to_the_first_match),
	  cmocka_unit_test(a_pattern_stops_at_the_end_of_the_text))
