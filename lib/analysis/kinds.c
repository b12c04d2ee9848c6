// SPDX-License-Identifier: MIT
/* Feeds a tally with any kind, by the roles of its fields, and with scopes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/enclose.h"
#include "read/nest.h"

#define CACHED_NAMES 64U
#define MAX_TRACKS 8192U /* of a stream, on which self times are followed */

struct scope_lane {
	struct prof_nest nest;
	struct enclosure track;
	uint64_t serial;
	struct kind_feed *feed;
};

/* Of one stream. */
struct kind_feed {
	struct tally *tally;
	const struct source *source;
	uint32_t seen[PROF_MAX_KINDS]; /* ENCLOSE_ */
	struct prof_map places; /* lane, track: its place plus 1 */
	DECLARE_ARRAY(tracks, struct enclosure);
	struct scope_lane *scopes;
	int err; /* from a scope that closed */
};

/* Of one buffer, since a value may have another name in the next. */
struct feeding {
	struct kind_feed *feed;
	const struct prof_buffer *buffer;
	const struct prof_kind *kind;
	int collector;
	struct prof_roles roles;
	struct prof_records records;
	uint32_t index; /* of the record in hand */
	struct {
		uint64_t value;
		struct share *share;
	} cache[CACHED_NAMES];
	struct share *counters[PROF_MAX_FIELDS];
};

static struct share *share_of(struct kind_feed *feed, enum row_type type,
			      const char *kind, const char *name)
{
	struct row_key key = {
		.type = type, .kind = kind, .name = name, .category = ""
	};
	struct tally *tally = feed->tally;

	if (tally->rows.count >= TALLY_NAMES && !tally_find(tally, &key))
		key.name = TALLY_OTHER_NAMES;
	return tally_share(tally, feed->source->index, &key);
}

static const char *label_of(struct feeding *feeding, const void *record,
			    char buf[PROF_MAX_LABEL + 1])
{
	const struct prof_field *field = feeding->roles.name;
	const struct prof_value value = prof_field_value(field, record, 0);
	const char *name =
		prof_records_name(&feeding->records, field, feeding->index);
	const char *table = field->names ?: field->name;

	if (name)
		return name;
	if (value.type == PROF_VALUE_TEXT)
		buf[prof_label_cut(buf, PROF_MAX_LABEL, value.data, value.size)] =
			'\0';
	else if (value.type == PROF_VALUE_REAL)
		snprintf(buf, PROF_MAX_LABEL, "%s %g", table, value.real);
	else if (value.type == PROF_VALUE_INT)
		snprintf(buf, PROF_MAX_LABEL, "%s %" PRId64, table, value.i);
	else
		snprintf(buf, PROF_MAX_LABEL, "%s %" PRIu64, table, value.u);
	return buf;
}

/* Text stands for itself by its hash. */
static uint64_t key_of(const struct prof_field *field, const void *record)
{
	struct prof_value value;

	if (!field)
		return 0;
	value = prof_field_value(field, record, 0);
	return value.type == PROF_VALUE_TEXT ?
		       prof_label_hash(value.data, value.size) :
		       value.u;
}

/* Null with no memory. */
static struct share *record_share(struct feeding *feeding, const void *record)
{
	uint64_t value = key_of(feeding->roles.name, record);
	__typeof__(&feeding->cache[0]) entry =
		&feeding->cache[value % CACHED_NAMES];
	char buf[PROF_MAX_LABEL + 1];

	if (entry->share && entry->value == value &&
	    !(feeding->feed->source->stream->flags & PROF_CAPTURE_RENAMED))
		return entry->share;
	entry->value = value;
	entry->share =
		share_of(feeding->feed,
			 prof_roles_last(&feeding->roles) ? ROW_DURATION :
							    ROW_INSTANT,
			 feeding->kind->name,
			 feeding->roles.name ? label_of(feeding, record, buf) :
					       feeding->kind->name);
	if (entry->share)
		entry->share->row->repeats = feeding->collector ==
					     PROF_KIND_DISPATCH;
	return entry->share;
}

static int add_levels(struct feeding *feeding, const void *record, uint64_t ns)
{
	const struct prof_kind *kind = feeding->kind;

	for (uint32_t i = 0; i < kind->nr_fields; i++) {
		const struct prof_field *field = &kind->fields[i];
		struct share **share = &feeding->counters[i];

		if (field->role != PROF_ROLE_COUNTER ||
		    field->type >= PROF_TEXT)
			continue;
		*share = *share ?:
				  share_of(feeding->feed, ROW_COUNTER,
					   kind->name, field->name);
		if (!*share)
			return no_memory();
		for (uint32_t n = 0; n < prof_field_values(field); n++)
			tally_level((*share)->row, ns,
				    value_real(prof_field_value(field, record,
								n)));
	}
	return 0;
}

