/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The producer's side of the five collectors. A tracer holds the lanes of one
 * core, scheduler or orchestrator, and belongs to that thread.
 *
 * A record that is off costs a branch or two. A tracer that is all zeroes has
 * everything off, so a runtime needs no other switch. A record that is on, but
 * for which the tracer has no lane, is counted as lost.
 */
#ifndef PROF_TRACER_H
#define PROF_TRACER_H

#include <profring/label.h>
#include <profring/payload.h>
#include <profring/records.h>

enum prof_tracer_role {
	PROF_CORE,
	PROF_SCHEDULER,
	PROF_ORCHESTRATOR
};

#define PROF_TIMELINE_KINDS                                \
	(1U << PROF_KIND_TASK | 1U << PROF_KIND_DISPATCH | \
	 1U << PROF_KIND_PHASE | 1U << PROF_KIND_SUBMIT)

/* Of a core's kinds, those that a control thread often writes on its behalf. */
#define PROF_PROXY_KINDS \
	(1U << PROF_KIND_PMU | 1U << PROF_KIND_ARG | 1U << PROF_KIND_PAYLOAD)

struct prof_tracer {
	struct prof_lane lane[PROF_COLLECTOR_KINDS];

	const PROF_OWN struct prof_producer *producer;
	__u64 payload_limit; /* bytes sent of each argument; may be changed */
	__u64 payloads;
	__u32 lanes; /* a bit for each kind that it writes */
	__u32 kinds; /* and for each that its run has on */
	__u32 depth;
	__u32 scope_serial;
};

PROF_HELPER __u32 prof_role_kinds(__u32 role)
{
	switch (role) {
	case PROF_CORE:
		return 1U << PROF_KIND_TASK | 1U << PROF_KIND_PMU |
		       1U << PROF_KIND_ARG | 1U << PROF_KIND_PAYLOAD;
	case PROF_SCHEDULER:
		return 1U << PROF_KIND_DISPATCH | 1U << PROF_KIND_PHASE;
	case PROF_ORCHESTRATOR:
		return 1U << PROF_KIND_SUBMIT | 1U << PROF_KIND_DEP;
	default:
		return 0;
	}
}

/*
 * As prof_tracer_init(), but takes only the lanes of @kinds, a bit for each. So
 * two threads can share a core's records, with a tracer each. Arguments and
 * their payloads go together.
 */
PROF_FN int prof_tracer_init_kinds(PROF_OWN struct prof_tracer *tracer,
				   PROF_OWN struct prof_queue *queue,
				   __u32 role, __u32 index, __u32 flags,
				   __u32 kinds)
{
	const PROF_MEM struct prof_shape *shape =
		&queue->ready.producer->layout->shape;
	__u32 lanes = prof_role_kinds(role), thread = index, kind;
	int err = 0;

	if (!lanes || shape->kinds < PROF_COLLECTOR_KINDS ||
	    shape->kind[PROF_KIND_SCOPE].record_size !=
		    sizeof(struct prof_scope_record))
		return -PROF_EINVAL;
	lanes = (lanes | 1U << PROF_KIND_SCOPE) & kinds;
	if (!lanes || (lanes >> PROF_KIND_ARG ^ lanes >> PROF_KIND_PAYLOAD) & 1)
		return -PROF_EINVAL;
	if (role != PROF_CORE)
		thread += shape->kind[PROF_KIND_TASK].lanes;
	if (role == PROF_ORCHESTRATOR)
		thread += shape->kind[PROF_KIND_PHASE].lanes;

	/* All or nothing: a lane cannot be taken off its queue again. */
	for (kind = 0; !err && kind < PROF_COLLECTOR_KINDS; kind++)
		if (lanes >> kind & 1)
			err = prof_lane_check(&tracer->lane[kind], queue, kind,
					      kind == PROF_KIND_SCOPE ? thread :
									index,
					      flags);
	for (kind = 0; !err && kind < PROF_COLLECTOR_KINDS; kind++) {
		PROF_OWN struct prof_lane *lane = &tracer->lane[kind];

		lane->count = 0;
		lane->limit = 0;
		lane->part.run.token = 0;
		if (lanes >> kind & 1)
			err = prof_lane_init(lane, queue, kind,
					     kind == PROF_KIND_SCOPE ? thread :
								       index,
					     flags);
	}
	if (err)
		return err;
	tracer->producer = queue->ready.producer;
	tracer->payload_limit = PROF_NO_LIMIT;
	tracer->payloads = 0;
	tracer->lanes = lanes;
	tracer->kinds = 0;
	prof_port_clean(tracer, sizeof(*tracer));
	return 0;
}

