// SPDX-License-Identifier: GPL-2.0
/*
 * Threads make seeded calls on each other's descriptors, and scribble over every
 * page that they can write, while the simulator produces and a device comes and
 * goes. The kernel log is the judge. FUZZ_SEED, FUZZ_SECONDS and FUZZ_REMOVALS
 * change the run.
 *
 * vm-load: profring max_bytes=48M max_streams=24
 * vm-load: profring_sim
 * vm-load: mock_provider
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include <kselftest.h>
#include <profring/ring.h>
#include "kmod/sim/plan.h"

#include "support/gate.h"
#include "support/mock.h"

#define THREADS 4
#define SLOTS 6
#define WINDOW (256 << 10)
#define MIN_STEPS 5000 /* however slow the guest */
#define MIN_REMOVALS 30

/* Its descriptors keep their numbers, and its windows their addresses. */
struct slot {
	int fd, wait, dmabuf;
	uint8_t *window[2];
	uint64_t id;
	struct prof_area area[PROF_AREAS];
};

static const char *const nodes[] = { HOST_NODE, "/dev/prof1", "/dev/prof2" };
static struct slot slots[SLOTS];
static __thread __u64 state;
static __thread sigjmp_buf escape;
static __thread bool touching;
static unsigned long steps;
static bool enough;

static uint64_t any(void)
{
	state += 0x632be59bd9b4e019ULL;
	return prof_stress_mix(prof_stress_mix(state));
}

static uint32_t below(uint32_t limit)
{
	return any() % limit;
}

static uint32_t odd_word(void)
{
	switch (below(5)) {
	case 0:
		return 0;
	case 1:
		return below(8);
	case 2:
		return (1U << below(32)) + below(3) - 1;
	case 3:
		return -below(8);
	default:
		return any();
	}
}

static void mutate(void *object, size_t size)
{
	uint32_t word = odd_word();

	memcpy((uint32_t *)object + below(size / 4), &word, 4);
}

static int replace(int fd, int fresh)
{
	if (fresh < 0)
		return fresh;
	dup2(fresh, fd);
	return close(fresh);
}

static uint64_t some_offset(const struct slot *slot, uint32_t align)
{
	uint64_t offset = slot->area[below(PROF_AREAS)].offset;

	if (!below(16))
		return ((uint64_t)odd_word() << below(32)) & -(uint64_t)align;
	return offset + (below(2) ? 0 : below(16384) & -align);
}

static struct prof_shape some_shape(const struct prof_ioc_info *info)
{
	struct prof_shape shape = node_shape();

	shape.flags = below(2) * PROF_SHAPE_NO_DOORBELL;
	if (info->features & PROF_FEATURE_COPY)
		shape.flags |= below(4) ? PROF_SHAPE_COPY : 0;
	shape.clock = PROF_CLOCK_DEVICE;
	shape.queues = 1 + below(2);
	shape.shards = 1 + below(shape.queues);
	shape.start_index = odd_word();
	shape.max_buffers = 1 + below(64);
	shape.pool_size = WINDOW;
	shape.kind[0].buffer_size = 128 << below(6);
	if (!below(4))
		mutate(&shape, offsetof(struct prof_shape, kind[1].slots));
	return shape;
}

static int do_create(struct slot *slot)
{
	struct prof_ioc_info info;
	struct prof_layout layout;
	struct prof_shape shape;
	int err;

	if (below(8))
		replace(slot->fd, node_open(nodes[below(2) ? 2 : below(2)]));
	err = node_info(slot->fd, &info);
	if (err)
		return err;
	shape = some_shape(&info);
	err = node_create(slot->fd, &shape, !below(info.device ? 32 : 2),
			  &slot->id);
	if (err)
		return err;
	memset(&layout, 0, sizeof(layout));
	prof_layout_plan(&layout, &shape, getpagesize());
	memcpy(slot->area, layout.area, sizeof(slot->area));
	if (below(4))
		node_grow(slot->fd, 1 + below(shape.max_buffers), NULL);
	return 0;
}

