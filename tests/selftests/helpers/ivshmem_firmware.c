// SPDX-License-Identifier: MIT
/*
 * ivshmem_firmware FILE: plays the device of profring_ivshmem.ko, on the host,
 * in the file that QEMU shows the guest as a BAR. It runs until it is killed.
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool rest(void);
#define prof_port_wait(producer, round) rest()

#include "kmod/examples/ivshmem.h"
#include <profring/producer.h>

static struct ivshmem_mailbox *mailbox;
static __u32 serving;

/* Keeps the clock going. False once the driver has asked for a stop. */
static bool wanted(void)
{
	__atomic_store_n(&mailbox->now, prof_host_clock(PROF_CLOCK_MONOTONIC),
			 __ATOMIC_RELAXED);
	return prof_load(&mailbox->stream) == serving;
}

static bool rest(void)
{
	usleep(serving ? 200 : 5000);
	return wanted();
}

static void run_job(struct prof_queue *queue, struct prof_lane *lanes,
		    __u32 nr_lanes, struct example_job job)
{
	struct example_record *record;
	__u64 number;
	__u32 core;

	if (prof_queue_begin(queue, job.run))
		return;
	for (number = 0; number < job.records; number++) {
		if (!wanted())
			return;
		for (core = 0; core < nr_lanes; core++) {
			record = prof_reserve(&lanes[core]);
			if (!record)
				continue;
			*record = example_record(job.run, core, number);
			prof_commit(&lanes[core]);
		}
	}
	prof_queue_end(queue, job.run);
}

static void serve(void *stream)
{
	struct prof_lane lanes[EXAMPLE_MAX_LANES];
	struct prof_producer producer;
	struct prof_queue queue;
	struct example_job job;
	__u32 core, posted;

	if (prof_producer_init(&producer, stream, stream) ||
	    !example_shape_ok(&producer.layout->shape) ||
	    prof_queue_init(&queue, &producer, 0))
		return;
	for (core = 0; core < producer.layout->lanes; core++)
		if (prof_lane_init(&lanes[core], &queue, 0, core, 0))
			return;

	while (rest()) {
		posted = prof_load(&mailbox->posted);
		if (posted == mailbox->taken)
			continue;
		prof_port_rmb();
		job = mailbox->job;
		prof_port_load_store_mb();
		prof_store(&mailbox->taken, posted);
		run_job(&queue, lanes, producer.layout->lanes, job);
	}
}

/* QEMU makes the file, some time after we start. */
static void *map_bar(const char *path)
{
	struct stat file;
	void *bar;
	int fd;

	while (stat(path, &file) || !file.st_size)
		usleep(20000);
	fd = open(path, O_RDWR);
	bar = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		   0);
	if (bar == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	return bar;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: ivshmem_firmware FILE");
	mailbox = map_bar(argv[1]);
	for (;;) {
		serving = prof_load(&mailbox->stream);
		prof_store(&mailbox->serving, serving);
		prof_port_mb(); /* see struct ivshmem_mailbox */
		if (serving && wanted())
			serve((char *)mailbox + IVSHMEM_STREAM_OFFSET);
		while (rest())
			;
	}
}
