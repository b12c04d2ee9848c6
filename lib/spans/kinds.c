// SPDX-License-Identifier: MIT
/* The schemas of a stream of spans, and their buffers. */
#include <string.h>

#include <profring/records.h>

#include "collectors/kinds.h"
#include "spans/internal.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

#define SPARES 32U
#define GROWTH 4U

#define NAMED(member, field_role)                                    \
	{                                                            \
		.name = #member, .type = PROF_U32,                   \
		.offset = offsetof(struct prof_span_record, member), \
		.role = (field_role), .names = PROF_NAMES_SPAN       \
	}

static const struct prof_field mark_fields[] = {
	PROF_FIELD(struct prof_span_mark, time, PROF_U64, PROF_ROLE_TIME),
	PROF_FIELD(struct prof_span_mark, tag, PROF_U32, PROF_ROLE_NONE),
};

static const struct prof_field record_fields[] = {
	PROF_FIELD(struct prof_span_record, time, PROF_U64, PROF_ROLE_TIME),
	PROF_FIELD(struct prof_span_record, value, PROF_U64, PROF_ROLE_NONE),
	NAMED(name, PROF_ROLE_NAME),
	NAMED(category, PROF_ROLE_NONE),
	PROF_FIELD(struct prof_span_record, thread, PROF_U32, PROF_ROLE_TRACK),
	NAMED(thread_name, PROF_ROLE_NONE),
	PROF_FIELD(struct prof_span_record, type, PROF_U32, PROF_ROLE_NONE),
	PROF_FIELD(struct prof_span_record, flags, PROF_U32, PROF_ROLE_NONE),
};

static const struct prof_kind own_kinds[] = {
	{ .name = "span",
	  .fields = mark_fields,
	  .nr_fields = COUNT(mark_fields),
	  .record_size = sizeof(struct prof_span_mark) },
	{ .name = "span_event",
	  .fields = record_fields,
	  .nr_fields = COUNT(record_fields),
	  .record_size = sizeof(struct prof_span_record) },
};

static const struct {
	const struct prof_kind *schema;
	uint32_t buffer_size;
	uint32_t slots;
} shapes[PROF_SPAN_KINDS] = {
	{ &own_kinds[PROF_SPAN_KIND_MARK], 32 << 10, 8 },
	{ &own_kinds[PROF_SPAN_KIND_RECORD], 16 << 10, 8 },
	{ &prof_collector_kinds[PROF_KIND_TASK], 8 << 10, 4 },
	{ &prof_collector_kinds[PROF_KIND_SUBMIT], 8 << 10, 4 },
	{ &prof_collector_kinds[PROF_KIND_DEP], 8 << 10, 4 },
};

void prof_span_kinds_fill(struct prof_kind *kinds, uint32_t seats)
{
	for (uint32_t i = 0; i < PROF_SPAN_KINDS; i++) {
		struct prof_kind *kind = &kinds[i];

		*kind = *shapes[i].schema;
		kind->collector = PROF_SPANS_COLLECTOR;
		kind->lanes = seats + (i != PROF_SPAN_KIND_MARK);
		kind->buffer_size = shapes[i].buffer_size;
		kind->slots = shapes[i].slots;
		kind->buffers = kind->lanes * kind->slots + SPARES;
		kind->max_buffers = GROWTH * kind->buffers;
		kind->policy = PROF_POLICY_BLOCK;
	}
}

int prof_span_kinds_match(const struct prof_kind *kinds, uint32_t count)
{
	if (count < PROF_SPAN_KINDS)
		return 0;
	for (uint32_t i = 0; i < PROF_SPAN_KINDS; i++)
		if (!prof_same_schema(&kinds[i], shapes[i].schema) ||
		    kinds[i].record_size != shapes[i].schema->record_size)
			return 0;
	return 1;
}
