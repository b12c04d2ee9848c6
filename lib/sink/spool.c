// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/atomic.h"
#include "base/error.h"
#include "sink/spool.h"

/* Buffers are bounded by their pool, and the rest by this. */
#define MAX_NOTE_BYTES ((uint64_t)64 << 20)
/* A write ends after so much, to give its buffers back while they are wanted. */
#define BATCH_BYTES ((size_t)256 << 10)

#define ROLE_TAKEN 1U
#define ROLE_AGAIN 2U

struct note {
	struct prof_request request;
	struct prof_spool *spool;
	prof_written_fn *written;
	void *context;
	uint64_t value;
	size_t size;
	uint8_t chunks[];
};

bool prof_spool_post(struct prof_spool *spool, struct prof_request *request)
{
	struct prof_request *top = prof_get(&spool->posted);

	do
		request->next = top;
	while (!prof_cas(&spool->posted, &top, request));
	return !top;
}

static void errand_done(struct prof_request *request, int err)
{
	struct prof_errand *errand =
		prof_request_in(request, struct prof_errand);

	errand->run(errand);
}

bool prof_spool_errand(struct prof_spool *spool, struct prof_errand *errand)
{
	errand->request = (struct prof_request){ .done = errand_done };
	return prof_spool_post(spool, &errand->request);
}

static void note_done(struct prof_request *request, int err)
{
	struct note *note = prof_request_in(request, struct note);

	prof_sub(&note->spool->note_bytes, sizeof(*note) + note->size);
	if (note->written)
		note->written(note->context, note->value, err);
	free(note);
}

int prof_spool_note(struct prof_spool *spool, struct prof_bytes *chunks,
		    prof_written_fn *written, void *context, uint64_t value)
{
	bool full = prof_get(&spool->note_bytes) > MAX_NOTE_BYTES;
	struct note *note = NULL;

	if (!full && !chunks->failed)
		note = malloc(sizeof(*note) + chunks->size);
	if (note) {
		*note = (struct note){
			.request.done = note_done,
			.spool = spool,
			.written = written,
			.context = context,
			.value = value,
			.size = chunks->size,
		};
		memcpy(note->chunks, chunks->data, chunks->size);
		prof_add(&spool->note_bytes, sizeof(*note) + note->size);
	}
	prof_bytes_free(chunks);
	if (note)
		return prof_spool_post(spool, &note->request);
	if (full)
		return prof_fail(-ENOBUFS,
				 "the output has stalled, with 64 MiB of names and ledgers waiting for it");
	return prof_fail(-ENOMEM, "out of memory for the stream's capture");
}

static bool only_marks(const struct prof_request *request)
{
	return !request->buffer && request->done != note_done;
}

static size_t unwrap(struct prof_spool *spool, uint32_t index,
		     struct prof_request *request)
{
	struct prof_entry *entry = &spool->entries[index];
	struct prof_buffer_head *head = &spool->heads[index];

	if (request->buffer) {
		prof_encode_buffer(head, spool->preface.description->id,
				   request->buffer);
		*entry = (struct prof_entry){
			.part = { { head, sizeof(*head) },
				  { (void *)request->buffer->records,
				    prof_records_size(request->buffer) } }
		};
	} else {
		struct note *note = prof_request_in(request, struct note);

		*entry = (struct prof_entry){ .part = { { note->chunks,
							  note->size } } };
	}
	return prof_entry_size(entry);
}

static uint32_t write_entries(struct prof_spool *spool, uint32_t first,
			      uint32_t count)
{
	if (spool->output)
		return prof_output_write(spool->output, &spool->entries[first],
					 count - first);
	if (spool->entries[first].part[1].iov_base) {
		spool->entries[first].err = prof_get(&spool->stray_error);
		spool->preface.strayed |= !spool->entries[first].err;
	}
	prof_preface_note(&spool->preface, &spool->entries[first]);
	return 1;
}

/*
 * Writes the first few requests, at once if it can, and returns the rest. A cut's
 * mark does not end the batch, or short runs would cost a write or two each.
 */
static struct prof_request *write_batch(struct prof_spool *spool,
					struct prof_request *first)
{
	struct prof_request *end = first, *next = first->next;
	uint32_t count = 0, written = 0;
	size_t size = 0;

	if (only_marks(first)) {
		first->next = NULL;
		first->done(first, 0);
		return next;
	}
	for (; end && end->done != errand_done && count < PROF_MAX_ENTRIES &&
	       size < BATCH_BYTES;
	     end = end->next)
		if (!only_marks(end))
			size += unwrap(spool, count++, end);
	for (uint32_t i = 0; first != end; first = next) {
		int err = 0;

		if (!only_marks(first)) {
			if (i == written)
				written += write_entries(spool, i, count);
			err = spool->entries[i++].err;
		}
		next = first->next;
		if (i == written)
			first->next = NULL;
		first->done(first, err);
	}
	return end;
}

static bool write_posted(struct prof_spool *spool)
{
	struct prof_request *request = prof_swap(&spool->posted, NULL);
	struct prof_request *line = NULL, *next;
	int cancel;

	if (!request)
		return false;
	/* This may be a thread of the program's, with the whole line in its hands. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	for (; request; request = next) {
		next = request->next;
		request->next = line;
		line = request;
	}
	while (line)
		line = write_batch(spool, line);
	pthread_setcancelstate(cancel, NULL);
	return true;
}

bool prof_spool_work(struct prof_spool *spool)
{
	bool found = false;
	uint32_t role;

	if (prof_or(&spool->role, ROLE_TAKEN | ROLE_AGAIN) & ROLE_TAKEN)
		return false;
	do {
		role = ROLE_TAKEN;
		prof_swap(&spool->role, role);
		found |= write_posted(spool);
	} while (!prof_cas(&spool->role, &role, 0));
	return found;
}
