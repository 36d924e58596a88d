// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads a NIC's ports as sparingly as possible: nearly every read is a firmware command, and each
 * one that the firmware rejects adds a line to the kernel log.
 */
#include <gpulink/host.h>
#include <gpulink/names.h>

#include "base/clock.h"
#include "fabric/nic/reader/nic.h"

/* A read that has worked may soon work again. One that never has is probably restricted. */
#define TRANSIENT_MIN_NS (1 * NSEC_PER_SEC)
#define TRANSIENT_MAX_NS (5 * MINUTE_NS)
#define REFUSAL_MIN_NS MINUTE_NS
#define REFUSAL_MAX_NS DAY_NS
#define BACKOFF_FACTOR 4
#define ABSENT_RETRY_NS (10 * NSEC_PER_SEC)

/* Reads that take at least SLOW_NS are limited to 1/TIME_SHARE of the time. */
#define SLOW_NS (50 * NSEC_PER_MSEC)
#define TIME_SHARE 20
#define MAX_STATE_PERIOD_NS (10 * NSEC_PER_SEC)
#define MAX_COUNTER_PERIOD_NS (2 * MINUTE_NS)

/* ethtool requests hold the RTNL lock, which blocks all network configuration. */
#define ETHTOOL_PERIOD_NS (10 * NSEC_PER_SEC)

static bool may_try(const struct port *port, const struct backoff *backoff)
{
	return port->now_ns >= backoff->until_ns;
}

/* Updates @backoff after a read. Returns whether the read succeeded. */
static bool note_result(const struct port *port, struct backoff *backoff, int error)
{
	u64 shortest_ns = backoff->worked ? TRANSIENT_MIN_NS : REFUSAL_MIN_NS;
	u64 longest_ns = backoff->worked ? TRANSIENT_MAX_NS : REFUSAL_MAX_NS;

	backoff->error = error;
	if (!error) {
		*backoff = (struct backoff){ .worked = true };
	} else if (error == -ENOENT || error == -EBADMSG) {
		/* These errors add nothing to the kernel log, so retry soon. */
		backoff->until_ns = backoff->worked ? 0 : port->now_ns + ABSENT_RETRY_NS;
	} else {
		backoff->delay_ns =
			min(max(BACKOFF_FACTOR * backoff->delay_ns, shortest_ns), longest_ns);
		backoff->until_ns = port->now_ns + backoff->delay_ns;
	}
	return !error;
}

static void note_time(struct pace *pace, u64 took_ns)
{
	pace->took_ns[1] = pace->took_ns[0];
	pace->took_ns[0] = took_ns;
}

/* The period that keeps slow reads within their share of the time; 0 if they are not slow. */
static u64 slowed_period(const struct pace *pace, u64 longest_ns)
{
	u64 took_ns = min(pace->took_ns[0], pace->took_ns[1]);

	return took_ns >= SLOW_NS ? min(took_ns * TIME_SHARE, longest_ns) : 0;
}

int port_read(struct gl_attr *attr, const struct port *port, const char *file)
{
	return gl_attr_read(attr, "%s/%s", port->directory, file);
}

static int parse_number(const struct gl_attr *attr, u64 *ret_value)
{
	struct gl_text text = gl_attr_text(attr);

	/* Some kernels print "N/A (no PMA)" for a counter that the port lacks. */
	if (gl_text_take(&text, "N/A"))
		return -ENOENT;
	return gl_text_number(&text, 10, ret_value) && gl_text_take(&text, "\n") ? 0 : -EBADMSG;
}

int port_read_number(struct gl_attr *attr, const struct port *port, const char *file,
		     u64 *ret_value)
{
	return port_read(attr, port, file) ?: parse_number(attr, ret_value);
}

static bool has_ethernet_interface(const struct port *port)
{
	return port->place.interface[0] && gl_streq(port->link.link_layer, "ethernet");
}

/* Two files for one counter need not agree, so switching between them would look like growth. */
static bool has_other_source(const struct port_class *class, const struct port *port,
			     unsigned int index)
{
	for (unsigned int i = 0; i < class->n_sources; i++)
		if (i != index && port->sources[i].worked &&
		    class->sources[i].counter == class->sources[index].counter)
			return true;
	return false;
}

static int read_source(struct gl_attr *attr, const struct port *port,
		       const struct counter_source *source, u64 *ret_value)
{
	if (!source->in_interface_dir)
		return port_read_number(attr, port, source->file, ret_value);
	if (!has_ethernet_interface(port))
		return -ENOENT;
	return gl_attr_read(attr, NET_CLASS "/%s/%s", port->place.interface, source->file) ?:
		       parse_number(attr, ret_value);
}

