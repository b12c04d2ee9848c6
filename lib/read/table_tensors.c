// SPDX-License-Identifier: MIT
/*
 * A row for each tensor. Its elements may come long before its record, so one
 * walk finds the records, and the table's own adds each row as its payload ends.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <profring/collectors.h>

#include "base/error.h"
#include "read/tables.h"
#include "read/tensor.h"

enum {
	STREAM,
	RUN,
	LANE,
	TIME,
	TASK,
	FUNCTION,
	ARG,
	DIRECTION,
	MOMENT,
	ELEMENT,
	STATE,
	RANK,
	SHAPE,
	DATA = SHAPE + PROF_MAX_RANK,
};

static const struct prof_column columns[SHAPE] = {
	[STREAM] = { "stream_index", PROF_U32 },
	[RUN] = { "run", PROF_U64 },
	[LANE] = { "lane", PROF_U32 },
	[TIME] = { "time_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[TASK] = { "task", PROF_U64 },
	[FUNCTION] = { "function_name", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[ARG] = { "arg", PROF_U32 },
	[DIRECTION] = { "direction", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[MOMENT] = { "moment", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[ELEMENT] = { "element", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[STATE] = { "state", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[RANK] = { "rank", PROF_U32 },
};

struct tensor {
	struct prof_arg_record
		record; /* its time is on the timeline, or unknown */
	uint64_t run, serial;
	uint32_t stream, core;
	bool done;
};

struct tensors {
	struct tensor *all;
	size_t count;
	struct prof_map
		index; /* see key_of(), and a payload's id: a place plus 1 */
	struct prof_assembler **assemblers; /* by stream */
	uint32_t stream; /* that is being fed */
};

static uint64_t key_of(const struct prof_table *table, uint32_t stream,
		       uint64_t serial, uint32_t core)
{
	return prof_reader_run_index(table->reader, stream, serial) *
		       (uint64_t)PROF_MAX_LANES +
	       core;
}

static bool carries(const struct prof_table *table, uint32_t stream,
		    const struct prof_buffer *buffer, int collector)
{
	const struct prof_kind *kinds =
		prof_reader_stream(table->reader, stream)->kinds;

	return buffer->serial &&
	       prof_table_wants_run(table, buffer->run, true) &&
	       prof_collector_kind_of(&kinds[buffer->kind]) == collector;
}

static int add_tensor(struct prof_table *table, const struct tensor *tensor)
{
	struct tensors *tensors = table->state;
	struct tensor *all =
		prof_array_grow(tensors->all, tensors->count, sizeof(*all));
	uint64_t *slot;

	if (!all)
		return prof_reader_no_memory();
	tensors->all = all;
	all[tensors->count++] = *tensor;
	if (tensor->record.payload == PROF_NO_VALUE)
		return 0;
	slot = prof_map_insert(&tensors->index,
			       key_of(table, tensor->stream, tensor->serial,
				      tensor->core),
			       tensor->record.payload);
	if (!slot)
		return prof_reader_no_memory();
	*slot = tensors->count;
	return 0;
}

static int find_records(void *context, uint32_t stream,
			const struct prof_buffer *buffer)
{
	const struct prof_arg_record *records = buffer->records;
	struct tensor tensor = { .run = buffer->run,
				 .serial = buffer->serial,
				 .stream = stream,
				 .core = buffer->core };
	struct prof_table *table = context;
	int err = 0;

	if (!carries(table, stream, buffer, PROF_KIND_ARG))
		return 0;
	prof_records_start(&table->records, table->reader, stream, buffer);
	for (uint32_t i = 0; !err && i < buffer->count; i++) {
		struct prof_interval time =
			prof_records_time(&table->records, i);

		tensor.record = records[i];
		tensor.record.time = time.estimated ? PROF_UNKNOWN :
						      time.start_ns;
		if (prof_table_wants_time(table, time.start_ns, time.end_ns))
			err = add_tensor(table, &tensor);
	}
	return err;
}

