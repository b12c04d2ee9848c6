// SPDX-License-Identifier: MIT
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#include "cli.h"
#include "input.h"

#define FEWEST_RUNS 1000

static struct prof_draft *volatile draft;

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

static int open_reader(struct input *input, char *const *paths, size_t nr_paths,
		       size_t max_runs,
		       const struct prof_report_options *chosen)
{
	struct prof_reader_options options = {
		.size = sizeof(options),
		.progress = advance,
		.context = input,
		.max_runs = max_runs,
	};

	if (!nr_paths)
		cli_usage_error("name a capture to read");
	if (chosen) {
		options.runs = chosen->runs;
		options.nr_runs = chosen->nr_runs;
		options.from_ns = chosen->from_ns;
		options.to_ns = chosen->to_ns;
	}
	allow_many_files();
	*input = (struct input){ .label = "checking" };
	return prof_reader_open((const char *const *)paths, nr_paths, &options,
				&input->reader);
}

static int finish_opening(struct input *input, int err)
{
	if (err) {
		progress_finish(&input->bar);
		return cli_error("%s", prof_last_error());
	}
	input->label = "reading";
	/* Each output tells of the rest in its own way. */
	for (size_t i = 0; i < prof_reader_info(input->reader)->flaw_warnings;
	     i++)
		cli_note("%s", prof_reader_warning(input->reader, i));
	return CLI_OK;
}

int input_open(struct input *input, char *const *paths, size_t nr_paths)
{
	return finish_opening(input,
			      open_reader(input, paths, nr_paths, 0, NULL));
}

int input_open_part(struct input *input, char *const *paths, size_t nr_paths,
		    const struct prof_report_options *chosen)
{
	return finish_opening(input,
			      open_reader(input, paths, nr_paths, 0, chosen));
}

int input_open_bounded(struct input *input, char *const *paths, size_t nr_paths,
		       size_t max_runs)
{
	int err = open_reader(input, paths, nr_paths, max_runs, NULL);

	if (err == -ENOMEM) {
		progress_finish(&input->bar);
		err = open_reader(input, paths, nr_paths, FEWEST_RUNS, NULL);
	}
	return finish_opening(input, err);
}

int input_status(struct input *input, int err)
{
	progress_finish(&input->bar);
	if (err == -EINVAL)
		cli_usage_error("%s", prof_last_error());
	return err ? cli_error("%s", prof_last_error()) : CLI_OK;
}

void input_note(void *context, const char *text)
{
	struct input *input = context;

	progress_finish(&input->bar);
	cli_note("%s", text);
}

void input_close(struct input *input)
{
	prof_reader_close(input->reader);
}

static void die(int number)
{
	prof_draft_discard(draft);
	signal(number, SIG_DFL);
	raise(number);
}

struct prof_output output_named(const char *path, bool force)
{
	static const int deadly[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE,
				      SIGTERM };
	const struct sigaction action = { .sa_handler = die };
	struct sigaction old;

	signal(SIGXFSZ, SIG_IGN); /* the write fails instead */
	for (size_t i = 0; i < ARRAY_SIZE(deadly); i++)
		if (!sigaction(deadly[i], NULL, &old) &&
		    old.sa_handler == SIG_DFL)
			sigaction(deadly[i], &action, NULL);
	return (struct prof_output){ .size = sizeof(struct prof_output),
				     .path = path,
				     .file = stdout,
				     .draft = &draft,
				     .flags = force ? PROF_OUTPUT_FORCE : 0 };
}
