/* SPDX-License-Identifier: MIT */
/*
 * Ack-readback over a copy link: peek, copy, acknowledge, deliver.
 *
 * Any read may fail. A write of the head may report failure after landing,
 * after not landing, or after leaving a third value. The consumer reads the
 * head back: the old value repeats the write, the new one goes on, and
 * anything else quarantines the queue until it is recovered.
 *
 * Entry n carries the payload n + 1 in slot n % SLOTS, which the producer may
 * reuse as soon as the head has passed it.
 */
#include "flaw.pml"

#define ACK_BEFORE_COPY 1	/* breaks payload_intact */
#define RETRY_WITHOUT_READBACK 2 /* breaks doubt_is_reported */
#define FAILED_MEANS_LANDED 3	/* breaks all_accounted */
#define FAILED_MEANS_LOST 4	/* breaks all_accounted */
#define DELIVER_BEFORE_ACK 5	/* breaks at_most_once */
#define DOUBT_NOT_COUNTED 6	/* breaks all_accounted */
#define DEAD_COPY_NOT_COUNTED 7	/* breaks all_accounted */
#define RECOVERY_REDELIVERS 8	/* breaks at_most_once */

#define ENTRIES 5
#define SLOTS 2
#define GARBAGE 99
#define COPY_BUDGET 2

bool payload_intact = true, at_most_once = true, all_accounted = true;
bool doubt_is_reported = true;

byte slot[SLOTS], tail, head;	/* in the device */
byte faults = 4;

/* What really happened, which the protocol never reads. */
byte booked[ENTRIES];		/* times delivered or counted as lost */
bool garbled;

inline fault()
{
	atomic { faults > 0 -> faults-- }
}

inline book(n)
{
	booked[n]++;
	holds(at_most_once, booked[n] == 1)
}

proctype producer()
{
	/* A head that lies outside the ring gives no room. */
end:	do
	:: tail < ENTRIES && head <= tail && tail - head < SLOTS ->
		slot[tail % SLOTS] = tail + 1;
		tail++
	od
}

/* Leaves 0 for a payload that stayed unreadable for the whole budget. */
inline copy_batch()
{
	for (i : position .. next - 1) {
		tries = 0;
		do
		:: tries == COPY_BUDGET -> copy[i - position] = 0; break
		:: tries < COPY_BUDGET ->
			if
			:: copy[i - position] = slot[i % SLOTS]; break
			:: fault(); tries++
			fi
		od
	}
}

inline deliver_batch()
{
	atomic {
		for (i : position .. next - 1) {
			if
			:: copy[i - position] != 0 ->
				holds(payload_intact,
				      copy[i - position] == i + 1);
				book(i)
			:: copy[i - position] == 0 &&
			   flaw != DEAD_COPY_NOT_COUNTED -> book(i)
			:: else
			fi
		}
	}
}

inline write_head()
{
	if
	:: head = next; wrote = true
	:: fault(); wrote = false
	:: fault(); head = next; wrote = false
	:: fault(); head = GARBAGE; garbled = true; wrote = false
	fi
}

mtype = { consumed, unknown, given_up };

inline acknowledge()
{
	do
	:: write_head();
		if
		:: wrote || flaw == FAILED_MEANS_LANDED ->
			outcome = consumed; break
		:: !wrote && flaw == FAILED_MEANS_LOST ->
			outcome = given_up; break
		:: !wrote && flaw == RETRY_WITHOUT_READBACK
		:: else ->
			if
			:: seen = head
			:: fault(); seen = GARBAGE
			fi;
			if
			:: seen == position
			:: seen == next -> outcome = consumed; break
			:: else -> outcome = unknown; break
			fi
		fi
	od
}

/* Counts the batch as unsettled, then recovers the queue past it. */
inline quarantine()
{
	atomic {
		garbled = false;
		for (i : position .. next - 1) {
			if
			:: flaw != DOUBT_NOT_COUNTED -> book(i)
			:: else
			fi
		}
	}
	if
	:: flaw == RECOVERY_REDELIVERS -> next = position
	:: else
	fi;
	head = next
}

proctype consumer()
{
	byte position, next, i, tries, seen, copy[SLOTS];
	bool wrote;
	mtype outcome;

end:	do
	:: tail > position ->
		if
		:: next = position + 1
		:: next = tail
		fi;
		if
		:: flaw == ACK_BEFORE_COPY -> acknowledge(); copy_batch()
		:: flaw == DELIVER_BEFORE_ACK ->
			copy_batch(); deliver_batch(); acknowledge()
		:: else -> copy_batch(); acknowledge()
		fi;
		if
		:: outcome == consumed && flaw != DELIVER_BEFORE_ACK ->
			deliver_batch()
		:: outcome == unknown -> quarantine()
		:: outcome == given_up ->
			/* Starts again from wherever the device's head is. */
			next = (head == GARBAGE -> position : head);
			head = next
		:: else
		fi;
		if
		:: flaw == FAILED_MEANS_LANDED || flaw == FAILED_MEANS_LOST
		:: else -> holds(doubt_is_reported, !garbled)
		fi;
		d_step {
			position = next;
			i = 0; tries = 0; seen = 0; copy[0] = 0; copy[1] = 0
		}
	od
}

init
{
	byte n;

	atomic {
		choose_flaw();
		run producer();
		run consumer()
	}
	timeout;
	for (n : 0 .. ENTRIES - 1) {
		holds(all_accounted, booked[n] == 1)
	}
}
