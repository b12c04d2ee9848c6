// SPDX-License-Identifier: MIT
/*
 * steps FILE RUNS PERCENT: a run begins every 10 ms. In it "load" takes 1 ms, and
 * then "solve" that share of 1 ms.
 */
#include <err.h>
#include <stdlib.h>

#include <profring/capture.h>

#define MS 1000000ULL

struct step {
	uint64_t start;
	uint32_t length, name;
};

static const struct prof_field fields[] = {
	PROF_FIELD(struct step, start, PROF_U64, PROF_ROLE_TIME),
	PROF_FIELD(struct step, length, PROF_U32, PROF_ROLE_DURATION),
	{ .name = "name",
	  .type = PROF_U32,
	  .offset = offsetof(struct step, name),
	  .role = PROF_ROLE_NAME,
	  .names = "step" },
};

static void write_run(struct prof_writer *writer, uint64_t run,
		      uint32_t solve_ns)
{
	const struct step steps[] = { { 10 * MS * run, MS, 0 },
				      { 10 * MS * run + MS, solve_ns, 1 } };
	const struct prof_buffer buffer = { .records = steps,
					    .count = 2,
					    .run = run,
					    .serial = run,
					    .seq = run - 1 };
	const struct prof_ledger ledger = { .run = run,
					    .serial = run,
					    .kinds = 1,
					    .verdict = PROF_VERDICT_COMPLETE,
					    .counts = { .produced = 2,
							.delivered = 2 } };

	prof_writer_buffer(writer, &buffer);
	prof_writer_run_end(writer, &ledger, &ledger.counts);
}

int main(int argc, char **argv)
{
	const struct prof_kind kind = { .name = "step",
					.fields = fields,
					.nr_fields = 3,
					.record_size = sizeof(struct step) };
	const struct prof_capture_stream stream = { .size = sizeof(stream),
						    .kinds = &kind,
						    .nr_kinds = 1 };
	struct prof_writer *writer;

	if (argc != 4)
		errx(2, "usage: steps FILE RUNS PERCENT");
	if (prof_writer_open(argv[1], 0, &stream, &writer))
		errx(1, "%s", prof_last_error());
	prof_writer_name(writer, "step", 0, "load");
	prof_writer_name(writer, "step", 1, "solve");
	for (uint64_t run = 1; run <= strtoul(argv[2], NULL, 10); run++)
		write_run(writer, run, strtoul(argv[3], NULL, 10) * MS / 100);
	if (prof_writer_close(writer))
		errx(1, "%s", prof_last_error());
	return 0;
}
