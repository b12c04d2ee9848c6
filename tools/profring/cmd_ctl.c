// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include <profring/profring.h>

#include "cli.h"
#include "ctl/files.h"
#include "ctl/show.h"
#include "parse.h"
#include "record/segments.h"

#define STATUS 0
/* Long enough to dump a large flight recorder to a slow disk. */
#define ANSWER_NS (600 * 1000000000ULL)

enum {
	OPT_FOR = CLI_LONG_ONLY,
	OPT_COMPRESS,
	OPT_ROTATE,
	OPT_KEEP,
	OPT_APPEND,
	OPT_FORCE,
	OPT_JSON
};

static const struct cli_option options[] = {
	{ "output", 'o', "FILE",
	  "The capture, or a folder; further streams get FILE.PID.N" },
	{ "for", OPT_FOR, "TIME", "With start: stop again after this long" },
	{ "compress", OPT_COMPRESS, NULL, "Compress it, in format 2" },
	{ "rotate", OPT_ROTATE, "SIZE|TIME",
	  "With start: make FILE a folder of segments" },
	{ "keep", OPT_KEEP, "SIZE",
	  "Drop the oldest segments to stay within this" },
	{ "append", OPT_APPEND, NULL, "Add to the folder's segments" },
	{ "force", OPT_FORCE, NULL, "Overwrite FILE" },
	{ "json", OPT_JSON, NULL, "Print each process's answer as JSON" },
	{ NULL, 0, NULL, NULL },
};

static const char *const commands[] = {
	[STATUS] = "status",
	[PROF_CONTROL_START] = "start",
	[PROF_CONTROL_STOP] = "stop",
	[PROF_CONTROL_DUMP] = "dump",
	[PROF_CONTROL_ROTATE] = "rotate",
};

struct control {
	struct prof_control_request request;
	struct segments segments;
	struct files files;
	struct peers peers;
	pid_t *pids;
	size_t nr_pids;
	bool json;
};

static const struct peers *interruptible;

static void parse_operands(struct control *control, int count, char **words)
{
	uint32_t *command = &control->request.command;

	while (count && *command < ARRAY_SIZE(commands) &&
	       strcmp(words[count - 1], commands[*command]) != 0)
		++*command;
	if (count < 2 || *command == ARRAY_SIZE(commands))
		cli_usage_error("name one pid or more, and then status, start, stop, dump or rotate");
	control->nr_pids = count - 1;
	control->pids = ctl_grow(NULL, control->nr_pids, sizeof(pid_t));
	for (size_t i = 0; i < control->nr_pids; i++) {
		uint64_t pid;

		if (parse_number(words[i], &pid) || !pid || pid > INT_MAX)
			cli_usage_error("'%s' is not a pid", words[i]);
		control->pids[i] = (pid_t)pid;
	}
}

static void check_flags(const struct control *control)
{
	const struct prof_control_request *request = &control->request;
	const char *name = commands[request->command];

	segments_check(&control->segments, control->files.force);
	if (request->command != PROF_CONTROL_START &&
	    (request->for_ns || control->segments.rotate))
		cli_usage_error("--%s is for start, not %s",
				request->for_ns ? "for" : "rotate", name);
	if (control->files.name && (request->command == STATUS ||
				    request->command == PROF_CONTROL_STOP))
		cli_usage_error("%s takes no output", name);
	if (!control->files.name &&
	    (request->for_ns || request->flags || control->segments.rotate))
		cli_usage_error("name the capture with -o");
}

static void parse(struct control *control, int argc, char **argv)
{
	struct prof_control_request *request = &control->request;
	int key;

	while ((key = cli_next_option(argc, argv)) != -1) {
		if (key == 'o')
			control->files.name = cli_capture_path();
		if (key == OPT_FOR)
			request->for_ns = cli_time_ns(1, INT64_MAX);
		if (key == OPT_ROTATE)
			segments_take_rotate(&control->segments);
		if (key == OPT_KEEP)
			segments_take_keep(&control->segments);
		if (key == OPT_COMPRESS)
			request->flags |= PROF_CONTROL_COMPRESS;
		if (key == OPT_FORCE)
			request->flags |= PROF_CONTROL_OVERWRITE;
		control->segments.append |= key == OPT_APPEND;
		control->json |= key == OPT_JSON;
	}
	control->files.force = request->flags & PROF_CONTROL_OVERWRITE;
	parse_operands(control, argc - optind, argv + optind);
	check_flags(control);
}

static int prepare_folder(struct control *control)
{
	struct prof_control_request *request = &control->request;
	const struct segments *segments = &control->segments;

	if (prof_parse_time(segments->rotate, &request->rotate_ns))
		prof_parse_size(segments->rotate, &request->rotate_bytes);
	request->folder_bytes = segments->keep_bytes;
	return segments_prepare(segments, control->files.name,
				control->files.force, request->path);
}

