// SPDX-License-Identifier: MIT
/* Interleaves the arms, so that the machine's drift falls on all alike. */
#include <string.h>

#include "ab/ab.h"
#include "progress.h"

/* Returns a proven sample, or NULL once the arm is out of tries. */
static json_t *run_proven(struct ab *ab, struct ab_arm *arm)
{
	unsigned int tries;

	for (tries = 0; !ab->signal; tries++) {
		json_t *sample = json_object();

		if (ab_launch(ab, arm, sample) && ab_prove(ab, arm, sample))
			return sample;
		json_decref(sample);
		if (tries == ab->retries)
			break;
		arm->retries++;
	}
	arm->unproven = true;
	return NULL;
}

static void run_round(struct ab *ab, unsigned int round, bool keep)
{
	json_t *order = json_array();
	unsigned int i;

	for (i = 0; i < ab->arm_count; i++) {
		struct ab_arm *arm = &ab->arms[(round + i) % ab->arm_count];
		json_t *sample = arm->unproven ? NULL : run_proven(ab, arm);

		if (sample && keep) {
			json_array_append(arm->samples, sample);
			json_array_append_new(order, json_string(arm->name));
		}
		json_decref(sample);
	}
	if (keep)
		json_array_append(ab->order, order);
	json_decref(order);
}

int ab_measure(struct ab *ab)
{
	unsigned int i, rounds = ab->warmups + ab->repeats;
	struct progress bar;
	const char *changed;

	ab->machine = ab_machine_settle(ab);
	progress_start(&bar, "comparing", rounds);
	for (i = 0; i < rounds && !ab->signal; i++) {
		bool warm = i >= ab->warmups;

		run_round(ab, warm ? i - ab->warmups : i, warm);
		progress_update(&bar, i + 1);
	}
	progress_finish(&bar);
	if (ab->signal)
		return cli_error("stopped: %s", strsignal(ab->signal));

	changed = ab_machine_recheck(ab);
	for (i = 0; changed && i < ab->arm_count; i++) {
		if (!ab->arms[i].unproven)
			ab_refuse(&ab->arms[i],
				  "the machine's %s changed during the comparison",
				  changed);
		ab->arms[i].unproven = true;
	}
	return CLI_OK;
}
