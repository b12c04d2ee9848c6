// SPDX-License-Identifier: MIT
/* Does what each line of its input says, and answers each with a line. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <profring/spans.h>

#include "numbered.h"

#define RECORDS 100

static struct numbered own;
static struct prof_ledger ledger;

static void open_stream(int mode)
{
	if (!prof_requested())
		errx(1, "no stream is asked for");
	numbered_open(&own, "tick", (struct prof_config){ .mode = mode });
	CHECK(prof_stream_name(own.stream, "table", 1, "named early"));
}

static void close_stream(int unused)
{
	CHECK(prof_stream_close(own.stream, PROF_FOREVER));
	own.stream = NULL;
}

static void begin(int records)
{
	numbered_begin(&own);
	numbered_write(&own, records);
}

static void more(int records)
{
	numbered_write(&own, records);
}

static void end(int unused)
{
	numbered_finish(&own, &ledger);
}

static void runs(int count)
{
	while (count--) {
		begin(RECORDS);
		end(0);
	}
}

static void steps(int count)
{
	while (count--) {
		prof_span_begin("work");
		prof_span_end();
		prof_step();
	}
}

static void enter(int unused)
{
	prof_span_begin("stuck");
}

static void own_capture(int unused)
{
	CHECK(prof_spans_start("own.profcap"));
}

static void close_all(int unused)
{
	for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++)
		close(fd);
}

/* The child takes the lines over. */
static void hand_down(int unused)
{
	if (fork()) {
		wait(NULL);
		exit(0);
	}
	own.stream = NULL;
}

static const struct {
	const char *word;
	void (*act)(int number);
} actions[] = {
	{ "open", open_stream }, { "close", close_stream },
	{ "begin", begin },	 { "more", more },
	{ "end", end },		 { "runs", runs },
	{ "steps", steps },	 { "enter", enter },
	{ "own", own_capture },	 { "closefrom", close_all },
	{ "fork", hand_down },
};

int main(void)
{
	struct prof_info info = { .size = sizeof(info) };
	char line[64], word[16];

	while (fgets(line, sizeof(line), stdin) &&
	       sscanf(line, "%15s", word) == 1) {
		for (size_t i = 0; i < sizeof(actions) / sizeof(*actions); i++)
			if (!strcmp(word, actions[i].word))
				actions[i].act(atoi(line + strlen(word)));
		if (own.stream)
			CHECK(prof_stream_info(own.stream, &info));
		printf("%d %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", getpid(),
		       info.pool_buffers, ledger.counts.delivered,
		       ledger.counts.lost[PROF_LOST_SINK_FAILED]);
		fflush(stdout);
	}
	if (own.stream)
		close_stream(0);
	return 0;
}
