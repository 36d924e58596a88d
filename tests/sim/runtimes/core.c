// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Memory, streams and events. The simulator at $RUNTIME_STANDIN_SOCKET says how long a copy takes
 * and what goes wrong with it. Data moves only once an event behind the copy is seen to be
 * complete.
 */
#include <linux/mempolicy.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "core.h"

#define HOST (-1)
#define MAX_OBJECTS 256
#define MAX_FLOWS 8

/* What the simulator may answer to a flow. */
enum fate {
	WORKS,
	CORRUPTS,
	LOSES_GPU,
	NEVER_ENDS,
	BLOCKS,
	DROPS_DATA,
};

struct buffer {
	int device;
	char *address, *data;
	size_t size;
	/* Equal in buffers that hold the same, so that a repeated copy costs nothing. */
	unsigned long content;
};

struct operation {
	struct buffer *to, *from; /* a fill has no source */
	size_t to_offset, from_offset, size;
	int byte;
	bool corrupts, moves_nothing;
};

struct stream {
	struct operation *operations;
	size_t queued, timed, done, room;
	size_t forgotten;	/* how many came before the first of them */
	double clock, ready_at; /* by its own timer, and by the wall clock */
	int device;
	bool never_ends, loses_gpu;
};

struct event {
	int device;
	bool timed;
	struct stream *stream;
	size_t after;
	double clock, ready_at;
};

struct device devices[MAX_DEVICES];
int device_count;

static struct buffer buffers[MAX_OBJECTS];
static struct stream streams[MAX_OBJECTS];
static struct event events[MAX_OBJECTS];
static _Atomic unsigned int buffer_count, stream_count, event_count;
static _Atomic unsigned long last_content;
static _Atomic bool started;

static pthread_mutex_t socket_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int simulator;

static __attribute__((format(printf, 1, 2))) char *ask(const char *format, ...)
{
	static _Thread_local char text[256];
	ssize_t length;
	va_list args;

	va_start(args, format);
	length = vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pthread_mutex_lock(&socket_lock);
	if (send(simulator, text, length, MSG_NOSIGNAL) == length)
		length = recv(simulator, text, sizeof(text) - 1, 0);
	else
		length = 0;
	pthread_mutex_unlock(&socket_lock);
	if (length <= 0) {
		fputs("The runtime's stand-in has lost the simulator.\n", stderr);
		abort();
	}
	text[length] = '\0';
	return text;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void show_counts(void)
{
	ask("count");
}

static int connect_and_list(const char *runtime, const char *visible, bool one_engine)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int error = NO_DEVICE;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s",
		 getenv("RUNTIME_STANDIN_SOCKET") ?: "");
	simulator = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (connect(simulator, (struct sockaddr *)&address, sizeof(address)))
		return error;
	atexit(show_counts);
	at_quick_exit(show_counts);

	sscanf(ask("start %s %d %s", runtime, one_engine, visible ?: "all"), "%d %d", &error,
	       &device_count);
	for (int i = 0; i < device_count; i++) {
		struct device *device = &devices[i];
		size_t available = 0;

		sscanf(ask("describe %d", i), "%31s %32s %zu %zu %d %d %d %d", device->address,
		       device->uuid, &device->total, &available, &device->integrated,
		       &device->coherent, &device->multicast, &device->most_peers);
		device->free = available;
	}
	started = !error;
	return error;
}

int start(const char *runtime, const char *visible, bool one_engine)
{
	static int result = -1;

	pthread_mutex_lock(&lock);
	if (result < 0)
		result = connect_and_list(runtime, visible, one_engine);
	pthread_mutex_unlock(&lock);
	return result;
}

int check_device(int device)
{
	if (!started)
		return NOT_INITIALIZED;
	return device >= 0 && device < device_count ? OK : INVALID_DEVICE;
}

int can_access(int *can, int device, int peer)
{
	int error = check_device(device) ?: check_device(peer);

	if (!error)
		*can = *ask("access %d %d", device, peer) == '1';
	return error;
}

int set_access(int device, int peer, bool enabled)
{
	int can, peers = 0, error = can_access(&can, device, peer);

	if (error || !can)
		return error ?: ACCESS_UNSUPPORTED;
	if (devices[device].peers[peer] == enabled)
		return enabled ? ACCESS_ALREADY_ENABLED : ACCESS_NOT_ENABLED;
	for (int i = 0; i < device_count; i++)
		peers += devices[device].peers[i];
	if (enabled && peers == devices[device].most_peers)
		return TOO_MANY_PEERS;
	devices[device].peers[peer] = enabled;
	return OK;
}

