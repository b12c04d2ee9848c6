/* SPDX-License-Identifier: MIT */
/*
 * The sleep and doorbell handshake, on CPUs with store buffers.
 *
 *	producer			consumer
 *	store tail			store sleep = a new epoch
 *	fence				fence (copy link: read sleep back)
 *	load sleep			load tail
 *	ring, once for each epoch	wait, if the ring is still empty
 *
 * A store waits in its writer's buffer for any length of time, and loads pass
 * it. On a copy link the consumer's store is a posted write, which a CPU fence
 * does not push and which may be lost.
 */
#include "flaw.pml"

#define NO_PRODUCER_FENCE 1	/* breaks no_lost_wakeup */
#define NO_CONSUMER_FENCE 2	/* breaks no_lost_wakeup */
#define NO_SECOND_LOOK 3	/* breaks no_lost_wakeup */
#define NO_FLAG_READBACK 4	/* breaks no_lost_wakeup */
#define EPOCH_REUSED 5		/* breaks no_lost_wakeup */
#define RING_ALWAYS 6		/* breaks rings_only_for_sleep */

#define ENTRIES 3
#define AWAKE 0

bool no_lost_wakeup = true, rings_only_for_sleep = true;

bool copy_link;
byte tail, sleep;		/* as memory holds them */
chan tail_stores = [ENTRIES] of { byte };
chan sleep_stores = [2] of { byte };
bool doorbell;			/* latched, as an eventfd is */
byte head, epoch, rings;
byte link_faults = 1;

proctype memory()
{
end:	do
	:: tail_stores?tail
	:: sleep_stores?sleep
	od
}

proctype producer()
{
	byte published, seen, rung;

	do
	:: published < ENTRIES ->
		published++;
		tail_stores!published;
		(flaw == NO_PRODUCER_FENCE || len(tail_stores) == 0);
		seen = sleep;
		if
		:: (seen != AWAKE && seen != rung) || flaw == RING_ALWAYS ->
			atomic {
				rung = seen;
				doorbell = true;
				rings++;
				holds(rings_only_for_sleep, rings <= epoch)
			}
		:: else
		fi
	:: else -> break
	od
}

inline announce_sleep()
{
	if
	:: flaw == EPOCH_REUSED && epoch > 0
	:: else -> epoch++
	fi;
	if
	:: sleep_stores!epoch
	:: copy_link && link_faults > 0 -> link_faults--
	fi;
	if
	:: copy_link && flaw != NO_FLAG_READBACK ->
		len(sleep_stores) == 0;
		may_sleep = sleep == epoch
	:: !copy_link && flaw != NO_CONSUMER_FENCE ->
		len(sleep_stores) == 0;
		may_sleep = true
	:: else -> may_sleep = true
	fi
}

proctype consumer()
{
	bool may_sleep;

	do
	:: head < tail -> head++
	:: head == ENTRIES -> break
	:: else ->
		announce_sleep();
		if
		:: may_sleep && (head == tail || flaw == NO_SECOND_LOOK) ->
			atomic { doorbell -> doorbell = false }
		:: else
		fi;
		sleep_stores!AWAKE
	od
}

init
{
	atomic {
		choose_flaw();
		if
		:: flaw != NO_FLAG_READBACK -> copy_link = false
		:: flaw != NO_CONSUMER_FENCE -> copy_link = true
		fi;
		run memory();
		run producer();
		run consumer()
	}
	timeout;
	holds(no_lost_wakeup, head == ENTRIES)
}
