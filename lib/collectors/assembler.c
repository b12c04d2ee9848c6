// SPDX-License-Identifier: MIT
/*
 * Joins fragments into payloads. Memory follows the bytes that arrive, never
 * the size that a fragment claims.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <profring/assembler.h>

#include "base/error.h"
#include "base/sized.h"

/* The payload that one lane is in the middle of. */
struct partial {
	struct prof_payload payload;
	uint64_t expected; /* offset of the next fragment */
	uint8_t *data;
	size_t room;
	bool open;
};

struct prof_assembler {
	struct prof_assembler_config config;
	struct partial *lane[PROF_MAX_LANES];
};

int prof_assembler_open(const struct prof_assembler_config *config,
			struct prof_assembler **assembler)
{
	struct prof_assembler_config ours = { 0 };
	int err = prof_read_sized(&ours, config, prof_assembler_config, limit);

	if (err)
		return err;
	if (!ours.deliver)
		return prof_fail(-EINVAL,
				 "an assembler needs a deliver function");
	*assembler = calloc(1, sizeof(**assembler));
	if (!*assembler)
		return prof_fail(-ENOMEM, "no memory for an assembler");
	ours.limit = ours.limit ?: PROF_NO_LIMIT;
	(*assembler)->config = ours;
	return 0;
}

static int deliver(struct prof_assembler *assembler, struct partial *partial,
		   uint32_t flags)
{
	partial->open = false;
	partial->payload.data = partial->data;
	partial->payload.flags |= flags;
	return assembler->config.deliver(assembler->config.context,
					 &partial->payload);
}

static bool continues(const struct partial *partial,
		      const struct prof_buffer *buffer,
		      const struct prof_fragment *fragment)
{
	const struct prof_payload *payload = &partial->payload;

	return payload->serial == buffer->serial &&
	       payload->id == fragment->id && payload->size == fragment->size &&
	       fragment->offset >= partial->expected;
}

static void start(struct partial *partial, const struct prof_buffer *buffer,
		  const struct prof_fragment *fragment)
{
	partial->payload = (struct prof_payload){
		.size = fragment->size,
		.id = fragment->id,
		.run = buffer->run,
		.serial = buffer->serial,
		.core = buffer->core,
		.lane = buffer->lane,
		.tag = fragment->tag,
	};
	partial->expected = 0;
	partial->open = true;
}

static int append(struct partial *partial, const void *data, uint64_t bytes,
		  uint64_t limit)
{
	struct prof_payload *payload = &partial->payload;

	if (bytes > limit - payload->length) {
		bytes = limit - payload->length;
		payload->flags |= PROF_PAYLOAD_CUT;
	}
	if (!bytes)
		return 0;
	if (payload->length + bytes > partial->room) {
		uint64_t room = 2 * (payload->length + bytes);
		void *grown = room <= SIZE_MAX ? realloc(partial->data, room) :
						 NULL;

		if (!grown) {
			payload->flags |= PROF_PAYLOAD_MISSING;
			return prof_fail(-ENOMEM,
					 "no memory for a payload of %llu bytes",
					 (unsigned long long)payload->size);
		}
		partial->data = grown;
		partial->room = room;
	}
	memcpy(partial->data + payload->length, data, bytes);
	payload->length += bytes;
	return 0;
}

static int take(struct prof_assembler *assembler, struct partial *partial,
		const struct prof_buffer *buffer, const uint8_t *record)
{
	struct prof_payload *payload = &partial->payload;
	struct prof_fragment fragment;
	int err = 0, next = 0;
	uint32_t cut;

	/* The producer can still write the record, so read it once. */
	memcpy(&fragment, record, sizeof(fragment));
	if (partial->open && !continues(partial, buffer, &fragment))
		err = deliver(assembler, partial, PROF_PAYLOAD_MISSING);
	if (!partial->open)
		start(partial, buffer, &fragment);

	if (fragment.bytes > buffer->record_size - sizeof(fragment) ||
	    fragment.offset > fragment.size ||
	    fragment.bytes > fragment.size - fragment.offset) {
		payload->flags |= PROF_PAYLOAD_MISSING;
		return err;
	}
	if (fragment.offset != partial->expected)
		payload->flags |= PROF_PAYLOAD_MISSING;
	partial->expected = fragment.offset + fragment.bytes;
	if (!(payload->flags & PROF_PAYLOAD_MISSING))
		next = append(partial, record + sizeof(fragment),
			      fragment.bytes, assembler->config.limit);
	err = err ?: next;

	if (!(fragment.flags & PROF_FRAGMENT_LAST))
		return err;
	cut = partial->expected < fragment.size ? PROF_PAYLOAD_CUT : 0;
	next = deliver(assembler, partial, cut);
	return err ?: next;
}

int prof_assembler_feed(struct prof_assembler *assembler,
			const struct prof_buffer *buffer)
{
	const uint8_t *record = buffer->records;
	struct partial **partial;
	int first = 0;

	if (buffer->lane >= PROF_MAX_LANES ||
	    buffer->record_size <= sizeof(struct prof_fragment))
		return prof_fail(-EINVAL, "lane %u does not carry fragments",
				 buffer->lane);
	partial = &assembler->lane[buffer->lane];
	if (!*partial)
		*partial = calloc(1, sizeof(**partial));
	if (!*partial)
		return prof_fail(-ENOMEM, "no memory for a payload");

	for (uint32_t i = 0; i < buffer->count; i++) {
		int err = take(assembler, *partial, buffer, record);

		first = first ?: err;
		record += buffer->record_size;
	}
	return first;
}

int prof_assembler_flush(struct prof_assembler *assembler)
{
	int first = 0;

	for (uint32_t lane = 0; lane < PROF_MAX_LANES; lane++) {
		struct partial *partial = assembler->lane[lane];
		int err;

		if (!partial || !partial->open)
			continue;
		err = deliver(assembler, partial, PROF_PAYLOAD_MISSING);
		first = first ?: err;
	}
	return first;
}

void prof_assembler_close(struct prof_assembler *assembler)
{
	if (!assembler)
		return;
	for (uint32_t lane = 0; lane < PROF_MAX_LANES; lane++) {
		if (assembler->lane[lane])
			free(assembler->lane[lane]->data);
		free(assembler->lane[lane]);
	}
	free(assembler);
}
