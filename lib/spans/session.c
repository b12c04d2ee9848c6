// SPDX-License-Identifier: MIT
/* Opens the process's stream of spans, and has it closed. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/scale.h"
#include "base/sized.h"
#include "base/thread.h"
#include "spans/internal.h"
#include "stream/plan.h"
#include "stream/remote.h"

#define MIN_SEATS 32L
#define JOURNAL_SIZE (1U << 20)
/* How long a thread waits for another to open the stream, or to close it. */
#define PATIENCE_NS (5 * PROF_NS_PER_S)

uint32_t prof_priv_level = PROF_PRIV_UNDECIDED;
struct prof_spans prof_spans = { .epoch = PROF_EPOCH_CLOSED };

static const struct prof_spans_config defaults = { .size = sizeof(defaults) };

static struct {
	struct prof_lock lock; /* over the rest */
	bool running; /* the manager is, or has yet to be joined */
	bool stopping;
	bool standing; /* by, for profring ctl to switch on */
	pthread_t manager;
	pid_t pid; /* once any thread has asked for the lock */
} session;

/* The environment's level, else @level. */
static uint32_t choose_level(uint32_t level)
{
	const char *text = secure_getenv("PROFRING_LEVEL") ?: "";
	uint64_t value = 0;

	/* Not strtoul(): this can be a signal handler. */
	for (; *text >= '0' && *text <= '9'; text++)
		value = MIN(10 * value + (*text - '0'), INT32_MAX);
	return MIN(MAX(value && !*text ? value : level, 1), INT32_MAX);
}

static bool requested(void)
{
	return prof_requested() && prof_plan_collects(PROF_SPANS_COLLECTOR);
}

static void in_child(void)
{
	bool wanted = (prof_priv_level || session.standing) && requested();

	memset(&session, 0, sizeof(session));
	prof_span_runs_forget();
	prof_shared_forget();
	prof_early_forget();
	prof_threads_forget();
	prof_priv_level = wanted ? PROF_PRIV_UNDECIDED : 0;
}

static int fork_error;

static void watch_forks(void)
{
	fork_error = pthread_atfork(NULL, NULL, in_child);
}

static uint32_t stream_flags(uint32_t flags)
{
	return (flags & PROF_SPANS_OVERWRITE ? PROF_STREAM_OVERWRITE : 0) |
	       (flags & PROF_SPANS_COMPRESS ? PROF_STREAM_COMPRESS : 0) |
	       (flags & PROF_SPANS_APPEND ? PROF_STREAM_APPEND : 0);
}

static bool restate(bool for_dump)
{
	uint64_t deadline = prof_deadline(PROF_NS_PER_S);

	if (!for_dump)
		return prof_seats_restate(false);
	for (uint32_t i = 0;
	     !prof_seats_restate(true) && prof_monotonic() < deadline; i++)
		prof_host_wait(i);
	prof_names_await(deadline);
	return true;
}

static int open_stream(const struct prof_spans_config *own)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint32_t seats =
		own->threads ?:
			MIN(MAX(2 * cpus, MIN_SEATS), (long)PROF_MAX_SEATS);
	struct prof_kind kinds[PROF_SPAN_KINDS];
	const struct prof_config config = {
		.size = sizeof(config),
		.kinds = kinds,
		.nr_kinds = PROF_SPAN_KINDS,
		.flags = stream_flags(own->flags),
		.device = own->device,
		.output = own->output,
		.keep_bytes = own->keep_bytes,
		.rotate_bytes = own->rotate_bytes,
		.rotate_ns = own->rotate_ns,
		.folder_bytes = own->folder_bytes,
		.queues = seats + 1,
		.journal_size = JOURNAL_SIZE,
		.silence_ns = PROF_FOREVER,
		.flush_ns = PROF_NS_PER_S,
	};
	int err;

	prof_seats_prepare();
	prof_span_kinds_fill(kinds, seats);
	err = prof_stream_open(&config, &prof_spans.stream);
	if (err)
		return err;
	prof_set(&prof_spans.nr_seats, seats);
	prof_switch_mark(prof_spans.stream, restate);
	return 0;
}

static int start_threads(void)
{
	int err = prof_stream_producer(prof_spans.stream, &prof_spans.producer);

	if (err)
		return err;
	prof_set(&prof_spans.clock, prof_spans.producer.clock);
	prof_spans.tick_hz = prof_spans.producer.layout->shape.tick_hz;
	prof_names_publish(true);
	return prof_span_runs_open(&session.manager);
}

