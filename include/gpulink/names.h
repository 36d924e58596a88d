/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The names of enumerated values, the same in sysfs, on the bus and in the metrics. */
#ifndef GPULINK_NAMES_H
#define GPULINK_NAMES_H

#include <gpulink/report.h>

/* Each returns "unknown" for a value that has no name. */
const char *gl_reader_name(u32 reader);
const char *gl_kind_name(u32 kind);
const char *gl_device_state_name(u32 state);
const char *gl_link_type_name(u32 type);
const char *gl_link_state_name(u32 state);
const char *gl_slot_order_name(u32 order);
const char *gl_gap_cause_name(u32 cause);
const char *gl_fabric_state_name(u32 state);
const char *gl_manager_state_name(u32 state);
const char *gl_service_state_name(u32 state);
const char *gl_ualink_type_name(u32 type);
const char *gl_ualink_state_name(u32 state);
const char *gl_counter_name(u32 counter);

/* The value in 0..@max that @name_of calls @name, or -EINVAL. */
int gl_value_named(const char *(*name_of)(u32), u32 max, const char *name);

enum gl_counter_class {
	GL_CLASS_ERRORS,
	GL_CLASS_TRAFFIC,
	GL_CLASS_HISTOGRAM,
	GL_CLASS_CONGESTION,
	GL_CLASS_DROPS, /* counted by gpulink, from zero in each instance */
};

/* How serious an error is. Each grade has its own threshold. */
enum gl_counter_grade {
	GL_GRADE_CORRECTED,
	GL_GRADE_RECOVERED,
	GL_GRADE_UNCORRECTED,
	GL_GRADES,
	GL_GRADE_NONE = GL_GRADES, /* the counter is not judged */
};

enum gl_counter_class gl_counter_class(u32 counter);
enum gl_counter_grade gl_counter_grade(u32 counter);
/* An error that is exported only once it is not 0, to spare a node a thousand series. */
bool gl_counter_is_minor(u32 counter);

/* Whether a device id or link name is safe as a file name and as part of a longer id. */
bool gl_id_valid(const char *id);

/* Orders ids as people expect: xgmi2 before xgmi10, and PCI addresses by number. */
int gl_id_compare(const char *a, const char *b);

/* Replaces all but printable ASCII, so that firmware's strings are safe in every output. */
void gl_make_printable(char *text);

#endif
