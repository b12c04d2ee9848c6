/* SPDX-License-Identifier: MIT */
/*
 * What a finished cut proves.
 *
 * Two queues each publish the entries of one run and mark it ended, and one
 * goes on with the next run.
 *
 * A shard drains each queue; it may lose an entry, or quarantine the queue.
 * A collector works behind each. The cut is armed at any moment, either for
 * the run or as a quiesce.
 */
#include "flaw.pml"

#define TAIL_BEFORE_ARMING 1	/* breaks cut_covers_all */
#define TAIL_BEFORE_END_MARK 2	/* breaks cut_covers_all */
#define LOSS_BOOKED_LATE 3	/* breaks cut_covers_all */
#define QUARANTINE_AS_REACHED 4	/* breaks cut_covers_all */
#define NO_SECOND_STAGE 5	/* breaks cut_covers_all */
#define QUARANTINE_WAITED_FOR 6	/* breaks cut_ends */

#define QUEUES 2
#define RUN_ENTRIES(q) (2 - (q))
#define NEXT_RUN_ENTRIES(q) (1 - (q))
#define NO_TARGET 255

bool cut_covers_all = true, cut_ends = true;

byte tail[QUEUES];		/* the producers' */
bool ended[QUEUES];
byte position[QUEUES];		/* the shards' */
byte target[QUEUES] = NO_TARGET;
byte delivered[QUEUES];
bool quarantined[QUEUES];
byte lost[QUEUES];		/* the ledger: a bit for each entry */
byte collected[QUEUES];		/* likewise */
byte finished[QUEUES];		/* the collectors' */
chan inbox[QUEUES] = [3] of { byte };
bool armed, for_run, cut_done;
byte faults = 1;

proctype producer(byte q)
{
	do
	:: d_step { tail[q] < RUN_ENTRIES(q) -> tail[q]++ }
	:: atomic { tail[q] == RUN_ENTRIES(q) -> ended[q] = true; break }
	od;
	tail[q] = tail[q] + NEXT_RUN_ENTRIES(q)
}

inline capture()
{
	if
	:: flaw == TAIL_BEFORE_ARMING && !for_run
	:: flaw == TAIL_BEFORE_END_MARK ->
		seen = tail[q];
		(!for_run || ended[q])
	:: else -> seen = tail[q]
	fi;
	target[q] = seen
}

inline consume()
{
	if
	:: atomic { inbox[q]!position[q]; delivered[q]++ }
		position[q]++
	:: atomic { faults > 0 -> faults-- }
		if
		:: flaw == LOSS_BOOKED_LATE ->
			position[q]++;
			lost[q] = lost[q] | 1 << (position[q] - 1)
		:: flaw != LOSS_BOOKED_LATE ->
			lost[q] = lost[q] | 1 << position[q];
			position[q]++
		:: quarantined[q] = true
		fi
	fi
}

proctype shard(byte q)
{
	byte seen;

end:	do
	:: !quarantined[q] && position[q] < seen -> consume()
	:: d_step { !quarantined[q] && seen < tail[q] -> seen = tail[q] }
	:: !quarantined[q] && armed && target[q] == NO_TARGET &&
	   (!for_run || ended[q] || flaw == TAIL_BEFORE_END_MARK) -> capture()
	od
}

proctype collector(byte q)
{
	byte n;

end:	do
	:: d_step {
		inbox[q]?n;
		collected[q] = collected[q] | 1 << n;
		finished[q]++;
		n = 0
	}
	od
}

#define REACHED(q) (target[q] != NO_TARGET && position[q] >= target[q])
#define OWED(q) ((1 << owed[q]) - 1)
#define COVERED(q) (((collected[q] | lost[q]) & OWED(q)) == OWED(q))

proctype cut()
{
	byte q, owed[QUEUES], mark[QUEUES];
	bool failed[QUEUES];

	atomic {
		if
		:: for_run = true
		:: for_run = false
		fi;
		for (q : 0 .. QUEUES - 1) {
			owed[q] = (for_run -> RUN_ENTRIES(q) : tail[q])
		}
		armed = true
	}
	for (q : 0 .. QUEUES - 1) {
		if
		:: REACHED(q)
		:: quarantined[q] && flaw != QUARANTINE_WAITED_FOR ->
			failed[q] = flaw != QUARANTINE_AS_REACHED
		fi;
		mark[q] = delivered[q]
	}
	(flaw == NO_SECOND_STAGE ||
	 (finished[0] >= mark[0] && finished[1] >= mark[1]));
	holds(cut_covers_all, (failed[0] || COVERED(0)) &&
			      (failed[1] || COVERED(1)));
	cut_done = true
}

init
{
	atomic {
		choose_flaw();
		run producer(0);
		run producer(1);
		run shard(0);
		run shard(1);
		run collector(0);
		run collector(1);
		run cut()
	}
	timeout;
	holds(cut_ends, cut_done)
}
