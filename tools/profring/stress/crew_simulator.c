// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include <profring/ioctl.h>
#include <profring/profring.h>

#include "cli.h"
#include "stress/crew.h"

struct simulator {
	struct crew crew;
	int fd; /* the stream's */
};

static int command(struct crew *crew, uint32_t number, void *data, size_t size)
{
	const struct simulator *simulator = (struct simulator *)crew;
	struct prof_ioc_command arg = { .size = sizeof(arg),
					.command = number,
					.length = size,
					.data = (uintptr_t)data };

	while (ioctl(simulator->fd, PROF_IOC_COMMAND, &arg))
		if (errno != EINTR)
			return -errno;
	return 0;
}

static int advance(struct crew *crew, struct prof_stress_advance *to)
{
	return command(crew, PROF_STRESS_ADVANCE, to, sizeof(*to));
}

static int get_result(struct crew *crew, struct prof_stress_result *result)
{
	return command(crew, PROF_STRESS_RESULT, result, sizeof(*result));
}

/* The module stops its threads when the stream closes. */
static void dismiss(struct crew *crew)
{
	free(crew);
}

/* Another provider would read our commands as its own. */
static bool is_simulator(int fd)
{
	struct prof_ioc_info info = { .size = sizeof(info) };

	return !ioctl(fd, PROF_IOC_INFO, &info) &&
	       !strncmp(info.provider, PROF_STRESS_PROVIDER,
			sizeof(info.provider));
}

struct crew *crew_of_simulator(const struct prof_info *info,
			       const struct prof_stress_plan *plan)
{
	struct prof_stress_plan copy = *plan;
	struct simulator *simulator;
	int err = -ENOMEM;

	if (!is_simulator(info->fd)) {
		cli_error("%s has a producer of its own: use embedded, the host device or a device of profring_sim.ko",
			  info->device);
		return NULL;
	}
	simulator = malloc(sizeof(*simulator));
	if (simulator) {
		simulator->crew = (struct crew){ advance, get_result, dismiss };
		simulator->fd = info->fd;
		err = command(&simulator->crew, PROF_STRESS_START, &copy,
			      sizeof(copy));
		if (!err)
			return &simulator->crew;
	}
	cli_errno(err, "cannot start the producers of %s", info->device);
	free(simulator);
	return NULL;
}
