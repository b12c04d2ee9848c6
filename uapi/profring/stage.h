/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The points that a buffer or a cut passes, as the library's USDT probes and
 * stamps name them.
 */
#ifndef PROF_STAGE_H
#define PROF_STAGE_H

/*
 * New points are appended. In a stamp ring, a point's id is
 * PROF_POINT_STAMP_BASE + its value.
 */
enum prof_point {
	PROF_POINT_PUBLISH,
	PROF_POINT_DOORBELL,
	PROF_POINT_WAKEUP,
	PROF_POINT_LOOK,
	PROF_POINT_PEEK,
	PROF_POINT_COPY,
	PROF_POINT_ACK,
	PROF_POINT_REFILL,
	PROF_POINT_DELIVER,
	PROF_POINT_DONE,
	PROF_POINT_CUT_BEGIN,
	PROF_POINT_CUT_ARMED,
	PROF_POINT_CUT_STAGE1,
	PROF_POINT_CUT_STAGE2,
	/* Events that are counted, and belong to no journey. */
	PROF_POINT_READBACK_OLD,
	PROF_POINT_READBACK_NEW,
	PROF_POINT_READBACK_UNKNOWN,
	PROF_POINT_QUARANTINE,
	PROF_POINT_STARVED,
	PROF_POINTS
};

#define PROF_POINT_STAMP_BASE 0xC0

/*
 * Time never goes back in a ring. So a point before PROF_POINT_PEEK is stamped
 * just before the peek, with this plus its value, and its own time as aux2.
 */
#define PROF_POINT_EARLIER_BASE 0xDC

/*
 * The sequence of a stamp holds the low 32 bits of a buffer's position and its
 * queue, or of a cut's number. aux is the stream, aux2 the whole number.
 */
#define PROF_SEQ_BUFFER (1ULL << 47)
#define PROF_SEQ_CUT (1ULL << 46)
#define PROF_SEQ_QUEUE_SHIFT 32
#define PROF_SEQ_QUEUE_MASK 0x3fff

#endif /* PROF_STAGE_H */
