// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "load/stream.h"
#include "load/task.h"

static int begin(struct gpu *gpu)
{
	task_allow(COPY_SECONDS);
	return gpu->runtime->enter(gpu->device);
}

/* Polls, since a blocking wait spins on a processor and cannot be left. */
static int finish(struct gpu *gpu)
{
	const struct runtime *runtime = gpu->runtime;
	int error = runtime->record(gpu->end, gpu->stream);

	if (error)
		return error;
	while ((error = runtime->query(gpu->end)) == runtime->not_ready)
		task_pause();
	task_allow(COPY_SECONDS);
	return error;
}

int stream_open(struct gpu *gpu, size_t size)
{
	const struct runtime *runtime = gpu->runtime;
	int error = runtime->create_stream(&gpu->stream);

	error = error ?: runtime->create_event(&gpu->start);
	error = error ?: runtime->create_event(&gpu->end);
	/* A runtime sets itself up at the first use, which must not pass for a hung copy. */
	error = error ?: runtime->clear(gpu->buffer, size, gpu->stream);
	error = error ?: runtime->copy(gpu->host_buffer, gpu->buffer, size, gpu->stream);
	return error ?: finish(gpu);
}

int stream_clear(struct gpu *gpu, size_t size)
{
	int error = begin(gpu);

	error = error ?: gpu->runtime->clear(gpu->buffer, size, gpu->stream);
	return error ?: finish(gpu);
}

int stream_copy(struct gpu *gpu, void *to, const void *from, size_t size)
{
	int error = begin(gpu);

	error = error ?: gpu->runtime->copy(to, from, size, gpu->stream);
	return error ?: finish(gpu);
}

int stream_time(struct gpu *gpu, const struct batch *batch, double *seconds)
{
	const struct runtime *runtime = gpu->runtime;
	float milliseconds = 0;
	int error = begin(gpu);

	error = error ?: runtime->record(gpu->start, gpu->stream);
	for (unsigned int i = 0; i < batch->copies && !error; i++) {
		if (batch->back_first)
			error = runtime->copy(batch->from, batch->to, batch->size, gpu->stream);
		error = error ?: runtime->copy(batch->to, batch->from, batch->size, gpu->stream);
	}
	error = error ?: finish(gpu);
	error = error ?: runtime->elapsed(&milliseconds, gpu->start, gpu->end);
	*seconds = milliseconds / 1e3;
	return error;
}
