// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "ctl/show.h"
#include "figure.h"

#define for_each_stream(stream, peer)                                     \
	for ((stream) = (peer)->streams;                                  \
	     (stream) && (stream) < (peer)->streams + (peer)->nr_streams; \
	     (stream)++)

static const char *state_name(uint32_t state)
{
	if (state & PROF_CONTROL_WRITING)
		return "recording";
	return state & PROF_CONTROL_ON ? "flight" : "standby";
}

static uint32_t state_of(const struct peer *peer)
{
	const struct prof_control_reply *stream;
	uint32_t state = peer->nr_streams ? 0 : peer->state;

	for_each_stream(stream, peer) state |= stream->state;
	return state;
}

static void show_stream(const struct prof_control_reply *stream)
{
	char runs[FIGURE_SIZE], delivered[FIGURE_SIZE], lost[FIGURE_SIZE];

	printf("  %s", stream->state & PROF_CONTROL_SPANS ? "spans" : "stream");
	if (stream->id) {
		printf(" %" PRIu64 " on ", stream->id);
		prof_text_print(stdout, stream->device, sizeof(stream->device));
	}
	printf(": %s", state_name(stream->state));
	if (*stream->text) {
		fputs(" to ", stdout);
		prof_text_print(stdout, stream->text, sizeof(stream->text));
	}
	if (stream->runs)
		printf("; %s runs, %s records delivered, %s lost",
		       format_count(runs, stream->runs),
		       format_count(delivered, stream->delivered),
		       format_count(lost, stream->lost));
	if (stream->dumps || stream->skipped_dumps)
		printf("; slow runs: %" PRIu64 " dumps, %" PRIu64 " skipped",
		       stream->dumps, stream->skipped_dumps);
	putchar('\n');
}

void show_status(const struct peer *peer)
{
	const struct prof_control_reply *stream;

	printf("%d: %s%s\n", peer->pid, state_name(state_of(peer)),
	       peer->nr_streams ? "" : ", with no stream or span yet");
	for_each_stream(stream, peer) show_stream(stream);
}

static void show_file(const struct peer *peer,
		      const struct prof_control_reply *stream, uint32_t command)
{
	bool whole = command == PROF_CONTROL_STOP ||
		     command == PROF_CONTROL_DUMP;

	cli_note("%d %s %s", peer->pid, whole ? "wrote" : "writes",
		 stream->text);
	if (command == PROF_CONTROL_STOP && stream->open_runs)
		cli_note("%d: runs that had not ended, and are unknown there: %" PRIu64,
			 peer->pid, stream->open_runs);
}

void show_outcome(const struct peer *peer, uint32_t command)
{
	const struct prof_control_reply *stream;
	bool any = false;

	for_each_stream(stream, peer)
	{
		if (*stream->text)
			show_file(peer, stream, command);
		any |= *stream->text;
	}
	if (any || peer->error)
		return;
	if (peer->ended)
		cli_note("%d has ended", peer->pid);
	else if (command == PROF_CONTROL_STOP && peer->nr_streams)
		cli_note("%d is in standby", peer->pid);
	else if (command == PROF_CONTROL_STOP)
		cli_note("%d wrote nothing: no stream or span was on",
			 peer->pid);
	else if (peer->nr_streams)
		cli_note("%d keeps a flight recorder", peer->pid);
	else
		cli_note("%d records from its first stream or span", peer->pid);
}

static json_t *text_or_null(const char *text)
{
	return text && *text ? prof_text_json(text, SIZE_MAX) : json_null();
}

static json_t *stream_json(const struct prof_control_reply *stream)
{
	return json_pack("{s:o, s:o, s:b, s:s, s:b, s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:o}",
			 "id",
			 stream->id ? prof_count_json(stream->id) : json_null(),
			 "device", text_or_null(stream->device), "spans",
			 stream->state & PROF_CONTROL_SPANS, "state",
			 state_name(stream->state), "on",
			 stream->state & PROF_CONTROL_ON, "output",
			 text_or_null(stream->text), "can_dump",
			 stream->state & PROF_CONTROL_KEPT, "runs",
			 prof_count_json(stream->runs), "open_runs",
			 prof_count_json(stream->open_runs), "delivered",
			 prof_count_json(stream->delivered), "lost",
			 prof_count_json(stream->lost), "dumps",
			 prof_count_json(stream->dumps), "skipped_dumps",
			 prof_count_json(stream->skipped_dumps));
}

/* Gives @list back, or null if @item could not be added. */
static json_t *append(json_t *list, json_t *item)
{
	if (!json_array_append_new(list, item))
		return list;
	json_decref(list);
	return NULL;
}

static json_t *peer_json(const struct peer *peer)
{
	const struct prof_control_reply *stream;
	json_t *streams = json_array();

	for_each_stream(stream, peer)
		streams = append(streams, stream_json(stream));
	return json_pack("{s:i, s:s?, s:o, s:o}", "pid", peer->pid, "state",
			 peer->error || peer->ended ?
				 NULL :
				 state_name(state_of(peer)),
			 "error", text_or_null(peer->error), "streams",
			 streams);
}

json_t *show_json(const struct peers *peers)
{
	json_t *list = json_array();

	for (size_t i = 0; i < peers->count; i++)
		list = append(list, peer_json(&peers->all[i]));
	return json_pack("{s:o}", "processes", list);
}
