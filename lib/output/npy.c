// SPDX-License-Identifier: MIT
/*
 * Tensors as NumPy files, with an index. A payload may come before its record,
 * so one walk finds the records and a second writes each payload as it ends.
 */
#include <inttypes.h>
#include <string.h>

#include "analysis/recording.h"
#include "analysis/tensor.h"
#include "output/export.h"
#include "output/folder.h"

#define INDEX "index.json"
#define FILE_PATTERN "run*-task*-arg*.npy"
#define FILE_NAME_SIZE 128

struct entry {
	struct prof_arg_record record;
	uint64_t run, serial;
	uint64_t ns; /* may be unknown */
	uint64_t length; /* saved */
	uint32_t core;
	enum prof_tensor_state state;
	bool written;
};

struct npy {
	struct export_job *job;
	struct source source; /* of the stream being exported */
	DECLARE_ARRAY(entries, struct entry); /* likewise */
	struct prof_assembler *assembler;
	size_t listed; /* of earlier streams */
	size_t not_whole;
	struct folder folder;
	int err; /* the assembler goes on to the end of its buffer */
	FILE *index;
};

/* Names are then those that its record had. */
static const struct source *source_at(struct npy *npy,
				      const struct entry *entry)
{
	npy->source.serial = entry->serial;
	npy->source.now_ns = entry->ns;
	return &npy->source;
}

static bool wanted(struct npy *npy, const struct entry *entry)
{
	const struct prof_arg_record *record = &entry->record;
	const struct export_job *job = npy->job;
	char buf[NAME_SIZE];

	if ((job->options.task && record->task != *job->options.task) ||
	    !export_wants_time(job, entry->ns, entry->ns))
		return false;
	return !job->options.function ||
	       !strcmp(job->options.function,
		       source_name(source_at(npy, entry), PROF_NAMES_FUNCTION,
				   record->function, buf));
}

static bool carries(const struct npy *npy, uint32_t stream,
		    const struct prof_buffer *buffer, int collector)
{
	return stream == npy->source.index && buffer->serial &&
	       source_collector(&npy->source, buffer->kind) == collector &&
	       export_wants_run(npy->job, buffer->run);
}

static int find_records(void *context, uint32_t stream,
			const struct prof_buffer *buffer)
{
	const char *records = buffer->records;
	struct entry entry = { .run = buffer->run,
			       .serial = buffer->serial,
			       .core = buffer->core };
	struct npy *npy = context;
	struct prof_records times;

	if (!carries(npy, stream, buffer, PROF_KIND_ARG))
		return 0;
	prof_records_start(&times, npy->job->reader, stream, buffer);
	for (uint32_t i = 0; i < buffer->count; i++) {
		memcpy(&entry.record, records + i * sizeof(entry.record),
		       sizeof(entry.record));
		entry.state = prof_tensor_state_alone(&entry.record);
		entry.ns = prof_records_ns(&times, entry.record.time);
		if (wanted(npy, &entry) && array_push(&npy->entries, entry))
			return -ENOMEM;
	}
	return 0;
}

static int by_payload(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = ORDER(a->serial, b->serial) ?: ORDER(a->core, b->core);

	return order ?: ORDER(a->record.payload, b->record.payload);
}

/* Those with no payload have no id to tell them apart. */
static int by_payload_and_time(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = by_payload(a, b) ?: ORDER(a->record.time, b->record.time);

	return order ?: ORDER(a->record.arg, b->record.arg);
}

/* No text from the capture goes into a name. Its number makes it unique. */
static const char *file_name(char buf[FILE_NAME_SIZE], const struct npy *npy,
			     const struct entry *entry)
{
	snprintf(buf, FILE_NAME_SIZE,
		 "run%" PRIu64 "-task%llu-arg%u-%s%s.%zu.npy", entry->run,
		 entry->record.task, entry->record.arg,
		 entry->record.moment == PROF_ARG_BEFORE ? "before" : "after",
		 entry->state == PROF_TENSOR_WHOLE ? "" : "-partial",
		 npy->listed + (size_t)(entry - npy->entries.at));
	return buf;
}

/* Format 1.0. What is not whole is flat; floats that NumPy lacks are raw. */
static void put_header(FILE *file, const struct entry *entry, uint64_t elements)
{
	static const char types[PROF_ELEMENTS][4] = {
		"|b1", "|u1", "|i1", "<u2", "<i2", "<f2", "<u2",
		"<u4", "<i4", "<f4", "<u8", "<i8", "<f8",
	};
	const struct prof_arg_record *record = &entry->record;
	char shape[PROF_MAX_RANK * 24] = "", text[sizeof(shape) + 64];
	int length = 0, padded;

	if (entry->state != PROF_TENSOR_WHOLE)
		sprintf(shape, "%" PRIu64 ",", elements);
	else
		for (uint32_t i = 0; i < record->rank; i++)
			length += sprintf(shape + length, "%llu,",
					  record->shape[i]);
	length =
		snprintf(text, sizeof(text),
			 "{'descr': '%.3s', 'fortran_order': False, 'shape': (%s)}",
			 record->element < PROF_ELEMENTS ?
				 types[record->element] :
				 "|u1",
			 shape);
	/* Ten bytes come first, and the data begins on a multiple of 64. */
	padded = (10 + length + 1 + 63) / 64 * 64 - 10;
	fprintf(file, "\x93NUMPY\1%c%c%c%-*s\n", 0, padded & 0xff, padded >> 8,
		padded - 1, text);
}

