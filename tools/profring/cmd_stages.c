// SPDX-License-Identifier: MIT
/* profring stages: times each stage of the transport with BPF. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "stages/probes.h"

#define MAX_BINARIES 32

enum {
	OPT_SAMPLE = CLI_LONG_ONLY,
	OPT_BINARY,
	OPT_STREAMS,
	OPT_IN_FLIGHT,
	OPT_VERBOSE,
	/* Those above are for "start", those below for "show". */
	OPT_JSON,
	OPT_BRIEF,
	OPT_STREAM,
	OPT_CLEAR,
};

static const struct cli_option options[] = {
	{ "sample", OPT_SAMPLE, "N",
	  "start: time one buffer in N (16, or fewer when fast)" },
	{ "binary", OPT_BINARY, "PATH",
	  "start: also attach to this static program or library" },
	{ "max-streams", OPT_STREAMS, "N", "start: room for N streams (128)" },
	{ "in-flight", OPT_IN_FLIGHT, "N",
	  "start: room for N unfinished journeys (32768)" },
	{ "verbose", OPT_VERBOSE, NULL, "start: show libbpf's messages" },
	{ "json", OPT_JSON, NULL, "show: print one JSON document" },
	{ "brief", OPT_BRIEF, NULL, "show: leave out the histograms" },
	{ "stream", OPT_STREAM, "ID", "show: only this stream" },
	{ "clear", OPT_CLEAR, NULL, "show: then start all counts afresh" },
	{ 0 },
};

struct request {
	struct probes_options start;
	const char *binaries[MAX_BINARIES];
	bool json, brief, clear;
	uint64_t stream;
	const char *start_flag, *show_flag; /* one of each that was given */
};

static void parse_option(struct request *request, int key)
{
	struct probes_options *start = &request->start;
	const char *name = options[key - CLI_LONG_ONLY].name;

	if (key < OPT_JSON)
		request->start_flag = name;
	else
		request->show_flag = name;

	switch (key) {
	case OPT_SAMPLE:
		start->sample_every =
			cli_number(1, (1 << PROF_SAMPLE_BITS) - 1);
		start->thin = false;
		break;
	case OPT_BINARY:
		if (start->nr_binaries == MAX_BINARIES)
			cli_usage_error("--binary: over the limit of %d files",
					MAX_BINARIES);
		start->binaries[start->nr_binaries++] = optarg;
		break;
	case OPT_STREAMS:
		start->streams = cli_number(1, 4096);
		break;
	case OPT_IN_FLIGHT:
		start->in_flight = cli_number(1, 1 << 22);
		break;
	case OPT_VERBOSE:
		start->verbose = true;
		break;
	case OPT_JSON:
		request->json = true;
		break;
	case OPT_BRIEF:
		request->brief = true;
		break;
	case OPT_STREAM:
		request->stream = cli_number(1, UINT64_MAX);
		break;
	case OPT_CLEAR:
		request->clear = true;
		break;
	}
}

static int read_error(int err)
{
	if (err == -ENOENT)
		return cli_error("the probes do not run; 'sudo profring stages start' starts them");
	if (err == -EACCES || err == -EPERM)
		return cli_error("reading the probes needs root: use sudo");
	if (err == -ENOPKG)
		return cli_error("%s", probes_lack_build());
	if (err == -EPROTO)
		return cli_error("another version started the probes: stop them and start them again");
	return cli_errno(err, "cannot read the probes");
}

static void print_text(const struct prof_timings *timings,
		       const struct probes_state *state, bool histograms)
{
	if (state->sample_every == 1)
		printf("Timing every buffer");
	else
		printf("Timing one buffer in %u", state->sample_every);
	printf(", %s the module's doorbells. Dropped by the probes: %" PRIu64
	       ".\n",
	       state->module_doorbells ? "with" : "without", state->dropped);
	if (state->dropped)
		puts("Make room with 'show --clear', or start with a higher --max-streams.");
	if (state->missed_doorbells)
		printf("Doorbells missed, as they interrupted another: %" PRIu64
		       ".\n",
		       state->missed_doorbells);
	if (state->estimated)
		printf("Sampled buffers estimated from others, as they came too fast to time: %" PRIu64
		       ".\n",
		       state->estimated);
	if (!timings->count)
		puts("No buffer has been seen yet.");
	prof_timings_print(stdout, timings, histograms);
}

static int print_json(const struct prof_timings *timings,
		      const struct probes_state *state)
{
	return cli_print_json(json_pack("{si sb sI sI sI so}", "sample",
					state->sample_every, "module_doorbells",
					state->module_doorbells, "dropped",
					(json_int_t)state->dropped,
					"missed_doorbells",
					(json_int_t)state->missed_doorbells,
					"estimated",
					(json_int_t)state->estimated, "streams",
					prof_timings_json(timings)));
}

static int show(const struct request *request)
{
	struct probes_state state;
	struct prof_timings all, shown;
	int status = CLI_OK, err;

	err = probes_read(&all, &state);
	if (err)
		return read_error(err);
	shown = all;
	if (request->stream)
		shown = (struct prof_timings){
			prof_timings_find(&all, request->stream), 1
		};

	if (request->stream && !shown.streams)
		status = cli_error("the probes have not seen stream %" PRIu64,
				   request->stream);
	else if (request->json)
		status = print_json(&shown, &state);
	else
		print_text(&shown, &state, !request->brief);
	prof_timings_free(&all);

	if (status || !request->clear || fflush(stdout))
		return status;
	err = probes_clear();
	return err ? read_error(err) : CLI_OK;
}

static int run_stages(int argc, char **argv)
{
	struct request request = {
		.start = { .sample_every = 16,
			   .thin = true,
			   .streams = 128,
			   .in_flight = 32768,
			   .binaries = request.binaries },
	};
	bool starts, shows;
	const char *action;
	int key;

	while ((key = cli_next_option(argc, argv)) >= 0)
		parse_option(&request, key);
	if (optind == argc)
		cli_usage_error("say what to do: start, show or stop");
	action = argv[optind++];
	cli_no_operands(argc, argv);

	starts = !strcmp(action, "start");
	shows = !strcmp(action, "show");
	if (!starts && !shows && strcmp(action, "stop") != 0)
		cli_usage_error("'%s' is not one of start, show, stop", action);
	if (request.start_flag && !starts)
		cli_usage_error("'--%s' is for 'start'", request.start_flag);
	if (request.show_flag && !shows)
		cli_usage_error("'--%s' is for 'show'", request.show_flag);

	if (starts)
		return probes_start(&request.start);
	return shows ? show(&request) : probes_stop();
}

static const struct cli_command stages_command = {
	.name = "stages",
	.summary = "Time each stage of a buffer's journey with BPF",
	.usage = "start|show|stop [OPTION]...",
	.details =
		"'start' pins the probes under " PIN_DIR ". They time every\n"
		"process, running or yet to start, that uses this command's libprofring.so.\n"
		"Stop them before unloading the module.\n",
	.options = options,
	.run = run_stages,
};

CLI_COMMAND(stages_command);