static int do_grow(struct slot *slot)
{
	return node_grow(slot->fd, below(8) ? 1 + below(16) : odd_word(), NULL);
}

static int do_start(struct slot *slot)
{
	return node_plain(slot->fd, PROF_IOC_START);
}

static int do_close(struct slot *slot)
{
	return node_plain(slot->fd, PROF_IOC_CLOSE);
}

static int do_wait(struct slot *slot)
{
	uint64_t count = 1;

	if (below(2))
		replace(slot->wait, node_wait_fd(slot->fd, below(3)));
	node_poll(slot->wait, 0);
	return below(2) ? read(slot->wait, &count, below(2) * 8) :
			  write(slot->wait, &count, 8);
}

static int do_watch(struct slot *slot)
{
	return node_watch(slot->fd, below(2) ? below(20000000) : odd_word());
}

static int do_transfer(struct slot *slot)
{
	const unsigned long request = PROF_IOC_READ + below(3);
	uint32_t data[256];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(data); i++)
		data[i] = odd_word();
	return node_transfer(slot->fd, request,
			     some_offset(slot, below(8) ? 4 : 1),
			     request == PROF_IOC_FETCH ? NULL : data,
			     below(ARRAY_SIZE(data)) * 4);
}

/* Plays the mock device, with a buffer header that salvage will look into. */
static int do_poke(struct slot *slot)
{
	struct prof_buffer_header header = { .count = odd_word() };
	struct mock_poke poke = { .offset = some_offset(slot, 4) };

	header.check = prof_check(&header, 0);
	memcpy(poke.data, &header, sizeof(header));
	return node_command(slot->fd, MOCK_POKE, &poke, sizeof(poke));
}

static int do_import(struct slot *slot)
{
	struct mock_import import = {
		.fd = slots[below(SLOTS)].dmabuf,
		.dma_bits = 64,
	};

	return node_command(slot->fd, MOCK_IMPORT, &import, sizeof(import));
}

static int do_dmabuf(struct slot *slot)
{
	return replace(slot->dmabuf, node_plain(slot->fd, PROF_IOC_DMABUF));
}

/* Sets the simulator's threads going on a run and buffers of our own making. */
static int do_produce(struct slot *slot)
{
	struct prof_stress_plan plan = { .records = 2000,
					 .burst = 16,
					 .round_ns = 1000000 };
	struct prof_stress_advance advance = { 1, 0 };
	struct prof_run_slot run = { PROF_MAX_RUNS, 1, { 1, 0 }, 0, { 0 } };
	struct prof_shape shape = node_shape();
	struct node_stream s;
	uint32_t *ring, i;
	uint8_t *host;

	shape.queues = 1;
	shape.shards = 1;
	shape.clock = PROF_CLOCK_DEVICE;
	if (node_stream_open(&s, nodes[1], &shape, 0))
		return -1;
	host = node_map(s.fd, s.layout.area[PROF_AREA_HOST].offset,
			getpagesize(), RW);
	if (host) {
		prof_post_checked(host + s.layout.runs, &run, 0);
		ring = (uint32_t *)(host + s.layout.kind[0].free_offset);
		for (i = 0; i < 4; i++)
			ring[4 + i] =
				prof_free_slot(below(4) ? i : odd_word(), i);
		ring[0] = 4;
		mremap(host, getpagesize(), getpagesize(),
		       MREMAP_MAYMOVE | MREMAP_FIXED, slot->window[0]);
	}
	slot->id = s.id;
	memcpy(slot->area, s.layout.area, sizeof(slot->area));
	replace(slot->fd, s.fd);
	if (do_start(slot) ||
	    node_command(slot->fd, PROF_STRESS_START, &plan, sizeof(plan)))
		return -1;
	return node_command(slot->fd, PROF_STRESS_ADVANCE, &advance,
			    sizeof(advance));
}