/* With the lock. */
static int start(const struct prof_spans_config *config)
{
	char message[PROF_MESSAGE_SIZE];
	int err = prof_threads_init();

	err = err ?: open_stream(config);
	if (err)
		return err;
	err = start_threads();
	if (err) {
		strcpy(message, prof_last_error());
		prof_stream_close(prof_spans.stream, PROF_FOREVER);
		return prof_fail(err, "%s", message);
	}
	session.running = true;
	session.stopping = false;
	prof_set_release(&prof_priv_level, choose_level(config->level));
	prof_early_replay();
	return 0;
}

/* Takes the lock, for a caller that has called prof_guard_begin(). */
static int lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (prof_self.opening)
		return prof_fail(-EDEADLK,
				 "this thread is already opening or closing the stream of spans");
	prof_self.opening = true;
	pthread_once(&once, watch_forks);
	prof_set(&session.pid, getpid());
	if (!fork_error &&
	    prof_lock_take(&session.lock, prof_deadline(PATIENCE_NS)))
		return 0;
	prof_self.opening = false;
	if (fork_error)
		return prof_fail(-fork_error, "cannot prepare for fork(): %s",
				 strerror(fork_error));
	return prof_fail(-ETIMEDOUT,
			 "another thread is still opening or closing the stream of spans");
}

static void unlock(void)
{
	prof_lock_give(&session.lock);
	prof_self.opening = false;
}

static int wake(void);
static int rest(void);

/* With the lock. Before the order is looked at, so that none is missed. */
static void stand_by(void)
{
	static const struct prof_sleeper sleeper = { wake, rest };

	session.standing = true;
	prof_seats_prepare(); /* before the listener's thread */
	prof_orders_offer(&sleeper);
}

/* With the lock. */
static int follow_orders(const struct prof_spans_config *config)
{
	stand_by();
	if (config->output || config->keep_bytes || prof_orders_on())
		return start(config);
	prof_set(&prof_priv_level, 0);
	return 0;
}

static void start_if_undecided(void)
{
	if (prof_get(&prof_priv_level) != PROF_PRIV_UNDECIDED ||
	    !follow_orders(&defaults))
		return;
	prof_set(&prof_priv_level, 0);
	fprintf(stderr, "profring: spans are not recorded: %s\n",
		prof_last_error());
}

/* Where the stream cannot be opened now, it stays undecided: see early.c. */
uint32_t prof_priv_decide(void)
{
	uint32_t level = PROF_PRIV_UNDECIDED;
	struct prof_guard guard;

	if (!requested())
		return prof_cas(&prof_priv_level, &level, 0) ? 0 : level;
	prof_guard_begin(&guard);
	if (!prof_self.opening && !prof_on_own_thread() &&
	    !prof_in_signal_handler() && !lock()) {
		start_if_undecided();
		unlock();
	}
	prof_guard_end(&guard);
	level = prof_get_acquire(&prof_priv_level);
	if (level != PROF_PRIV_UNDECIDED)
		return level;
	return prof_orders_on() ? choose_level(1) : 0;
}

/* Runs @call with the lock. */
static int locked(int (*call)(const void *arg), const void *arg)
{
	struct prof_guard guard;
	int err;

	prof_guard_begin(&guard);
	err = lock();
	if (!err) {
		err = call(arg);
		unlock();
	}
	prof_guard_end(&guard);
	return err;
}

static int start_once(const void *config)
{
	if (session.running && !session.stopping && prof_requested())
		return 0;
	if (session.running)
		return prof_fail(-EBUSY,
				 "spans are being recorded already: call prof_spans_stop() first");
	if (!prof_plan_collects(PROF_SPANS_COLLECTOR))
		return 0;
	return prof_requested() ? follow_orders(config) : start(config);
}

int prof_spans_start_with(const struct prof_spans_config *config)
{
	struct prof_spans_config own = { 0 };
	int err = config ? prof_read_sized(&own, config, prof_spans_config,
					   reserved) :
			   prof_fail(-EINVAL,
				     "starting spans needs a configuration");

	if (err)
		return err;
	if (own.flags >= 2 * PROF_SPANS_APPEND || own.reserved)
		return prof_fail(-EINVAL,
				 "unknown flags and reserved members must be zero");
	if (own.threads > PROF_MAX_SEATS)
		return prof_fail(-EINVAL,
				 "at most %u threads have lanes of their own, not %u",
				 PROF_MAX_SEATS, own.threads);
	if (!own.output && !own.keep_bytes && !prof_requested())
		return prof_fail(-EINVAL,
				 "spans need an output, or a flight recorder");
	return locked(start_once, &own);
}