/*
 * @queue's publisher sets up the tracer numbered @index in @role. @flags are
 * those of prof_lane_init(): PROF_LANE_HANDOVER if another thread writes.
 */
PROF_FN int prof_tracer_init(PROF_OWN struct prof_tracer *tracer,
			     PROF_OWN struct prof_queue *queue, __u32 role,
			     __u32 index, __u32 flags)
{
	return prof_tracer_init_kinds(tracer, queue, role, index, flags, ~0U);
}

/* Counts the records that have no lane, and knows the run even while it is off. */
PROF_HELPER PROF_OWN struct prof_lane *
prof_tracer_last_lane(PROF_OWN struct prof_tracer *tracer)
{
	__u32 kind = PROF_KIND_SCOPE;

	while (kind && !(tracer->lanes >> kind & 1))
		kind--;
	return &tracer->lane[kind];
}

/*
 * The tracer joins a run that the host has begun, one at a time. This takes
 * the place of prof_queue_begin(), which knows nothing of tracers.
 */
PROF_FN int prof_tracer_begin(PROF_OWN struct prof_tracer *tracer, __u64 id)
{
	struct prof_run_slot run;
	__u32 kind;
	int err;

	if (!tracer->lanes)
		return 0;
	for (kind = 0; kind < PROF_COLLECTOR_KINDS; kind++)
		if (prof_lane_on(&tracer->lane[kind]))
			return -PROF_EBUSY;
	err = prof_run_find(tracer->producer, id, &run);
	for (kind = 0; !err && kind < PROF_COLLECTOR_KINDS; kind++)
		if (tracer->lanes >> kind & 1)
			err = prof_lane_join(&tracer->lane[kind], &run);
	if (err)
		return err;
	prof_tracer_last_lane(tracer)->part.run.id.lo = run.id.lo;
	prof_tracer_last_lane(tracer)->part.run.id.hi = run.id.hi;
	tracer->kinds = run.kinds;
	tracer->depth = 0;
	tracer->scope_serial = 0;
	return 0;
}

/* The tracer leaves its run, which its publisher can then end. */
PROF_FN void prof_tracer_end(PROF_OWN struct prof_tracer *tracer)
{
	__u32 kind;

	for (kind = 0; kind < PROF_COLLECTOR_KINDS; kind++)
		prof_lane_end(&tracer->lane[kind]);
	tracer->kinds = 0;
}

/* For a runtime to skip the work of preparing a record that is off. */
PROF_FN int prof_tracer_on(const PROF_OWN struct prof_tracer *tracer,
			   __u32 kind)
{
	return prof_lane_on(&tracer->lane[kind]);
}

/*
 * Counts a record if its kind is on, but is another tracer's to write. True if
 * that is so.
 */
PROF_HELPER int prof_tracer_lacks(PROF_OWN struct prof_tracer *tracer,
				  __u32 kind)
{
	if (__builtin_expect(!((tracer->kinds & ~tracer->lanes) >> kind & 1),
			     1))
		return 0;
	prof_lane_count_stray(prof_tracer_last_lane(tracer));
	return 1;
}

