// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#include "machine.h"

#define MAX_UPTIME_S 1e9

static bool read_line(const char *sysroot, const char *name, char line[GL_TEXT_SIZE])
{
	_cleanup_(freep) char *path = format_string("%s/%s", sysroot ?: "", name);
	FILE *file = fopen(path, "re");
	bool found = file && fgets(line, GL_TEXT_SIZE, file);

	if (file)
		fclose(file);
	if (!found)
		return false;
	line[strcspn(line, "\n")] = '\0';
	gl_make_printable(line);
	return line[0];
}

/* The file stands still, so the uptime runs on from its last change. */
static void follow_sysroot_uptime(struct machine *machine, struct node *node)
{
	char line[GL_TEXT_SIZE];
	double seconds;

	if (!read_line(node->config->sysroot, "proc/uptime", line)) {
		/* A capture without one is of a machine that had settled. */
		if (!machine->known)
			node->time.uptime_ns = node->config->grace_ns;
		return;
	}
	seconds = strtod(line, NULL);
	if (!gl_streq(line, machine->uptime) && seconds >= 0 && seconds < MAX_UPTIME_S)
		node->time.uptime_ns = (s64)(seconds * NSEC_PER_SEC);
	gl_set_string(machine->uptime, line);
}

void machine_update(struct machine *machine, struct node *node)
{
	const char *sysroot = node->config->sysroot;
	char boot_id[GL_TEXT_SIZE];

	if (!machine->known && read_line(sysroot, "proc/sys/kernel/random/boot_id", boot_id))
		node_set_boot(node, boot_id);
	/* A sysroot keeps its boot id when the machine that holds it, and so the clock, restarts.
	 */
	if (!machine->known && node->record.watched_until_ns > node->time.now_ns)
		node_forget_times(node);
	if (sysroot)
		follow_sysroot_uptime(machine, node);
	machine->known = true;
}
