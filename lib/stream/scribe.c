// SPDX-License-Identifier: MIT
/*
 * Who writes a stream's output: a thread of its own, or the stepper of a
 * threadless stream. While the stream is stopped, whoever has something to say.
 */
#include "stream/stream.h"

/* The sink has work. */
void prof_scribe_call(void *context)
{
	struct prof_stream *stream = context;
	struct prof_scribe *scribe = &stream->scribe;

	if (!__atomic_load_n(&scribe->attends, __ATOMIC_SEQ_CST))
		prof_sink_work(stream->sink);
	else if (prof_stream_threadless(stream))
		prof_workers_kick(stream);
	else if (!prof_swap(&scribe->called, 1))
		prof_event_signal(&scribe->event);
}

/* The drains have stopped. What is still in line is written before it leaves. */
void prof_scribe_dismiss(struct prof_stream *stream)
{
	if (!prof_swap(&stream->scribe.attends, 0))
		return;
	if (stream->scribe.thread.started)
		prof_event_signal(&stream->scribe.event);
	else
		prof_sink_work(stream->sink);
}

void prof_scribe_main(void *arg)
{
	struct prof_stream *stream = arg;
	struct prof_scribe *scribe = &stream->scribe;
	bool attends;

	do {
		prof_wait_event(&scribe->event,
				prof_get(&scribe->called) ||
					!prof_get(&scribe->attends),
				PROF_FOREVER);
		attends = __atomic_load_n(&scribe->attends, __ATOMIC_SEQ_CST);
		prof_swap(&scribe->called, 0);
		prof_sink_work(stream->sink);
	} while (attends);
}