/* @payload is null if nothing came of it. */
static int put_tensor(struct prof_table *table, struct tensor *tensor,
		      const struct prof_payload *payload)
{
	const struct prof_arg_record *record = &tensor->record;
	uint32_t size = prof_element_size(record->element);
	struct prof_batch *batch = table->batch;
	size_t row = batch->rows;

	if (prof_batch_reserve(batch, 1))
		return batch->err;
	tensor->done = true;
	prof_batch_number(batch, STREAM, row, tensor->stream);
	prof_batch_number(batch, RUN, row, tensor->run);
	prof_batch_number(batch, LANE, row, tensor->core);
	prof_batch_count(batch, TIME, row, record->time);
	prof_batch_number(batch, TASK, row, record->task);
	prof_batch_word(batch, FUNCTION, row,
			prof_value_name(table->reader, tensor->stream,
					PROF_NAMES_FUNCTION, record->function,
					tensor->serial, record->time));
	prof_batch_number(batch, ARG, row, record->arg);
	prof_batch_word(batch, DIRECTION, row, prof_tensor_direction(record));
	prof_batch_word(batch, MOMENT, row, prof_tensor_moment(record));
	prof_batch_word(batch, ELEMENT, row,
			prof_element_name(record->element));
	prof_batch_word(batch, STATE, row,
			prof_tensor_state_name(
				payload ?
					prof_tensor_state(record, payload->size,
							  payload->tag,
							  payload->flags) :
					prof_tensor_state_alone(record)));
	prof_batch_number(batch, RANK, row, record->rank);
	for (uint32_t i = 0; i < PROF_MAX_RANK; i++)
		prof_batch_put_if(batch, SHAPE + i, i < record->rank,
				  record->shape[i]);
	if (payload && size && payload->tag == record->element)
		prof_batch_bytes(batch, DATA, payload->data ?: "",
				 payload->length - payload->length % size);
	else
		prof_batch_bytes(batch, DATA, NULL, 0);
	batch->rows++;
	return batch->err;
}

static int take_payload(void *context, const struct prof_payload *payload)
{
	struct prof_table *table = context;
	struct tensors *tensors = table->state;
	uint64_t place = prof_map_take(&tensors->index,
				       key_of(table, tensors->stream,
					      payload->serial, payload->core),
				       payload->id);

	return place ? put_tensor(table, &tensors->all[place - 1], payload) : 0;
}

static int feed_payloads(void *context, uint32_t stream,
			 const struct prof_buffer *buffer)
{
	const struct prof_assembler_config config = { .size = sizeof(config),
						      .deliver = take_payload,
						      .context = context };
	struct prof_table *table = context;
	struct tensors *tensors = table->state;
	struct prof_assembler **assembler = &tensors->assemblers[stream];
	int err;

	if (!carries(table, stream, buffer, PROF_KIND_PAYLOAD))
		return 0;
	tensors->stream = stream;
	err = *assembler ? 0 : prof_assembler_open(&config, assembler);
	return err ?: prof_assembler_feed(*assembler, buffer);
}

static int finish(struct prof_table *table, int err)
{
	struct tensors *tensors = table->state;

	for (size_t i = 0;
	     tensors->assemblers && i < table->reader->info.streams; i++) {
		tensors->stream = i;
		if (!err && tensors->assemblers[i])
			err = prof_assembler_flush(tensors->assemblers[i]);
		prof_assembler_close(tensors->assemblers[i]);
	}
	for (size_t i = 0; !err && i < tensors->count; i++)
		if (!tensors->all[i].done)
			err = put_tensor(table, &tensors->all[i], NULL);
	prof_map_free(&tensors->index);
	free(tensors->assemblers);
	free(tensors->all);
	free(tensors);
	return err;
}

static int add_columns(struct prof_table *table)
{
	char name[24];
	struct prof_column column = { name, PROF_U64,
				      .flags = PROF_COLUMN_NULLABLE };
	int err = prof_table_add(table, columns, SHAPE);

	for (uint32_t i = 0; !err && i < PROF_MAX_RANK; i++) {
		snprintf(name, sizeof(name), "shape_%u", i);
		err = prof_table_add(table, &column, 1);
	}
	column.name = "data";
	column.type = PROF_BYTES;
	return err ?: prof_table_add(table, &column, 1);
}

int prof_table_start_tensors(struct prof_table *table, struct prof_walk *walk)
{
	struct tensors *tensors = calloc(1, sizeof(*tensors));
	int err;

	if (!tensors)
		return prof_reader_no_memory();
	table->state = tensors;
	table->finish = finish;
	table->pairs_kinds = true;
	tensors->assemblers =
		calloc(table->reader->info.streams, sizeof(void *));
	if (!tensors->assemblers)
		return prof_reader_no_memory();
	walk->buffer = find_records;
	err = prof_reader_walk(table->reader, walk);
	walk->buffer = feed_payloads;
	return err ?: add_columns(table);
}
