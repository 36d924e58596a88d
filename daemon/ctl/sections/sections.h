/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of the output that several verbs have. */
#ifndef GPULINK_CTL_SECTIONS_H
#define GPULINK_CTL_SECTIONS_H

#include "ctl/format/output.h"
#include "ctl/client/view.h"

/* status.c */
void print_summary(const struct view *view);
void print_domains(const struct view *view, const char *prefix);
void print_doubt(const struct view *view, unsigned int colon);
void print_problem(json_object *problem);
void print_silences(json_object *silences);

/* unseen.c. Nothing if all is seen of @device, which is empty for the node. */
void print_unseen(const struct view *view, json_object *coverage, const char *device);

/* links.c. No @names, or no @types, means all. Returns the exit status. */
int select_links(const struct view *view, char **names, const struct vec *types, struct vec *links);
/* Not so an unused port, the switch's end of a cable, or a link of a NIC that serves no GPU. */
bool link_is_notable(const struct view *view, json_object *link);
void print_links(const struct vec *links, bool wide);

/* show.c */
void print_object(const struct view *view, json_object *object);
void print_history(json_object *history);

/* topo.c, topo-dot.c */
void print_topology(const struct view *view);
void print_dot(const struct view *view);

/* events.c. Gives each event its "incident"; the list must begin with the oldest there is. */
void note_incidents(json_object *events);
void print_event(json_object *event, unsigned int indent, bool with_incident);

#endif
