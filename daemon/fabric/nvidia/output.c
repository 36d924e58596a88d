// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A GPU's place in a switched fabric, as JSON and as metrics. */
#include "fabric/nvidia/nvidia.h"
#include "output/metrics-output.h"

void nvidia_describe_device(json_object *object, const struct node *node,
			    const struct device *device)
{
	const struct gl_fabric_info *fabric = &device->info.fabric;

	if (!fabric->state)
		return;
	object = json_add(object, "fabric", json_new());
	json_add_string(object, "state", gl_fabric_state_name(fabric->state));
	json_add_number(object, "status", fabric->status);
	json_add_number(object, "health_mask", fabric->health_mask);
	json_add_number(object, "faults", fabric->faults);
	json_add_known_string(object, "cluster_uuid", fabric->cluster_uuid);
	json_add_index(object, "clique", fabric->clique);
	json_add_index(object, "bandwidth_mode", fabric->bandwidth_mode);
	json_add_index(object, "tray", fabric->tray);
	json_add_index(object, "slot", fabric->slot);
}

#define INDEX_TEXT(value) index_text(value, (char[GL_NAME_SIZE]){})
#define DOMAIN_LABELS(d)                                                           \
	DEVICE_LABELS(d), "cluster_uuid", (d)->info.fabric.cluster_uuid, "clique", \
		INDEX_TEXT((d)->info.fabric.clique)

static const char *index_text(u32 value, char buffer[GL_NAME_SIZE])
{
	if (value != GL_NO_INDEX)
		snprintf(buffer, GL_NAME_SIZE, "%u", value);
	return buffer;
}

void nvidia_put_metrics(struct output *out, const struct node *node)
{
	const struct device *device;

	family(out, "fabric_info", "gauge", "The GPU's place in a switched fabric.");
	vec_for_each(device, &node->devices) {
		const struct gl_fabric_info *fabric = &device->info.fabric;

		if (fabric->state)
			series(out,
			       LABELS(DOMAIN_LABELS(device), "state",
				      gl_fabric_state_name(fabric->state), "tray",
				      INDEX_TEXT(fabric->tray), "slot", INDEX_TEXT(fabric->slot),
				      "bandwidth_mode", INDEX_TEXT(fabric->bandwidth_mode)),
			       1);
	}

	family(out, "fabric_status", "gauge",
	       "The vendor's error code for joining the fabric; 0 is success.");
	vec_for_each(device, &node->devices)
		if (device->info.fabric.state == GPULINK_FABRIC_STATE_COMPLETED)
			series(out, LABELS(DEVICE_LABELS(device)), device->info.fabric.status);

	family(out, "fabric_health_mask", "gauge",
	       "The vendor's health mask; a healthy one is not 0.");
	vec_for_each(device, &node->devices)
		if (device->info.fabric.state)
			series(out, LABELS(DEVICE_LABELS(device)), device->info.fabric.health_mask);

	family(out, "fabric_healthy", "gauge",
	       "1 if the GPU has joined its domain and is healthy.");
	vec_for_each(device, &node->devices)
		if (device->info.fabric.state)
			series(out, LABELS(DOMAIN_LABELS(device)),
			       fabric_is_joined(&device->info.fabric) && device->judged &&
				       device->health == HEALTH_OK);
}