static char *map(size_t size, int protection)
{
	char *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	return memory;
}

/* The program cannot touch a GPU's memory by its address. */
static void *add_buffer(int device, size_t size)
{
	char *data = map(size, PROT_READ | PROT_WRITE);
	char *address = device == HOST ? data : map(size, PROT_NONE);

	pthread_mutex_lock(&lock);
	if (buffer_count == MAX_OBJECTS)
		abort();
	buffers[buffer_count] = (struct buffer){ device, address, data, size, ++last_content };
	buffer_count++;
	pthread_mutex_unlock(&lock);
	return address;
}

int allocate(int device, void **address, size_t size)
{
	if (!size)
		return INVALID_VALUE;
	if (size > devices[device].free)
		return OUT_OF_MEMORY;
	devices[device].free -= size;
	*address = add_buffer(device, size);
	return OK;
}

int allocate_pinned(int device, void **address, size_t size)
{
	unsigned long nodes[16] = {};
	int policy = MPOL_DEFAULT;

	if (!size)
		return INVALID_VALUE;
	syscall(SYS_get_mempolicy, &policy, nodes, 8 * sizeof(nodes), NULL, 0);
	if (*ask("pin %d %zu %lu", device, size, nodes[0]) != '1')
		return OUT_OF_MEMORY;
	*address = add_buffer(HOST, size);
	return OK;
}

int create_stream(int device, struct stream **stream)
{
	unsigned int index = stream_count++;

	if (index >= MAX_OBJECTS)
		abort();
	streams[index].device = device;
	*stream = &streams[index];
	return OK;
}

int create_event(int device, struct event **event, bool timed)
{
	unsigned int index = event_count++;

	if (index >= MAX_OBJECTS)
		abort();
	events[index] = (struct event){ .device = device, .timed = timed };
	*event = &events[index];
	return OK;
}

static int check_stream(const struct stream *stream)
{
	if (stream < streams || stream >= streams + stream_count)
		return INVALID_HANDLE;
	return devices[stream->device].error;
}

static int check_event(const struct event *event)
{
	if (event < events || event >= events + event_count)
		return INVALID_HANDLE;
	return devices[event->device].error;
}

static struct buffer *find_buffer(const char *address, size_t size, size_t *offset)
{
	for (unsigned int i = 0, count = buffer_count; i < count; i++) {
		struct buffer *buffer = &buffers[i];

		if (address >= buffer->address &&
		    address + size <= buffer->address + buffer->size) {
			*offset = address - buffer->address;
			return buffer;
		}
	}
	return NULL;
}

static int queue(struct stream *stream, const struct operation *operation)
{
	int error = check_stream(stream);

	if (error)
		return error;
	if (stream->queued == stream->room) {
		stream->room = 2 * stream->room + 64;
		stream->operations = realloc(stream->operations, // NOLINT(bugprone-*): it aborts
					     stream->room * sizeof(*operation));
		if (!stream->operations)
			abort();
	}
	stream->operations[stream->queued++] = *operation;
	return OK;
}

int queue_copy(void *to, const void *from, size_t size, struct stream *stream)
{
	struct operation copy = { .size = size };

	copy.to = find_buffer(to, size, &copy.to_offset);
	copy.from = find_buffer(from, size, &copy.from_offset);
	return copy.to && copy.from ? queue(stream, &copy) : INVALID_VALUE;
}

int queue_fill(void *to, int byte, size_t size, struct stream *stream)
{
	struct operation fill = { .size = size, .byte = byte };

	fill.to = find_buffer(to, size, &fill.to_offset);
	return fill.to ? queue(stream, &fill) : INVALID_VALUE;
}

/* The copies between two events that have the same ends. */
struct flow {
	struct operation *first;
	size_t copies, bytes;
};

static bool same_ends(const struct operation *a, const struct operation *b)
{
	return a->from->device == b->from->device && a->to->device == b->to->device;
}

