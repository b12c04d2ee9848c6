// SPDX-License-Identifier: MIT
/*
 * Who writes a stream's output: a thread of its own, or the stepper of a
 * threadless stream. While the stream is stopped, whoever has something to say.
 */
#include "stream/stream.h"

/* The sink has work. */
void prof_spooler_call(void *context)
{
	struct prof_stream *stream = context;
	struct prof_spooler *spooler = &stream->spooler;

	if (!__atomic_load_n(&spooler->attends, __ATOMIC_SEQ_CST))
		prof_sink_work(stream->sink);
	else if (prof_stream_threadless(stream))
		prof_workers_kick(stream);
	else if (!prof_swap(&spooler->called, 1))
		prof_event_signal(&spooler->event);
}

/* The drains have stopped. What is still in line is written before it leaves. */
void prof_spooler_dismiss(struct prof_stream *stream)
{
	if (!prof_swap(&stream->spooler.attends, 0))
		return;
	if (stream->spooler.thread.started)
		prof_event_signal(&stream->spooler.event);
	else
		prof_sink_work(stream->sink);
}

void prof_spooler_main(void *arg)
{
	struct prof_stream *stream = arg;
	struct prof_spooler *spooler = &stream->spooler;
	bool attends;

	do {
		prof_wait_event(&spooler->event,
				prof_get(&spooler->called) ||
					!prof_get(&spooler->attends),
				PROF_FOREVER);
		attends = __atomic_load_n(&spooler->attends, __ATOMIC_SEQ_CST);
		prof_swap(&spooler->called, 0);
		prof_sink_work(stream->sink);
	} while (attends);
}
