/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * Payloads of any size, sent as fragments on a lane of a kind of their own.
 *
 * That kind's buffers are the arena. The host gives one back only once it has
 * been saved, so a full arena blocks or drops by the kind's policy and nothing
 * is overwritten. The ledger counts fragments.
 */
#ifndef PROF_PAYLOAD_H
#define PROF_PAYLOAD_H

#include <profring/producer.h>

/* Copies into the stream. A port may bring its own. */
#ifndef prof_port_copy
#ifdef __KERNEL__
#include <linux/string.h>
#define prof_port_copy(to, from, n) memcpy(to, from, n)
#elif __STDC_HOSTED__ && !defined(__CUDACC__)
#define prof_port_copy(to, from, n) __builtin_memcpy(to, from, n)
#else
PROF_HELPER void prof_copy_bytes(PROF_MEM __u8 *to, const PROF_DATA __u8 *from,
				 __u32 n)
{
	while (n--)
		*to++ = *from++;
}

#define prof_port_copy(to, from, n) prof_copy_bytes(to, from, n)
#endif
#endif

#define PROF_NO_LIMIT (~0ULL)

#define PROF_FRAGMENT_LAST (1U << 0) /* no more of this payload follows */

/* The rest of the record holds @bytes of data, and then stale bytes. */
struct prof_fragment {
	__u64 id; /* unique in the lane and run */
	__u64 size; /* of the payload, before any limit */
	__u64 offset;
	__u32 bytes;
	__u32 tag; /* the sender's to define */
	__u32 flags;
	__u32 reserved;
};

/* A payload on its way out. Nothing else uses its lane until it ends. */
struct prof_sender {
	PROF_MEM struct prof_fragment *fragment; /* null if it was dropped */

	PROF_OWN struct prof_lane *lane;
	__u64 id;
	__u64 size;
	__u64 left; /* that the limit still lets through */
	__u64 offset; /* of this fragment */
	__u32 bytes; /* in this fragment */
	__u32 room; /* in any fragment */
	__u32 tag;
	int error;
};

/* Starts a payload of @size bytes, of which at most @limit are sent. */
PROF_FN void prof_payload_begin(struct prof_sender *sender,
				PROF_OWN struct prof_lane *lane, __u64 id,
				__u32 tag, __u64 size, __u64 limit)
{
	const __u32 header = sizeof(struct prof_fragment);
	int on = prof_lane_on(lane) && lane->source.record_size > header;

	sender->lane = lane;
	sender->id = id;
	sender->size = size;
	sender->left = !on ? 0 : size < limit ? size : limit;
	sender->offset = 0;
	sender->bytes = 0;
	sender->room = on ? lane->source.record_size - header : 0;
	sender->tag = tag;
	sender->error = prof_lane_on(lane) && !on ? -PROF_EINVAL : 0;
	sender->fragment =
		on ? (PROF_MEM struct prof_fragment *)prof_reserve(lane) : 0;
}

PROF_HELPER void prof_fragment_commit(struct prof_sender *sender, __u32 flags)
{
	PROF_MEM struct prof_fragment *fragment = sender->fragment;

	if (!fragment) {
		if (sender->room)
			sender->error = -PROF_ENOBUFS;
		return;
	}
	fragment->id = sender->id;
	fragment->size = sender->size;
	fragment->offset = sender->offset;
	fragment->bytes = sender->bytes;
	fragment->tag = sender->tag;
	fragment->flags = flags;
	fragment->reserved = 0;
	prof_commit(sender->lane);
}

/* Appends @size bytes. Returns how many more the payload takes. */
PROF_FN __u64 prof_payload_write(struct prof_sender *sender,
				 const PROF_DATA void *data, __u64 size)
{
	const PROF_DATA __u8 *from = (const PROF_DATA __u8 *)data;

	if (size > sender->left)
		size = sender->left;
	sender->left -= size;
	while (size) {
		__u32 n;

		if (sender->bytes == sender->room) {
			prof_fragment_commit(sender, 0);
			sender->offset += sender->bytes;
			sender->bytes = 0;
			sender->fragment = (PROF_MEM struct prof_fragment *)
				prof_reserve(sender->lane);
		}
		n = sender->room - sender->bytes;
		if (n > size)
			n = (__u32)size;
		if (sender->fragment)
			prof_port_copy((PROF_MEM __u8 *)&sender->fragment[1] +
					       sender->bytes,
				       from, n);
		sender->bytes += n;
		from += n;
		size -= n;
	}
	return sender->left;
}

/*
 * -PROF_ENOBUFS if a fragment was dropped, which has been counted, and
 * -PROF_EINVAL if the lane's records cannot hold one. 0 on a lane that is off.
 */
PROF_FN int prof_payload_end(struct prof_sender *sender)
{
	prof_fragment_commit(sender, PROF_FRAGMENT_LAST);
	return sender->error;
}

/* The three steps in one, for a payload that lies in one piece. */
PROF_FN int prof_payload_send(PROF_OWN struct prof_lane *lane, __u64 id,
			      __u32 tag, const PROF_DATA void *data, __u64 size,
			      __u64 limit)
{
	struct prof_sender sender;

	prof_payload_begin(&sender, lane, id, tag, size, limit);
	prof_payload_write(&sender, data, size);
	return prof_payload_end(&sender);
}

#endif /* PROF_PAYLOAD_H */