static int write_tensor(void *context, const struct prof_payload *payload)
{
	const struct entry key = { .record.payload = payload->id,
				   .serial = payload->serial,
				   .core = payload->core };
	uint32_t size = prof_element_size(payload->tag);
	struct npy *npy = context;
	struct entry *entry = array_find(&npy->entries, &key, by_payload);
	char name[FILE_NAME_SIZE];
	FILE *file;

	if (npy->err || !entry || entry->written || !size ||
	    entry->state == PROF_TENSOR_METADATA ||
	    payload->tag != entry->record.element)
		return 0;
	entry->state = prof_tensor_state(&entry->record, payload->size,
					 payload->tag, payload->flags);
	entry->length = payload->length - payload->length % size;
	npy->err =
		folder_append(&npy->folder, file_name(name, npy, entry), &file);
	if (npy->err)
		return npy->err;
	put_header(file, entry, entry->length / size);
	if (entry->length)
		fwrite(payload->data, 1, entry->length, file);
	entry->written = true;
	npy->err = folder_finish(&npy->folder, file, name);
	return npy->err;
}

static int feed_payloads(void *context, uint32_t stream,
			 const struct prof_buffer *buffer)
{
	struct npy *npy = context;

	if (!carries(npy, stream, buffer, PROF_KIND_PAYLOAD))
		return 0;
	return prof_assembler_feed(npy->assembler, buffer);
}

static int list_entry(struct npy *npy, const struct entry *entry)
{
	char name[FILE_NAME_SIZE];
	bool failed;
	json_t *item =
		json_pack("{ss?sssosIsoso}", "file",
			  entry->written ? file_name(name, npy, entry) : NULL,
			  "state", prof_tensor_state_name(entry->state),
			  "bytes", count_json(entry->length), "stream_index",
			  (json_int_t)npy->source.index, "run",
			  id_json(entry->run), "time_ns",
			  count_json(entry->ns));

	object_merge(&item, tensor_json(source_at(npy, entry), &entry->record,
					entry->core));
	fputs(npy->listed || entry != npy->entries.at ? ",\n" : "\n",
	      npy->index);
	failed = !item ||
		 (json_dumpf(item, npy->index, 0) && !ferror(npy->index));
	json_decref(item);
	npy->not_whole += entry->state == PROF_TENSOR_MISSING ||
			  entry->state == PROF_TENSOR_CUT;
	return failed ? no_memory() : 0;
}

static int export_stream(struct npy *npy)
{
	const struct prof_assembler_config config = { .size = sizeof(config),
						      .deliver = write_tensor,
						      .context = npy };
	struct prof_walk walk = { .size = sizeof(walk),
				  .buffer = find_records,
				  .context = npy };
	int err;

	npy->entries.count = 0;
	err = prof_reader_walk(npy->job->reader, &walk);
	if (err || !npy->entries.count)
		return err;
	array_sort(&npy->entries, by_payload_and_time);

	walk.buffer = feed_payloads;
	npy->assembler = NULL;
	err = prof_assembler_open(&config, &npy->assembler);
	err = err ?: prof_reader_walk(npy->job->reader, &walk);
	err = err ?: prof_assembler_flush(npy->assembler);
	prof_assembler_close(npy->assembler);
	array_for_each(entry, &npy->entries)
		err = err ?: list_entry(npy, entry);
	npy->listed += npy->entries.count;
	return err;
}

static int export_streams(struct npy *npy)
{
	const struct prof_reader *reader = npy->job->reader;
	int err = 0;

	fprintf(npy->index, "{\"verdict\": \"%s\", \"tensors\": [",
		prof_verdict_name(export_verdict(npy->job)));
	for (uint32_t i = 0; !err && i < prof_reader_info(reader)->streams;
	     i++) {
		source_init(&npy->source, reader, i);
		if (npy->source.kind[PROF_KIND_ARG] >= 0)
			err = export_stream(npy);
	}
	free(npy->entries.at);
	fputs("\n]}\n", npy->index);
	if (!err)
		return folder_finish(&npy->folder, npy->index, INDEX);
	fclose(npy->index);
	return err;
}

int export_npy(struct export_job *job)
{
	struct npy npy = { .job = job };
	int err;

	if (!capture_had_on(job->reader, KIND_BIT(ARG), 0, &job->choice))
		return prof_fail(-ENOENT,
				 "there are no tensors to export: record with --collect args");
	err = folder_open(&npy.folder, &job->output, INDEX, FILE_PATTERN);
	if (err)
		return err;
	err = folder_append(&npy.folder, INDEX, &npy.index);
	err = err ?: export_streams(&npy);
	if (!err && !npy.listed && (job->options.task || job->options.function))
		err = prof_fail(
			-ENOENT,
			"no tensor matches --task and --function; an export without them lists all in " INDEX);
	err = folder_close(&npy.folder, err);
	if (!err && npy.not_whole)
		export_note(job,
			    "%zu of %zu tensors are not whole: see %s/" INDEX,
			    npy.not_whole, npy.listed, job->output.to.path);
	return err;
}
