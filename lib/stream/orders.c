// SPDX-License-Identifier: MIT
/*
 * What clients have asked of the process. A stream that opens later follows the
 * standing order, so it does not matter which of the two came first.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/scale.h"
#include "stream/stream.h"

/* How long a stop waits for the runs that are being recorded. */
#define SETTLE_NS (5 * PROF_NS_PER_S)
/* How long one order waits for another. */
#define TURN_NS (30 * PROF_NS_PER_S)

static struct orders {
	struct prof_lock turn; /* to carry an order out */
	struct prof_event unpinned;

	pthread_mutex_t lock; /* over the rest, and the streams' pins */
	struct prof_stream *streams[PROF_CONTROL_STREAMS];
	uint32_t count;
	const struct prof_sleeper *sleeper;
	bool given;
	bool keep; /* flight recorders are on */
	bool writing; /* as @start says */
	struct prof_order start;
	uint64_t starts;
	int error; /* of a stream that has opened since */
	char message[PROF_MESSAGE_SIZE];
} orders = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* Streams that cannot close meanwhile. */
struct pinned {
	struct prof_stream *streams[PROF_CONTROL_STREAMS];
	uint32_t count;
	const struct prof_sleeper *sleeper;
};

/* An order's output for one stream. */
struct outlet {
	struct prof_target target;
	int fd;
	char path[PATH_MAX];
};

bool prof_orders_given(void)
{
	return prof_get(&orders.given);
}

static bool keeps(void)
{
	return prof_orders_given() ? prof_get(&orders.keep) :
				     !prof_plan_standby();
}

bool prof_orders_on(void)
{
	return keeps() || prof_get(&orders.writing);
}

/* With the lock. */
static void give(bool keep, bool writing)
{
	for (uint32_t i = 0; !writing && i < orders.start.nr_fds; i++)
		prof_close_fd(&orders.start.fds[i]);
	prof_set(&orders.keep, keep);
	prof_set(&orders.writing, writing);
	prof_set(&orders.given, true);
}

/* With the lock. Before any order, only the environment can have had them on. */
static bool flights_on(void)
{
	return orders.given ? orders.keep :
			      !prof_plan_standby() && prof_plan_flight();
}

/* Likewise. */
static void pin(struct pinned *pinned)
{
	pinned->count = orders.count;
	pinned->sleeper = orders.sleeper;
	for (uint32_t i = 0; i < orders.count; i++) {
		pinned->streams[i] = orders.streams[i];
		prof_add(&orders.streams[i]->remote.pins, 1);
	}
}

static void unpin_one(struct pinned *pinned, uint32_t index)
{
	prof_sub(&pinned->streams[index]->remote.pins, 1);
	pinned->streams[index] = pinned->streams[--pinned->count];
	prof_event_signal(&orders.unpinned);
}

static void unpin(struct pinned *pinned)
{
	while (pinned->count)
		unpin_one(pinned, pinned->count - 1);
}

static void pin_all(struct pinned *pinned)
{
	pthread_mutex_lock(&orders.lock);
	pin(pinned);
	pthread_mutex_unlock(&orders.lock);
}

/* Takes the next descriptor. With none left, the stream opens PATH.PID.N. */
static void take_outlet(struct outlet *outlet, struct prof_order *order,
			struct prof_stream *stream)
{
	const struct prof_control_request *request = &order->request;
	struct prof_target *target = &outlet->target;
	char link[32];

	*target = (struct prof_target){
		.path = outlet->path,
		.flags = PROF_FILE_NUMBERED,
		.rotate_bytes = request->rotate_bytes,
		.rotate_ns = request->rotate_ns,
		.folder_bytes = request->folder_bytes,
		.warn = prof_stream_warn,
		.context = stream,
	};
	outlet->fd = -1;
	for (uint32_t i = 0; outlet->fd < 0 && i < order->nr_fds; i++)
		outlet->fd = prof_swap(&order->fds[i], -1);
	/* The program may have closed it, and have the number for its own. */
	if (!prof_fd_ours(outlet->fd))
		prof_close_fd(&outlet->fd);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", outlet->fd);
	if (outlet->fd < 0 || !realpath(link, outlet->path))
		snprintf(outlet->path, sizeof(outlet->path), "%s",
			 request->path);
	if (outlet->fd >= 0)
		target->fd = &outlet->fd;
	if (outlet->fd >= 0 && request->flags & PROF_CONTROL_OVERWRITE)
		target->flags |= PROF_WRITER_OVERWRITE;
	if (request->flags & PROF_CONTROL_COMPRESS ||
	    stream->plan.config.flags & PROF_STREAM_COMPRESS)
		target->flags |= PROF_FILE_PACKED;
}

