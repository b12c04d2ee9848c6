// SPDX-License-Identifier: MIT
/*
 * Tensors as NumPy files, with an index. A payload may come before its record,
 * so one walk finds the records and a second writes each payload as it ends.
 */
#include <inttypes.h>
#include <string.h>

#include "output/exports.h"
#include "analysis/recording.h"
#include "analysis/tensor.h"
#include "output/folder.h"

#define INDEX "index.json"
#define FILE_PATTERN "run*-task*-arg*.npy"
#define FILE_NAME_SIZE 128

struct entry {
	struct prof_arg_record record;
	uint64_t run, serial;
	uint64_t length; /* saved */
	uint32_t core;
	enum tensor_state state;
	bool written;
};

struct npy {
	struct export_job *job;
	struct origin origin; /* of the stream being exported */
	DECLARE_ARRAY(entries, struct entry); /* likewise */
	struct prof_assembler *assembler;
	size_t listed; /* of earlier streams */
	size_t not_whole;
	bool failed; /* the assembler goes on to the end of its buffer */
	FILE *index;
};

static bool wanted(const struct npy *npy, const struct prof_arg_record *record)
{
	const struct export_job *job = npy->job;
	char buf[NAME_SIZE];

	if (job->one_task && record->task != job->task)
		return false;
	return !job->function ||
	       !strcmp(job->function,
		       origin_name(&npy->origin, PROF_NAMES_FUNCTION,
				   record->function, buf));
}

static bool carries(const struct npy *npy, uint32_t stream,
		    const struct prof_buffer *buffer, int collector)
{
	return stream == npy->origin.index && buffer->serial &&
	       origin_collector(&npy->origin, buffer->kind) == collector &&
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

	if (!carries(npy, stream, buffer, PROF_KIND_ARG))
		return CLI_OK;
	for (uint32_t i = 0; i < buffer->count; i++) {
		memcpy(&entry.record, records + i * sizeof(entry.record),
		       sizeof(entry.record));
		entry.state = tensor_state_alone(&entry.record);
		if (wanted(npy, &entry.record))
			*array_add(&npy->entries) = entry;
	}
	return CLI_OK;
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
		 entry->state == TENSOR_WHOLE ? "" : "-partial",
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

	if (entry->state != TENSOR_WHOLE)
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

	if (npy->failed || !entry || entry->written || !size ||
	    entry->state == TENSOR_METADATA ||
	    payload->tag != entry->record.element)
		return CLI_OK;
	entry->state = tensor_state(&entry->record, payload->size, payload->tag,
				    payload->flags);
	entry->length = payload->length - payload->length % size;
	file = folder_append(file_name(name, npy, entry));
	npy->failed = !file;
	if (!file)
		return CLI_FAILED;
	put_header(file, entry, entry->length / size);
	if (entry->length)
		fwrite(payload->data, 1, entry->length, file);
	entry->written = true;
	npy->failed = folder_finish(file, name);
	return npy->failed ? CLI_FAILED : CLI_OK;
}

static int assembled(int result)
{
	return result < 0 ? cli_error("%s", prof_last_error()) : result;
}

static int feed_payloads(void *context, uint32_t stream,
			 const struct prof_buffer *buffer)
{
	struct npy *npy = context;

	if (!carries(npy, stream, buffer, PROF_KIND_PAYLOAD))
		return CLI_OK;
	return assembled(prof_assembler_feed(npy->assembler, buffer));
}

static void list_entry(struct npy *npy, const struct entry *entry)
{
	char name[FILE_NAME_SIZE];
	json_t *item =
		must(json_pack("{ss?sssosIsoso}", "file",
			       entry->written ? file_name(name, npy, entry) :
						NULL,
			       "state", tensor_state_name(entry->state),
			       "bytes", count_json(entry->length),
			       "stream_index", (json_int_t)npy->origin.index,
			       "run", id_json(entry->run), "time_ns",
			       count_json(origin_ns(&npy->origin,
						    entry->record.time))));

	json_object_update_new(item, tensor_json(&npy->origin, &entry->record,
						 entry->core));
	fputs(npy->listed || entry != npy->entries.at ? ",\n" : "\n",
	      npy->index);
	json_dumpf(item, npy->index, 0);
	json_decref(item);
	npy->not_whole += entry->state == TENSOR_MISSING ||
			  entry->state == TENSOR_CUT;
}

static int export_stream(struct npy *npy)
{
	const struct prof_assembler_config config = { .size = sizeof(config),
						      .deliver = write_tensor,
						      .context = npy };
	struct prof_walk walk = { .size = sizeof(walk),
				  .buffer = find_records,
				  .context = npy };
	int status;

	npy->entries.count = 0;
	status = input_walk(&npy->job->input, &walk);
	if (status || !npy->entries.count)
		return status;
	array_sort(&npy->entries, by_payload_and_time);

	walk.buffer = feed_payloads;
	npy->assembler = NULL;
	status = assembled(prof_assembler_open(&config, &npy->assembler));
	status = status ?: input_walk(&npy->job->input, &walk);
	status = status ?: assembled(prof_assembler_flush(npy->assembler));
	prof_assembler_close(npy->assembler);
	if (status)
		return status;
	array_for_each(entry, &npy->entries)
		list_entry(npy, entry);
	npy->listed += npy->entries.count;
	return CLI_OK;
}

static int export_streams(struct npy *npy)
{
	const struct prof_reader *reader = npy->job->input.reader;
	int status = CLI_OK;

	fprintf(npy->index, "{\"verdict\": \"%s\", \"tensors\": [",
		prof_verdict_name(export_verdict(npy->job)));
	for (uint32_t i = 0; !status && i < prof_reader_info(reader)->streams;
	     i++) {
		origin_init(&npy->origin, reader, i);
		if (npy->origin.kind[PROF_KIND_ARG] >= 0)
			status = export_stream(npy);
	}
	free(npy->entries.at);
	fputs("\n]}\n", npy->index);
	if (!status)
		return folder_finish(npy->index, INDEX);
	fclose(npy->index);
	return status;
}

int export_npy(struct export_job *job)
{
	struct npy npy = { .job = job };
	int status;

	if (!capture_had_on(job->input.reader, PROF_KIND_ARG,
			    job->one_run ? &job->run : NULL))
		return cli_error("there are no tensors to export: record with --collect args");
	if (folder_open(job->output, INDEX, FILE_PATTERN))
		return CLI_FAILED;
	npy.index = folder_append(INDEX);
	status = npy.index ? export_streams(&npy) : CLI_FAILED;
	if (!status && !npy.listed && (job->one_task || job->function))
		status = cli_error(
			"no tensor matches --task and --function; an export without them lists all in " INDEX);
	status = folder_close(status);
	if (!status && npy.not_whole)
		cli_note("%zu of %zu tensors are not whole: see %s/" INDEX,
			 npy.not_whole, npy.listed, job->output);
	return status;
}
