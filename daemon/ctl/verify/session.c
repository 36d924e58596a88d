// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/utsname.h>

#include "ctl/format/output.h"
#include "ctl/verify/load.h"
#include "ctl/verify/progress.h"
#include "ctl/verify/session.h"

/* Only root has the counters read at once. Others wait for the regular samples. */
#define READING_TIMEOUT_USEC MINUTE_USEC

struct session {
	const struct verification *verification;
	struct loop loop;
	u64 begun_usec;
	json_object *load;
	const char *why; /* there is no answer */
};

/* In the shape of the daemon's, so that a script can read any result in one way. */
static json_object *unjudged_record(const struct session *session, const char *why)
{
	_cleanup_(json_putp) json_object *unused = load_new(session->verification->command);
	json_object *record = json_new();
	struct utsname system = {};

	uname(&system);
	load_set_outcome(unused, "not-run", why);
	json_add_string(record, "result", "incomplete");
	json_add_string(record, "why", why);
	json_add_hostname(record);
	json_add_string(record, "version", VERSION);
	json_add_string(record, "kernel", system.release);
	json_add_number(record, "begun_usec", session->begun_usec);
	json_add_number(record, "ended_usec", now_usec(CLOCK_REALTIME));
	json_add_bool(record, "whole_node", session->verification->whole_node);
	json_add_bool(record, "recorded", false);
	json_share_keys(object_at(record, "load"), session->load ?: unused,
			KEYS("command", "outcome", "message", "runtimes"));
	for (const char *const *key = KEYS("failed", "devices", "links", "pairs", "open_problems");
	     *key; key++)
		json_add_array(record, *key);
	return record;
}

json_object *verification_not_run(const struct verification *verification, const char *why)
{
	return unjudged_record(
		&(struct session){ verification, .begun_usec = now_usec(CLOCK_REALTIME) }, why);
}

/* After a load that proved nothing, the record is worth no more than the usual wait. */
static u64 patience(const struct session *session)
{
	if (common.timeout || session->loop.interruption ||
	    has_value(session->load, "outcome", "not-run"))
		return client_timeout_usec;
	return READING_TIMEOUT_USEC;
}

/* Only the first reading is given up at once: the last may already have been recorded. */
static json_object *await(struct session *session, struct client_pending *call, const char *doing)
{
	struct loop *loop = &session->loop;
	u64 since_usec = now_usec(CLOCK_MONOTONIC), deadline_usec = U64_MAX;

	do {
		u64 now = now_usec(CLOCK_MONOTONIC);

		deadline_usec = min(deadline_usec, add_saturating(now, patience(session)));
		progress_show(now - since_usec < 3 * USEC_PER_SEC ?
				      doing :
				      text("%s (%s)", doing, duration_text(now - since_usec)));
	} while (call->waiting && loop_step(loop, deadline_usec) && !loop->daemon_gone &&
		 (session->load || !loop->interruption));
	progress_clear();
	if (loop->interruption)
		session->why = loop->interruption;
	else if (has_value(session->load, "outcome", "not-run"))
		session->why = json_get_string(session->load, "message");
	else if (call->waiting)
		session->why =
			text("gpulinkd did not answer within %s", duration_text(patience(session)));
	else if (!call->answer)
		session->why = client_failure_text();
	return client_pending_finish(call);
}

static json_object *run(struct session *session)
{
	const struct verification *verification = session->verification;
	_cleanup_(json_putp) json_object *plan = NULL;
	struct loop *loop = &session->loop;
	struct client_pending call;
	int ret = loop_init(loop);

	if (ret < 0 || !loop_watch_daemon(loop)) {
		session->why = ret < 0 ? text("cannot make an event loop: %s", strerror(-ret)) :
					 client_failure_text();
		return NULL;
	}
	client_begin_verification(&call, verification->gpus);
	plan = await(session, &call, "Reading the counters before the load");
	if (!plan || loop->interruption)
		return NULL;

	if (verification->command)
		session->load =
			run_command_load(loop, verification->command, verification->duration_usec);
	else
		session->load = run_builtin_load(loop, plan, verification->duration_usec,
						 verification->force);
	if (loop->daemon_gone) {
		session->why = loop->interruption;
		return NULL;
	}
	client_end_verification(&call, session->load);
	return await(session, &call, "Reading the counters after the load");
}

json_object *verification_run(const struct verification *verification)
{
	struct session session = { verification, .begun_usec = now_usec(CLOCK_REALTIME) };
	json_object *record = run(&session) ?: unjudged_record(&session, session.why);

	json_object_put(session.load);
	loop_release(&session.loop);
	return record;
}