static int write_as_ordered(struct prof_stream *stream)
{
	struct outlet outlet;
	int err;

	pthread_mutex_lock(&orders.lock);
	take_outlet(&outlet, &orders.start, stream);
	pthread_mutex_unlock(&orders.lock);
	err = prof_switch_on(stream, &outlet.target);
	prof_close_fd(&outlet.fd);
	return err;
}

void prof_orders_enlist(struct prof_stream *stream)
{
	bool room, keep, writing;
	int err = 0;

	prof_listener_start();
	prof_lock_take(&stream->remote.lock, PROF_FOREVER);
	pthread_mutex_lock(&orders.lock);
	room = orders.count < PROF_CONTROL_STREAMS;
	if (room)
		orders.streams[orders.count++] = stream;
	keep = flights_on() && stream->plan.config.keep_bytes;
	writing = room && orders.writing && !stream->plan.config.output;
	pthread_mutex_unlock(&orders.lock);

	if (keep)
		err = prof_switch_on(stream, NULL);
	if (writing)
		err = err ?: write_as_ordered(stream);
	prof_lock_give(&stream->remote.lock);
	if (!room && prof_get(&stream->core.standby))
		err = prof_fail(-ENOSPC,
				"profring ctl reaches at most %u streams of a process",
				PROF_CONTROL_STREAMS);
	if (!err)
		return;
	pthread_mutex_lock(&orders.lock);
	orders.error = err;
	strcpy(orders.message, prof_last_error());
	pthread_mutex_unlock(&orders.lock);
	prof_core_warn(&stream->core, "the stream is not recorded: %s",
		       prof_last_error());
}

int prof_orders_delist(struct prof_stream *stream, uint64_t deadline)
{
	uint32_t kept = 0;

	pthread_mutex_lock(&orders.lock);
	for (uint32_t i = 0; i < orders.count; i++)
		if (orders.streams[i] != stream)
			orders.streams[kept++] = orders.streams[i];
	orders.count = kept;
	pthread_mutex_unlock(&orders.lock);
	prof_set(&stream->remote.leaving, true);
	prof_event_signal(&stream->remote.settled);
	if (prof_wait_event(&orders.unpinned,
			    !prof_get_acquire(&stream->remote.pins), deadline))
		return 0;
	return prof_fail(-EBUSY,
			 "cannot close the stream while it writes for profring ctl");
}

void prof_orders_offer(const struct prof_sleeper *sleeper)
{
	prof_listener_start();
	pthread_mutex_lock(&orders.lock);
	orders.sleeper = sleeper;
	pthread_mutex_unlock(&orders.lock);
}

