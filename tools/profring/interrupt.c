// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stddef.h>

#include "interrupt.h"

atomic_int interruption;

static void note_interruption(int number)
{
	interruption = number;
}

void catch_interruptions(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	const struct sigaction action = { .sa_handler = note_interruption,
					  .sa_flags = SA_RESTART |
						      SA_RESETHAND };
	struct sigaction old;

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		if (!sigaction(numbers[i], NULL, &old) &&
		    old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
}
