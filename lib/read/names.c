// SPDX-License-Identifier: MIT
/* The names of values, each for as long as it held. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <profring/collectors.h>
#include <profring/span_records.h>

#include "read/field.h"
#include "read/time.h"

/* A name holds from a time on, or if the file gives none, from a run on. */
struct version {
	uint64_t ns; /* CLOCK_MONOTONIC, or 0 */
	uint64_t serial;
	char *text;
};

struct history {
	struct version *versions; /* the oldest first */
	size_t count;
};

static uint64_t name_key(uint32_t stream, const char *table)
{
	return prof_hash_text(table) + stream * 0x9e3779b97f4a7c15ULL;
}

static struct history *as_history(const uint64_t *slot)
{
	return slot ? (struct history *)(uintptr_t)*slot : NULL;
}

/* How many versions had been given by then. */
static size_t count_given(const struct history *history, uint64_t ns,
			  uint64_t serial)
{
	size_t low = 0, high = history->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct version *version = &history->versions[middle];

		if ((prof_compare(version->ns, ns) ?:
			     prof_compare(version->serial, serial)) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Salvage may bring a name again, cut for want of room in the journal. */
static bool repeats(const char *name, const struct version *known)
{
	char cut[PROF_MAX_NAME + 1];

	return !strcmp(known->text, name) ||
	       !strcmp(prof_stored_label(cut, PROF_MAX_NAME, known->text),
		       name);
}

static int add_version(struct history *history, struct version version,
		       const char *name)
{
	size_t at = count_given(history, version.ns, version.serial);
	struct version *all = history->versions;

	if (all && at && all[at - 1].ns == version.ns &&
	    repeats(name, &all[at - 1]))
		return 0;
	all = prof_array_grow(all, history->count, sizeof(*all));
	history->versions = all ?: history->versions;
	version.text = all ? strdup(name) : NULL;
	if (!version.text)
		return -ENOMEM;
	if (at && all[at - 1].ns == version.ns &&
	    all[at - 1].serial == version.serial) {
		free(all[at - 1].text);
		all[at - 1] = version;
		return 0;
	}
	memmove(all + at + 1, all + at, (history->count++ - at) * sizeof(*all));
	all[at] = version;
	return 0;
}

int prof_names_note(struct prof_reader *reader, uint32_t stream,
		    uint64_t serial, struct prof_cursor *cursor)
{
	const char *table = prof_get_text(cursor);
	uint64_t value = prof_get(cursor);
	const char *name = prof_get_label(cursor);
	struct version version = { 0 };
	struct history *history;
	uint64_t *slot;
	int err;

	if (cursor->bad)
		return -EBADMSG;
	if (cursor->at != cursor->end)
		version.ns = prof_get(cursor);
	version.serial = version.ns ? 0 : serial;
	slot = prof_map_insert(&reader->names, name_key(stream, table), value);
	if (slot && !*slot)
		*slot = (uintptr_t)calloc(1, sizeof(*history));
	history = as_history(slot);
	err = history ? add_version(history, version, name) : -ENOMEM;
	if (!err && (history->count > 1 || version.ns))
		reader->streams[stream].description.stream.flags |=
			PROF_CAPTURE_RENAMED;
	return err;
}

void prof_names_free(struct prof_map *names)
{
	for (size_t i = 0; i < names->capacity; i++) {
		struct history *history = as_history(&names->slots[i].value);

		for (size_t n = 0; history && n < history->count; n++)
			free(history->versions[n].text);
		if (history)
			free(history->versions);
		free(history);
	}
	prof_map_free(names);
}

static const struct history *find(const struct prof_reader *reader,
				  uint32_t stream, const char *table,
				  uint64_t value)
{
	return as_history(prof_map_find(&reader->names, name_key(stream, table),
					value));
}

const char *prof_reader_name(const struct prof_reader *reader, uint32_t stream,
			     const char *table, uint64_t value)
{
	const struct history *history = find(reader, stream, table, value);

	return history ? history->versions[history->count - 1].text : NULL;
}

/* A value's first name serves the records before it too, unless that is lost. */
static const char *name_then(const struct prof_reader *reader, uint32_t stream,
			     const struct history *history, uint64_t serial,
			     uint64_t ns)
{
	const uint64_t *index = prof_map_find(&reader->run_ids, stream, serial);
	const struct reader_run *run = index ? &reader->runs[*index] : NULL;
	const struct version *all = history->versions;
	size_t low = count_given(history, 0, UINT64_MAX), untimed = low;
	size_t high = count_given(history, run ? run->end_ns : UINT64_MAX, 0);

	if (run && run->begin_ns != PROF_UNKNOWN)
		low = count_given(history, run->begin_ns, UINT64_MAX);
	/* Only among those given during the run does the record's time decide. */
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (prof_reader_time(reader, stream, all[middle].ns) <= ns)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == untimed)
		low = count_given(history, 0, serial ?: UINT64_MAX);
	return low || !all->ns ? all[low - !!low].text : NULL;
}

static const char *builtin_name(const struct prof_reader *reader,
				uint32_t stream, const char *table,
				uint64_t value)
{
	const struct prof_capture_stream *about =
		prof_reader_stream(reader, stream);

	if (!about)
		return NULL;
	if (value < PROF_DEP_CAUSES && !strcmp(table, PROF_NAMES_CAUSE) &&
	    about->nr_kinds > PROF_KIND_DEP &&
	    prof_collector_kind_of(&about->kinds[PROF_KIND_DEP]) ==
		    PROF_KIND_DEP)
		return prof_dep_cause_name(value);
	if (!strcmp(table, PROF_NAMES_FUNCTION) &&
	    prof_span_kinds_match(about->kinds, about->nr_kinds))
		return prof_reader_name(reader, stream, PROF_NAMES_SPAN, value);
	return NULL;
}

const char *prof_value_name(const struct prof_reader *reader, uint32_t stream,
			    const char *table, uint64_t value, uint64_t serial,
			    uint64_t ns)
{
	const struct history *history = find(reader, stream, table, value);

	if (!history)
		return builtin_name(reader, stream, table, value);
	if (history->count == 1 && !history->versions->ns)
		return history->versions->text;
	return name_then(reader, stream, history, serial, ns);
}

const char *prof_records_name(struct prof_records *records,
			      const struct prof_field *field, uint32_t index)
{
	const struct prof_timer *timer = prof_timer_of(records);
	const char *record =
		timer->records + (size_t)index * timer->record_size;
	uint64_t ns = PROF_UNKNOWN;

	if (!prof_field_is_named(field))
		return NULL;
	if (timer->reader->streams[timer->stream].description.stream.flags &
	    PROF_CAPTURE_RENAMED)
		ns = prof_records_time(records, index).end_ns;
	return prof_value_name(timer->reader, timer->stream, field->names,
			       prof_field_bits(field, record), timer->serial,
			       ns);
}