PROF_HELPER PROF_MEM void *
prof_tracer_reserve(PROF_OWN struct prof_tracer *tracer, __u32 kind)
{
	PROF_MEM void *record = prof_reserve(&tracer->lane[kind]);

	if (!record)
		prof_tracer_lacks(tracer, kind);
	return record;
}

/* The time for the timeline's records. With those off, no clock is read. */
PROF_FN __u64 prof_timeline_now(const PROF_OWN struct prof_tracer *tracer)
{
	if (!(tracer->kinds & PROF_TIMELINE_KINDS))
		return 0;
	return prof_port_clock(tracer->producer);
}

/* A core ran a task, which came to it under @token. */
PROF_FN void prof_trace_task(PROF_OWN struct prof_tracer *tracer, __u64 task,
			     __u32 function, __u32 token, __u64 start,
			     __u64 end)
{
	PROF_OWN struct prof_lane *lane = &tracer->lane[PROF_KIND_TASK];
	PROF_MEM struct prof_task_record *record =
		(PROF_MEM struct prof_task_record *)
			prof_tracer_reserve(tracer, PROF_KIND_TASK);

	if (!record)
		return;
	record->start = start;
	record->end = end;
	record->task = task;
	record->function = function;
	record->token = token;
	prof_commit(lane);
}

/* A scheduler saw @core finish what it had dispatched under @token. */
PROF_FN void prof_trace_dispatch(PROF_OWN struct prof_tracer *tracer,
				 __u32 core, __u32 token, __u64 ready,
				 __u64 dispatched, __u64 finished)
{
	PROF_OWN struct prof_lane *lane = &tracer->lane[PROF_KIND_DISPATCH];
	PROF_MEM struct prof_dispatch_record *record =
		(PROF_MEM struct prof_dispatch_record *)
			prof_tracer_reserve(tracer, PROF_KIND_DISPATCH);

	if (!record)
		return;
	record->ready = ready;
	record->dispatched = dispatched;
	record->finished = finished;
	record->core = core;
	record->token = token;
	prof_commit(lane);
}

/* A scheduler handled @tasks in one phase of its loop. */
PROF_FN void prof_trace_phase(PROF_OWN struct prof_tracer *tracer, __u32 phase,
			      __u64 start, __u64 end, __u32 tasks, __u32 ready,
			      __u32 running)
{
	PROF_OWN struct prof_lane *lane = &tracer->lane[PROF_KIND_PHASE];
	PROF_MEM struct prof_phase_record *record =
		(PROF_MEM struct prof_phase_record *)
			prof_tracer_reserve(tracer, PROF_KIND_PHASE);

	if (!record)
		return;
	record->start = start;
	record->end = end;
	record->phase = phase;
	record->tasks = tasks;
	record->ready = ready;
	record->running = running;
	prof_commit(lane);
}

PROF_HELPER __u32 prof_narrow_count(__u64 count)
{
	return count < PROF_NO_COUNT ? (__u32)count : PROF_NO_COUNT;
}

/* Its counts take PROF_NO_VALUE, as the other helpers' do. */
#define prof_trace_phase(tracer, phase, start, end, tasks, ready, running)    \
	prof_trace_phase(tracer, phase, start, end, prof_narrow_count(tasks), \
			 prof_narrow_count(ready), prof_narrow_count(running))

/* An orchestrator submitted a task. */
PROF_FN void prof_trace_submit(PROF_OWN struct prof_tracer *tracer, __u64 task,
			       __u64 start, __u64 end)
{
	PROF_OWN struct prof_lane *lane = &tracer->lane[PROF_KIND_SUBMIT];
	PROF_MEM struct prof_submit_record *record =
		(PROF_MEM struct prof_submit_record *)
			prof_tracer_reserve(tracer, PROF_KIND_SUBMIT);

	if (!record)
		return;
	record->start = start;
	record->end = end;
	record->task = task;
	prof_commit(lane);
}

