// SPDX-License-Identifier: MIT
/* Where did values first go wrong? */
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/args.h"
#include "analysis/tensor.h"

struct scan {
	uint64_t id, size, length;
	uint32_t core, tag, flags;
	struct nonfinites found;
};

struct arg {
	struct prof_arg_record record;
	uint32_t core;
	enum prof_tensor_state state;
	const struct scan *scan; /* null if none of its payload came */
};

struct args {
	DECLARE_ARRAY(all, struct arg);
	DECLARE_ARRAY(scans, struct scan);
	struct prof_assembler *assembler;
};

static struct args *args_of(struct recording *recording)
{
	if (!recording->args)
		recording->args = calloc(1, sizeof(struct args));
	return recording->args;
}

void args_free(struct args *args)
{
	if (!args)
		return;
	prof_assembler_close(args->assembler);
	free(args->scans.at);
	free(args->all.at);
	free(args);
}

int args_load(struct recording *recording, const void *data, uint32_t core)
{
	struct args *args = args_of(recording);
	struct arg arg = { .core = core };

	memcpy(&arg.record, data, sizeof(arg.record));
	arg.state = prof_tensor_state_alone(&arg.record);
	return args ? array_push(&args->all, arg) : no_memory();
}

static int scan_payload(void *context, const struct prof_payload *payload)
{
	struct args *args = context;
	struct scan scan = { .id = payload->id,
			     .size = payload->size,
			     .length = payload->length,
			     .core = payload->core,
			     .tag = payload->tag,
			     .flags = payload->flags };
	tensor_scan(payload, &scan.found);
	return array_push(&args->scans, scan);
}

int args_load_payloads(struct recording *recording,
		       const struct prof_buffer *buffer)
{
	struct args *args = args_of(recording);
	const struct prof_assembler_config config = { .size = sizeof(config),
						      .deliver = scan_payload,
						      .context = args };
	int err = args ? 0 : no_memory();

	if (!err && !args->assembler)
		err = prof_assembler_open(&config, &args->assembler);
	return err ?: prof_assembler_feed(args->assembler, buffer);
}

static int by_id(const void *left, const void *right)
{
	const struct scan *a = left, *b = right;

	return ORDER(a->core, b->core) ?: ORDER(a->id, b->id);
}

/* With a coarse clock, what a task wrote comes before what the next one read. */
static int by_time(const void *left, const void *right)
{
	const struct arg *a = left, *b = right;
	int order = ORDER(a->record.time, b->record.time);

	order = order ?: ORDER(b->record.moment, a->record.moment);
	return order ?: ORDER(a->record.payload, b->record.payload);
}

static void join(struct args *args)
{
	array_sort(&args->scans, by_id);
	array_sort(&args->all, by_time);
	array_for_each(arg, &args->all) {
		const struct scan key = { .id = arg->record.payload,
					  .core = arg->core };
		const struct scan *scan = array_find(&args->scans, &key, by_id);

		if (!scan || arg->state == PROF_TENSOR_METADATA ||
		    scan->tag != arg->record.element)
			continue;
		arg->scan = scan;
		arg->state = prof_tensor_state(&arg->record, scan->size,
					       scan->tag, scan->flags);
	}
}

/* Before the task, an output holds whatever its memory held. */
static bool meaningful(const struct arg *arg)
{
	return arg->record.direction != PROF_ARG_OUT ||
	       arg->record.moment != PROF_ARG_BEFORE;
}

static uint64_t count_of(const struct arg *arg, enum nonfinite type)
{
	return arg->scan && meaningful(arg) ? arg->scan->found.count[type] : 0;
}

/* Whether the task made @culprit's value from finite inputs. May be null. */
static json_t *inputs_finite(const struct recording *recording,
			     const struct arg *culprit)
{
	bool any = false, whole = recording_lane_whole(recording, PROF_KIND_ARG,
						       culprit->core);

	array_for_each(arg, &recording->args->all) {
		if (arg->record.task != culprit->record.task ||
		    arg->core != culprit->core ||
		    arg->record.time > culprit->record.time ||
		    arg->record.moment != PROF_ARG_BEFORE || !meaningful(arg))
			continue;
		if (count_of(arg, NONFINITE_NAN) ||
		    count_of(arg, NONFINITE_INFINITY))
			return json_false();
		any = true;
		whole &= arg->state == PROF_TENSOR_WHOLE;
	}
	return any && whole ? json_true() : json_null();
}

static json_t *index_json(const struct prof_arg_record *record, uint64_t place)
{
	json_t *index = json_array();

	for (uint32_t i = record->rank; i && i <= PROF_MAX_RANK; i--) {
		uint64_t size = record->shape[i - 1] ?: 1;

		index = drop_if(json_array_insert_new(index, 0,
						      count_json(place % size)),
				index);
		place /= size;
	}
	return index;
}

static json_t *first_json(const struct recording *recording,
			  enum nonfinite type)
{
	array_for_each(arg, &recording->args->all) {
		json_t *first;

		if (!count_of(arg, type))
			continue;
		first = tensor_json(recording->source, &arg->record, arg->core);
		object_merge(&first,
			     json_pack("{sososo}", "index",
				       index_json(&arg->record,
						  arg->scan->found.first[type]),
				       "count", count_json(count_of(arg, type)),
				       "inputs_finite",
				       inputs_finite(recording, arg)));
		return first;
	}
	return json_null();
}

json_t *args_json(struct recording *recording)
{
	uint64_t states[PROF_TENSOR_STATES] = {}, bytes = 0, not_finite = 0;
	bool listed = recording_whole(recording, KIND_BIT(ARG)), came;
	struct args *args = args_of(recording);

	if (!args || (args->assembler && prof_assembler_flush(args->assembler)))
		return NULL;
	join(args);
	array_for_each(arg, &args->all) {
		states[arg->state]++;
		bytes += arg->scan ? arg->scan->length : 0;
		not_finite += count_of(arg, NONFINITE_NAN) ||
			      count_of(arg, NONFINITE_INFINITY);
	}
	came = listed && !states[PROF_TENSOR_CUT] &&
	       !states[PROF_TENSOR_MISSING];
	return json_pack("{sosososososososo}", "tensors",
			 found_json(args->all.count, listed), "bytes",
			 found_json(bytes, came), "metadata_only",
			 count_json(states[PROF_TENSOR_METADATA]), "cut",
			 count_json(states[PROF_TENSOR_CUT]), "missing",
			 count_json(states[PROF_TENSOR_MISSING]), "not_finite",
			 found_json(not_finite,
				    came && !states[PROF_TENSOR_METADATA]),
			 "first_nan", first_json(recording, NONFINITE_NAN),
			 "first_infinity",
			 first_json(recording, NONFINITE_INFINITY));
}
