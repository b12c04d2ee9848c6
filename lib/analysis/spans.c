// SPDX-License-Identifier: MIT
/* Feeds a tally with threads' spans, and says what looks wrong with them. */
#include <string.h>

#include "analysis/tally.h"

#define CACHED_NAMES 1024U
#define LISTED_OPEN 1000U

struct span_feed {
	struct tally *tally;
	struct prof_span_reader *spans;
	struct {
		uint32_t stream, name, category;
		struct share *share;
	} cache[CACHED_NAMES];
	json_t *open;
	uint64_t unmatched, never_ended, ends_lost, excess;
};

static struct share *find_share(struct tally *tally, enum row_type type,
				const struct prof_span_item *item)
{
	char name[PROF_SPAN_LABEL_SIZE], category[PROF_SPAN_LABEL_SIZE];
	const struct row_key key = {
		.type = type,
		.of_threads = true,
		.kind = TALLY_SPAN_KIND,
		.name = prof_span_label(tally->reader, item->stream, item->name,
					name),
		.category = item->category ?
				    prof_span_label(tally->reader, item->stream,
						    item->category, category) :
				    "",
	};

	return tally_share(tally, item->stream, &key);
}

/* Null with no memory. */
static struct share *share_of(struct span_feed *feed, enum row_type type,
			      const struct prof_span_item *item)
{
	__typeof__(&feed->cache[0]) entry =
		&feed->cache[(item->name + 31 * item->stream) % CACHED_NAMES];

	if (!entry->share || entry->share->row->key.type != type ||
	    entry->stream != item->stream || entry->name != item->name ||
	    entry->category != item->category)
		*entry = (__typeof__(*entry)){
			item->stream, item->name, item->category,
			find_share(feed->tally, type, item)
		};
	feed->excess += item->name == PROF_SPAN_NAME_EXCESS;
	return entry->share;
}

static void list_open(struct span_feed *feed, const struct name_row *row,
		      const struct prof_span_item *item)
{
	const char *thread = prof_span_thread_name(feed->spans, item->stream,
						   item->thread,
						   item->start_ns);

	/* Warps are too many to list, and gpu.c groups them. */
	feed->never_ended++;
	if (item->warp.on_gpu || json_array_size(feed->open) >= LISTED_OPEN)
		return;
	list_add(&feed->open,
		 json_pack("{sIsIsososIsoso}", "stream_index",
			   (json_int_t)item->stream, "thread",
			   (json_int_t)item->thread, "thread_name",
			   thread ? text_json(thread) : json_null(), "name",
			   text_json(row->key.name), "depth",
			   (json_int_t)item->depth, "start_ns",
			   count_json(item->start_ns), "at_least_ns",
			   count_json(time_between(item->start_ns,
						   item->end_ns))));
}

static int add_span(struct span_feed *feed, const struct prof_span_item *item)
{
	struct share *share;

	if (item->flags & PROF_SPAN_UNMATCHED) {
		feed->unmatched++;
		return 0;
	}
	share = share_of(feed, ROW_DURATION, item);
	if (!share)
		return no_memory();
	if (item->flags & PROF_SPAN_UNTIMED) {
		share->row->untimed++;
		return 0;
	}
	if (!(item->flags & PROF_SPAN_UNFINISHED))
		return tally_add(feed->tally, share,
				 item->end_ns - item->start_ns, item->added_ns,
				 item->self_ns);
	share->row->unfinished++;
	if (item->flags & PROF_SPAN_END_LOST)
		feed->ends_lost++;
	else
		list_open(feed, share->row, item);
	return 0;
}

/* A span that crosses runs is no part of the time of either. */
static bool is_chosen(struct tally *tally, const struct prof_span_item *item)
{
	if (!choice_has_run(tally->choice, item->run))
		return false;
	if (tally->run && !item->flags &&
	    prof_reader_run(tally->reader, tally->run->index)->ledger.run ==
		    item->run)
		return tally_sees(tally, item->start_ns, item->end_ns);
	return choice_has_time(tally->choice, item->start_ns, item->end_ns);
}

