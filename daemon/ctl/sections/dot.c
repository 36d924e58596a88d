// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The node for Graphviz. The links between two devices are one edge for each health. */
#include <gpulink/names.h>

#include "ctl/sections/sections.h"

#define MAX_NAMED_PORTS 3

/* Fit for a quoted string or an HTML label. */
static const char *safe(const char *string)
{
	char *clean = text_clean(string);

	gl_make_printable(clean);
	for (char *c = clean; (c = strpbrk(c, "\"\\&<>"));)
		*c = '?';
	return clean;
}

static const char *color_of(const char *health)
{
	if (gl_streq(health, "ok"))
		return "gray65";
	return gl_streq(health, "training") || gl_streq(health, "unknown") ? "orange" : "red";
}

/* A line for each problem of the device itself, since no edge shows those. */
static const char *problem_lines(const struct view *view, const char *id)
{
	const char *lines = "";
	json_object *problem;

	json_for_each(problem, view->problems) {
		const char *kind = safe(json_get_string(problem, "kind"));

		if (has_value(problem, "subject", id) && !strstr(lines, kind))
			lines = text("%s\\n%s", lines, kind);
	}
	return lines;
}

/* @node is a device, or has only the "label" of something beyond them. */
static void print_node(const struct view *view, const char *id, json_object *node)
{
	const char *health = is_device(node) ? json_get_string(node, "health") : "ok";
	const char *name = json_get_string(node, "name"), *kind = json_get_string(node, "kind");
	bool lost = has_value(node, "state", "lost");
	const char *label = safe(json_get_string(node, "label"));

	if (is_gpu(node))
		name = view_label(view, node);
	if (is_device(node))
		label = text("%s\\n%s%s", safe(name[0] ? name : proper_name(kind)), safe(id),
			     lost ? "\\nlost" : problem_lines(view, id));
	printf("\t\"%s\" [label=\"%s\", pos=\"%.2f,%.2f!\", fillcolor=%s, color=%s, penwidth=%d];\n",
	       safe(id), label, json_object_get_double(member(node, "x")),
	       json_object_get_double(member(node, "y")),
	       lost	    ? "mistyrose" :
	       is_gpu(node) ? "aliceblue" :
			      "gray96",
	       color_of(health), gl_streq(health, "ok") ? 1 : 2);
}

static json_object *edge_between(json_object *edges, const char *from, const char *to,
				 const char *type, const char *health)
{
	json_object *edge;

	json_for_each(edge, edges)
		if (has_value(edge, "from", from) && has_value(edge, "to", to) &&
		    has_value(edge, "type", type) && has_value(edge, "health", health))
			return edge;
	edge = json_append(edges, json_new());
	json_add_string(edge, "from", from);
	json_add_string(edge, "to", to);
	json_add_string(edge, "type", type);
	json_add_string(edge, "health", health);
	return edge;
}

static bool has_fabric(const struct view *view)
{
	json_object *path;

	json_for_each(path, view->paths)
		if (!has_value(path, "type", "pcie"))
			return true;
	return false;
}

/* Adds what lies at the far end of a link that leads to no device of ours, and returns its id. */
static const char *add_outside_node(json_object *nodes, json_object *device, json_object *link,
				    bool shared)
{
	const char *label = has_value(device, "kind", "nic") ? "network" : "unknown peer", *id;

	if (has_value(link, "type", "pcie"))
		label = text_join("host", ", NUMA ", json_get_string(device, "numa_node"));
	id = shared ? label : text("%s of %s", label, id_of(device));
	json_add_string(json_add(nodes, id, json_new()), "label", label);
	return id;
}

static void add_link(json_object *nodes, json_object *edges, const struct view *view,
		     json_object *link)
{
	json_object *device = view_device_of(view, id_of(link)), *edge;
	json_object *peer = view_device_of(view, json_get_string(link, "peer"));
	const char *port = strchr(id_of(link), '/') + 1;
	/* Healthy PCIe links would clutter the picture of a fabric. */
	bool to_host = is_gpu(device) && has_value(link, "type", "pcie") && !has_fabric(view);

	if (peer && !device_is_relevant(peer))
		peer = NULL;
	if (!peer && !(to_host && gl_streq(port, "pcie0")) &&
	    (!link_is_faulty(link) || has_value(device, "state", "lost")))
		return;
	edge = edge_between(edges, id_of(device),
			    peer ? id_of(peer) : add_outside_node(nodes, device, link, to_host),
			    json_get_string(link, "type"), json_get_string(link, "health"));
	json_add_number(edge, "count", number_of(edge, "count") + 1);
	json_add_string(edge, "ports", text_join(json_get_string(edge, "ports"), ", ", port));
	/* The device is already labelled as lost. */
	json_add_bool(edge, "unlabelled",
		      has_value(device, "state", "lost") || has_value(peer, "state", "lost"));
}