/* A forked child begins as the environment says. */
void prof_orders_forget(void)
{
	for (uint32_t i = 0; i < orders.start.nr_fds; i++)
		prof_close_fd(&orders.start.fds[i]);
	orders = (struct orders){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

static bool is_spans(struct prof_stream *stream)
{
	return prof_get(&stream->remote.restate);
}

/* @path, if not null, stands in for the stream's output. */
static void tell(int socket, struct prof_stream *stream, const char *path)
{
	struct prof_control_reply reply;

	prof_switch_describe(stream, &reply);
	if (path)
		snprintf(reply.text, sizeof(reply.text), "%s", path);
	prof_listener_reply(socket, &reply);
}

uint32_t prof_orders_status(int socket)
{
	struct prof_control_reply asleep = { .type = PROF_CONTROL_STREAM,
					     .state = PROF_CONTROL_SPANS };
	struct pinned pinned;
	bool spans = false;
	uint32_t state;

	pthread_mutex_lock(&orders.lock);
	pin(&pinned);
	state = flights_on() ? PROF_CONTROL_ON : 0;
	if (orders.writing)
		state = PROF_CONTROL_ON | PROF_CONTROL_WRITING;
	pthread_mutex_unlock(&orders.lock);
	for (uint32_t i = 0; i < pinned.count; i++) {
		tell(socket, pinned.streams[i], NULL);
		spans |= is_spans(pinned.streams[i]);
	}
	if (pinned.sleeper && !spans)
		prof_listener_reply(socket, &asleep);
	unpin(&pinned);
	return state;
}

static int take_turn(void)
{
	if (prof_lock_take(&orders.turn, prof_deadline(TURN_NS)))
		return 0;
	return prof_fail(-EBUSY, "it is still busy with an earlier request");
}

/* One stream's failure does not keep an order from the others. */
struct outcome {
	int error;
	char message[PROF_MESSAGE_SIZE];
};

static void note(struct outcome *outcome, int err)
{
	if (!err || outcome->error)
		return;
	outcome->error = err;
	strcpy(outcome->message, prof_last_error());
}

static int conclude(const struct outcome *outcome)
{
	return outcome->error ?
		       prof_fail(outcome->error, "%s", outcome->message) :
		       0;
}

/* With the lock. The name of an output that is being written, or null. */
static const char *output_in_use(void)
{
	const char *path = orders.writing ? orders.start.request.path : NULL;

	for (uint32_t i = 0; !path && i < orders.count; i++)
		path = prof_sink_path(orders.streams[i]->sink);
	return path;
}

/* Tells of the streams that were on. Those of spans are closed, and unpinned. */
static int switch_off(struct pinned *pinned, bool outputs_only, int socket)
{
	struct prof_control_reply reply;
	bool rests = !prof_orders_on();

	for (uint32_t i = pinned->count; i--;) {
		struct prof_stream *stream = pinned->streams[i];
		bool keep;

		prof_lock_take(&stream->remote.lock, PROF_FOREVER);
		keep = outputs_only && stream->remote.keep;
		if (is_spans(stream))
			rests = !keep;
		if (keep || !is_spans(stream)) {
			prof_switch_off(stream, keep);
			continue;
		}
		prof_lock_give(&stream->remote.lock);
		prof_switch_describe(stream, &reply);
		reply.state = PROF_CONTROL_SPANS;
		reply.open_runs = 0;
		prof_listener_reply(socket, &reply);
		unpin_one(pinned, i);
	}
	return rests && pinned->sleeper ? pinned->sleeper->rest() : 0;
}

/* Ends the outputs or, if there are none, switches the flight recorders off. */
static int stop(int socket, bool outputs_only)
{
	uint64_t deadline = prof_deadline(SETTLE_NS);
	struct outcome outcome = { 0 };
	struct pinned pinned;

	pthread_mutex_lock(&orders.lock);
	outputs_only |= output_in_use() != NULL;
	give(outputs_only && flights_on(), false);
	orders.starts++;
	pin(&pinned);
	pthread_mutex_unlock(&orders.lock);

	note(&outcome, switch_off(&pinned, outputs_only, socket));
	while (pinned.count) {
		struct prof_stream *stream = pinned.streams[0];
		const char *path = prof_sink_path(stream->sink);

		note(&outcome, prof_switch_settle(stream, deadline));
		prof_lock_give(&stream->remote.lock);
		tell(socket, stream, path);
		unpin_one(&pinned, 0);
	}
	return conclude(&outcome);
}

int prof_orders_stop(int socket, uint64_t number)
{
	int err = take_turn();

	if (err)
		return err;
	if (!number || number == orders.starts)
		err = stop(socket, false);
	prof_lock_give(&orders.turn);
	return err;
}

/* With the lock. Takes the order's descriptors over. */
static void stand(struct prof_order *order)
{
	give(flights_on(), false);
	orders.start = *order;
	order->nr_fds = 0;
	give(orders.keep, true);
}

static int start(struct prof_order *order)
{
	bool writing = order->request.path[0];
	struct outcome outcome = { 0 };
	struct pinned pinned;
	const char *busy;
	int err = 0;

	pthread_mutex_lock(&orders.lock);
	busy = output_in_use();
	if (busy)
		err = prof_fail(-EBUSY,
				"it is writing %.400s already: stop or rotate that",
				busy);
	else if (writing)
		stand(order);
	else
		give(true, false);
	if (!err)
		pin(&pinned);
	orders.error = 0;
	pthread_mutex_unlock(&orders.lock);
	if (err)
		return err;

	for (uint32_t i = 0; !err && i < pinned.count; i++) {
		struct prof_stream *stream = pinned.streams[i];

		prof_lock_take(&stream->remote.lock, PROF_FOREVER);
		err = writing ? write_as_ordered(stream) :
				prof_switch_on(stream, NULL);
		prof_lock_give(&stream->remote.lock);
	}
	unpin(&pinned);
	if (!err && pinned.sleeper)
		err = pinned.sleeper->wake();
	pthread_mutex_lock(&orders.lock);
	if (!err && orders.error)
		err = prof_fail(orders.error, "%s", orders.message);
	pthread_mutex_unlock(&orders.lock);
	note(&outcome, err);
	if (err)
		stop(-1, writing);
	return conclude(&outcome);
}

int prof_orders_start(struct prof_order *order, uint64_t *number)
{
	int err = take_turn();

	if (err)
		return err;
	if (!order->request.path[0] && !prof_plan_standby() &&
	    !prof_plan_flight())
		err = prof_fail(-EINVAL,
				"it has no flight recorder: name an output");
	err = err ?: start(order);
	if (!err) {
		*number = ++orders.starts;
		prof_orders_status(order->socket);
	}
	prof_lock_give(&orders.turn);
	return err;
}

/* What an order does to one stream. It returns 1 if that is not concerned. */
typedef int action_fn(struct prof_stream *stream, struct prof_order *order);

static int for_each_stream(struct prof_order *order, action_fn *action,
			   const char *none)
{
	struct outcome outcome = { 0 };
	struct pinned pinned;
	bool any = false;
	int ret = take_turn();

	if (ret)
		return ret;
	pin_all(&pinned);
	for (uint32_t i = 0; i < pinned.count; i++) {
		struct prof_stream *stream = pinned.streams[i];

		prof_lock_take(&stream->remote.lock, PROF_FOREVER);
		ret = action(stream, order);
		prof_lock_give(&stream->remote.lock);
		any |= ret <= 0;
		note(&outcome, ret < 0 ? ret : 0);
	}
	unpin(&pinned);
	prof_lock_give(&orders.turn);
	return any ? conclude(&outcome) : prof_fail(-ESRCH, "%s", none);
}

static int dump(struct prof_stream *stream, struct prof_order *order)
{
	struct outlet outlet;
	int err;

	if (!prof_get(&stream->remote.kept))
		return 1;
	if (order->nr_fds) {
		take_outlet(&outlet, order, stream);
		err = prof_stream_dump_to(stream, &outlet.target);
		prof_close_fd(&outlet.fd);
	} else if (stream->plan.dumps.folder) {
		err = prof_trigger_dump(stream, outlet.path);
	} else {
		err = prof_fail(-EINVAL,
				"it has no folder for dumps: name an output");
	}
	if (!err)
		tell(order->socket, stream, outlet.path);
	return err;
}

int prof_orders_dump(struct prof_order *order)
{
	return for_each_stream(
		order, dump,
		"no flight recorder is on: start it with no output, or run it with --flight");
}

static int rotate(struct prof_stream *stream, struct prof_order *order)
{
	struct outlet outlet;
	int err;

	if (!prof_sink_path(stream->sink))
		return 1;
	if (order->nr_fds) {
		take_outlet(&outlet, order, stream);
		err = prof_switch_output(stream, &outlet.target);
		prof_close_fd(&outlet.fd);
	} else {
		err = prof_sink_rotate(stream->sink);
	}
	if (!err)
		tell(order->socket, stream, NULL);
	return err;
}

int prof_orders_rotate(struct prof_order *order)
{
	return for_each_stream(order, rotate, "it is writing no capture");
}
