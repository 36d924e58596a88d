// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads many field values in one call, so that NVML can merge its requests to the driver. */
#include "fabric/nvidia/probe/nvml-reader.h"

void nvml_batch_add(struct nvml_gpu *gpu, u32 id, u32 scope)
{
	struct nvml_batch *batch = &gpu->batch;
	struct nv_field *fields;

	if (batch->taken) {
		batch->count = 0;
		batch->taken = 0;
		batch->full = false;
	}
	/* Results are matched by position, so after one field is dropped, drop the rest too. */
	if (batch->full)
		return;
	fields = gl_array_grow(batch->fields, batch->count, &batch->room, sizeof(*fields));
	if (!fields) {
		batch->full = true;
		return;
	}
	batch->fields = fields;
	fields[batch->count++] =
		(struct nv_field){ .id = id, .scope = scope, .result = NV_ERROR_NOT_SUPPORTED };
}

static u32 query_fields(struct nvml_gpu *gpu, struct nv_field *fields, unsigned int count)
{
	u32 result = nvml_call(DeviceGetFieldValues, gpu->handle, (int)count, fields);

	for (unsigned int i = 0; result && i < count; i++)
		fields[i].result = result;
	return result;
}

void nvml_batch_run(struct nvml_gpu *gpu)
{
	struct nvml_batch *batch = &gpu->batch;

	if (batch->taken || !batch->count)
		return;
	/* One unknown field can fail the whole call, so retry the fields one by one. */
	if (query_fields(gpu, batch->fields, batch->count) == NV_ERROR_INVALID_ARGUMENT &&
	    batch->count > 1)
		for (unsigned int i = 0; i < batch->count; i++)
			query_fields(gpu, &batch->fields[i], 1);
}

static u64 decode(const struct nv_field *field)
{
	const union nv_value *value = &field->value;

	switch (field->type) {
	case NV_VALUE_TYPE_DOUBLE:
		return value->real >= 0 && value->real < 0x1p64 ? (u64)value->real : GL_ABSENT;
	case NV_VALUE_TYPE_UNSIGNED_INT:
		return value->u32;
	case NV_VALUE_TYPE_UNSIGNED_LONG:
		return value->ulong;
	case NV_VALUE_TYPE_UNSIGNED_LONG_LONG:
		return value->u64;
	case NV_VALUE_TYPE_SIGNED_LONG_LONG:
		return value->s64 >= 0 ? (u64)value->s64 : GL_ABSENT;
	case NV_VALUE_TYPE_SIGNED_INT:
		return value->s32 >= 0 ? (u64)value->s32 : GL_ABSENT;
	case NV_VALUE_TYPE_UNSIGNED_SHORT:
		return value->u16;
	default:
		return GL_ABSENT;
	}
}

/* The value is GL_ABSENT unless this returns NV_SUCCESS. */
u32 nvml_batch_take(struct nvml_gpu *gpu, u64 *ret_value)
{
	struct nvml_batch *batch = &gpu->batch;
	unsigned int index = batch->taken++;

	*ret_value = GL_ABSENT;
	if (index >= batch->count)
		return NV_ERROR_MEMORY;
	if (batch->fields[index].result)
		return batch->fields[index].result;
	*ret_value = decode(&batch->fields[index]);
	return *ret_value == GL_ABSENT ? NV_ERROR_NO_DATA : NV_SUCCESS;
}

u32 nvml_read_field(struct nvml_gpu *gpu, u32 id, u32 scope, u64 *ret_value)
{
	nvml_batch_add(gpu, id, scope);
	nvml_batch_run(gpu);
	return nvml_batch_take(gpu, ret_value);
}
