/* SPDX-License-Identifier: MIT */
/*
 * Turns a capture's streams of spans back into spans, with their threads.
 * <profring/table.h> has the same as rows; this is for drawing them as they nest.
 * Calls that can fail return 0 or a negative errno, as in <profring/capture.h>.
 */
#ifndef PROF_SPAN_READER_H
#define PROF_SPAN_READER_H

#include <profring/capture.h>
#include <profring/span_records.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct prof_span_reader;

/* The span's end is not here: @end_ns is when it is last known to be open. */
#define PROF_SPAN_UNFINISHED (1U << 0)
/* Its end was lost, or may have been. Without this, it never came. */
#define PROF_SPAN_END_LOST (1U << 1)
/* An end whose beginning is not here. It has only its time and thread. */
#define PROF_SPAN_UNMATCHED (1U << 2)
/* A stamp of it has a flaw, and a time nearby stands in. It has no length. */
#define PROF_SPAN_UNTIMED (1U << 3)
/* It is unfinished because its warp ended inside it. */
#define PROF_SPAN_LEFT (1U << 4)

/*
 * Where on a GPU an item happened. Its thread is then a number for the warp, its
 * category is its kernel, and a span that is unfinished ends at the last mark.
 */
struct prof_span_warp {
	uint64_t since_ns; /* from the warp's mark before this one */
	uint32_t block;
	uint16_t launch;
	uint16_t unit;
	uint8_t row;
	uint8_t warp;
	bool on_gpu;
	bool after_loss; /* spans around it may be missing */
	uint32_t reserved;
};

/*
 * A thread's span comes twice, as PROF_SPAN_BEGIN and then PROF_SPAN_END, in the
 * order of nesting. One that may end on another thread comes once, as
 * PROF_SPAN_ASYNC_END. The other types are instants, counters, flows and notes.
 */
struct prof_span_item {
	uint32_t type;
	uint32_t flags;
	uint32_t stream;
	uint32_t thread; /* that began it */
	uint32_t name; /* this and the next are in the table PROF_NAMES_SPAN */
	uint32_t category;
	uint32_t depth; /* spans around it */
	uint32_t parent; /* the name of the innermost of those, or 0 */
	uint64_t run; /* in which it began; may be unknown */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t self_ns; /* outside the spans in it; unknown if any may be missing */
	uint64_t added_ns; /* outside the finished ones that have its own name */
	uint64_t value; /* a counter's bits, or a flow's id */
	struct prof_span_warp warp;
};

/* Reads the capture once, if it has spans, to learn its threads. */
int prof_span_reader_open(const struct prof_reader *reader,
			  struct prof_span_reader **out);
void prof_span_reader_close(struct prof_span_reader *spans);

/* Reads it again. A non-zero result from @visit ends the walk, and is returned. */
int prof_span_reader_walk(const struct prof_span_reader *spans,
			  int (*visit)(void *context,
				       const struct prof_span_item *item),
			  void *context);

/* The same, and in that one reading also @other, which sees each buffer first. */
int prof_span_reader_walk_with(const struct prof_span_reader *spans,
			       int (*visit)(void *context,
					    const struct prof_span_item *item),
			       void *context, const struct prof_walk *other);

/* The word for a record's type, or null if it is only the library's own. */
const char *prof_span_type_name(uint32_t type);

#define PROF_SPAN_LABEL_SIZE 16

/* The text of a name or a category, or else such as "span 7", in @spare. */
const char *prof_span_label(const struct prof_reader *reader, uint32_t stream,
			    uint32_t id, char spare[PROF_SPAN_LABEL_SIZE]);

/* How many threads have recorded, in all streams. */
size_t prof_span_reader_threads(const struct prof_span_reader *spans);

/*
 * Of the thread that had this id at @ns: the name that the program gave it, else
 * its last; null with none.
 */
const char *prof_span_thread_name(const struct prof_span_reader *spans,
				  uint32_t stream, uint32_t thread,
				  uint64_t ns);

/* The thread that had lane @core at @ns, or 0. */
uint32_t prof_span_lane_owner(const struct prof_span_reader *spans,
			      uint32_t stream, uint32_t core, uint64_t ns);

/* Beside PROF_SPAN_AFTER_LOSS: this begin has been recorded before. */
#define PROF_SPAN_REPEATED (1U << 31)

/* Reads one buffer of either kind as records. It starts zeroed. */
struct prof_span_cursor {
	struct prof_span_record record;
	uint32_t next;
	uint32_t repeats;
};

bool prof_span_next(struct prof_span_cursor *cursor,
		    const struct prof_buffer *buffer);

/* Whether the buffer is of one of those kinds, in a stream of spans. */
bool prof_span_buffer(const struct prof_span_reader *spans, uint32_t stream,
		      const struct prof_buffer *buffer);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_SPAN_READER_H */
