// SPDX-License-Identifier: MIT
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/atomic.h"
#include "base/error.h"
#include "base/map.h"
#include "format/journal.h"
#include "sink/flight.h"
#include "sink/noted.h"
#include "sink/origin.h"
#include "sink/spool.h"
#include "stream/sink.h"

struct kept_path {
	struct kept_path *next;
	char text[];
};

struct prof_sink {
	uint64_t id;
	uint32_t lanes;
	struct prof_parent *parent;
	struct prof_bytes description;
	struct prof_flight *flight; /* has a lock of its own, taken second */
	struct prof_spool spool;
	const char *device;
	int memory_fd;
	struct kept_path *paths;
	uint64_t unattributed; /* buffers, as of the switch that is in line */
	bool lines_up; /* there is an output, or can be */
	const char *path; /* null with no output */
	bool lasts; /* the output is a file, which salvage can be read with */
	void (*wake)(void *context);
	void *context;

	pthread_mutex_t lock; /* over the rest; never held across a write */
	struct prof_journal journal;
	struct prof_noted noted;
	uint64_t unwritten; /* names in line for the output */
	size_t lent_from; /* where the journal has those alone, or 0 */
	struct prof_bytes cut_names; /* to take their place once written */
	int error; /* the first that kept something out of the line */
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

/* Its name goes to the head of the sink's paths. */
static int open_output(struct prof_sink *sink, const struct prof_target *target,
		       struct prof_output **out)
{
	int err = prof_output_open(target, &sink->spool.preface, out);
	struct kept_path *path;
	size_t size;