static void time_flow(struct stream *stream, const struct flow *flow)
{
	int from = flow->first->from->device, to = flow->first->to->device, fate = WORKS;
	int peer = from == stream->device ? to : from;
	/* The real ones do not fail without peer access. They go by way of the host. */
	bool staged = from != HOST && to != HOST && !devices[stream->device].peers[peer];
	double seconds = 0;

	sscanf(ask("begin %td %d %d %zu %zu %d", stream - streams, from, to, flow->copies,
		   flow->bytes, staged),
	       "%d %lf", &fate, &seconds);
	while (fate == BLOCKS)
		pause();
	flow->first->corrupts = fate == CORRUPTS;
	for (struct operation *each = flow->first; each < stream->operations + stream->queued;
	     each++)
		each->moves_nothing |=
			fate == DROPS_DATA && each->from && same_ends(each, flow->first);
	stream->loses_gpu |= fate == LOSES_GPU;
	stream->never_ends |= fate == NEVER_ENDS;
	stream->clock += seconds;
	stream->ready_at += seconds;
}

/* The stream's timer counts only its copies, so that a busy test machine changes no rate. */
static void time_operations(struct stream *stream)
{
	struct flow flows[MAX_FLOWS] = {};
	double time = now();

	if (stream->ready_at < time)
		stream->ready_at = time;
	for (; stream->timed < stream->queued; stream->timed++) {
		struct operation *operation = &stream->operations[stream->timed];
		struct flow *flow = flows;

		if (!operation->from || operation->from->device == operation->to->device)
			continue;
		while (flow->first && !same_ends(flow->first, operation))
			if (++flow == flows + MAX_FLOWS - 1)
				abort();
		flow->first = flow->first ?: operation;
		flow->copies++;
		flow->bytes += operation->size;
	}
	for (const struct flow *flow = flows; flow->first; flow++)
		time_flow(stream, flow);
}

int record(struct event *event, struct stream *stream)
{
	int error = check_event(event) ?: check_stream(stream);

	if (error || event->device != stream->device)
		return error ?: INVALID_HANDLE;
	time_operations(stream);
	event->stream = stream;
	event->after = stream->forgotten + stream->queued;
	event->clock = stream->clock;
	event->ready_at = stream->ready_at;
	return OK;
}

static void carry_out(const struct operation *operation)
{
	struct buffer *to = operation->to, *from = operation->from;
	bool whole = from && operation->size == to->size && operation->size == from->size;
	char *data = to->data + operation->to_offset;

	if (operation->moves_nothing)
		return;
	if (!from)
		memset(data, operation->byte, operation->size);
	else if (!whole || to->content != from->content)
		memmove(data, from->data + operation->from_offset, operation->size);
	to->content = whole && !operation->corrupts ? from->content : ++last_content;
	/* At a new place each time, so that no error undoes another. */
	if (operation->corrupts)
		data[to->content * 4099 % operation->size] ^= 0x10;
}

static void complete(struct stream *stream, size_t until)
{
	if (stream->done >= until)
		return;
	/* The program may have written to its own memory. */
	for (size_t i = stream->done; i < until; i++) {
		struct buffer *from = stream->operations[i].from, *to = stream->operations[i].to;

		if (from && from->device == HOST)
			from->content = ++last_content;
		if (to->device == HOST)
			to->content = ++last_content;
	}
	for (; stream->done < until; stream->done++)
		carry_out(&stream->operations[stream->done]);
	ask("end %td", stream - streams);
	if (stream->done == stream->queued) {
		stream->forgotten += stream->queued;
		stream->queued = stream->timed = stream->done = 0;
	}
}

int query(struct event *event)
{
	int error = check_event(event);
	struct stream *stream;

	if (error || !event->stream)
		return error;
	stream = event->stream;
	if (stream->loses_gpu) {
		devices[stream->device].error = LAUNCH_FAILED;
		return LAUNCH_FAILED;
	}
	if (stream->never_ends || now() < event->ready_at)
		return NOT_READY;
	if (event->after > stream->forgotten)
		complete(stream, event->after - stream->forgotten);
	return OK;
}

int synchronize(struct event *event)
{
	int error;

	while ((error = query(event)) == NOT_READY)
		usleep(100);
	return error;
}

int elapsed(float *milliseconds, struct event *from, struct event *to)
{
	int error = check_event(from) ?: check_event(to);

	if (error)
		return error;
	if (!from->timed || !to->timed || !from->stream || from->stream != to->stream)
		return INVALID_HANDLE;
	error = query(from) ?: query(to);
	if (!error)
		*milliseconds = 1e3 * (to->clock - from->clock);
	return error;
}
