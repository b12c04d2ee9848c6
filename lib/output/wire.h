/* SPDX-License-Identifier: MIT */
/*
 * Protobuf's wire format, for the few messages that a trace has millions of.
 * protobuf-c visits every field that a message might have, which takes several
 * times as long. Each call writes at @to, and returns where it stopped.
 */
#ifndef PROFRING_OUTPUT_WIRE_H
#define PROFRING_OUTPUT_WIRE_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline uint8_t *wire_varint(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = value | 0x80;
	*to = value;
	return to + 1;
}

static inline uint8_t *wire_uint(uint8_t *to, uint32_t field, uint64_t value)
{
	return wire_varint(wire_varint(to, field << 3), value);
}

/* Or a double's bits. */
static inline uint8_t *wire_fixed64(uint8_t *to, uint32_t field, uint64_t value)
{
	value = htole64(value);
	return mempcpy(wire_varint(to, field << 3 | 1), &value, sizeof(value));
}

/* Of a message or a string. What follows is its content, until wire_close(). */
static inline uint8_t *wire_open(uint8_t *to, uint32_t field)
{
	return wire_varint(to, field << 3 | 2) + 1;
}

/* A long content moves up, by at most 4 bytes. */
static inline uint8_t *wire_close(uint8_t *content, uint8_t *to)
{
	size_t size = to - content, more = 0;

	for (size_t left = size >> 7; left; left >>= 7)
		more++;
	if (more)
		memmove(content + more, content, size);
	wire_varint(content - 1, size);
	return to + more;
}

#endif
