// SPDX-License-Identifier: MIT
/* Warps on the timeline, under their launches and multiprocessors, and as text. */
#include <stdio.h>

#include "output/trace.h"
#include "output/warps.h"
#include "output/words.h"

/* Each name is whole, since Chrome's format has no track under another. */
static struct track *find_track(const struct export_job *job,
				struct timeline *timeline,
				const struct prof_span_item *item)
{
	char name[TRACE_TEXT_SIZE], spare[PROF_SPAN_LABEL_SIZE];
	const struct prof_span_warp *warp = &item->warp;
	int at = snprintf(name, sizeof(name), "%.*s #%u", (int)PROF_MAX_LABEL,
			  prof_span_label(job->reader, item->stream,
					  item->category, spare),
			  warp->launch);
	struct track *track =
		timeline_track(timeline, item->stream, "%s", name);

	at += snprintf(name + at, sizeof(name) - at, " SM %03u", warp->unit);
	track = timeline_child(timeline, track, name);
	snprintf(name + at, sizeof(name) - at, " warp %02u", warp->row);
	return timeline_child(timeline, track, name);
}

struct track *warp_track(struct warp_painter *painter,
			 const struct export_job *job,
			 struct timeline *timeline,
			 const struct prof_span_item *item)
{
	if (!painter->track || painter->stream != item->stream ||
	    painter->writer != item->thread)
		*painter = (struct warp_painter){ item->stream, item->thread,
						  find_track(job, timeline,
							     item) };
	return painter->track;
}

size_t warp_annotate(const struct prof_span_item *item,
		     struct annotation to[WARP_ANNOTATIONS])
{
	to[0] = (struct annotation){ "block", value_uint(item->warp.block) };
	to[1] = (struct annotation){ "warp", value_uint(item->warp.warp) };
	to[2] = (struct annotation){ "value", value_uint(item->value) };
	if (item->type == PROF_SPAN_INSTANT)
		return 3;
	return item->type == PROF_SPAN_BEGIN && !item->depth ? 2 : 0;
}

static void print_warp_place(FILE *out, const json_t *place)
{
	const json_t *item;
	size_t i;

	fprintf(out, "  %8s in %s:%s", text(place, "warps").s,
		text(place, "kernel").s,
		json_is_true(get(place, "outer_unknown")) ? " ... >" : "");
	json_array_foreach(get(place, "spans"), i, item)
		fprintf(out, "%s %s", i ? " >" : "", plain(item).s);
	if (get(place, "least_age_ns"))
		fprintf(out, ", entered %s before the capture ends%s",
			duration(place, "least_age_ns").s,
			real(place, "warps") > 1 ? ", or earlier" : "");
	putc('\n', out);
	json_array_foreach(get(place, "first"), i, item)
		fprintf(out, "%13slaunch %s, block %s, warp %s, on SM %s\n", "",
			text(item, "launch").s, text(item, "block").s,
			text(item, "warp").s, text(item, "unit").s);
}

void print_open_warps(FILE *out, const json_t *gpu)
{
	const json_t *place;

	if (real(gpu, "open_warps"))
		fprintf(out,
			"\nWarps that were last seen inside spans: %s, the odd ones first\n",
			text(gpu, "open_warps").s);
	for (size_t i = 0; (place = row(out, get(gpu, "open"), i)); i++)
		print_warp_place(out, place);
}
