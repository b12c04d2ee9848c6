/* SPDX-License-Identifier: MIT */
/*
 * A cut finishes while the next run publishes flat out, for ever.
 *
 * One shard serves two queues. Only distances are kept, so the state is finite
 * though the traffic is not: fill is tail - position, and left is target -
 * position. The shard is the only process and the producers strike between
 * its steps, so no schedule is unfair to it, and any cycle with the cut open
 * is a starved cut.
 */
#include "flaw.pml"

#define NO_QUANTUM 1		/* breaks acceptance cycle */
#define WAIT_UNTIL_EMPTY 2	/* breaks acceptance cycle */
#define TARGET_MOVES 3		/* breaks acceptance cycle */

#define QUEUES 2
#define SLOTS 4
#define QUANTUM 2

byte fill[QUEUES], left[QUEUES];
bool captured[QUEUES];

inline publish(queue)
{
	if
	:: fill[queue] < SLOTS -> fill[queue]++
	:: fill[queue] = SLOTS
	:: skip
	fi
}

#define REACHED(q) \
	(flaw == WAIT_UNTIL_EMPTY -> fill[q] == 0 : captured[q] && left[q] == 0)

init
{
	byte q, taken;

	choose_flaw();
	publish(0);
	publish(1);
accept_open:
	do
	:: REACHED(0) && REACHED(1) -> break
	:: else ->
		publish(0);
		publish(1);
		if
		:: !captured[q] || (flaw == TARGET_MOVES && taken == 0) ->
			left[q] = fill[q];
			captured[q] = true
		:: else
		fi;
		if
		:: fill[q] > 0 && (taken < QUANTUM || flaw == NO_QUANTUM) ->
			fill[q]--;
			left[q] = (left[q] > 0 -> left[q] - 1 : 0);
			taken = (taken < QUANTUM -> taken + 1 : taken)
		:: else ->
			taken = 0;
			q = (q + 1) % QUEUES
		fi
	od
}