int prof_spans_start(const char *output)
{
	const struct prof_spans_config config = { .size = sizeof(config),
						  .output = output };

	return prof_spans_start_with(&config);
}

void prof_spans_set_level(uint32_t level)
{
	uint32_t old = prof_spans_on(1) ? prof_get(&prof_priv_level) : 0;

	while (old && old != PROF_PRIV_UNDECIDED &&
	       !prof_cas(&prof_priv_level, &old, MIN(MAX(level, 1), INT32_MAX)))
		;
}

/* Not on the caller's stack, which a handler may leave by a jump. */
struct dump {
	struct prof_event event;
	uint32_t done;
	uint32_t flags;
	int error;
	char message[PROF_MESSAGE_SIZE];
	char path[];
};

static int dump(const void *arg)
{
	const struct dump *request = arg;

	if (!session.running || session.stopping)
		return prof_fail(-ESRCH, "spans are not being recorded");
	return prof_stream_dump(prof_spans.stream, request->path,
				request->flags); /* a stream's flag alike */
}

static void dump_main(void *arg)
{
	struct dump *request = arg;

	request->error = locked(dump, request);
	strcpy(request->message, prof_last_error());
	prof_set_release(&request->done, 1);
	prof_event_signal(&request->event);
}

static int start_dump(const char *path, uint32_t flags, pthread_t *thread,
		      struct dump **out)
{
	struct dump *request;

	if (!path)
		return prof_fail(-EINVAL, "a dump takes a path");
	request = calloc(1, sizeof(*request) + strlen(path) + 1);
	if (!request)
		return prof_fail(-ENOMEM, "out of memory for a dump");
	strcpy(request->path, path);
	request->flags = flags;
	*out = request;
	return prof_spawn(NULL, thread, "prof-dump", dump_main, request);
}

/* A thread does it, so that this one holds nothing and can take signals. */
int prof_spans_dump(const char *path, uint32_t flags)
{
	struct dump *request = NULL;
	struct prof_guard guard;
	pthread_t thread;
	int err;

	prof_guard_begin(&guard);
	err = start_dump(path, flags, &thread, &request);
	if (!err) {
		prof_guard_end(&guard);
		prof_wait_event(&request->event,
				prof_get_acquire(&request->done), PROF_FOREVER);
		prof_guard_begin(&guard);
		pthread_join(thread, NULL);
		if (request->error)
			err = prof_fail(request->error, "%s", request->message);
	}
	free(request);
	prof_guard_end(&guard);
	return err;
}

static int close_stream(const void *unused)
{
	int err;

	prof_set(&prof_priv_level, 0);
	if (!session.running)
		return 0;
	session.stopping = true;
	prof_span_runs_end();
	err = prof_span_runs_await(prof_deadline(PATIENCE_NS));
	if (err != -ETIMEDOUT) {
		pthread_join(session.manager, NULL);
		session.running = false;
	}
	return err;
}

static int open_again(const void *unused)
{
	int err = session.running && session.stopping ? close_stream(NULL) : 0;

	if (session.running || !session.standing)
		return session.running ? err : 0;
	return start(&defaults);
}

static int wake(void)
{
	return locked(open_again, NULL);
}

static int rest(void)
{
	return locked(close_stream, NULL);
}

/* For good: the program has the last word. */
static int stop(const void *unused)
{
	if (prof_early_any() && requested())
		start_if_undecided();
	if (session.standing)
		prof_orders_offer(NULL);
	session.standing = false;
	return close_stream(NULL);
}

int prof_spans_stop(void)
{
	prof_thread_recover();
	return locked(stop, NULL);
}

/* Ahead of the listener's thread, after which it would slow the first start. */
static __attribute__((__constructor__(101))) void at_load(void)
{
	if (prof_plan_standby())
		prof_seats_prepare();
}

/* Late, so that the program's exit handlers and destructors are recorded. */
static __attribute__((__destructor__(101))) void at_exit(void)
{
	pid_t pid = prof_get(&session.pid);

	if (pid ? pid != getpid() : !prof_early_any())
		return;
	if (prof_spans_stop())
		fprintf(stderr, "profring: %s\n", prof_last_error());
}