static int name_one(struct slot *slot, unsigned long request)
{
	struct prof_stream_entry entries[32];
	struct prof_ioc_list list = { sizeof(list), 0, (uintptr_t)entries,
				      sizeof(*entries), ARRAY_SIZE(entries) };

	if (node_call(slot->fd, PROF_IOC_LIST, &list) || !list.count)
		return -1;
	if (request != PROF_IOC_DISCARD)
		replace(slot->fd, node_open(HOST_NODE));
	return node_name(slot->fd, request,
			 entries[below(list.count) % ARRAY_SIZE(entries)].id,
			 request == PROF_IOC_DISCARD ? below(2) : 0);
}

static int do_observe(struct slot *slot)
{
	return name_one(slot, PROF_IOC_OBSERVE);
}

static int do_adopt(struct slot *slot)
{
	return name_one(slot, PROF_IOC_ADOPT);
}

static int do_discard(struct slot *slot)
{
	return name_one(slot, PROF_IOC_DISCARD);
}

/* Every pointer lies at 8 or 16, and must not point into this program. */
static int do_garbage(struct slot *slot)
{
	uint32_t arg[64] = { below(4) ? 8 * below(20) : odd_word() };
	int changes = below(6), fd;

	while (changes--)
		mutate(&arg[1], 32);
	arg[3] = arg[2] ? 0xffff8000 : 0;
	arg[5] = arg[4] ? 0xffff8000 : 0;
	fd = node_call(slot->fd, _IO(PROF_IOC_TYPE, below(20)), arg);
	return fd > 0 ? close(fd) : fd;
}

/* The mapping is made elsewhere, since a failed MAP_FIXED may leave a hole. */
static int do_map(struct slot *slot)
{
	const size_t size = (size_t)getpagesize() << below(3);
	void *at = node_map(below(8) ? slot->fd : slot->dmabuf,
			    some_offset(slot, getpagesize()), size,
			    below(4) ? RW : PROT_READ);

	if (!at)
		return -1;
	if (mremap(at, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
		   slot->window[below(2)]) == MAP_FAILED)
		munmap(at, size);
	return 0;
}