static int add_slice(struct feeding *feeding, const void *record,
		     struct slice slice)
{
	struct kind_feed *feed = feeding->feed;
	uint32_t *seen = &feed->seen[feeding->buffer->kind];
	uint64_t track = key_of(feeding->roles.track, record);
	uint64_t *place =
		prof_map_find(&feed->places, feeding->buffer->lane, track);
	uint64_t ns = slice.end - slice.start;

	if (!place && feed->tracks.count == MAX_TRACKS) {
		*seen |= ENCLOSE_UNKNOWN;
		return tally_add(feed->tally, slice.share, ns, ns, ns);
	}
	if (!place) {
		place = prof_map_insert(&feed->places, feeding->buffer->lane,
					track);
		if (!place || array_push(&feed->tracks, (struct enclosure){}))
			return no_memory();
		*place = feed->tracks.count;
	}
	return enclose_add(feed->tally, &feed->tracks.at[*place - 1], slice, ns,
			   seen);
}

/* With no time of its own, a record has only its buffer's. */
static bool has_place(const struct feeding *feeding)
{
	return feeding->roles.time || feeding->roles.end;
}

static bool is_chosen(const struct feeding *feeding,
		      const struct prof_interval *time)
{
	struct tally *tally = feeding->feed->tally;
	bool chosen;

	/* When a scheduler saw that a task had finished is no part of the run. */
	if (!time->flaw && has_place(feeding))
		return tally_sees(tally, time->start_ns,
				  feeding->collector == PROF_KIND_DISPATCH ?
					  time->start_ns :
					  time->end_ns);
	chosen = choice_has_time(tally->choice, time->start_ns, time->end_ns);
	if (tally->run)
		tally->run->inside |= chosen;
	return chosen;
}

static int add_record(struct feeding *feeding, const void *record,
		      const struct prof_interval *time)
{
	struct tally *tally = feeding->feed->tally;
	uint64_t ns = time->end_ns - time->start_ns;
	bool lasts = prof_roles_last(&feeding->roles);
	struct share *share;
	int err;

	if (!is_chosen(feeding, time))
		return 0;
	share = record_share(feeding, record);
	if (!share)
		return no_memory();
	if (tally->rows.count >= TALLY_NAMES)
		tally->excess +=
			!strcmp(share->row->key.name, TALLY_OTHER_NAMES);
	if (time->flaw) {
		share->row->untimed++;
		return 0;
	}
	if (feeding->collector >= 0)
		return tally_add(tally, share, ns, ns, ns);
	share->row->count += !lasts;
	err = add_levels(feeding, record, time->end_ns);
	if (err || !lasts)
		return err;
	if (!has_place(feeding))
		return tally_add(tally, share, ns, ns, ns);
	return add_slice(feeding, record,
			 (struct slice){ .start = time->start_ns,
					 .end = time->end_ns,
					 .share = share });
}

static int add_records(struct feeding *feeding)
{
	const struct source *source = feeding->feed->source;
	const struct prof_buffer *buffer = feeding->buffer;
	const char *record = buffer->records;
	int err = 0;

	prof_records_start(&feeding->records, source->reader, source->index,
			   buffer);
	for (; !err && feeding->index < buffer->count; feeding->index++) {
		struct prof_interval time =
			prof_records_time(&feeding->records, feeding->index);

		err = add_record(feeding, record, &time);
		record += buffer->record_size;
	}
	return err;
}

static struct share *scope_share(struct kind_feed *feed,
				 const struct prof_scope_record *begin)
{
	const struct source *source = feed->source;
	char name[PROF_SCOPE_TEXT + 1] = "";
	struct share *share;

	memcpy(name, begin->name, PROF_SCOPE_TEXT);
	share = share_of(feed, ROW_DURATION,
			 source->stream->kinds[source->kind[PROF_KIND_SCOPE]]
				 .name,
			 name);
	if (!share)
		feed->err = no_memory();
	return share;
}

static void close_scope(void *context, const struct prof_scope_record *begin,
			__u64 end, bool finished)
{
	struct scope_lane *lane = context;
	struct kind_feed *feed = lane->feed;
	struct slice slice = { .start = begin->time,
			       .end = MAX(begin->time, end) };
	uint64_t added_ns = slice.end - slice.start;

	if (feed->err ||
	    !(finished ? tally_sees(feed->tally, slice.start, slice.end) :
			 choice_has_time(feed->tally->choice, slice.start,
					 slice.end)))
		return;
	slice.share = scope_share(feed, begin);
	if (!slice.share)
		return;
	if (!finished || end < begin->time) {
		slice.share->row->unfinished++;
		return;
	}
	for (const struct prof_scope_record *outer = lane->nest.open;
	     outer < begin; outer++)
		if (!strncmp(outer->name, begin->name, PROF_SCOPE_TEXT))
			added_ns = 0;
	feed->err =
		enclose_add(feed->tally, &lane->track, slice, added_ns,
			    &feed->seen[feed->source->kind[PROF_KIND_SCOPE]]);
}

