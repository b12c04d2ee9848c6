/* SPDX-License-Identifier: MIT */
/*
 * A table drives a walk (table.c), whose callbacks add rows to the batch in hand:
 * of records (table_records.c), spans (table_spans.c) or gaps (table_gaps.c).
 */
#ifndef PROF_READ_TABLES_H
#define PROF_READ_TABLES_H

#include "read/batch.h"
#include "read/span_walk.h"

struct prof_table {
	const struct prof_reader *reader;
	struct prof_selection selection; /* with copies of its kind and runs */
	struct prof_column *columns;
	size_t nr_columns;
	struct prof_walker walker;
	struct prof_batch *batch;
	size_t last_rows; /* of the batch before, as a guess at this one's */
	int err; /* the first; the walk cannot go on from it */

	/* Of records. */
	const struct prof_kind *kind;
	struct prof_roles roles;
	size_t room; /* for records, in the next two */
	struct prof_records records; /* of the buffer in hand */
	uint32_t *indices; /* there, of those that are chosen */
	char *chosen; /* those of a buffer that lie in the window */

	/* Of spans. */
	struct prof_span_reader *spans;
	struct prof_span_walker span_walker;

	/* Of gaps. */
	struct prof_lanes *lanes;
	struct prof_map told; /* run, lane: the drops that have their rows */
};

/* Each adds its columns, and fills in the walk that makes its rows. */
int prof_table_start_records(struct prof_table *table, struct prof_walk *walk);
int prof_table_start_spans(struct prof_table *table, struct prof_walk *walk);
int prof_table_start_gaps(struct prof_table *table, struct prof_walk *walk);

#define PROF_COLUMN_NAMES (PROF_COLUMN_NULLABLE | PROF_COLUMN_DICTIONARY)

/* Adds copies of @columns, and gives each its width. */
int prof_table_add(struct prof_table *table, const struct prof_column *columns,
		   size_t count);

bool prof_table_wants_kind(const struct prof_table *table,
			   const struct prof_kind *kind);
/* Without @known, the row belongs to no run. */
bool prof_table_wants_run(const struct prof_table *table, uint64_t run,
			  bool known);

static inline bool prof_table_wants_time(const struct prof_table *table,
					 uint64_t start_ns, uint64_t end_ns)
{
	return end_ns >= table->selection.from_ns &&
	       start_ns < table->selection.to_ns;
}

#endif /* PROF_READ_TABLES_H */
