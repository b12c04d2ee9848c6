// SPDX-License-Identifier: MIT
#include "support/card.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "kmod/sim/link.h"

#define BUS_ADDRESS (1ULL << 62)

static int call(struct card *card, char letter)
{
	size_t length = strlen(card->calls);

	if (card->refuse == letter) {
		card->refuse = 0;
		return -EREMOTEIO;
	}
	must(length + 1 < sizeof(card->calls));
	card->calls[length] = letter;
	card->calls[length + 1] = '\0';
	return 0;
}

static uint64_t address_of(const struct card *card)
{
	return card->copy ? BUS_ADDRESS : (uintptr_t)card->base;
}

/* The memory comes dirty, and from the heap, where the sanitizers watch it. */
static int card_allocate(void *context, size_t size, uint64_t *address)
{
	struct card *card = context;

	if (call(card, 'A'))
		return -EREMOTEIO;
	if (posix_memalign((void **)&card->base, 4096, size)) {
		card->calls[strlen(card->calls) - 1] = '\0';
		return -ENOMEM;
	}
	memset(card->base, 0xa5, size);
	card->size = size;
	*address = address_of(card);
	return 0;
}

static int card_free(void *context, uint64_t address, size_t size)
{
	struct card *card = context;

	must(card->base && address == address_of(card) && size == card->size);
	if (call(card, 'F'))
		return -EREMOTEIO;
	free(card->base);
	card->base = NULL;
	return 0;
}

static int card_register(void *context, void *host, size_t size,
			 uint64_t *address)
{
	*address = BUS_ADDRESS;
	return call(context, 'R');
}

static int card_unregister(void *context, void *host, size_t size)
{
	return call(context, 'U');
}

static int card_stop(void *context)
{
	return call(context, 'S');
}

static bool fails(struct card *card, uint64_t offset, size_t size)
{
	must(offset <= card->size && size <= card->size - offset);
	must(!(offset % 4) && !(size % 4));
	return ++card->accesses == card->fail_at || card->dead ||
	       (offset && offset == card->dead_offset);
}

static int card_read(void *context, void *to, uint64_t from, size_t size)
{
	const uint64_t offset = from - BUS_ADDRESS;
	struct card *card = context;

	if (fails(card, offset, size))
		return -EIO;
	if (card->all_ones)
		memset(to, 0xff, size);
	else
		prof_sound_read(card->base, to, offset, size);
	if (offset && offset == card->gated_offset)
		gate_pass(&card->gate);
	return 0;
}

static int card_write(void *context, uint64_t to, const void *from, size_t size)
{
	const uint64_t offset = to - BUS_ADDRESS;
	struct card *card = context;

	if (fails(card, offset, size))
		return -EIO;
	if (!card->all_ones)
		prof_sound_write(card->base, offset, from, size);
	return 0;
}

#define CARD_OPS                                                           \
	.size = sizeof(struct prof_memory_ops), .allocate = card_allocate, \
	.free = card_free, .register_host = card_register,                 \
	.unregister_host = card_unregister, .stop = card_stop

const struct prof_memory_ops card_shared_ops = { CARD_OPS };
const struct prof_memory_ops card_copy_ops = { CARD_OPS, .read = card_read,
					       .write = card_write };
