// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/map.h"
#include "format/journal.h"
#include "sink/file.h"
#include "sink/flight.h"
#include "sink/origin.h"
#include "sink/sink.h"

struct prof_sink {
	uint64_t id;
	uint32_t lanes;
	struct prof_parent *parent;
	struct prof_bytes description;
	struct prof_file *file; /* has a lock of its own, taken second */

	pthread_mutex_t lock; /* over the rest */
	struct prof_journal journal;
	struct prof_flight *flight;
	struct prof_map names; /* the hash of each that has been kept */
	uint64_t runs;
};

static int no_memory(void)
{
	return prof_fail(-ENOMEM, "out of memory for the stream's capture");
}

static void describe(struct prof_sink *sink,
		     const struct prof_sink_config *config)
{
	const struct prof_shape *shape = &config->layout->shape;
	const struct prof_capture_stream stream = {
		.kinds = config->kinds,
		.nr_kinds = shape->kinds,
		.device = config->device,
		.clock = shape->clock,
		.tick_hz = shape->tick_hz,
		.link = shape->flags & PROF_SHAPE_COPY ? PROF_LINK_COPY :
							 PROF_LINK_SHARED,
		.wait = config->wait,
		.mode = config->mode,
		.queues = shape->queues,
		.shards = shape->shards,
		.ready_slots = shape->ready_slots,
		.start_index = shape->start_index,
		.keep_bytes = config->keep_bytes,
	};

	sink->description.id = sink->id;
	prof_origin_describe(&sink->description, &stream);
}

static int open_file(struct prof_sink *sink,
		     const struct prof_sink_config *config)
{
	uint32_t flags = 0;
	int err;

	if (config->numbered)
		flags = PROF_FILE_NUMBERED;
	else if (config->overwrite)
		flags = PROF_WRITER_OVERWRITE;
	err = prof_file_open(config->output, flags, &sink->file);
	if (!err)
		err = prof_file_bytes(sink->file, &sink->description);
	if (!err && config->numbered)
		sink->parent = prof_parent_greet(sink->id, config->device,
						 prof_file_path(sink->file),
						 config->memory_fd);
	return err;
}

int prof_sink_open(const struct prof_sink_config *config,
		   struct prof_sink **out)
{
	struct prof_sink *sink = calloc(1, sizeof(*sink));
	int err;

	if (!sink)
		return no_memory();
	sink->id = config->layout->id;
	sink->lanes = config->layout->lanes;
	pthread_mutex_init(&sink->lock, NULL);
	describe(sink, config);
	if (config->keep_bytes)
		sink->flight = prof_flight_new(sink->id, config->keep_bytes);

	if (sink->description.failed || (config->keep_bytes && !sink->flight))
		err = no_memory();
	else
		err = prof_journal_init(&sink->journal, config->journal,
					config->layout->shape.journal_size,
					&sink->description);
	if (!err && config->output)
		err = open_file(sink, config);
	if (err)
		prof_sink_cancel(sink);
	else
		*out = sink;
	return err;
}

const char *prof_sink_path(const struct prof_sink *sink)
{
	return sink->file ? prof_file_path(sink->file) : NULL;
}

/* Frees @chunk. @kept says whether the flight recorder, if any, has it. */
static int emit(struct prof_sink *sink, struct prof_bytes *chunk, bool kept)
{
	int err = sink->file ? prof_file_bytes(sink->file, chunk) : 0;

	if (!err && (!kept || chunk->failed))
		err = no_memory();
	prof_bytes_free(chunk);
	return err;
}

/* Long names leave half of the journal to the others, and then go in cut. */
static void journal_name(struct prof_sink *sink, const struct prof_bytes *whole,
			 const char *table, uint64_t value, const char *name)
{
	struct prof_journal *journal = &sink->journal;
	struct prof_bytes cut = { .id = sink->id };
	char text[PROF_MAX_NAME + 1];

	if (strlen(name) <= PROF_MAX_NAME ||
	    journal->used + whole->size <= journal->room / 2) {
		prof_journal_add(journal, whole);
		return;
	}
	prof_encode_name(&cut, table, value,
			 prof_stored_label(text, PROF_MAX_NAME, name));
	prof_journal_add(journal, &cut);
	prof_bytes_free(&cut);
}

int prof_sink_name(struct prof_sink *sink, const char *table, uint64_t value,
		   const char *name)
{
	struct prof_bytes chunk = { .id = sink->id };
	uint64_t hash = prof_hash_text(name);
	uint64_t *last;
	int err = 0;

	pthread_mutex_lock(&sink->lock);
	last = prof_map_insert(&sink->names, prof_hash_text(table), value);
	if (!last) {
		err = no_memory();
	} else if (*last != hash) {
		prof_encode_name(&chunk, table, value, name);
		journal_name(sink, &chunk, table, value, name);
		err = emit(sink, &chunk,
			   !sink->flight ||
				   prof_flight_name(sink->flight, &chunk));
		*last = err ? 0 : hash;
	}
	pthread_mutex_unlock(&sink->lock);
	return err;
}

