/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * Labels: the names of values and of scopes. One that does not fit its place
 * keeps its start, and ends in a mark: "...#" and a hash of the whole, so that
 * it is seen to be cut and still differs from the others.
 */
#ifndef PROF_LABEL_H
#define PROF_LABEL_H

#include <profring/wire.h>

#define PROF_MAX_LABEL 4096U /* bytes that are kept whole */
#define PROF_LABEL_MARK 20U /* bytes in the mark */

/* 64-bit FNV-1a. */
PROF_HELPER __u64 prof_label_hash(const char *text, __SIZE_TYPE__ length)
{
	__u64 hash = 0xcbf29ce484222325ULL;

	while (length--)
		hash = (hash ^ (__u8)*text++) * 0x100000001b3ULL;
	return hash;
}

/* How many of @length bytes fit in @room, with no UTF-8 character split. */
PROF_HELPER __u32 prof_label_fit(const char *text, __SIZE_TYPE__ length,
				 __u32 room)
{
	__u32 back;

	if (length <= room)
		return (__u32)length;
	for (back = 0; back < 4 && back < room; back++)
		if (((__u8)text[room - back] & 0xc0) != 0x80)
			return room - back;
	return room;
}

/* Writes the mark of @text, with no NUL. */
PROF_HELPER void prof_label_mark(char *to, const char *text,
				 __SIZE_TYPE__ length)
{
	__u64 hash = prof_label_hash(text, length);
	__u32 i;

	for (i = 0; i < 4; i++)
		to[i] = "...#"[i];
	for (; i < PROF_LABEL_MARK; i++, hash <<= 4)
		to[i] = "0123456789abcdef"[hash >> 60];
}

/*
 * Copies @text into @room bytes, which are at least a mark, and cuts it if it is
 * longer. Writes no NUL, and returns how many bytes it wrote.
 */
PROF_FN __u32 prof_label_cut(char *to, __u32 room, const char *text,
			     __SIZE_TYPE__ length)
{
	__u32 kept = (__u32)length, i;

	if (length > room)
		kept = prof_label_fit(text, length, room - PROF_LABEL_MARK);
	for (i = 0; i < kept; i++)
		to[i] = text[i];
	if (length <= room)
		return kept;
	prof_label_mark(to + kept, text, length);
	return kept + PROF_LABEL_MARK;
}

#endif /* PROF_LABEL_H */
