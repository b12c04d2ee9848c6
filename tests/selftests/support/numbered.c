// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "numbered.h"

#define SECOND 1000000000ULL

static const struct prof_field fields[] = {
	PROF_FIELD(struct example_record, run, PROF_U64, PROF_ROLE_NONE),
	PROF_FIELD(struct example_record, number, PROF_U64, PROF_ROLE_NONE),
	PROF_FIELD(struct example_record, lane, PROF_U64, PROF_ROLE_NONE),
};

static int check_buffer(void *context, const struct prof_buffer *buffer)
{
	const struct example_record *record = buffer->records;
	struct numbered *numbered = context;
	uint32_t i;

	for (i = 0; i < buffer->count; i++) {
		const struct example_record due =
			example_record(buffer->run, buffer->core,
				       numbered->next[buffer->core]++);

		numbered->wrong += memcmp(&record[i], &due, sizeof(due)) != 0;
	}
	__atomic_add_fetch(&numbered->seen, buffer->count, __ATOMIC_RELAXED);
	return 0;
}

struct prof_config numbered_config(struct numbered *numbered,
				   const char *device)
{
	*numbered = (struct numbered){
		.kind = { .name = "numbered",
			  .fields = fields,
			  .nr_fields = sizeof(fields) / sizeof(*fields),
			  .record_size = sizeof(struct example_record),
			  .lanes = NUMBERED_LANES,
			  .buffer_size = 4096,
			  .policy = PROF_POLICY_BLOCK,
			  .budget_ns = 100 * SECOND },
	};
	return (struct prof_config){
		.size = sizeof(struct prof_config),
		.kinds = &numbered->kind,
		.nr_kinds = 1,
		.flags = PROF_STREAM_NO_ENV,
		.device = device,
		.collect = check_buffer,
		.context = numbered,
	};
}

uint64_t numbered_deadline(void)
{
	return prof_deadline(100 * SECOND);
}

int numbered_begin(struct numbered *numbered, uint64_t run)
{
	memset(numbered->next, 0, sizeof(numbered->next));
	__atomic_store_n(&numbered->seen, 0, __ATOMIC_RELAXED);
	return prof_run_begin(numbered->stream, run, PROF_ALL_KINDS);
}

int numbered_finish(struct numbered *numbered, uint64_t run, uint64_t records)
{
	const uint64_t due = records * NUMBERED_LANES;
	struct prof_ledger ledger;
	int err;

	err = prof_run_finish(numbered->stream, run, numbered_deadline(),
			      &ledger);
	if (err)
		return err;
	if (!numbered->wrong && ledger.counts.delivered == numbered->seen &&
	    (ledger.verdict != PROF_VERDICT_COMPLETE ||
	     (numbered->seen == due && ledger.counts.produced == due)))
		return (int)ledger.verdict;
	fprintf(stderr,
		"# run %llu is %s with %llu delivered; of %llu due, %llu came and %llu were wrong\n",
		(unsigned long long)run, prof_verdict_name(ledger.verdict),
		(unsigned long long)ledger.counts.delivered,
		(unsigned long long)due, (unsigned long long)numbered->seen,
		(unsigned long long)numbered->wrong);
	return -EBADMSG;
}

int numbered_writer_init(struct numbered_writer *writer,
			 const struct prof_producer *producer)
{
	int err = prof_queue_init(&writer->queue, producer, 0);
	uint32_t core;

	for (core = 0; core < NUMBERED_LANES && !err; core++)
		err = prof_lane_init(&writer->lanes[core], &writer->queue, 0,
				     core, 0);
	return err;
}

int numbered_write(struct numbered_writer *writer, uint64_t run,
		   uint64_t records)
{
	int err = prof_queue_begin(&writer->queue, run);
	struct example_record *record;
	uint64_t number;
	uint32_t core;

	for (number = 0; number < records && !err; number++) {
		for (core = 0; core < NUMBERED_LANES; core++) {
			record = prof_reserve(&writer->lanes[core]);
			if (!record)
				continue;
			*record = example_record(run, core, number);
			prof_commit(&writer->lanes[core]);
		}
	}
	return err ?: prof_queue_end(&writer->queue, run);
}