/* A core's counters rose by this much over a task. The first 16 are kept. */
PROF_FN void prof_trace_pmu(PROF_OWN struct prof_tracer *tracer, __u64 task,
			    __u32 function, __u64 cycles, const __u64 *counter,
			    __u32 counters)
{
	PROF_OWN struct prof_lane *lane = &tracer->lane[PROF_KIND_PMU];
	PROF_MEM struct prof_pmu_record *record =
		(PROF_MEM struct prof_pmu_record *)
			prof_tracer_reserve(tracer, PROF_KIND_PMU);
	__u32 i;

	if (!record)
		return;
	record->time = prof_now(lane);
	record->task = task;
	record->function = function;
	record->counters = counters < PROF_PMU_COUNTERS ? counters :
							  PROF_PMU_COUNTERS;
	record->cycles = cycles;
	for (i = 0; i < PROF_PMU_COUNTERS; i++)
		record->counter[i] = i < counters ? counter[i] : PROF_NO_VALUE;
	prof_commit(lane);
}

/* An orchestrator found that @task waits for @after, finished or not. */
PROF_FN void prof_trace_dep(PROF_OWN struct prof_tracer *tracer, __u64 task,
			    __u64 after, __u32 cause, __u32 arg)
{
	PROF_OWN struct prof_lane *lane = &tracer->lane[PROF_KIND_DEP];
	PROF_MEM struct prof_dep_record *record =
		(PROF_MEM struct prof_dep_record *)
			prof_tracer_reserve(tracer, PROF_KIND_DEP);

	if (!record)
		return;
	record->task = task;
	record->after = after;
	record->cause = cause;
	record->arg = arg;
	prof_commit(lane);
}

struct prof_tensor {
	const PROF_DATA void *data;
	__u32 element; /* enum prof_element */
	__u32 rank; /* 0 for a scalar */
	const __u64 *shape;
	const long long *strides; /* in bytes; null if packed, row-major */
};

/* Sends the elements in row-major order, in the longest pieces that it can. */
PROF_HELPER void prof_tensor_gather(struct prof_sender *sender,
				    const struct prof_tensor *tensor)
{
	const PROF_DATA __u8 *from = (const PROF_DATA __u8 *)tensor->data;
	__u64 piece = prof_element_size(tensor->element);
	__u64 index[PROF_MAX_RANK];
	__u32 outer = tensor->rank, i;

	while (outer && (!tensor->strides ||
			 tensor->strides[outer - 1] == (long long)piece))
		piece *= tensor->shape[--outer];
	for (i = 0; i < outer; i++)
		index[i] = 0;

	while (prof_payload_write(sender, from, piece) && outer) {
		for (i = outer - 1; ++index[i] == tensor->shape[i] && i; i--) {
			from -= tensor->strides[i] * (long long)(index[i] - 1);
			index[i] = 0;
		}
		from += tensor->strides[i];
	}
}

/* 1 if the record went out, and then @bytes is the size of its elements. */
PROF_HELPER int prof_arg_describe(PROF_OWN struct prof_tracer *tracer,
				  __u64 task, __u32 function, __u32 arg,
				  __u32 direction, __u32 moment,
				  const struct prof_tensor *tensor,
				  __u64 payload, __u64 *bytes)
{
	PROF_OWN struct prof_lane *lane = &tracer->lane[PROF_KIND_ARG];
	PROF_MEM struct prof_arg_record *record;
	__u64 size;
	__u32 i;

	if (!prof_lane_on(lane))
		return prof_tracer_lacks(tracer, PROF_KIND_ARG) ? -PROF_EINVAL :
								  0;
	size = prof_element_size(tensor->element);
	if (!size || tensor->rank > PROF_MAX_RANK)
		return -PROF_EINVAL;
	record = (PROF_MEM struct prof_arg_record *)prof_reserve(lane);
	if (!record)
		return 0;
	record->time = prof_now(lane);
	record->task = task;
	record->payload = payload;
	record->function = function;
	record->arg = arg;
	record->direction = direction;
	record->moment = moment;
	record->element = tensor->element;
	record->rank = tensor->rank;
	for (i = PROF_MAX_RANK; i > tensor->rank; i--) {
		record->shape[i - 1] = 0;
		record->strides[i - 1] = 0;
	}
	while (i--) {
		record->shape[i] = tensor->shape[i];
		record->strides[i] = tensor->strides ? tensor->strides[i] :
						       (long long)size;
		size *= tensor->shape[i];
	}
	prof_commit(lane);
	*bytes = size;
	return 1;
}

