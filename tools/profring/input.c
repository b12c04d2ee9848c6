// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <sys/resource.h>

#include "input.h"
#include "cli.h"

#define FLAWS_SHOWN 10

static void advance(void *context, uint64_t done, uint64_t total)
{
	struct input *input = context;

	if (!done)
		progress_start(&input->bar, input->label, total);
	if (done < total)
		progress_update(&input->bar, done);
	else
		progress_finish(&input->bar);
}

/* A reader keeps its files open, and a job may have one for each process. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int input_open(struct input *input, char *const *paths, size_t nr_paths)
{
	const struct prof_reader_options options = {
		.size = sizeof(options),
		.progress = advance,
		.context = input,
	};

	if (!nr_paths)
		cli_usage_error("name a capture to read");
	allow_many_files();
	*input = (struct input){ .paths = paths,
				 .nr_paths = nr_paths,
				 .label = "checking" };
	if (prof_reader_open((const char *const *)paths, nr_paths, &options,
			     &input->reader)) {
		progress_finish(&input->bar);
		return cli_error("%s", prof_last_error());
	}
	input->label = "reading";
	return CLI_OK;
}

int input_status(struct input *input, int result)
{
	progress_finish(&input->bar);
	return result < 0 ? cli_error("%s", prof_last_error()) : result;
}

int input_walk(struct input *input, const struct prof_walk *walk)
{
	return input_status(input, prof_reader_walk(input->reader, walk));
}

void input_close(struct input *input)
{
	prof_reader_close(input->reader);
}

const char *flaw_name(uint32_t type)
{
	static const char *const names[] = { "damaged", "torn", "stray" };

	return names[type];
}

void input_warn(const struct input *input)
{
	static const char *const what[] = {
		[PROF_FLAW_DAMAGED] = "a damaged chunk",
		[PROF_FLAW_TORN] = "a last chunk that is cut off",
		[PROF_FLAW_STRAY] = "chunks of a stream with no description",
	};
	uint64_t flaws = prof_reader_info(input->reader)->flaws;
	size_t i;

	for (i = 0; i < flaws && i < FLAWS_SHOWN; i++) {
		const struct prof_flaw *flaw =
			prof_reader_flaw(input->reader, i);

		cli_note("%s: skipped %s: %" PRIu64 " bytes at offset %" PRIu64,
			 flaw->path, what[flaw->type], flaw->size,
			 flaw->offset);
	}
	if (flaws > i)
		cli_note("skipped %" PRIu64 " more parts", flaws - i);
}
