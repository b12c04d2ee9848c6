// SPDX-License-Identifier: MIT
/*
 * job ranks FOLDER RANKS STEPS SLOW_RANK FIRST_SLOW_STEP: a capture of spans for
 *     each rank. Times vary by 4%, and one rank's "backward" grows by half.
 * job tasks|spans FILE RECORDS: one long capture.
 * job own FILE KIND FIELD...: one record of a runtime's own kind.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <profring/capture.h>
#include <profring/collectors.h>
#include <profring/profring.h>

#include "spans/internal.h"

#define MS 1000000ULL
#define BATCH 1000U

static const char *const names[] = { "step", "load", "forward", "backward" };

static struct prof_writer *writer;
static struct prof_counts lanes[PROF_MAX_LANES];
static struct prof_buffer buffer;
static struct prof_span_mark marks[BATCH + 16];
static uint64_t now;

static void must(int status)
{
	if (status)
		errx(1, "%s", prof_last_error());
}

static void begin_capture(const char *path, unsigned int rank, bool spans)
{
	static struct prof_collectors collectors;
	const struct prof_clock_pair pair = { 0, 1000 * MS, 1ULL << 60 };
	struct prof_config config = { .size = sizeof(config) };
	struct prof_kind kinds[PROF_SPAN_KINDS];
	char host[16];
	const struct prof_capture_stream stream = {
		.size = sizeof(stream),
		.id = UINT64_MAX - 1 - rank,
		.kinds = spans ? kinds : &collectors.kind[PROF_KIND_TASK],
		.nr_kinds = spans ? PROF_SPAN_KINDS : 1,
		.clock = PROF_CLOCK_DEVICE,
		.host = host,
		.boot_id = host,
		.program = "train",
		.pid = 1000 + rank,
	};

	snprintf(host, sizeof(host), "node%u", rank / 8);
	prof_span_kinds_fill(kinds, 1);
	must(prof_collectors_init(&collectors, &config, 1, 1, 1));
	must(prof_writer_open(path, PROF_WRITER_OVERWRITE, &stream, &writer));
	must(prof_writer_clock(writer, &pair));
	for (int i = 0; i < 4; i++)
		must(prof_writer_name(writer,
				      spans ? PROF_NAMES_SPAN :
					      PROF_NAMES_FUNCTION,
				      10 + i, names[i]));
	buffer = (struct prof_buffer){ .run = 1, .serial = 1 };
	now = MS;
}

static void publish(const void *records)
{
	buffer.records = records;
	buffer.published = now;
	must(prof_writer_buffer(writer, &buffer));
	lanes->produced = lanes->delivered += buffer.count;
	buffer.count = 0;
	buffer.seq++;
}

static void end_run(void)
{
	const struct prof_ledger ledger = { .run = buffer.run,
					    .serial = buffer.serial,
					    .kinds = 1,
					    .verdict = PROF_VERDICT_COMPLETE,
					    .counts = *lanes };

	must(prof_writer_run_end(writer, &ledger, lanes));
	*lanes = (struct prof_counts){};
	buffer.serial = ++buffer.run;
}

static void mark(uint32_t type, uint32_t value)
{
	marks[buffer.count++] =
		(struct prof_span_mark){ now, prof_mark_tag(type, value) };
}

static void pass(uint64_t ns)
{
	now += ns * (980 + random() % 41) / 1000;
}

static void put_step(uint64_t unit, bool slow)
{
	if (!buffer.count) {
		mark(PROF_SPAN_THREAD, 1);
		mark(PROF_SPAN_THREAD_SEEN, 0);
		mark(PROF_SPAN_RESTATE, 0);
	}
	mark(PROF_SPAN_BEGIN, 10);
	for (int i = 1; i < 4; i++) {
		mark(PROF_SPAN_BEGIN, 10 + i);
		pass(slow && i == 3 ? unit * i * 3 / 2 : unit * i);
		mark(PROF_SPAN_END, 0);
	}
	pass(unit / 10);
	mark(PROF_SPAN_END, 0);
}

static void write_ranks(const char *folder, char **numbers)
{
	char path[4096];

	for (long rank = 0; rank < strtol(numbers[0], NULL, 10); rank++) {
		snprintf(path, sizeof(path), "%s/rank%ld.profcap", folder,
			 rank);
		begin_capture(path, rank, true);
		for (long step = 1; step <= strtol(numbers[1], NULL, 10);
		     step++) {
			put_step(MS,
				 rank == strtol(numbers[2], NULL, 10) &&
					 step >= strtol(numbers[3], NULL, 10));
			publish(marks);
			end_run();
		}
		must(prof_writer_close(writer));
	}
}

static void write_long(const char *path, uint64_t records, bool spans)
{
	static struct prof_task_record tasks[BATCH];

	begin_capture(path, 0, spans);
	while (lanes->produced < records) {
		while (spans && buffer.count < BATCH)
			put_step(1000, false);
		for (; buffer.count < BATCH; buffer.count++) {
			uint64_t start = now,
				 id = lanes->produced + buffer.count;

			pass(1000 + id % 4 * 500);
			tasks[buffer.count] =
				(struct prof_task_record){ start, now, id,
							   10 + id % 4, 0 };
		}
		publish(spans ? (void *)marks : tasks);
	}
	end_run();
	must(prof_writer_close(writer));
}

static void write_own(const char *path, const char *name, char **fields)
{
	struct prof_field all[16] = {};
	uint64_t record[16];
	struct prof_kind kind = { .name = name, .fields = all, .lanes = 1 };
	const struct prof_capture_stream stream = { .size = sizeof(stream),
						    .kinds = &kind,
						    .nr_kinds = 1 };

	for (uint32_t i = 0; i < 16 && fields[i]; i++) {
		all[kind.nr_fields++] =
			(struct prof_field){ fields[i], PROF_U64,
					     .offset = kind.record_size };
		kind.record_size += sizeof(*record);
		record[i] = UINT64_MAX - 1 - i;
	}
	must(prof_writer_open(path, PROF_WRITER_OVERWRITE, &stream, &writer));
	buffer = (struct prof_buffer){ .run = 1ULL << 63,
				       .serial = 1,
				       .count = 1 };
	publish(record);
	end_run();
	must(prof_writer_close(writer));
}

int main(int argc, char **argv)
{
	if (argc == 7 && !strcmp(argv[1], "ranks"))
		write_ranks(argv[2], argv + 3);
	else if (argc > 4 && !strcmp(argv[1], "own"))
		write_own(argv[2], argv[3], argv + 4);
	else if (argc == 4)
		write_long(argv[2], strtoull(argv[3], NULL, 10),
			   !strcmp(argv[1], "spans"));
	else
		errx(2, "see the top of job.c");
	return 0;
}