static int add_item(void *context, const struct prof_span_item *item)
{
	struct span_feed *feed = context;
	struct share *share;

	switch (item->type) {
	case PROF_SPAN_NOTE:
		return share_of(feed, ROW_NOTE, item) ? 0 : no_memory();
	case PROF_SPAN_END:
	case PROF_SPAN_ASYNC_END:
		return is_chosen(feed->tally, item) ? add_span(feed, item) : 0;
	case PROF_SPAN_INSTANT:
	case PROF_SPAN_COUNTER:
		break;
	default:
		return 0;
	}
	if (!is_chosen(feed->tally, item))
		return 0;
	share = share_of(feed,
			 item->type == PROF_SPAN_INSTANT ? ROW_INSTANT :
							   ROW_COUNTER,
			 item);
	if (!share)
		return no_memory();
	if (item->flags & PROF_SPAN_UNTIMED)
		share->row->untimed++;
	else if (item->type == PROF_SPAN_COUNTER)
		tally_level(share->row, item->start_ns,
			    span_level(item->value).real);
	else
		share->row->count++;
	return 0;
}

static bool is_cut(const char *name)
{
	size_t length = strlen(name);

	return length + 4 > PROF_MAX_LABEL &&
	       !strncmp(name + length - PROF_LABEL_MARK, "...#", 4);
}

static void add_warnings(const struct span_feed *feed, json_t **warnings)
{
	uint64_t cut = 0, nameless = 0;

	array_for_each(at, &feed->tally->rows) {
		const struct name_row *row = *at;

		if (!row->key.of_threads)
			continue;
		cut += is_cut(row->key.name);
		if (!strcmp(row->key.name, PROF_SPAN_MISSING_TEXT))
			nameless += row->count + row->unfinished;
		if (row->key.type == ROW_NOTE)
			list_add(warnings, text_json(row->key.name));
	}
	warn_of(warnings, feed->never_ended,
		"spans that never ended, left out of the times");
	warn_of(warnings, feed->ends_lost,
		"spans whose ends may be among the lost records, left out of the times");
	warn_of(warnings, feed->unmatched,
		"ends of spans with no beginning in the capture");
	warn_of(warnings, nameless,
		"events with a null or empty name, kept as " PROF_SPAN_MISSING_TEXT);
	warn_of(warnings, cut,
		"names longer than 4,096 bytes, cut and marked with ...#");
	warn_of(warnings, feed->excess,
		"events past a process's 65,536 names or 32 MiB of them, or a GPU's 1,023, kept as " PROF_SPAN_EXCESS_TEXT);
}

void spans_attach(const struct tally *tally, json_t **report, json_t **warnings)
{
	const struct row_key any = { .of_threads = true };
	const struct span_feed *feed = tally->spans;
	size_t threads = prof_span_reader_threads(feed->spans);
	bool marks = false;

	add_warnings(feed, warnings);
	for (size_t i = 0; i < prof_reader_info(tally->reader)->streams; i++)
		marks |= stream_has_marks(prof_reader_stream(tally->reader, i));
	if (!threads && !marks)
		return;
	object_set(report, "spans",
		   json_pack("{sosbsososO}", "threads", count_json(threads),
			     "partial", tally_partial(tally, &any), "instants",
			     rows_json(tally, ROW_INSTANT, true), "counters",
			     rows_json(tally, ROW_COUNTER, true), "open",
			     feed->open));
}

int spans_walk(struct tally *tally, const struct prof_walk *walk)
{
	struct span_feed *feed = calloc(1, sizeof(*feed));

	if (!feed)
		return no_memory();
	tally->spans = feed;
	feed->tally = tally;
	feed->open = json_array();
	return prof_span_reader_open(tally->reader, &feed->spans) ?:
		       prof_span_reader_walk_with(feed->spans, add_item, feed,
						  walk);
}

void spans_free(struct span_feed *feed)
{
	if (!feed)
		return;
	json_decref(feed->open);
	prof_span_reader_close(feed->spans);
	free(feed);
}