/* One for each stream that will write, and always one, for a stream to come. */
static size_t files_needed(const struct peer *peer, uint32_t command)
{
	uint32_t mask = command == PROF_CONTROL_DUMP ? PROF_CONTROL_KEPT :
						       PROF_CONTROL_WRITING;
	size_t count = 0;

	for (size_t i = 0; i < peer->nr_streams; i++)
		count += command == PROF_CONTROL_START ||
			 peer->streams[i].state & mask;
	return MIN(MAX(count, 1), PROF_CONTROL_STREAMS);
}

/* Returns the name of the process's first file, if it has one. */
static char *ask(struct control *control, struct peer *peer)
{
	struct prof_control_request request = control->request;
	int fds[PROF_CONTROL_STREAMS];
	size_t count = 0;

	if (control->files.name && !control->segments.rotate)
		count = files_open(&control->files, peer,
				   files_needed(peer, request.command), fds,
				   request.path);
	peer_ask(peer, &request, fds, count);
	for (size_t i = 0; i < count; i++)
		close(fds[i]);
	return count ? strdup(request.path) : NULL;
}

static void stop_early(int number)
{
	for (size_t i = 0; i < interruptible->count; i++)
		shutdown(interruptible->all[i].socket, SHUT_WR);
}

static void hear_all(struct peers *peers, uint64_t ns)
{
	uint64_t deadline = prof_deadline(ns);

	for (size_t i = 0; i < peers->count; i++)
		peer_hear(&peers->all[i], deadline);
}

/* A signal from now on stops what is about to be started, once @old is restored. */
static void defer_interrupts(const struct peers *peers, sigset_t *old)
{
	struct sigaction action = { .sa_handler = stop_early,
				    .sa_flags = SA_RESETHAND };

	interruptible = peers;
	sigaddset(&action.sa_mask, SIGINT);
	sigaddset(&action.sa_mask, SIGTERM);
	sigprocmask(SIG_BLOCK, &action.sa_mask, old);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

/* A process that ends meanwhile has ended its capture too. */
static void await_stop(struct peers *peers, uint64_t for_ns)
{
	uint64_t deadline = prof_deadline(for_ns + ANSWER_NS);

	for (struct peer *peer = peers->all; peer < peers->all + peers->count;
	     peer++) {
		if (peer->error)
			continue;
		peer_hear(peer, deadline);
		if (!peer->ended)
			continue;
		free(peer->error);
		peer->error = NULL;
	}
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
}

/* All are asked before any is waited for, so that they act together. */
static void command(struct control *control)
{
	const struct prof_control_request *request = &control->request;
	struct peers *peers = &control->peers;
	char **awaited = ctl_grow(NULL, peers->count, sizeof(*awaited));
	sigset_t old;

	if (request->for_ns)
		defer_interrupts(peers, &old);
	for (size_t i = 0; i < peers->count; i++)
		awaited[i] = ask(control, &peers->all[i]);
	if (request->for_ns)
		sigprocmask(SIG_SETMASK, &old, NULL);
	hear_all(peers, ANSWER_NS);
	if (request->for_ns)
		await_stop(peers, request->for_ns);
	for (size_t i = 0; i < peers->count; i++) {
		if (request->command == PROF_CONTROL_START &&
		    !request->for_ns && !peers->all[i].error)
			continue;
		free(awaited[i]);
		awaited[i] = NULL;
	}
	files_finish(&control->files, awaited, peers->count);
	for (size_t i = 0; i < peers->count; i++)
		free(awaited[i]);
	free(awaited);
}

static int report(const struct control *control)
{
	const struct prof_control_request *request = &control->request;
	const struct peers *peers = &control->peers;
	int status = CLI_OK;

	for (const struct peer *peer = peers->all;
	     peer < peers->all + peers->count; peer++) {
		if (request->command != STATUS)
			show_outcome(peer, request->for_ns ? PROF_CONTROL_STOP :
							     request->command);
		else if (!control->json && !peer->error)
			show_status(peer);
		if (peer->error)
			status = cli_error("%d: %s", peer->pid, peer->error);
	}
	if (control->json && cli_print_json(show_json(peers)))
		return CLI_FAILED;
	return status;
}

static int run_ctl(int argc, char **argv)
{
	struct control control = { .request.version = PROF_CONTROL_VERSION };
	int status = CLI_OK;

	parse(&control, argc, argv);
	peers_find(&control.peers, control.pids, control.nr_pids);
	if (control.segments.rotate)
		status = prepare_folder(&control);
	if (!status && control.request.command != STATUS)
		command(&control);
	status = status ?: report(&control);
	peers_free(&control.peers);
	free(control.pids);
	return status;
}

static const struct cli_command ctl_command = {
	.name = "ctl",
	.summary =
		"Switch recording on or off in running processes, or dump them",
	.usage = "[OPTION]... PID... status|start|stop|dump|rotate",
	.details =
		"A PID that does not listen stands for its descendants that do.\n"
		"With no -o, start switches a flight recorder on, for dump to write.\n",
	.options = options,
	.run = run_ctl,
};

CLI_COMMAND(ctl_command);
