// SPDX-License-Identifier: MIT
/* CRC-32C, with the CPU's instruction where it has one. */
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/crc32c.h"

#define POLYNOMIAL 0x82f63b78U
#define STRIPE ((size_t)448) /* three times three fill a 4 KiB buffer */

static pthread_once_t once = PTHREAD_ONCE_INIT;
static uint32_t byte_table[256];
static uint32_t stripe_table[4][256]; /* appends a stripe of zeros */
static bool accelerated;

static uint32_t add_bytes(uint32_t state, const uint8_t *data, size_t size)
{
	while (size--)
		state = state >> 8 ^ byte_table[(state ^ *data++) & 0xff];
	return state;
}

#if defined(__x86_64__)
#include <cpuid.h>

static bool cpu_has_crc(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_SSE4_2;
}

static inline uint64_t add_word(uint64_t state, uint64_t word)
{
	__asm__("crc32q %1, %0" : "+r"(state) : "rm"(word));
	return state;
}
#elif defined(__aarch64__)
#define cpu_has_crc() (getauxval(AT_HWCAP) & HWCAP_CRC32)

static inline uint64_t add_word(uint64_t state, uint64_t word)
{
	__asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1"
		: "+r"(state)
		: "r"(word));
	return state;
}
#else
#define cpu_has_crc() false

static inline uint64_t add_word(uint64_t state, uint64_t word)
{
	return add_bytes(state, (const uint8_t *)&word, sizeof(word));
}
#endif

static void make_tables(void)
{
	static const uint8_t zeros[STRIPE];
	uint32_t i, j;

	for (i = 0; i < 256; i++) {
		uint32_t state = i;

		for (j = 0; j < 8; j++)
			state = state >> 1 ^ (state & 1 ? POLYNOMIAL : 0);
		byte_table[i] = state;
	}
	/* The map is linear, so only single bits need the long way round. */
	for (j = 0; j < 4; j++) {
		uint32_t *table = stripe_table[j];

		for (i = 1; i < 256; i++)
			table[i] = i & (i - 1) ?
					   table[i & (i - 1)] ^ table[i & -i] :
					   add_bytes(i << 8 * j, zeros, STRIPE);
	}
	accelerated = cpu_has_crc();
}

static inline uint32_t skip_stripe(uint32_t state)
{
	return stripe_table[0][state & 0xff] ^
	       stripe_table[1][state >> 8 & 0xff] ^
	       stripe_table[2][state >> 16 & 0xff] ^
	       stripe_table[3][state >> 24];
}

static inline uint64_t load_word(const uint8_t *data)
{
	uint64_t word;

	memcpy(&word, data, sizeof(word));
	return word;
}

uint32_t prof_crc32c_portable(uint32_t crc, const void *data, size_t size)
{
	pthread_once(&once, make_tables);
	return ~add_bytes(~crc, data, size);
}

uint32_t prof_crc32c(uint32_t crc, const void *data, size_t size)
{
	const uint8_t *at = data;
	uint64_t state = ~crc;

	pthread_once(&once, make_tables);
	if (!accelerated)
		return prof_crc32c_portable(crc, data, size);

	/* The instruction takes three cycles, but one can start in each. */
	for (; size >= 3 * STRIPE; size -= 3 * STRIPE, at += 3 * STRIPE) {
		uint64_t second = 0, third = 0;
		size_t i;

		for (i = 0; i < STRIPE; i += 8) {
			state = add_word(state, load_word(at + i));
			second = add_word(second, load_word(at + STRIPE + i));
			third = add_word(third, load_word(at + 2 * STRIPE + i));
		}
		state = skip_stripe(skip_stripe(state) ^ second) ^ third;
	}
	for (; size >= 8; size -= 8, at += 8)
		state = add_word(state, load_word(at));
	return ~add_bytes(state, at, size);
}