	if (err)
		return err;
	size = strlen(prof_output_path(*out)) + 1;
	path = malloc(sizeof(*path) + size);
	if (!path) {
		prof_output_cancel(*out);
		return no_memory();
	}
	memcpy(path->text, prof_output_path(*out), size);
	path->next = sink->paths;
	sink->paths = path;
	return 0;
}

/* Wholly before the old one is freed, which a forked child must not find. */
static void use_output(struct prof_sink *sink, struct prof_output *output)
{
	prof_set_release(&sink->spool.output, output);
	prof_set_release(&sink->path, output ? sink->paths->text : NULL);
}

static void greet(struct prof_sink *sink, const struct prof_target *target)
{
	if (target->flags & PROF_FILE_NUMBERED)
		prof_set_release(&sink->parent,
				 prof_parent_greet(sink->id, sink->device,
						   sink->path,
						   sink->memory_fd));
}

static int open_file(struct prof_sink *sink, const struct prof_target *target)
{
	struct prof_output *output;
	int err = open_output(sink, target, &output);

	if (err)
		return err;
	use_output(sink, output);
	sink->lasts = prof_output_lasts(output);
	greet(sink, target);
	return 0;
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
	sink->device = config->device;
	sink->memory_fd = config->memory_fd;
	sink->lines_up = config->output.path || config->switchable;
	sink->lasts = config->switchable;
	sink->spool.stray_error = config->switchable ? -ESHUTDOWN : 0;
	prof_preface_init(&sink->spool.preface, &sink->description);
	sink->wake = config->wake;
	sink->context = config->context;
	pthread_mutex_init(&sink->lock, NULL);
	describe(sink, config);
	if (sink->description.failed)
		err = no_memory();
	else
		err = prof_journal_init(&sink->journal, config->journal,
					config->layout->shape.journal_size,
					&sink->description);
	if (!err && config->keep_bytes)
		err = prof_flight_new(sink->id, sink->lanes, config->keep_bytes,
				      &sink->flight);
	if (!err && config->output.path)
		err = open_file(sink, &config->output);
	if (err)
		prof_sink_cancel(sink);
	else
		*out = sink;
	return err;
}

const char *prof_sink_path(const struct prof_sink *sink)
{
	return prof_get_acquire(&sink->path);
}

bool prof_sink_work(struct prof_sink *sink)
{
	return prof_spool_work(&sink->spool);
}

void prof_sink_post(struct prof_sink *sink, struct prof_request *request)
{
	if (prof_spool_post(&sink->spool, request))
		sink->wake(sink->context);
}

/*
 * Frees @chunks. @kept says whether the flight recorder, if any, has them.
 * Returns as prof_spool_note(), for announce() once the lock has been dropped.
 */
static int line_up(struct prof_sink *sink, struct prof_bytes *chunks, bool kept,
		   prof_written_fn *written, uint64_t value)
{
	int ret = chunks->failed || !kept ? no_memory() : 0;

	if (!sink->lines_up) {
		prof_bytes_free(chunks);
		return ret;
	}
	ret = prof_spool_note(&sink->spool, chunks, written, sink, value);
	if (ret < 0 && !sink->error)
		sink->error = ret;
	return ret;
}

static int announce(struct prof_sink *sink, int ret)
{
	if (ret > 0)
		sink->wake(sink->context);
	return MIN(ret, 0);
}

static void part_written(void *context, uint64_t segment, int err)
{
	if (!err)
		prof_set((uint64_t *)(uintptr_t)segment,
			 prof_sink_segment(context));
}

int prof_sink_part(struct prof_sink *sink, struct prof_bytes *chunks,
		   uint64_t *segment)
{
	int ret;

	pthread_mutex_lock(&sink->lock);
	ret = line_up(sink, chunks, true, segment ? part_written : NULL,
		      (uintptr_t)segment);
	pthread_mutex_unlock(&sink->lock);
	return announce(sink, ret);
}

int prof_sink_chunks(struct prof_sink *sink, struct prof_bytes *chunks)
{
	return prof_sink_part(sink, chunks, NULL);
}

uint64_t prof_sink_backlog(struct prof_sink *sink)
{
	return prof_get(&sink->spool.note_bytes);
}

uint64_t prof_sink_segment(struct prof_sink *sink)
{
	return prof_get(&sink->spool.preface.segment);
}

uint64_t prof_sink_capped_size(struct prof_sink *sink)
{
	return prof_get(&sink->spool.preface.capped_size);
}

typedef int errand_fn(struct prof_sink *sink, const struct prof_target *target);

struct visit {
	struct prof_errand turn; /* first */
	struct prof_sink *sink;
	errand_fn *errand;
	const struct prof_target *target;
	int error;
	char message[PROF_MESSAGE_SIZE];
	sem_t done;
};

static void end_visit(struct prof_errand *turn)
{
	struct visit *visit = (struct visit *)turn;

	if (visit->errand)
		visit->error = visit->errand(visit->sink, visit->target);
	if (visit->error)
		strcpy(visit->message, prof_last_error());
	sem_post(&visit->done);
}

/*
 * Waits for all that is in line, and then for @errand, if any, to be run by
 * whoever writes. There may be no thread to do that but this.
 */
static int wait_for_output(struct prof_sink *sink, errand_fn *errand,
			   const struct prof_target *target)
{
	struct visit visit = { .turn.run = end_visit,
			       .sink = sink,
			       .errand = errand,
			       .target = target };
	int cancel;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	sem_init(&visit.done, 0, 0);
	prof_spool_errand(&sink->spool, &visit.turn);
	prof_sink_work(sink);
	while (sem_wait(&visit.done))
		;
	sem_destroy(&visit.done);
	pthread_setcancelstate(cancel, NULL);
	return visit.error ? prof_fail(visit.error, "%s", visit.message) : 0;
}

static int switch_output(struct prof_sink *sink,
			 const struct prof_target *target)
{
	struct prof_preface *preface = &sink->spool.preface;
	struct prof_output *old = sink->spool.output, *next = NULL;
	struct prof_bytes last = { .id = sink->id };
	uint64_t segment = preface->segment;
	int err = target ? open_output(sink, target, &next) : 0;

	if (err) {
		prof_set(&preface->segment, segment);
		return err;
	}
	use_output(sink, next);
	if (old) {
		prof_encode_close(&last, PROF_FRAME_CLOSE, sink->unattributed,
				  preface->runs);
		if (next && preface->segment) {
			prof_bytes_clear(&last);
			prof_preface_boundary(preface, &last, preface->segment,
					      PROF_BOUNDARY_END);
		}
		err = prof_output_close(old, &last);
		prof_bytes_free(&last);
	}
	prof_parent_leave(prof_swap(&sink->parent, NULL), err);
	if (next)
		greet(sink, target);
	return err;
}

int prof_sink_switch(struct prof_sink *sink, const struct prof_target *target,
		     uint64_t unattributed)
{
	sink->unattributed = unattributed;
	return wait_for_output(sink, switch_output, target);
}

static int rotate_output(struct prof_sink *sink,
			 const struct prof_target *unused)
{
	return prof_output_rotate(sink->spool.output);
}

int prof_sink_rotate(struct prof_sink *sink)
{
	return wait_for_output(sink, rotate_output, NULL);
}

static size_t room_for_names(const struct prof_sink *sink)
{
	size_t room = sink->journal.room;

	return sink->lasts ? room - room / 4 : room;
}

/* With no name left in line, the journal has its last quarter back. */
static void settle_names(struct prof_sink *sink)
{
	if (sink->unwritten)
		return;
	if (sink->lent_from)
		prof_journal_rewind(&sink->journal, sink->lent_from);
	sink->lent_from = 0;
	prof_noted_add(&sink->noted, &sink->journal, room_for_names(sink),
		       &sink->cut_names);
	prof_bytes_free(&sink->cut_names);
}

static void name_written(void *context, uint64_t value, int err)
{
	struct prof_sink *sink = context;

	pthread_mutex_lock(&sink->lock);
	sink->unwritten--;
	settle_names(sink);
	pthread_mutex_unlock(&sink->lock);
}

/*
 * Long names leave half of the journal to the others, and then go in cut. All
 * leave a quarter to those that are on their way to a file, which stay there
 * whole until they have arrived. False if even that is full.
 */
static bool journal_name(struct prof_sink *sink, const struct prof_bytes *whole,
			 const char *table, uint64_t value, const char *name,
			 uint64_t since_ns)
{
	struct prof_journal *journal = &sink->journal;
	size_t room = room_for_names(sink);
	size_t used = sink->lent_from ?: journal->used;
	struct prof_bytes *cut = &sink->cut_names;
	size_t before = cut->size;
	char text[PROF_MAX_NAME + 1];

	if (!sink->lent_from &&
	    used + whole->size <=
		    (strlen(name) > PROF_MAX_NAME ? journal->room / 2 : room)) {
		prof_noted_add(&sink->noted, journal, room, whole);
		return true;
	}
	cut->id = sink->id;
	prof_encode_name(cut, table, value,
			 prof_stored_label(text, PROF_MAX_NAME, name),
			 since_ns);
	if (used + cut->size > room && !since_ns)
		cut->size = before;
	if (!sink->lasts)
		return true;
	sink->lent_from = used;
	return prof_journal_add(journal, whole);
}

int prof_sink_name(struct prof_sink *sink, const char *table, uint64_t value,
		   const char *name)
{
	struct prof_bytes chunk = { .id = sink->id };
	uint64_t hash = prof_hash_text(name);
	bool safe = true;
	uint64_t *last;
	int ret = 0;

	pthread_mutex_lock(&sink->lock);
	last = prof_map_insert(&sink->names, prof_hash_text(table), value);
	if (!last) {
		ret = no_memory();
	} else if (*last != hash) {
		uint64_t since_ns =
			*last ? prof_host_clock(PROF_CLOCK_MONOTONIC) : 0;

		prof_encode_name(&chunk, table, value, name, since_ns);
		safe = journal_name(sink, &chunk, table, value, name, since_ns);
		ret = line_up(sink, &chunk,
			      !sink->flight ||
				      prof_flight_name(sink->flight, &chunk),
			      sink->lasts ? name_written : NULL, 0);
		sink->unwritten += sink->lasts && ret >= 0;
		settle_names(sink);
		*last = ret < 0 ? !!since_ns : hash;
	}
	pthread_mutex_unlock(&sink->lock);
	ret = announce(sink, ret);
	if (!ret && !safe)
		wait_for_output(sink, NULL, NULL);
	return ret;
}

int prof_sink_clock(struct prof_sink *sink, const struct prof_clock_pair *pair)
{
	struct prof_bytes chunk = { .id = sink->id };

	pthread_mutex_lock(&sink->lock);
	prof_journal_clock(&sink->journal, pair);
	pthread_mutex_unlock(&sink->lock);
	if (sink->flight)
		prof_flight_clock(sink->flight, pair);
	if (!sink->lines_up)
		return 0;
	prof_encode_clock(&chunk, pair);
	return prof_sink_chunks(sink, &chunk);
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
	int ret;

	if (sink->lines_up || sink->flight)
		prof_encode_run_begin(&chunk, run, serial, kinds,
				      entry.begin_ns);
	kept = !sink->flight ||
	       prof_flight_run_begin(sink->flight, serial, &chunk);
	pthread_mutex_lock(&sink->lock);
	sink->runs = MAX(sink->runs, serial);
	prof_journal_run_begin(&sink->journal, &entry);
	ret = line_up(sink, &chunk, kept, NULL, 0);
	pthread_mutex_unlock(&sink->lock);
	return announce(sink, ret);
}

void prof_sink_keep(struct prof_sink *sink, const struct prof_buffer *buffer)
{
	if (sink->flight && prof_get(&sink->spool.stray_error))
		prof_flight_pass(sink->flight, buffer);
	else if (sink->flight)
		prof_flight_buffer(sink->flight, buffer);
}

void prof_sink_feed(struct prof_sink *sink)
{
	prof_set(&sink->spool.stray_error, 0);
}

/* Until the ledger is in the file, salvage must supply it. */
static void ledger_written(void *context, uint64_t serial, int err)
{
	struct prof_sink *sink = context;

	if (err)
		return;
	pthread_mutex_lock(&sink->lock);
	prof_journal_run_end(&sink->journal, serial);
	pthread_mutex_unlock(&sink->lock);
}

int prof_sink_run_end(struct prof_sink *sink, const struct prof_ledger *ledger,
		      const struct prof_counts *lanes)
{
	struct prof_bytes chunk = { .id = sink->id };
	bool kept;
	int ret;

	if (sink->lines_up || sink->flight)
		prof_encode_run_end(&chunk, PROF_FRAME_RUN_END, ledger,
				    prof_host_clock(PROF_CLOCK_MONOTONIC),
				    lanes, sink->lanes);
	kept = !sink->flight ||
	       prof_flight_run_end(sink->flight, ledger->serial, &chunk);
	pthread_mutex_lock(&sink->lock);
	ret = line_up(sink, &chunk, kept, ledger_written, ledger->serial);
	if (!ret && !sink->lines_up)
		prof_journal_run_end(&sink->journal, ledger->serial);
	pthread_mutex_unlock(&sink->lock);
	return MIN(ret, 0);
}

int prof_sink_dump(struct prof_sink *sink, const struct prof_target *target,
		   struct prof_bytes *parts)
{
	struct prof_bytes last = { .id = sink->id };
	struct prof_preface preface;
	struct prof_output *output;
	uint64_t runs = 0;
	int err;

