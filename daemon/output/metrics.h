/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The node in Prometheus's text format. The caller frees the result. */
#ifndef GPULINK_METRICS_H
#define GPULINK_METRICS_H

struct manager;
struct node;
struct output;

char *metrics_render(const struct manager *manager);
char *metrics_render_stopped(void);

/* Between the metrics*.c files */

void metrics_put_bandwidth(struct output *out, const struct node *node);
void metrics_put_announcements(struct output *out, const struct node *node);
void metrics_put_ualink(struct output *out, const struct node *node);

#endif