int prof_sink_clock(struct prof_sink *sink, const struct prof_clock_pair *pair)
{
	struct prof_bytes chunk = { .id = sink->id };

	pthread_mutex_lock(&sink->lock);
	prof_journal_clock(&sink->journal, pair);
	if (sink->flight)
		prof_flight_clock(sink->flight, pair);
	pthread_mutex_unlock(&sink->lock);
	if (!sink->file)
		return 0;
	prof_encode_clock(&chunk, pair);
	return emit(sink, &chunk, true);
}

int prof_sink_run_begin(struct prof_sink *sink, uint64_t run, uint64_t serial,
			uint32_t token, uint32_t kinds)
{
	const struct prof_journal_run entry = {
		.run = run,
		.serial = serial,
		.begin_ns = prof_host_clock(PROF_CLOCK_MONOTONIC),
		.token = token,
		.kinds = kinds,
	};
	struct prof_bytes chunk = { .id = sink->id };
	bool kept;

	if (sink->file || sink->flight)
		prof_encode_run_begin(&chunk, run, serial, kinds,
				      entry.begin_ns);
	pthread_mutex_lock(&sink->lock);
	sink->runs = MAX(sink->runs, serial);
	prof_journal_run_begin(&sink->journal, &entry);
	kept = !sink->flight ||
	       prof_flight_run(sink->flight, serial, &chunk, false);
	pthread_mutex_unlock(&sink->lock);
	return emit(sink, &chunk, kept);
}

int prof_sink_buffer(struct prof_sink *sink, const struct prof_buffer *buffer)
{
	int err = 0;

	if (sink->file)
		err = prof_file_buffer(sink->file, sink->id, buffer);
	if (!err && sink->flight) {
		pthread_mutex_lock(&sink->lock);
		prof_flight_buffer(sink->flight, buffer);
		pthread_mutex_unlock(&sink->lock);
	}
	return err;
}

int prof_sink_run_end(struct prof_sink *sink, const struct prof_ledger *ledger,
		      const struct prof_counts *lanes)
{
	struct prof_bytes chunk = { .id = sink->id };
	bool kept = true;
	int err;

	if (sink->file || sink->flight)
		prof_encode_run_end(&chunk, PROF_FRAME_RUN_END, ledger,
				    prof_host_clock(PROF_CLOCK_MONOTONIC),
				    lanes, sink->lanes);
	if (sink->flight) {
		pthread_mutex_lock(&sink->lock);
		kept = prof_flight_run(sink->flight, ledger->serial, &chunk,
				       true);
		pthread_mutex_unlock(&sink->lock);
	}
	err = emit(sink, &chunk, kept);
	if (err)
		return err;

	/* Only now: until the ledger is in the file, salvage must supply it. */
	pthread_mutex_lock(&sink->lock);
	prof_journal_run_end(&sink->journal, ledger->serial);
	pthread_mutex_unlock(&sink->lock);
	return 0;
}

int prof_sink_dump(struct prof_sink *sink, const char *path, bool overwrite)
{
	struct prof_bytes bytes = { .id = sink->id };
	struct prof_file *file;
	int err;

	if (!sink->flight)
		return prof_fail(-EINVAL,
				 "the stream has no flight recorder: open it with keep_bytes");
	err = prof_file_open(path, overwrite ? PROF_WRITER_OVERWRITE : 0,
			     &file);
	if (err)
		return err;

	/* A copy, so that the drain never waits for the disk. */
	prof_bytes_add(&bytes, sink->description.data, sink->description.size);
	pthread_mutex_lock(&sink->lock);
	prof_flight_snapshot(sink->flight, &bytes);
	prof_encode_close(&bytes, PROF_FRAME_CLOSE, PROF_UNKNOWN, sink->runs);
	pthread_mutex_unlock(&sink->lock);

	err = prof_file_bytes(file, &bytes);
	prof_bytes_free(&bytes);
	if (!err)
		return prof_file_close(file);
	prof_file_cancel(file);
	return err;
}

static void destroy(struct prof_sink *sink, int err)
{
	prof_parent_leave(sink->parent, err);
	prof_map_free(&sink->names);
	prof_flight_free(sink->flight);
	prof_bytes_free(&sink->description);
	pthread_mutex_destroy(&sink->lock);
	free(sink);
}

int prof_sink_close(struct prof_sink *sink, uint64_t unattributed)
{
	int err = 0;

	if (sink->file) {
		/* The description again, as all is lost without it. */
		prof_encode_close(&sink->description, PROF_FRAME_CLOSE,
				  unattributed, sink->runs);
		prof_file_bytes(sink->file, &sink->description);
		err = prof_file_close(sink->file);
	}
	destroy(sink, err);
	return err;
}

void prof_sink_cancel(struct prof_sink *sink)
{
	if (sink->file)
		prof_file_cancel(sink->file);
	destroy(sink, -ECANCELED);
}

void prof_sink_disown(struct prof_sink *sink)
{
	if (sink->file)
		prof_file_disown(sink->file);
	prof_parent_disown(sink->parent);
}
