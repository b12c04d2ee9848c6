/* SPDX-License-Identifier: MIT */
/* A runtime's own device, for either link, that checks how it is used. */
#ifndef TEST_CARD_H
#define TEST_CARD_H

#include <stdatomic.h>

#include <profring/profring.h>

#include "support/gate.h"

struct card {
	bool copy;
	uint8_t *base;
	size_t size;
	/* Those that succeeded: Allocate, Register, Stop, Unregister, Free. */
	char calls[16];
	char refuse; /* the next call with this letter fails */

	atomic_uint accesses; /* reads and writes */
	atomic_uint fail_at; /* the access of this number fails */
	atomic_bool dead; /* all do */
	atomic_bool all_ones; /* all succeed, and reach nothing */
	atomic_ullong dead_offset; /* those that start here fail, unless 0 */
	atomic_ullong gated_offset; /* a read here, once made, meets @gate */
	struct gate gate;
};

/* Their context is the struct card, which starts zeroed. */
extern const struct prof_memory_ops card_copy_ops, card_shared_ops;

#endif
