/* SPDX-License-Identifier: MIT */
/*
 * What a walk's buffers mean: fields, names, times, gaps and the verdict.
 * Calls that can fail return 0 or a negative errno, as in <profring/capture.h>.
 */
#ifndef PROF_READ_H
#define PROF_READ_H

#include <profring/capture.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum prof_value_type {
	PROF_VALUE_UINT,
	PROF_VALUE_INT,
	PROF_VALUE_REAL,
	PROF_VALUE_TEXT, /* untrusted, and with no NUL */
	PROF_VALUE_BYTES,
};

struct prof_value {
	enum prof_value_type type;
	union {
		uint64_t u;
		int64_t i;
		double real;
		const char *data;
	};
	size_t size; /* of @data; of a real, the bytes that it had */
};

/* How many values a field has. Text and bytes are one. */
static inline uint32_t prof_field_values(const struct prof_field *field)
{
	return field->type >= PROF_TEXT || !field->count ? 1 : field->count;
}

struct prof_value prof_field_value(const struct prof_field *field,
				   const void *record, uint32_t index);

static inline bool prof_field_is_named(const struct prof_field *field)
{
	return field->names && field->type < PROF_F32 && field->count <= 1;
}

/*
 * What the capture, or else the collectors, called a value in the run @serial. If
 * it was renamed in that run, @ns on the timeline decides. Null if nothing.
 */
const char *prof_value_name(const struct prof_reader *reader, uint32_t stream,
			    const char *table, uint64_t value, uint64_t serial,
			    uint64_t ns);

/* The first field of each role that is fit for it, or null. */
struct prof_roles {
	const struct prof_field *time, *end, *duration, *track, *name;
	const struct prof_field *reserved[3];
};

void prof_roles_find(struct prof_roles *roles, const struct prof_kind *kind);

/* Whether its records have a length, and are not instants. */
static inline bool prof_roles_last(const struct prof_roles *roles)
{
	return roles->duration || (roles->time && roles->end);
}

/* On the reader's timeline. Leave one that has a @flaw out of all figures. */
struct prof_interval {
	uint64_t start_ns;
	uint64_t end_ns; /* never before the start, and with a flaw equal to it */
	const char *flaw; /* why the record's own times are not used, or null */
	bool estimated; /* even its start is not: this is a time nearby */
};

/* Reads the times and names of one buffer's records. It needs no freeing. */
struct prof_records {
	uint64_t opaque[48];
};

/* The buffer's records must stay where they are. */
void prof_records_start(struct prof_records *records,
			const struct prof_reader *reader, uint32_t stream,
			const struct prof_buffer *buffer);

/* A record with no time of its own has its buffer's. It is fastest in order. */
struct prof_interval prof_records_time(struct prof_records *records,
				       uint32_t index);

/* Any other 64-bit stamp in the buffer. PROF_UNKNOWN where that has a flaw. */
uint64_t prof_records_ns(struct prof_records *records, uint64_t ticks);

/* A time to show a record at that has none: when its buffer was published. */
uint64_t prof_records_nearby(struct prof_records *records);

/* What the field's value was called when the record was written, or null. */
const char *prof_records_name(struct prof_records *records,
			      const struct prof_field *field, uint32_t index);

/* What one of a stream's flags says of its clock, or null. */
const char *prof_clock_warning(uint32_t flag);

/* An instant on the first host's clocks, if known. Its ticks are CLOCK_BOOTTIME. */
bool prof_reader_anchor(const struct prof_reader *reader,
			struct prof_clock_pair *pair);

/*
 * From the first record that has a time of its own to the last, if any has. A
 * lane is in the order of time, so it looks only at the buffer's two ends.
 */
struct prof_interval prof_buffer_extent(const struct prof_reader *reader,
					uint32_t stream,
					const struct prof_buffer *buffer);

/* The run's index for prof_reader_run(), or SIZE_MAX. */
size_t prof_reader_run_index(const struct prof_reader *reader, uint32_t stream,
			     uint64_t serial);

/* Follows each lane through one walk, to tell when and where it lost records. */
struct prof_lanes;

/* One buffer's times, and what its lane lacks just before it. */
struct prof_gap {
	uint64_t skipped; /* buffers that are missing */
	uint64_t dropped; /* records, since the last buffer or the run's start */
	uint64_t since_ns; /* the end of the buffer before, or else @first_ns */
	uint64_t first_ns;
	uint64_t last_ns;
};

/* When a lane recorded, in one run. */
struct prof_extent {
	uint64_t serial;
	uint64_t first_ns;
	uint64_t last_ns;
};

/* From the earliest of the lanes' first records. @first_ns is unknown with none. */
int prof_reader_extent(const struct prof_reader *reader,
		       struct prof_extent *extent);

int prof_lanes_open(const struct prof_reader *reader, struct prof_lanes **out);
void prof_lanes_close(struct prof_lanes *lanes);

/* Takes each buffer of the walk, in turn. */
int prof_lanes_advance(struct prof_lanes *lanes, uint32_t stream,
		       const struct prof_buffer *buffer, struct prof_gap *gap);

/*
 * Null unless the run is one of the lane's last two. A @serial of PROF_UNKNOWN
 * means its last.
 */
const struct prof_extent *prof_lanes_extent(const struct prof_lanes *lanes,
					    uint32_t stream, uint32_t lane,
					    uint64_t serial);

/* The sum of the losses whose counts are known. */
uint64_t prof_counts_lost(const struct prof_counts *counts);

/* The ledgers of all runs, added up. */
struct prof_outcome {
	uint64_t runs[PROF_VERDICTS]; /* of each verdict */
	uint64_t delivered;
	uint64_t lost; /* under an unknown verdict, at least this many */
	uint32_t verdict; /* complete only if every run is, and none can be missing */
	uint32_t reserved;
	uint64_t unlisted; /* runs that count here, and that the reader did not keep */
};

const struct prof_outcome *
prof_reader_outcome(const struct prof_reader *reader);

/* Ids of runs, from @first to @last inclusive. */
struct prof_run_range {
	uint64_t first;
	uint64_t last;
};

static inline bool prof_runs_include(const struct prof_run_range *ranges,
				     size_t count, uint64_t run)
{
	for (size_t i = 0; i < count; i++)
		if (run >= ranges[i].first && run <= ranges[i].last)
			return true;
	return false;
}

/*
 * The worst verdict of the runs in @ranges, or with no range the outcome's. It is
 * unknown if they hold no run, or are wide enough to hold one that is missing.
 */
uint32_t prof_reader_verdict(const struct prof_reader *reader,
			     const struct prof_run_range *ranges, size_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_READ_H */
