/* SPDX-License-Identifier: MIT */
/*
 * A capture as tables, pulled in batches of columns. No call here takes a
 * callback, so any language can bind them. Calls that can fail return a negative
 * errno, as in <profring/capture.h>. The structures can grow at their ends.
 */
#ifndef PROF_TABLE_H
#define PROF_TABLE_H

#include <profring/read.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct prof_table;
struct prof_batch;

/* Adds the columns host, pid and stream_id, so that captures form one data set. */
#define PROF_SELECT_ORIGIN (1U << 0)

/* Any member after @kind may be left zero. */
struct prof_selection {
	size_t size; /* of this structure */
	const char *kind; /* by name, in all streams */
	const struct prof_run_range *runs; /* with none, also rows of no run */
	size_t nr_runs;
	/* Rows that end at @from_ns or later, and start before @to_ns. */
	uint64_t from_ns;
	uint64_t to_ns;
	size_t batch_rows; /* that make a batch full; 65,536, or 4 MiB of them */
	uint64_t flags;
};

/*
 * A row for each record, or for each span of the kind "span". -ENOENT if no
 * stream has the kind, and -ENOTUNIQ if the streams differ in its fields. Close a
 * table before its reader. Each is for one thread at a time.
 */
int prof_table_open(const struct prof_reader *reader,
		    const struct prof_selection *selection,
		    struct prof_table **out);

/*
 * The begins and ends of the kind "span", "scopes" or "gpu_mark", paired: a row
 * has a duration, which is null if its end is not known, a depth and a parent.
 */
int prof_table_open_intervals(const struct prof_reader *reader,
			      const struct prof_selection *selection,
			      struct prof_table **out);

/* A row for each tensor of the collector "args". @kind is not used. */
int prof_table_open_tensors(const struct prof_reader *reader,
			    const struct prof_selection *selection,
			    struct prof_table **out);

/* A row for each stretch in which a lane lost records. A null @kind means all. */
int prof_table_open_gaps(const struct prof_reader *reader,
			 const struct prof_selection *selection,
			 struct prof_table **out);

void prof_table_close(struct prof_table *table);

/*
 * The ledgers of the table's runs, for its kind alone and whatever its window. If
 * a run is not complete, the first call may read the files. Valid as a column is.
 */
int prof_table_outcome(struct prof_table *table,
		       const struct prof_outcome **out);

#define PROF_COLUMN_NULLABLE (1U << 0)
#define PROF_COLUMN_DICTIONARY (1U << 1) /* of text */
/* It has those values of the column before it that are of another type. */
#define PROF_COLUMN_VARIANT (1U << 2)

struct prof_column {
	const char *name; /* valid UTF-8 */
	uint32_t type; /* enum prof_type */
	uint32_t width; /* bytes for each row in @values, below */
	uint32_t flags;
	uint32_t reserved;
	const struct prof_field *field; /* that it shows or names, or null */
};

/* Null past the last. Valid until the table is closed. */
const struct prof_column *prof_table_column(const struct prof_table *table,
					    size_t index);

/* The index of the first column of that name, or SIZE_MAX. */
size_t prof_table_find(const struct prof_table *table, const char *name);

/*
 * Returns 1 and a batch, or 0 after the last. A batch ends with the buffer that
 * fills it, or after 64 MiB of the files, so it may be empty: no call takes long.
 * It is the caller's, and outlives the table and the reader.
 */
int prof_table_next(struct prof_table *table, struct prof_batch **out);
void prof_batch_free(struct prof_batch *batch);

size_t prof_batch_rows(const struct prof_batch *batch);

/*
 * One column of a batch, laid out as Arrow's buffers are. Text is valid UTF-8,
 * and entry N lies from @offsets[N] to @offsets[N + 1] in @text. In a dictionary
 * the entries differ, and @values has an int32_t for each row to choose one.
 * Other text, and bytes of width 0, have an entry for each row, and no @values.
 */
struct prof_cells {
	const void *values;
	const uint8_t *valid; /* a bit for each row, lowest first, if nullable */
	uint64_t nulls;
	const int32_t *offsets;
	const char *text;
	uint64_t entries;
};

/* Null past the last column. */
const struct prof_cells *prof_batch_cells(const struct prof_batch *batch,
					  size_t column);

/* One cell. False if it is null, or if the batch has no such cell. */
bool prof_batch_value(const struct prof_batch *batch, size_t column, size_t row,
		      struct prof_value *value);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_TABLE_H */