static int cover(void *at, size_t size)
{
	at = mmap(at, size, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	return at == MAP_FAILED ? -1 : 0;
}

static int do_remap(struct slot *slot)
{
	uint8_t *page =
		slot->window[below(2)] + (size_t)below(4) * getpagesize();

	switch (below(5)) {
	case 0:
		return cover(page, below(2) ? getpagesize() : WINDOW / 2);
	case 1:
		return madvise(page, getpagesize(), MADV_DOFORK);
	case 2:
		return madvise(page, getpagesize(), MADV_DONTNEED);
	default:
		return mprotect(page, getpagesize(), below(4) ? RW : PROT_READ);
	}
}

static int do_scribble(struct slot *slot)
{
	uint8_t *window = slot->window[below(2)];
	int count = 1 + below(64);

	if (sigsetjmp(escape, 0)) {
		touching = false;
		return -1;
	}
	touching = true;
	while (count--)
		prof_store((uint32_t *)window + below(below(2) ? 256 : 2048),
			   odd_word());
	touching = false;
	return 0;
}

static int do_fork(struct slot *slot)
{
	pid_t child = fork();

	if (!child)
		_exit(do_map(slot) ?: do_scribble(slot));
	return waitpid(child, NULL, 0) == child ? 0 : -1;
}

#define ACTION(name, weight)                   \
	{                                      \
#name, do_##name, weight, 0, 0 \
	}

static struct action {
	const char *name;
	int (*run)(struct slot *slot);
	uint32_t weight;
	unsigned long tried, worked;
} actions[] = {
	ACTION(create, 16),   ACTION(grow, 14),	   ACTION(start, 8),
	ACTION(close, 1),     ACTION(wait, 8),	   ACTION(watch, 6),
	ACTION(transfer, 24), ACTION(poke, 12),	   ACTION(import, 10),
	ACTION(dmabuf, 10),   ACTION(produce, 1),  ACTION(observe, 1),
	ACTION(adopt, 1),     ACTION(discard, 20), ACTION(garbage, 20),
	ACTION(map, 30),      ACTION(remap, 10),   ACTION(scribble, 30),
	ACTION(fork, 1),
};

/* A read-only page is part of the game. SIGBUS is not, and is left to kill. */
static void on_segv(int number)
{
	if (touching)
		siglongjmp(escape, 1);
	signal(number, SIG_DFL);
}

static void *fuzz(void *seed)
{
	struct slot *slot = slots;
	struct action *action;
	uint32_t total = 0, pick;

	state = (uintptr_t)seed;
	for (action = actions; action < actions + ARRAY_SIZE(actions); action++)
		total += action->weight;
	while (!__atomic_load_n(&enough, __ATOMIC_RELAXED)) {
		__atomic_add_fetch(&steps, 1, __ATOMIC_RELAXED);
		pick = below(total);
		for (action = actions; pick >= action->weight; action++)
			pick -= action->weight;
		if (!below(32))
			slot = &slots[below(SLOTS)];
		__atomic_add_fetch(&action->tried, 1, __ATOMIC_RELAXED);
		if (action->run(slot) >= 0)
			__atomic_add_fetch(&action->worked, 1,
					   __ATOMIC_RELAXED);
	}
	return NULL;
}

static unsigned long steps_taken(void)
{
	return __atomic_load_n(&steps, __ATOMIC_RELAXED);
}

static void await_steps(unsigned long count)
{
	const unsigned long end = steps_taken() + count;

	while (steps_taken() < end)
		usleep(1000);
}

static int sometimes(int value)
{
	return below(6) ? 0 : value;
}

/* The mock's own device, or the card behind the IOMMU. */
static int plug(bool card)
{
	int err = mock_replug(MOCK_FEATURES);

	if (card && access(CARD_SYSFS, F_OK))
		err = err ?: write_text("/sys/bus/pci/rescan", "1");
	return err ?: card ? mock_plug_card() : 0;
}

/* Mostly until the device has a stream, and at times for long. */
static void let_streams_come(void)
{
	const unsigned long end = steps_taken() + 60;

	while (mock_streams() < 1 && steps_taken() < end)
		await_steps(4);
	await_steps(below(below(16) ? 16 : 800));
}

/* A reset of a device that will not stop would pin the module for good. */
static void misbehave(bool card)
{
	let_streams_come();
	if (!card && !below(8)) {
		mock_set("reset", 1);
		let_streams_come();
	}
	mock_set("open_error", below(3) ? 0 : EBUSY);
	mock_set("grow_error", sometimes(ENOSPC));
	mock_set("start_error", sometimes(EIO));
	mock_set("stop_error", sometimes(EIO));
	mock_set("fail_nth", below(32));
	await_steps(below(16));
}

static void *open_gate(void *unused)
{
	while (!__atomic_load_n(&enough, __ATOMIC_RELAXED)) {
		if (read_number(MOCK_GATE "leaving") > 0)
			mock_hold(0);
		usleep(4000);
	}
	return NULL;
}

/* Catches calls inside the provider, and keeps them there until the removal. */
static bool catch_calls(void)
{
	const unsigned long end = steps_taken() + 40;

	mock_hold(below(2) ? MOCK_OPEN : below(MOCK_COMMAND << 1));
	while (read_number(MOCK_GATE "held") < 1 && steps_taken() < end)
		usleep(1000);
	return read_number(MOCK_GATE "held") > 0;
}

struct removals {
	unsigned long all, of_cards, in_use, in_a_call;
};

/* Ahead of the other threads, so that it strikes in the middle of their calls. */
static void operate(struct removals *removals, unsigned long least,
		    time_t deadline)
{
	bool card;

	if (run_first())
		ksft_exit_fail_msg("no real-time priority\n");
	while (removals->all < least || steps_taken() < MIN_STEPS ||
	       time(NULL) < deadline) {
		card = !below(4);
		if (plug(card))
			ksft_exit_fail_msg("the device did not come\n");
		misbehave(card);
		removals->in_a_call += below(2) && catch_calls();
		removals->in_use += mock_streams() > 0;
		if (card && below(2) ? write_text(CARD_SYSFS "/remove", "1") :
				       mock_unplug())
			ksft_exit_fail_msg("the device did not go\n");
		mock_hold(0);
		removals->of_cards += card;
		if (++removals->all % 100 == 0)
			ksft_print_msg("%lu removals, %lu calls\n",
				       removals->all, steps_taken());
	}
	__atomic_store_n(&enough, true, __ATOMIC_RELAXED);
	if (plug(true))
		ksft_exit_fail_msg("the card did not come back\n");
}

static void set_up(void)
{
	const struct sigaction segv = { .sa_handler = on_segv,
					.sa_flags = SA_NODEFER };
	struct slot *slot;

	sigaction(SIGSEGV, &segv, NULL);
	if (mock_renew(MOCK_FEATURES))
		ksft_exit_fail_msg("no mock device\n");
	for (slot = slots; slot < slots + SLOTS; slot++) {
		slot->fd = node_open(HOST_NODE);
		slot->wait = node_open("/dev/null");
		slot->dmabuf = node_open("/dev/null");
		slot->window[0] = mmap(NULL, 2 * WINDOW, RW,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		slot->window[1] = slot->window[0] + WINDOW;
	}
}

static bool nothing_is_left(void)
{
	struct prof_ioc_info info;
	struct slot *slot;

	for (slot = slots; slot < slots + SLOTS; slot++) {
		cover(slot->window[0], 2 * WINDOW);
		close(slot->fd);
		close(slot->wait);
		close(slot->dmabuf);
	}
	node_discard_all(HOST_NODE);
	return !node_info(node_open(HOST_NODE), &info) && !info.streams &&
	       !info.bytes && !mock_streams();
}

static unsigned long setting(const char *name, unsigned long usual)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 0) : usual;
}

