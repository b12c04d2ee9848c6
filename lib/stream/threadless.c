// SPDX-License-Identifier: MIT
/*
 * A stream that the runtime steps. One epoll descriptor gathers the doorbells, a
 * timer and the kick. While there is work the kick is left readable, so a busy
 * step makes no system call.
 */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "stamp/probe.h"
#include "stream/stream.h"

/* Doorbells are tagged with their shard. */
#define TAG_KICK PROF_MAX_SHARDS
#define TAG_TIMER (TAG_KICK + 1)

static int gather(struct prof_threadless *loop, int fd, uint32_t tag)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = tag };

	return epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

int prof_threadless_open(struct prof_stream *stream)
{
	struct prof_threadless *loop = &stream->threadless;
	int ret;

	loop->timer_at = PROF_FOREVER;
	loop->epoll_fd = prof_fd_keep(epoll_create1(EPOLL_CLOEXEC));
	if (loop->epoll_fd >= 0)
		loop->timer_fd =
			prof_fd_keep(timerfd_create(CLOCK_MONOTONIC,
						    TFD_CLOEXEC |
							    TFD_NONBLOCK));
	ret = loop->timer_fd < 0 || gather(loop, loop->timer_fd, TAG_TIMER) ||
	      gather(loop, stream->workers->kick_fd, TAG_KICK);
	for (uint32_t i = 0; !ret && i < stream->plan.shape.shards; i++)
		ret = gather(loop, stream->backend->wait_fd[i], i);
	if (ret)
		return prof_fail(-errno,
				 "cannot make the stream's poll descriptor: %m");
	prof_fd_ring(stream->workers->kick_fd);
	return 0;
}

static void count_syscall(struct prof_stream *stream)
{
	prof_bump(&stream->core.shards->stats->syscalls, 1);
}

/* Says whether a descriptor may be used, with a system call. */
static bool still_has(struct prof_stream *stream, int fd)
{
	count_syscall(stream);
	return prof_fd_ours(fd) || prof_fallback_check(stream->workers);
}

static void clear(struct prof_stream *stream, int fd)
{
	count_syscall(stream);
	if (!prof_fd_clear(fd))
		prof_fallback_check(stream->workers);
}

static void clear_event(struct prof_stream *stream,
			const struct epoll_event *event)
{
	struct prof_threadless *loop = &stream->threadless;
	uint32_t tag = event->data.u32;

	count_syscall(stream);
	if (tag == TAG_KICK) {
		clear(stream, stream->workers->kick_fd);
	} else if (tag == TAG_TIMER) {
		clear(stream, loop->timer_fd);
		loop->timer_at = PROF_FOREVER;
	} else if (event->events & (EPOLLHUP | EPOLLERR)) {
		epoll_ctl(loop->epoll_fd, EPOLL_CTL_DEL,
			  stream->backend->wait_fd[tag], NULL);
		prof_core_lose(&stream->core, false);
	} else {
		clear(stream, stream->backend->wait_fd[tag]);
		prof_bump(&stream->core.shards[tag].stats->doorbells, 1);
	}
}

static void clear_events(struct prof_stream *stream)
{
	struct epoll_event events[TAG_TIMER + 1];
	int count;

	if (!still_has(stream, stream->threadless.epoll_fd))
		return;
	count = epoll_wait(stream->threadless.epoll_fd, events, TAG_TIMER + 1,
			   0);
	count_syscall(stream);
	for (int i = 0; i < count; i++)
		clear_event(stream, &events[i]);
}

static void set_timer(struct prof_stream *stream, uint64_t at)
{
	struct prof_threadless *loop = &stream->threadless;
	struct itimerspec spec = { 0 };

	if (at == loop->timer_at || !still_has(stream, loop->timer_fd))
		return;
	if (at != PROF_FOREVER)
		spec.it_value = prof_timespec(at ?: 1);
	timerfd_settime(loop->timer_fd, TFD_TIMER_ABSTIME, &spec, NULL);
	count_syscall(stream);
	loop->timer_at = at;
}

/* With @alarm, asks for the doorbell first, and says when to look without it. */
static bool step_shard(struct prof_worker *worker, bool rouse, uint64_t *alarm)
{
	struct prof_shard *shard = worker->shard;
	uint64_t at = PROF_FOREVER;
	bool found;

	prof_lock_take(&worker->lock, PROF_FOREVER);
	if (rouse) {
		prof_probe_wakeup();
		prof_shard_rouse(shard);
	}
	if (alarm)
		at = prof_worker_doze(worker);
	found = prof_shard_step(shard);
	if (alarm && !found) {
		at = prof_worker_alarm(worker, at);
		*alarm = MIN(*alarm, at);
	}
	prof_lock_give(&worker->lock);

	if (!prof_shard_collect(shard, UINT32_MAX))
		return found;
	worker->traffic = true;
	prof_keeper_hear(worker->stream);
	return true;
}