/*
 * A core saves an argument of a task. -PROF_EINVAL, and no record, for an
 * element type or a rank out of range, or a tracer that lacks the lane.
 */
PROF_FN int prof_trace_arg(PROF_OWN struct prof_tracer *tracer, __u64 task,
			   __u32 function, __u32 arg, __u32 direction,
			   __u32 moment, const struct prof_tensor *tensor)
{
	struct prof_sender sender;
	__u64 size;
	int sent = prof_arg_describe(tracer, task, function, arg, direction,
				     moment, tensor, tracer->payloads, &size);

	if (sent <= 0)
		return sent;
	prof_payload_begin(&sender, &tracer->lane[PROF_KIND_PAYLOAD],
			   tracer->payloads++, tensor->element, size,
			   tracer->payload_limit);
	prof_tensor_gather(&sender, tensor);
	prof_payload_end(&sender);
	return 0;
}

/* The same, with only the type, shape and strides. The data is not read. */
PROF_FN int prof_trace_arg_metadata(PROF_OWN struct prof_tracer *tracer,
				    __u64 task, __u32 function, __u32 arg,
				    __u32 direction, __u32 moment,
				    const struct prof_tensor *tensor)
{
	__u64 size;
	int sent = prof_arg_describe(tracer, task, function, arg, direction,
				     moment, tensor, PROF_NO_VALUE, &size);

	return sent < 0 ? sent : 0;
}

PROF_HELPER void prof_scope_text(PROF_MEM char *to, const char *from)
{
	__u32 i;

	for (i = 0; i < PROF_SCOPE_TEXT; i++) {
		to[i] = *from;
		from += *from != 0;
	}
}

/* Null if it is dropped. Otherwise the caller adds the rest, and commits. */
PROF_HELPER PROF_MEM struct prof_scope_record *
prof_scope_reserve(PROF_OWN struct prof_tracer *tracer, __u32 event, __u32 line,
		   __u64 level, __u64 capacity)
{
	PROF_OWN struct prof_lane *lane = &tracer->lane[PROF_KIND_SCOPE];
	PROF_MEM struct prof_scope_record *record =
		(PROF_MEM struct prof_scope_record *)prof_reserve(lane);
	__u32 serial = tracer->scope_serial++;

	if (!record)
		return 0;
	record->time = prof_now(lane);
	record->level = level;
	record->capacity = capacity;
	record->event = event;
	record->depth = tracer->depth;
	record->line = line;
	record->serial = serial;
	return record;
}

PROF_HELPER void prof_scope_piece(PROF_MEM char *to, const char *from,
				  __u32 length)
{
	__u32 i;

	for (i = 0; i < PROF_SCOPE_TEXT; i++)
		to[i] = (char)(i < length ? from[i] : 0);
}

/* Sends @length bytes of a name, of which @offset have gone before. */
PROF_SLOW_HELPER void prof_scope_spell(PROF_OWN struct prof_tracer *tracer,
				       const char *text, __u32 length,
				       __u32 offset)
{
	while (length) {
		__u32 first = prof_label_fit(text, length, PROF_SCOPE_TEXT);
		__u32 both = first + prof_label_fit(text + first,
						    length - first,
						    PROF_SCOPE_TEXT);
		PROF_MEM struct prof_scope_record *record =
			prof_scope_reserve(tracer, PROF_SCOPE_NAME, 0, offset,
					   0);

		if (record) {
			prof_scope_piece(record->name, text, first);
			prof_scope_piece(record->file, text + first,
					 both - first);
			prof_commit(&tracer->lane[PROF_KIND_SCOPE]);
		}
		text += both;
		offset += both;
		length -= both;
	}
}