static bool has_edge(json_object *edges, const char *from, const char *to)
{
	json_object *edge;

	json_for_each(edge, edges)
		if (has_value(edge, "from", from) && has_value(edge, "to", to))
			return true;
	return false;
}

/* Some drivers list no ports, and only count the links of each pair. */
static void add_path(json_object *edges, json_object *path)
{
	const char *id = id_of(path), *to = strchr(id, '-'), *type = json_get_string(path, "type");
	u64 links = number_of(path, "links"), baseline = number_of(path, "baseline_links");
	const char *from = text("%.*s", (int)strcspn(id, "-"), id);

	if (!to++ || has_edge(edges, from, to) ||
	    (number_of(path, "hops") != 1 && number_of(path, "baseline_hops") != 1))
		return;
	if (links)
		json_add_number(edge_between(edges, from, to, type, "ok"), "count", links);
	if (links < baseline)
		json_add_number(edge_between(edges, from, to, type, "missing"), "count",
				baseline - links);
}

/* Thicker for more links, dashed for links that are gone, and dotted from a NIC to its GPUs. */
static void print_edge(json_object *edge)
{
	const char *health = json_get_string(edge, "health"),
		   *label = json_get_string(edge, "ports");
	const char *type = proper_name(json_get_string(edge, "type"));
	bool gone = gl_streq(health, "failed") || gl_streq(health, "missing");
	u64 count = number_of(edge, "count");

	printf("\t\"%s\" -- \"%s\" [color=%s", safe(json_get_string(edge, "from")),
	       safe(json_get_string(edge, "to")), color_of(health));
	if (!count) {
		puts(", style=dotted, penwidth=2];");
		return;
	}
	printf(", tooltip=\"%llu x %s\", penwidth=%.1f%s", count, safe(type),
	       link_is_faulty(edge) ? 3.0 : 0.5 + 0.5 * (double)min(count, 5ULL),
	       gone ? ", style=dashed" : "");
	if (!label[0] || count > MAX_NAMED_PORTS)
		label = text_count(count, "link");
	if (link_is_faulty(edge) && !flag_of(edge, "unlabelled"))
		printf(", fontcolor=%s, label=<<table border=\"0\" bgcolor=\"white\" cellspacing=\"0\">"
		       "<tr><td>%s<br/>%s</td></tr></table>>",
		       color_of(health), safe(label), safe(health));
	puts("];");
}

void print_dot(const struct view *view)
{
	_cleanup_(json_putp) json_object *nodes = json_new(),
					 *edges = must(json_object_new_array());
	json_object *item, *gpu;

	json_for_each(item, view->devices) {
		if (!device_is_relevant(item))
			continue;
		json_share(nodes, id_of(item), item);
		json_for_each(gpu, member(item, "serves"))
			edge_between(edges, id_of(item), json_object_get_string(gpu) ?: "", "pcie",
				     "ok");
	}
	json_for_each(item, view->links)
		if (is_link(item) && link_is_relevant(view, item) && link_is_listed_end(view, item))
			add_link(nodes, edges, view, item);
	json_for_each(item, view->paths)
		add_path(edges, item);
	/* A ring suits GPUs that are wired to each other, and rows suit all others. */
	lay_out(nodes, edges, json_find(view->paths, "baseline_hops", "1"));

	printf("graph gpulink {\n"
	       "\tgraph [layout=neato, outputorder=edgesfirst, pad=0.2, fontname=Helvetica,\n"
	       "\t\tlabelloc=t, label=\"%s: %s\\n \"];\n"
	       "\tnode [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=11];\n"
	       "\tedge [fontname=\"Helvetica-Bold\", fontsize=11];\n",
	       safe(view_inventory(view)), safe(json_get_string(view->node, "health")));
	json_object_object_foreach(nodes, id, node)
		print_node(view, id, node);
	/* Faulty edges come last, so that they are drawn on top. */
	for (int faulty = 0; faulty <= 1; faulty++)
		json_for_each(item, edges)
			if (link_is_faulty(item) == faulty)
				print_edge(item);
	puts("}");
}