	if (!sink->flight)
		return prof_fail(-EINVAL,
				 "the stream has no flight recorder: open it with keep_bytes");
	prof_preface_init(&preface, &sink->description); /* and left empty */
	err = prof_output_open(target, &preface, &output);
	if (err)
		return err;
	err = prof_flight_dump(sink->flight, output, parts, &runs);
	if (err) {
		prof_output_cancel(output);
		return err;
	}
	prof_encode_close(&last, PROF_FRAME_CLOSE, PROF_UNKNOWN, runs);
	err = prof_output_close(output, &last);
	prof_bytes_free(&last);
	return err;
}

static void destroy(struct prof_sink *sink, int err)
{
	prof_parent_leave(sink->parent, err);
	prof_preface_free(&sink->spool.preface);
	for (struct kept_path *path; (path = sink->paths); free(path))
		sink->paths = path->next;
	prof_map_free(&sink->names);
	prof_flight_free(sink->flight);
	prof_bytes_free(&sink->cut_names);
	prof_bytes_free(&sink->noted.chunks);
	prof_bytes_free(&sink->description);
	pthread_mutex_destroy(&sink->lock);
	free(sink);
}

int prof_sink_close(struct prof_sink *sink, uint64_t unattributed)
{
	struct prof_bytes last = { .id = sink->id };
	int err = 0;

	while (prof_sink_work(sink))
		;
	if (sink->spool.output) {
		prof_encode_close(&last, PROF_FRAME_CLOSE, unattributed,
				  sink->runs);
		err = prof_output_close(sink->spool.output, &last);
		prof_bytes_free(&last);
	}
	if (!err && sink->error)
		err = prof_fail(sink->error,
				"the capture lacks names or ledgers, for which there was no room while its output lagged");
	destroy(sink, err);
	return err;
}

void prof_sink_cancel(struct prof_sink *sink)
{
	if (sink->spool.output)
		prof_output_cancel(sink->spool.output);
	sink->spool.output = NULL;
	prof_sink_work(sink);
	destroy(sink, -ECANCELED);
}

void prof_sink_disown(struct prof_sink *sink)
{
	if (sink->spool.output)
		prof_output_disown(sink->spool.output);
	prof_parent_disown(sink->parent);
}
