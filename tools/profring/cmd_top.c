// SPDX-License-Identifier: MIT
/* profring top: live rates, fill, loss and stage latency. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "top/view.h"

#define SECOND UINT64_C(1000000000)
#define BATCH_WIDTH 80

enum {
	OPT_STREAM = CLI_LONG_ONLY
};

static const struct cli_option options[] = {
	{ "interval", 'd', "TIME", "Between samples (1s)" },
	{ "count", 'n', "N", "Stop after N screens" },
	{ "batch", 'b', NULL, "Print plain text, as when not on a terminal" },
	{ "stream", OPT_STREAM, "ID", "Show only this stream" },
	{ 0 },
};

/* A first sample is not printed, so that every screen has its rates. */
static int run_batch(struct view *view, uint64_t count)
{
	const char *error = view_sample(view);
	uint64_t shown;

	for (shown = 0; !error && (!count || shown < count); shown++) {
		struct timespec left = { (time_t)(view->interval_ns / SECOND),
					 (long)(view->interval_ns % SECOND) };

		while (nanosleep(&left, &left) && errno == EINTR)
			;
		error = view_sample(view);
		if (error)
			break;
		if (shown)
			putchar('\n');
		view_print(stdout, view, BATCH_WIDTH);
		if (fflush(stdout))
			return cli_errno(errno, "cannot write");
	}
	return error ? cli_error("%s", error) : CLI_OK;
}

/* An id is never reused, so a stream that is not there will not come. */
static int check_stream(const struct view *view)
{
	const struct prof_stream_summary *stream;
	struct prof_survey *survey;
	bool found = false;
	size_t i;

	if (prof_survey_take(&survey))
		return cli_error("%s", prof_last_error());
	for (i = 0; (stream = prof_survey_stream(survey, i)); i++)
		found |= view_shows(view, stream);
	prof_survey_free(survey);
	if (found)
		return CLI_OK;
	return cli_error("there is no live stream %" PRIu64
			 ": 'profring list' shows those in sight",
			 view->only);
}

static int run_top(int argc, char **argv)
{
	struct view view = { .interval_ns = SECOND };
	const char *terminal = getenv("TERM");
	bool batch = !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
		     !terminal || !strcmp(terminal, "dumb");
	uint64_t count = 0;
	int key, status;

	while ((key = cli_next_option(argc, argv)) >= 0) {
		if (key == 'd')
			view.interval_ns =
				cli_time_ns(SECOND / 100, 3600 * SECOND);
		else if (key == 'n')
			count = cli_number(1, UINT64_MAX);
		else if (key == OPT_STREAM)
			view.only = cli_number(1, UINT64_MAX);
		else
			batch = true;
	}
	cli_no_operands(argc, argv);

	if (view.only && check_stream(&view))
		return CLI_FAILED;
	status = batch ? run_batch(&view, count) : screen_run(&view, count);
	view_free(&view);
	return status;
}

static const struct cli_command top_command = {
	.name = "top",
	.summary = "Watch rates, fill, loss and stage latency",
	.usage = "[OPTION]...",
	.details =
		"Shows your own streams; as root, everyone's, with their stage latency once\n"
		"'profring stages start' has run. q quits, and the arrow keys scroll.\n",
	.options = options,
	.run = run_top,
};

CLI_COMMAND(top_command);
