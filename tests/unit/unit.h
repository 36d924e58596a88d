/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_UNIT_H
#define GPULINK_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The program runs the test that its argument names, or all. */
#define UNIT_MAIN(...)                                             \
	int main(int argc, char **argv)                            \
	{                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ }; \
                                                                   \
		if (argc > 1)                                      \
			cmocka_set_test_filter(argv[1]);           \
		return cmocka_run_group_tests(tests, NULL, NULL);  \
	}

/* The same noise in every run. */
static inline unsigned int noise(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return state >> 33;
}

#endif