int main(void)
{
	const unsigned long seed = setting("FUZZ_SEED", 1);
	struct removals removals = { 0 };
	pthread_t threads[THREADS + 1];
	size_t i, idle = 0;

	ksft_print_header();
	ksft_set_plan(3);
	ksft_print_msg("FUZZ_SEED=%lu\n", seed);
	state = ~seed;
	set_up();
	for (i = 0; i <= THREADS; i++)
		if (pthread_create(&threads[i], NULL,
				   i < THREADS ? fuzz : open_gate,
				   (void *)(seed * THREADS + i)))
			ksft_exit_fail_msg("no thread\n");
	operate(&removals, setting("FUZZ_REMOVALS", MIN_REMOVALS),
		time(NULL) + setting("FUZZ_SECONDS", 0));
	for (i = 0; i <= THREADS; i++)
		pthread_join(threads[i], NULL);

	for (i = 0; i < ARRAY_SIZE(actions); i++) {
		ksft_print_msg("%-9s worked %lu times in %lu\n",
			       actions[i].name, actions[i].worked,
			       actions[i].tried);
		idle += !actions[i].worked;
	}
	ksft_print_msg("%lu removals: %lu of the card, %lu with open streams, %lu with a call held in the provider\n",
		       removals.all, removals.of_cards, removals.in_use,
		       removals.in_a_call);
	ksft_test_result(removals.of_cards && removals.in_a_call &&
				 removals.in_use > removals.all / 4,
			 "the removals met streams and calls\n");
	/* Scheduling may keep the rarest from ever meeting its conditions. */
	ksft_test_result(idle <= 2, "the calls got past their checks\n");
	ksft_test_result(nothing_is_left(), "nothing is left\n");
	ksft_finished();
}
