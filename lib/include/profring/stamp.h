/* SPDX-License-Identifier: MIT */
/*
 * Stamp rings: a recorder for each thread, in the latrec format.
 *
 * A stamp is a time, a stage id, a sequence that joins it to the other stamps
 * of the same piece of work, and two words of the caller's. Stamping takes no
 * lock and makes no system call; it is not for signal handlers. A thread with
 * no ring records nothing. "profring latrec" reads the rings.
 *
 * Calls return 0 or a negative errno; prof_last_error(), of <profring/schema.h>,
 * has the words.
 * Define PROF_NO_STAMPS to compile every call out, and the need to link too.
 */
#ifndef PROF_STAMP_H
#define PROF_STAMP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROF_LATREC_MAGIC 0x31524C41u
#define PROF_LATREC_VERSION 2
#define PROF_LATREC_HEADER_SIZE 4096
#define PROF_LATREC_MAX_LOG2 28

/* The start of a ring's file. Little-endian; times are in nanoseconds. */
struct prof_latrec_header {
	uint32_t magic;
	uint32_t version;
	uint64_t capacity; /* records; a power of two */
	uint64_t written; /* as of the last heartbeat, or the close */
	uint64_t open_mono_ns;
	uint64_t open_real_ns;
	char name[64];
	/* Version 1 ends here. */
	uint32_t record_size;
	uint32_t clock_read_ns;
	uint64_t beat_mono_ns;
	uint64_t beat_real_ns;
};

struct prof_latrec_record {
	uint64_t tag; /* sequence, CPU and stage */
	uint64_t ns; /* CLOCK_MONOTONIC; stored last; 0 means unwritten */
	uint64_t aux;
	uint64_t aux2;
};

#define PROF_LATREC_SEQ_MASK ((UINT64_C(1) << 48) - 1)
#define PROF_LATREC_CPU_SHIFT 48
#define PROF_LATREC_STAGE_SHIFT 56

/* aux: involuntary switches since the last such stamp; aux2: a CPU's kHz. */
#define PROF_STAMP_LOAD 0x72
/* Ids from here to 0xFF are left to the runtime. */
#define PROF_STAMP_USER 0xE0

#ifndef PROF_NO_STAMPS

#pragma GCC visibility push(default)

/*
 * Gives this thread a ring, @dir/@role.TID.latrec, in place of any older file of
 * that name. @dir is made if it is missing; null means $PROFRING_LATREC_DIR, and
 * no ring if that is unset. The ring is closed when the thread or the process
 * exits; a forked child starts with none. -EEXIST if the thread has one.
 */
int prof_stamp_open(const char *dir, const char *role);
void prof_stamp_close(void);

/* Brings the count and the times in the header of every ring up to date. */
void prof_stamp_heartbeat(void);

/*
 * Starts the process's one thread that, once a second, beats the heartbeat
 * and records the load in a ring of its own. @dir is as above. Succeeds if it
 * already runs.
 */
int prof_stamp_monitor(const char *dir);

/*
 * The sequence that this thread is working on, for code that stamps but is not
 * passed one. It is 0, which joins nothing, until it is set.
 */
void prof_stamp_set_context(uint64_t seq);
uint64_t prof_stamp_context(void);

/*
 * For the inline functions below. The caller looks its ring up, which is one
 * load in a program. So the library needs no static TLS, of which dlopen() may
 * find none left.
 */
struct prof_stamp_ring;
extern __thread struct prof_stamp_ring *prof_stamp_thread_ring;
void prof_stamp_write(struct prof_stamp_ring *ring, uint8_t stage, uint64_t seq,
		      uint64_t aux, uint64_t aux2, uint64_t ns);

#pragma GCC visibility pop

/*
 * Stamps an earlier moment: @ns is CLOCK_MONOTONIC, and 0 means now. Other readers
 * take a stamp that is older than the one before it for the ring's wrap.
 */
static inline void prof_stamp_at(uint8_t stage, uint64_t seq, uint64_t aux,
				 uint64_t aux2, uint64_t ns)
{
	struct prof_stamp_ring *ring = prof_stamp_thread_ring;

	if (ring)
		prof_stamp_write(ring, stage, seq, aux, aux2, ns);
}

#else /* PROF_NO_STAMPS */

#define PROF_UNUSED_ __attribute__((unused))

static inline int prof_stamp_open(const char *dir PROF_UNUSED_,
				  const char *role PROF_UNUSED_)
{
	return 0;
}

static inline void prof_stamp_close(void)
{
}

static inline void prof_stamp_heartbeat(void)
{
}

static inline int prof_stamp_monitor(const char *dir PROF_UNUSED_)
{
	return 0;
}

static inline void prof_stamp_set_context(uint64_t seq PROF_UNUSED_)
{
}

static inline uint64_t prof_stamp_context(void)
{
	return 0;
}

static inline void prof_stamp_at(uint8_t stage PROF_UNUSED_,
				 uint64_t seq PROF_UNUSED_,
				 uint64_t aux PROF_UNUSED_,
				 uint64_t aux2 PROF_UNUSED_,
				 uint64_t ns PROF_UNUSED_)
{
}

#undef PROF_UNUSED_

#endif /* PROF_NO_STAMPS */

/* Only the low 48 bits of @seq are kept. Sequences start at 1. */
static inline void prof_stamp(uint8_t stage, uint64_t seq, uint64_t aux,
			      uint64_t aux2)
{
	prof_stamp_at(stage, seq, aux, aux2, 0);
}

#ifdef __cplusplus
}
#endif

#endif /* PROF_STAMP_H */