static void read_counters(struct gl_attr *attr, const struct port_class *class, struct port *port)
{
	struct gl_link *link = &port->link;

	memset(link->saturated, 0, sizeof(link->saturated));
	for (unsigned int i = 0; i < class->n_sources; i++) {
		const struct counter_source *source = &class->sources[i];
		struct backoff *backoff = &port->sources[i];
		u64 value = 0;

		if (!may_try(port, backoff) || has_other_source(class, port, i))
			continue;
		link->counters[source->counter] = GL_ABSENT;
		if (!note_result(port, backoff, read_source(attr, port, source, &value)))
			continue;
		link->counters[source->counter] = value * (source->scale ?: 1);
		if (source->bits && value == (1ULL << source->bits) - 1)
			gl_link_set_saturated(link, source->counter);
	}
}

static void read_ethtool_counters(struct port *port)
{
	const struct nic_services *services = nic_services();

	if (services && has_ethernet_interface(port) && may_try(port, &port->ethtool_backoff))
		note_result(port, &port->ethtool_backoff,
			    services->read_counters(port->place.interface, port->link.counters));
}

static void read_down_reason(struct gl_attr *attr, struct port *port)
{
	const struct nic_services *services = nic_services();
	struct gl_link *link = &port->link;

	if (!has_ethernet_interface(port))
		return;
	if (interface_is_switched_off(attr, port->place.interface))
		gl_set_string(link->down_reason, "switched-off");
	else if (services && may_try(port, &port->reason_backoff))
		note_result(port, &port->reason_backoff,
			    services->read_down_reason(port->place.interface, link->down_reason));
}

/* A bond, and with it its RDMA port, is up for as long as any member is. */
static bool has_dead_member(struct gl_attr *attr, const struct port *port)
{
	_cleanup_(freep) char *members = NULL;
	char *rest, *member;

	if (!has_ethernet_interface(port) ||
	    gl_attr_read(attr, NET_CLASS "/%s/bonding/slaves", port->place.interface))
		return false;
	members = strdup(attr->data);
	rest = members;
	while ((member = strsep(&rest, " \n")))
		if (member[0] && !strchr(member, '/') &&
		    !gl_attr_read(attr, NET_CLASS "/%s/bonding_slave/mii_status", member) &&
		    gl_streq(attr->data, "down\n"))
			return true;
	return false;
}

static void forget_rate(struct gl_link *link)
{
	link->width = 0;
	link->speed = 0;
	link->bandwidth = 0;
}

/* Returns whether the port has come up. */
static bool read_state(struct gl_sampler *sampler, const struct port_class *class,
		       struct port *port)
{
	struct gl_attr *attr = &sampler->attr;
	struct gl_link *link = &port->link;
	u32 was = link->state;
	bool changed, up;

	if (!may_try(port, &port->state_backoff) ||
	    !note_result(port, &port->state_backoff, class->read_state(attr, port)))
		link->state = GPULINK_LINK_STATE_UNKNOWN;
	up = gl_state_works(link->state);
	changed = up != gl_state_works(was) || !link->state != !was;

	if (!changed && !(up ? sampler->full_round : sampler->slow_round)) {
		link->state = was;
	} else {
		gl_set_string(link->physical_state, "");
		gl_set_string(link->down_reason, "");
		if (link->state && class->read_detail && may_try(port, &port->detail_backoff))
			note_result(port, &port->detail_backoff, class->read_detail(attr, port));
		if (gl_state_broken(link->state))
			read_down_reason(attr, port);
	}

	/* The rate that a port reports while it is down is meaningless. */
	if (!up || changed || sampler->slow_round) {
		forget_rate(link);
		link->flags &= ~GPULINK_LINK_FLAGS_MEMBER_DOWN;
		if (up && has_dead_member(attr, port))
			link->flags |= GPULINK_LINK_FLAGS_MEMBER_DOWN;
	}
	if (up && (changed || sampler->slow_round) && may_try(port, &port->rate_backoff))
		note_result(port, &port->rate_backoff, class->read_rate(attr, port));
	return up && gl_state_broken(was);
}

static struct port *get_port(struct nic_state *state, unsigned int index)
{
	const struct nic_port *place = &state->nic.ports[index];
	struct port *port = state->ports[index] ?: gl_host_alloc(sizeof(*port));

	state->ports[index] = port;
	if (!port)
		return NULL;
	if (port->place.number != place->number) {
		memset(port, 0, sizeof(*port));
		gl_counters_clear(port->link.counters);
	}
	port->place = *place;
	port->now_ns = clock_ns(CLOCK_BOOTTIME);
	return port;
}

