/* SPDX-License-Identifier: MIT */
#ifndef PROF_BASE_CRC32C_H
#define PROF_BASE_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* Extends @crc, which is 0 for no bytes. */
uint32_t prof_crc32c(uint32_t crc, const void *data, size_t size);

/* The same, as on a CPU with no instruction for it. */
uint32_t prof_crc32c_portable(uint32_t crc, const void *data, size_t size);

#endif /* PROF_BASE_CRC32C_H */