static void name_scope(struct kind_feed *feed,
		       const struct prof_scope_record *begin, const char *whole)
{
	struct share *share = scope_share(feed, begin);

	if (!share || share->row->whole_name ||
	    !strcmp(share->row->key.name, TALLY_OTHER_NAMES))
		return;
	share->row->whole_name = strdup(whole);
	if (!share->row->whole_name)
		feed->err = no_memory();
}

static void count_untimed(struct kind_feed *feed,
			  const struct prof_scope_record *record)
{
	struct share *share = record->event == PROF_SCOPE_BEGIN ?
				      scope_share(feed, record) :
				      NULL;

	if (share)
		share->row->untimed++;
}

static int add_scopes(struct kind_feed *feed, const struct prof_buffer *buffer)
{
	const char *records = buffer->records;
	struct prof_scope_record record;
	struct prof_records times;
	struct scope_lane *lane;

	if (!feed->scopes)
		feed->scopes =
			calloc(source_lanes(feed->source, PROF_KIND_SCOPE),
			       sizeof(*lane));
	if (!feed->scopes)
		return no_memory();
	lane = &feed->scopes[buffer->core];
	if (lane->serial != buffer->serial)
		prof_nest_finish(&lane->nest);
	lane->serial = buffer->serial;
	lane->feed = feed;
	lane->nest.closed = close_scope;
	lane->nest.context = lane;
	prof_records_start(&times, feed->source->reader, feed->source->index,
			   buffer);
	for (uint32_t i = 0; !feed->err && i < buffer->count; i++) {
		memcpy(&record, records + i * sizeof(record), sizeof(record));
		if (!prof_nest_time(&lane->nest, &times, &record)) {
			count_untimed(feed, &record);
			continue;
		}
		if (prof_nest_feed(&lane->nest, &record))
			return -ENOMEM;
		if (record.event == PROF_SCOPE_BEGIN && lane->nest.whole_name)
			name_scope(feed, &record, lane->nest.whole_name);
	}
	return feed->err;
}

int kinds_take(struct tally *tally, uint32_t stream,
	       const struct prof_buffer *buffer)
{
	struct tally_stream *own = &tally->streams[stream];
	struct feeding feeding = {
		.buffer = buffer,
		.kind = &own->source.stream->kinds[buffer->kind],
		.collector = source_collector(&own->source, buffer->kind),
	};

	if (kind_is_spans(own->source.stream, buffer->kind))
		return 0;
	if (!own->feed)
		own->feed = calloc(1, sizeof(*own->feed));
	if (!own->feed)
		return no_memory();
	own->feed->tally = tally;
	own->feed->source = &own->source;
	feeding.feed = own->feed;
	if (feeding.collector == PROF_KIND_SCOPE)
		return add_scopes(own->feed, buffer);
	prof_roles_find(&feeding.roles, feeding.kind);
	if (feeding.collector >= 0 ?
		    !prof_roles_last(&feeding.roles) :
		    !feeding.roles.time && !feeding.roles.end &&
			    !feeding.roles.duration)
		return 0;
	return add_records(&feeding);
}

int kinds_end_run(struct tally *tally, const struct prof_capture_run *run)
{
	struct kind_feed *feed = tally->streams[run->stream].feed;

	if (!feed || !feed->scopes)
		return 0;
	for (uint32_t i = 0; i < source_lanes(feed->source, PROF_KIND_SCOPE);
	     i++)
		if (feed->scopes[i].serial == run->ledger.serial)
			prof_nest_finish(&feed->scopes[i].nest);
	return feed->err;
}

/* Records that overlap are side by side, and a lost one may have been inside any. */
static void settle_self(struct tally_stream *stream, uint32_t kind)
{
	const char *name = stream->source.stream->kinds[kind].name;
	uint32_t seen = stream->feed->seen[kind];
	bool flat = seen & ENCLOSE_OVERLAP;

	if (!seen || (seen == ENCLOSE_NESTED && !(stream->partial >> kind & 1)))
		return;
	array_for_each(at, &stream->feed->tally->rows) {
		struct name_row *row = *at;

		if (!row->key.of_threads && !strcmp(row->key.kind, name))
			row->self_ns = flat ? row->total_ns : PROF_UNKNOWN;
	}
}

void kinds_finish(struct tally_stream *stream)
{
	struct kind_feed *feed = stream->feed;

	if (!feed)
		return;
	for (uint32_t i = 0;
	     feed->scopes && i < source_lanes(feed->source, PROF_KIND_SCOPE);
	     i++) {
		prof_nest_finish(&feed->scopes[i].nest);
		free(feed->scopes[i].track.stack.at);
	}
	for (uint32_t kind = 0; kind < stream->source.stream->nr_kinds; kind++)
		settle_self(stream, kind);
	array_for_each(track, &feed->tracks)
		free(track->stack.at);
	free(feed->tracks.at);
	prof_map_free(&feed->places);
	free(feed->scopes);
	free(feed);
	stream->feed = NULL;
}
