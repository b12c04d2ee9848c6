// SPDX-License-Identifier: MIT
#include "tools/load/memory.h"

#include <errno.h>
#include <sys/mman.h>

#include <profring/profring.h>

/* Not a pointer, so that taking it for one cannot pass unseen. */
#define DEVICE_ADDRESS (1ULL << 62)

static int memory_read(void *context, void *to, uint64_t from, size_t size)
{
	struct stress_memory *memory = context;
	int err;

	if (!memory->faulty)
		return prof_sound_read(memory->base, to, from - DEVICE_ADDRESS,
				       size);
	pthread_mutex_lock(&memory->lock);
	err = prof_faulty_read(&memory->link, to, from - DEVICE_ADDRESS, size);
	pthread_mutex_unlock(&memory->lock);
	return err;
}

static int memory_write(void *context, uint64_t to, const void *from,
			size_t size)
{
	struct stress_memory *memory = context;
	int err;

	if (!memory->faulty)
		return prof_sound_write(memory->base, to - DEVICE_ADDRESS, from,
					size);
	pthread_mutex_lock(&memory->lock);
	err = prof_faulty_write(&memory->link, to - DEVICE_ADDRESS, from, size);
	pthread_mutex_unlock(&memory->lock);
	return err;
}

static int memory_allocate(void *context, size_t size, uint64_t *address)
{
	struct stress_memory *memory = context;
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return -errno;
	memory->base = base;
	prof_faulty_init(&memory->link, base);
	*address = DEVICE_ADDRESS;
	return 0;
}

static int memory_free(void *context, uint64_t address, size_t size)
{
	struct stress_memory *memory = context;

	return munmap(memory->base, size) ? -errno : 0;
}

const struct prof_memory_ops stress_memory_ops = {
	.size = sizeof(stress_memory_ops),
	.allocate = memory_allocate,
	.free = memory_free,
	.read = memory_read,
	.write = memory_write,
};

void stress_memory_init(struct stress_memory *memory, bool faulty)
{
	*memory = (struct stress_memory){
		.faulty = faulty,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
}

void stress_memory_arm(struct stress_memory *memory,
		       const struct prof_stress_plan *plan)
{
	pthread_mutex_lock(&memory->lock);
	prof_faulty_arm(&memory->link, (const void *)memory->base, plan);
	pthread_mutex_unlock(&memory->lock);
}

uint64_t stress_memory_strikes(struct stress_memory *memory)
{
	uint64_t strikes;

	pthread_mutex_lock(&memory->lock);
	strikes = memory->link.strikes;
	pthread_mutex_unlock(&memory->lock);
	return strikes;
}