static bool step_all(struct prof_stream *stream, bool rouse, uint64_t *alarm)
{
	struct prof_threadless *loop = &stream->threadless;
	struct prof_worker *worker;
	bool found = false;

	prof_for_each_worker(worker, stream)
		found |= step_shard(worker, rouse, alarm);
	if (stream->core.has_output)
		found |= prof_sink_work(stream->sink);
	if (prof_get(&stream->keeper.called) ||
	    (loop->keeper_at != PROF_FOREVER &&
	     prof_monotonic() >= loop->keeper_at))
		loop->keeper_at = prof_keeper_work(stream);
	return found;
}

static void stay_readable(struct prof_stream *stream)
{
	prof_swap(&stream->workers->asleep, 0);
	prof_fallback_ring(stream, stream->workers->kick_fd);
	prof_bump(&stream->core.shards->stats->syscalls, 2);
}

/* The caller is the stepper. */
static bool step(struct prof_stream *stream)
{
	struct prof_shard_stats *stats = stream->core.shards->stats;
	struct prof_threadless *loop = &stream->threadless;
	bool woken = loop->dozing;
	uint64_t alarm = PROF_FOREVER;

	loop->dozing = false;
	prof_bump(&stats->wakeups, woken);
	if (prof_get(&stream->running) && step_all(stream, woken, NULL)) {
		if (woken)
			stay_readable(stream);
		return true;
	}

	prof_bump(&stats->spins, 1);
	clear_events(stream);
	prof_swap(&stream->workers->asleep, 1);
	if (prof_get(&stream->running)) {
		if (step_all(stream, false, &alarm)) {
			stay_readable(stream);
			return true;
		}
		alarm = MIN(alarm, loop->keeper_at);
	}
	set_timer(stream, alarm);
	prof_bump(&stats->sleeps, 1);
	loop->dozing = true;
	return false;
}

static void stop_stepping(struct prof_stream *stream)
{
	prof_lock_give(&stream->threadless.stepper);
	prof_event_signal(&stream->progress); /* a waiter may take over */
}

static int check_threadless(struct prof_stream *stream)
{
	int err = prof_stream_check(stream);

	if (!err && !prof_stream_threadless(stream))
		return prof_fail(-EINVAL,
				 "the stream has threads: open it with PROF_MODE_THREADLESS");
	return err;
}

int prof_stream_poll_fd(struct prof_stream *stream)
{
	int err = check_threadless(stream);

	if (!err && !prof_fd_ours(stream->threadless.epoll_fd))
		return prof_fail(-EBADF,
				 "the program has closed or replaced the stream's poll descriptor");
	return err ?: stream->threadless.epoll_fd;
}

int prof_stream_step(struct prof_stream *stream)
{
	int ret = check_threadless(stream);

	if (ret || !prof_lock_try(&stream->threadless.stepper))
		return ret;
	ret = step(stream);
	stop_stepping(stream);
	return ret;
}

static void step_until(struct prof_stream *stream, bool (*met)(void *arg),
		       void *arg, uint64_t deadline)
{
	struct pollfd fds[] = {
		{ .fd = stream->threadless.epoll_fd, .events = POLLIN },
		{ .fd = stream->fallback.trip_fd, .events = POLLIN },
	};

	for (;;) {
		uint32_t rings = prof_fallback_rings(stream);
		bool found = step(stream);
		uint64_t now = prof_monotonic();
		struct timespec left;

		if (met(arg) || now >= deadline || !prof_get(&stream->running))
			return;
		left = prof_timespec(deadline - now);
		if (found)
			continue;
		if (prof_fallback_check(stream->workers))
			ppoll(fds, 2, deadline == PROF_FOREVER ? NULL : &left,
			      NULL);
		else
			prof_fallback_sleep(stream, rings, deadline);
	}
}

static bool become_stepper(struct prof_stream *stream)
{
	return prof_stream_threadless(stream) && prof_get(&stream->running) &&
	       prof_lock_try(&stream->threadless.stepper);
}

bool prof_stream_await(struct prof_stream *stream, bool (*met)(void *arg),
		       void *arg, uint64_t deadline)
{
	bool stepping;

	do {
		stepping = false;
		prof_wait_event(&stream->progress,
				met(arg) || (stepping = become_stepper(stream)),
				deadline);
		if (stepping) {
			step_until(stream, met, arg, deadline);
			stop_stepping(stream);
		}
	} while (stepping && prof_monotonic() < deadline);
	return met(arg);
}
