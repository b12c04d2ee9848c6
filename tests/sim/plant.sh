#!/bin/bash
# SPDX-License-Identifier: MIT
# Plants one bug at a time in a copy of the core. The simulation must catch it,
# and so must the hand-driven test that is named for it. Prints TAP.
#
# "make check-planted" runs this, with the objects of the sound build.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"

# plant FILE OLD NEW: in our copy of lib/core/FILE.
plant() {
	local text

	[ -e "$1" ] || cp "$TOP/lib/core/$1" .
	text=$(<"$1")
	[[ $text == *"$2"* ]] || fail "lib/core/$1 no longer has: $2"
	printf '%s\n' "${text/"$2"/"$3"}" >"$1"
}

# link PROGRAM OBJECT...: with the planted files ahead of the sound library.
link() {
	local core=() source

	for source in *.c; do
		core+=("${source%.c}.o")
		[ -e "${core[-1]}" ] || "${CC:-cc}" -c -D_GNU_SOURCE -I"$TOP/uapi" \
			-I"$TOP/lib/include" -I"$TOP/lib" "$source"
	done
	"${CC:-cc}" -o "$@" "${core[@]}" "$BUILD/lib/libprofring.a" -lzstd -lcmocka
}

caught_by_simulation() {
	local sim

	read -ra sim <<<"$SIM"
	link simulate "$BUILD/obj/tests/sim/main.o" "${sim[@]}"
	run 1 ./simulate --seeds 10000 --no-shrink
	grep -q '^# seed [0-9]* fails$' stdout || fail "no check failed: $(<stdout)"
}

# caught_by UNIT TEST
caught_by() {
	local rig

	read -ra rig <<<"$RIG"
	caught_by_simulation
	link unit "$BUILD/obj/tests/unit/test_$1.o" \
		"$BUILD/obj/tests/sim/hand.o" "${rig[@]}"
	CMOCKA_MESSAGE_OUTPUT=TAP ./unit >unit.log 2>&1 || true
	grep -q "^not ok [0-9]* - $2\$" unit.log || fail "$2 did not fail"
}

test_acknowledging_before_the_copy() {
	plant peek.c 'core->link->fetch && !copy(queue, buf, desc)' false
	plant drain.c 'if (buf->unreadable) {' '
		const uint8_t *at = (const uint8_t *)buf->view.records - 64;
		struct prof_link *link = queue->core->link;

		if (link->fetch &&
		    (prof_fetch_payload(queue->shard, at - link->base,
				64 + buf->view.count * buf->view.record_size) ||
		     ((const struct prof_buffer_header *)at)->lane != buf->view.lane)) {'
	caught_by core_drain a_failed_copy_is_repeated_or_counted_for_every_n
}

test_retrying_a_failed_write_with_no_read_back() {
	plant access.c 'if (!prof_write(queue->shard, offset, &new, sizeof(new)) &&' '
		if (prof_write(queue->shard, offset, &new, sizeof(new)))
			return PROF_READBACK_OLD;
		if ('
	caught_by core_drain an_index_that_landed_despite_an_error_is_not_repeated
}

test_booking_a_loss_after_moving_the_position() {
	local move='prof_set_release(&queue->head, first + count);'

	plant drain.c "$move" ''
	plant drain.c '/* Losses are in the ledger before' "$move /*"
	caught_by core_drain a_loss_is_booked_before_the_position_passes_it
}

test_counting_a_quarantined_queue_as_reached() {
	plant cut.c 'prof_get_acquire(&state->health) == PROF_QUEUE_QUARANTINED' false
	plant target.c 'prof_set_release(&entry->state, PROF_CUT_FAILED);' ''
	plant target.c $'pass(queue, part, PROF_CUT_FAILED);\n\t\t\twork' \
		'pass(queue, part, PROF_CUT_COLLECTING); work'
	caught_by core_cut a_quarantined_queue_fails_every_later_cut
}

answer_from_an_old_tail() {
	plant shard.c 'work |= prof_queue_turn(queue);' '
		if (!prof_quarantined(queue))
			prof_cuts_capture(queue);
		work |= prof_queue_turn(queue);'
}

test_answering_a_cut_from_a_tail_read_before_it_was_armed() {
	answer_from_an_old_tail
	caught_by core_cut a_quiesce_takes_in_what_was_published_just_before
}

test_no_drain_quantum() {
	plant shard.c 'work |= prof_queue_turn(queue);' \
		'while (prof_queue_turn(queue)) work = true;'
	caught_by core_drain a_busy_queue_does_not_keep_the_others_waiting
}

test_a_cut_that_does_not_wait_for_its_ledger_to_be_written() {
	plant cut.c 'cut->core->ops->post(cut->core, request);' 'all_written(request, 0);'
	caught_by_simulation
	contains stdout 'before its ledger is in the file'
}

test_counting_a_failed_write_as_delivered() {
	plant deliver.c 'buf->view, err);' 'buf->view, 0);'
	caught_by_simulation
}

test_a_failing_seed_shrinks_and_replays() {
	local sim words

	read -ra sim <<<"$SIM"
	answer_from_an_old_tail
	link simulate "$BUILD/obj/tests/sim/main.o" "${sim[@]}"
	run 1 ./simulate
	sed '1,/^# seed .* fails$/d; /^# replay: /d' stdout >trace
	read -ra words < <(sed -n "s/^# replay: [^ ]* //p" stdout | tr -d "'")
	[[ ${words[-1]} =~ ^[0-9]+(,[0-9]+){0,19}$ ]] ||
		fail "not shrunk to 20 steps: ${words[*]}"
	run 1 ./simulate "${words[@]}"
	cmp trace stdout
	run 0 "$BUILD/tests/simulate" "${words[@]}"
}

run_tests
