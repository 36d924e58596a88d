// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/pod.h>

unsigned int gl_pod_count(const struct gl_pod_members *members)
{
	unsigned int count = 0;

	for (unsigned int id = 0; id < GL_POD_MAX_MEMBERS; id++)
		count += gl_pod_has(members, id);
	return count;
}

void gl_pod_format(const struct gl_pod_members *members, char text[GL_POD_TEXT_SIZE])
{
	size_t len = 0;

	text[0] = '\0';
	for (unsigned int id = 0; id < GL_POD_MAX_MEMBERS; id++) {
		unsigned int first = id;

		if (!gl_pod_has(members, id))
			continue;
		while (gl_pod_has(members, id + 1))
			id++;
		len += snprintf(text + len, GL_POD_TEXT_SIZE - len, "%s%u", len ? "," : "", first);
		if (id > first)
			len += snprintf(text + len, GL_POD_TEXT_SIZE - len, "-%u", id);
	}
}
