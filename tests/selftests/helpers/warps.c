// SPDX-License-Identifier: MIT
/*
 * warps stream|deadlock|kill|unbalanced [DUMP]: CPU threads play a GPU's warps.
 * It prints how many marks they made.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static __thread unsigned int block;
#define PROF_WARP_BLOCK block
#define PROF_WARP_THREAD 0
#include <profring/gpu.h>
#include <profring/spans.h>
#include <profring/warp.h>

#define WARPS 4
#define ITEMS 13000 /* of 32 bytes each, for each warp */
#define POOL (16 << 10)
#define PATIENCE prof_deadline(60000000000ULL)

enum span {
	WORK,
	LOCK,
	WAIT,
	ITEM
};

static struct prof_gpu *gpu;
static struct prof_gpu_arg profile;
static int running = WARPS, blocks, standing;
static bool hangs, unbalanced;

static void check(int err)
{
	if (err < 0)
		errx(1, "%s", prof_last_error());
}

static void hang(struct prof_warp *warp, enum span name)
{
	PROF_WARP_SPAN(warp, name);
	__atomic_add_fetch(&standing, 1, __ATOMIC_RELEASE);
	for (;;)
		pause();
}

static void kernel(void)
{
	PROF_WARP(warp, profile);
	if (unbalanced) {
		prof_warp_end(&warp);
		prof_warp_begin(&warp, 5000);
		return;
	}
	for (unsigned int item = 0; item < ITEMS; item++) {
		prof_warp_instant(&warp, ITEM, item);
		PROF_WARP_SPAN(&warp, WORK);
		/* So that none is lost, and a hang is found however busy the CPUs are. */
		if (hangs && item % 32 == 0)
			check(prof_gpu_poll(gpu));
		else if (item % 256 == 0)
			usleep(100);
		if (hangs && block == 2 && item == 100)
			hang(&warp, LOCK);
	}
	if (hangs)
		hang(&warp, WAIT);
}

static void *play(void *unused)
{
	block = __atomic_fetch_add(&blocks, 1, __ATOMIC_RELAXED);
	kernel();
	__atomic_sub_fetch(&running, 1, __ATOMIC_RELEASE);
	return NULL;
}

int main(int argc, char **argv)
{
	static const char *const names[] = { "work", "take lock", "wait",
					     "item" };
	const char *scene = argc > 1 ? argv[1] : "";
	const struct prof_gpu_config config = {
		.size = sizeof(config),
		.names = names,
		.nr_names = sizeof(names) / sizeof(*names),
		.pool_bytes = strcmp(scene, "stream") ? 4 * POOL : POOL,
		.keep_bytes = argc > 2 ? 1 << 20 : 0,
	};
	void *queue = &running;
	pthread_t thread;

	unbalanced = !strcmp(scene, "unbalanced");
	hangs = !unbalanced && strcmp(scene, "stream") != 0;
	check(prof_gpu_open_cpu(&config, &gpu));
	check(prof_gpu_begin(gpu, 1));
	PROF_SPAN("launch");
	profile = prof_gpu_launch(gpu, "serve");
	for (int i = 0; i < WARPS; i++)
		if (pthread_create(&thread, NULL, play, NULL))
			errx(1, "cannot start a thread");
	while (hangs && __atomic_load_n(&standing, __ATOMIC_ACQUIRE) < WARPS)
		usleep(1000);
	if (!strcmp(scene, "kill")) {
		check(prof_gpu_flush(gpu, PATIENCE));
		raise(SIGKILL);
	}
	if (argc > 2)
		check(prof_gpu_dump(gpu, argv[2], 0));
	if (!hangs) {
		check(prof_gpu_end(gpu, &queue, 1, PATIENCE, NULL));
		printf("%d\n", WARPS * (unbalanced ? 2 : 3 * ITEMS));
	}
	check(prof_gpu_close(gpu, PATIENCE));
	return 0;
}
