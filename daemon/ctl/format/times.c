// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/format/text.h"
#include "ctl/format/times.h"

void sleep_usec(u64 usec)
{
	struct timespec span = { (time_t)(usec / USEC_PER_SEC),
				 (long)(usec % USEC_PER_SEC * NSEC_PER_USEC) };

	nanosleep(&span, NULL);
}

const char *duration_text(u64 usec)
{
	static const struct {
		const char *name;
		u64 seconds;
	} units[] = { { "d", 86400 }, { "h", 3600 }, { "min", 60 }, { "s", 1 } };
	u64 seconds = (usec + USEC_PER_SEC / 2) / USEC_PER_SEC, rest;
	size_t i = 0;

	if (usec < USEC_PER_SEC)
		return text("%llums", usec / USEC_PER_MSEC);
	while (units[i].seconds > seconds)
		i++;
	rest = i + 1 < ARRAY_SIZE(units) ? seconds % units[i].seconds / units[i + 1].seconds : 0;
	return text_join(text("%llu%s", seconds / units[i].seconds, units[i].name), " ",
			 rest ? text("%llu%s", rest, units[i + 1].name) : "");
}

const char *moment_text(u64 usec)
{
	time_t seconds = (time_t)(usec / USEC_PER_SEC);
	char buffer[64] = "";
	struct tm tm;

	if (localtime_r(&seconds, &tm))
		strftime(buffer, sizeof(buffer), "%F %T", &tm);
	return text("%s", buffer);
}

const char *moment_relative_text(u64 usec)
{
	u64 now = now_usec(CLOCK_REALTIME);

	if (usec > now)
		return text("%s (in %s)", moment_text(usec), duration_text(usec - now));
	return text("%s (%s ago)", moment_text(usec), duration_text(now - usec));
}