/* Sends a long name ahead of its record, and gives what that will hold of it. */
PROF_HELPER const char *prof_scope_name(PROF_OWN struct prof_tracer *tracer,
					const char *name, char *cut)
{
	/* Or GCC warns of what follows, in a program whose one name is short. */
	const char *volatile opaque = name;
	__SIZE_TYPE__ length = 0;
	__u32 end, kept;

	while (length <= PROF_SCOPE_TEXT && name[length])
		length++;
	if (length <= PROF_SCOPE_TEXT)
		return name;
	name = opaque;
	while (name[length])
		length++;
	end = prof_label_cut(cut, PROF_SCOPE_TEXT, name, length);
	cut[end] = 0;
	kept = length <= PROF_MAX_LABEL ?
		       (__u32)length :
		       prof_label_fit(name, length,
				      PROF_MAX_LABEL - PROF_LABEL_MARK);
	prof_scope_spell(tracer, name, kept, 0);
	if (kept != length)
		prof_scope_spell(tracer, cut + end - PROF_LABEL_MARK,
				 PROF_LABEL_MARK, kept);
	return cut;
}

PROF_SLOW_HELPER void prof_trace_scope(PROF_OWN struct prof_tracer *tracer,
				       __u32 event, const char *name,
				       const char *file, __u32 line,
				       __u64 level, __u64 capacity)
{
	PROF_MEM struct prof_scope_record *record;
	char cut[PROF_SCOPE_TEXT + 1];
	__u32 i;

	name = prof_scope_name(tracer, name, cut);
	record = prof_scope_reserve(tracer, event, line, level, capacity);
	if (!record)
		return;
	prof_scope_text(record->name, name);
	for (i = 0; file[i]; i++)
		;
	prof_scope_text(record->file,
			file + (i > PROF_SCOPE_TEXT ? i - PROF_SCOPE_TEXT : 0));
	prof_commit(&tracer->lane[PROF_KIND_SCOPE]);
}

PROF_HELPER int prof_scopes_on(PROF_OWN struct prof_tracer *tracer)
{
	if (prof_tracer_on(tracer, PROF_KIND_SCOPE))
		return 1;
	prof_tracer_lacks(tracer, PROF_KIND_SCOPE);
	return 0;
}

PROF_FN void prof_scope_begin_at(PROF_OWN struct prof_tracer *tracer,
				 const char *name, const char *file, __u32 line)
{
	if (!prof_scopes_on(tracer))
		return;
	prof_trace_scope(tracer, PROF_SCOPE_BEGIN, name, file, line, 0, 0);
	tracer->depth++;
}

/* Any tracer opens a scope. A name of over 40 bytes takes further records. */
#define prof_scope_begin(tracer, name) \
	prof_scope_begin_at(tracer, name, __FILE__, __LINE__)

/* Closes the innermost scope. */
PROF_FN void prof_scope_end(PROF_OWN struct prof_tracer *tracer)
{
	if (!prof_scopes_on(tracer) || !tracer->depth)
		return;
	tracer->depth--;
	prof_trace_scope(tracer, PROF_SCOPE_END, "", "", 0, 0, 0);
}

/* Notes how much of a resource is in use, against the innermost scope. */
PROF_FN void prof_scope_level(PROF_OWN struct prof_tracer *tracer,
			      const char *resource, __u64 level, __u64 capacity)
{
	if (prof_scopes_on(tracer))
		prof_trace_scope(tracer, PROF_SCOPE_LEVEL, resource, "", 0,
				 level, capacity);
}

#endif /* PROF_TRACER_H */