void nic_read(struct gl_sampler *sampler, const struct port_class *class)
{
	struct nic_state *state = sampler->state;
	u64 start_ns = sampler->reading_since_ns, state_ns = 0, counters_ns = 0;
	bool counters_due = sampler->slow_round && start_ns >= state->counters_due_ns;
	bool ethtool_due = counters_due && start_ns >= state->ethtool_due_ns;

	pthread_mutex_lock(&roster_lock);
	state->nic = state->found;
	pthread_mutex_unlock(&roster_lock);

	for (unsigned int i = 0; i < state->nic.n_ports; i++) {
		struct port *port = get_port(state, i);
		u64 counted_ns;
		bool came_up;

		if (!port)
			continue;
		class->locate(&sampler->attr, &state->nic, port);
		/* Read the counters first, so that any drop they count also shows in the state. */
		if (counters_due)
			read_counters(&sampler->attr, class, port);
		if (ethtool_due)
			read_ethtool_counters(port);
		counted_ns = clock_ns(CLOCK_BOOTTIME);
		counters_ns += counted_ns - port->now_ns;

		came_up = read_state(sampler, class, port);
		state_ns += clock_ns(CLOCK_BOOTTIME) - counted_ns;
		/* Read again, or errors from the outage would be blamed on the working port. */
		if (came_up) {
			read_counters(&sampler->attr, class, port);
			read_ethtool_counters(port);
		}
	}

	note_time(&state->state_pace, state_ns);
	if (counters_due) {
		note_time(&state->counter_pace, counters_ns);
		state->counters_due_ns =
			start_ns + slowed_period(&state->counter_pace, MAX_COUNTER_PERIOD_NS);
	}
	if (ethtool_due)
		state->ethtool_due_ns = start_ns + ETHTOOL_PERIOD_NS;
}

static void add_failure(struct gl_report *report, const char *source, int error)
{
	struct gl_gap gap = {};

	gl_gap_from_error(&gap, source, error);
	gl_report_add_gap(report, &gap);
}

/* A file that the port does not have is not a gap. */
static void add_optional_failure(struct gl_report *report, const char *source,
				 const struct backoff *backoff)
{
	if (backoff->error != -ENOENT)
		add_failure(report, source, backoff->error);
}

static void add_saturation(struct gl_report *report, const struct gl_link *link, u32 counter)
{
	enum gl_counter_class class = gl_counter_class(counter);
	const char *source = class == GL_CLASS_TRAFFIC ? "saturated_traffic" : "saturated_errors";
	struct gl_gap gap = {};

	gl_gap_explain(&gap, class == GL_CLASS_CONGESTION ? "saturated_congestion" : source,
		       GPULINK_GAP_CAUSE_FAILED, "%s of %s is at its maximum until it is cleared",
		       gl_counter_name(counter), link->name);
	gl_report_add_gap(report, &gap);
}

static void report_port(struct gl_report *report, const struct port_class *class,
			const struct port *port)
{
	struct gl_link *link = gl_report_add_link(report);

	if (!link)
		return;
	*link = port->link;
	link->type = class->type;
	snprintf(link->name, sizeof(link->name), "%s%u", class->link_prefix, port->place.number);
	gl_set_string(link->interface, port->place.interface);
	gl_make_printable(link->interface);

	add_failure(report, "port_state", port->state_backoff.error);
	add_optional_failure(report, "port_rate", &port->rate_backoff);
	add_optional_failure(report, "ethtool", &port->ethtool_backoff);
	for (unsigned int i = 0; i < class->n_sources; i++)
		add_optional_failure(report, "port_counters", &port->sources[i]);
	for (u32 counter = 1; counter < GL_COUNTERS; counter++)
		if (gl_link_saturated(link, counter))
			add_saturation(report, link, counter);
}

void nic_report(struct gl_sampler *sampler, const struct port_class *class,
		struct gl_report *report)
{
	const struct nic_state *state = sampler->state;
	u64 period_ns = slowed_period(&state->state_pace, MAX_STATE_PERIOD_NS);
	struct gl_gap gap = {};

	report->info.flags = state->nic.flags;
	gl_set_string(report->info.name, state->nic.name);
	gl_make_printable(report->info.name);
	for (unsigned int i = 0; i < state->nic.n_ports; i++)
		if (state->ports[i])
			report_port(report, class, state->ports[i]);

	sampler->min_interval_ms = period_ns / NSEC_PER_MSEC;
	if (period_ns || slowed_period(&state->counter_pace, MAX_COUNTER_PERIOD_NS))
		gl_gap_explain(&gap, "port_pace", GPULINK_GAP_CAUSE_BUSY, "its %s read less often",
			       period_ns ? "state is" : "counters are");
	gl_report_add_gap(report, &gap);
}

void nic_release(struct gl_sampler *sampler)
{
	struct nic_state *state = sampler->state;

	for (unsigned int i = 0; i < NIC_MAX_PORTS; i++)
		gl_host_free(state->ports[i]);
}
