/* SPDX-License-Identifier: MIT */
#ifndef PROF_BASE_ERROR_H
#define PROF_BASE_ERROR_H

#include <profring/schema.h>

#define PROF_MESSAGE_SIZE 512

/* Sets what prof_last_error() returns, and yields the negative errno @err. */
#define prof_fail(err, ...)                  \
	({                                   \
		int err_ = (err);            \
		prof_set_error(__VA_ARGS__); \
		err_;                        \
	})

#endif /* PROF_BASE_ERROR_H */
