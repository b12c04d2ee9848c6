# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# What each fault of "profring stress" must do to the ledger, in every mode. A
# script sources this after the test library, and sets DEVICE.

# Four queues of two lanes, and a pool that each lane must go round many times.
RECORDS=600
SHAPE=(--policy block --queues 4 --lanes 8 --shards 2 --buffers 48
	--buffer-size 1K --records "$RECORDS" --start-index 0xfffffff8 --json)

# shellcheck disable=SC2016
WORDS='
	def all_records: 8 * $records;
	def healthy_records: 6 * $records;
	def complete: .verdict == "complete" and .failed_queues == []
		and .produced == all_records and .delivered == all_records;
	def lossy(cause): .verdict == "lossy" and .failed_queues == []
		and .produced == all_records and (.lost | cause) > 0
		and .delivered + (.lost | cause) == all_records;
	def unknown: .verdict == "unknown";
	def runs(first; later): (.runs[0] | first) and (.runs[1:] | all(later));
'

# strike FAULT LINKS RUNS FILTER: FILTER holds of the output, in each mode.
strike() {
	local fault=$1 link mode jobs=() job

	for link in $2; do
		for mode in inline threads threadless; do
			profring stress --device "$DEVICE" "${SHAPE[@]}" --runs "$3" \
				--fault "$fault" --link "$link" --mode "$mode" \
				>"$fault-$link-$mode.json" &
			jobs+=($!)
		done
	done
	for job in "${jobs[@]}"; do
		wait "$job" || fail "--fault $fault: exit status $?"
	done
	jq -s -e --argjson records "$RECORDS" "$WORDS
		length == ${#jobs[@]} and all(.ledger_true and .strikes == 1
			and [.runs[].run] == [range(1; $3 + 1)] and ($4))" \
		"$fault"-*.json >/dev/null || fail "$(cat "$fault"-*.json)"
}

test_a_failed_index_write_or_copy_is_repeated_and_loses_nothing() {
	for fault in {ack,refill}-{lost,landed} copy-flaky; do
		strike "$fault" copy 3 \
			'runs(complete; complete) and .unattributed_buffers == 0'
	done
}

test_a_torn_descriptor_is_looked_at_again() {
	strike torn-descriptor 'shared copy' 3 \
		'runs(complete; complete) and .unattributed_buffers == 0'
}

test_a_bad_descriptor_is_unattributed_and_its_records_unaccounted() {
	strike bad-descriptor 'shared copy' 3 \
		'runs(lossy(.unaccounted); complete) and .unattributed_buffers == 1'
}

test_a_dead_payload_is_unreadable() {
	strike copy-dead copy 3 \
		'runs(lossy(.unreadable); complete) and .unattributed_buffers == 0'
}

test_an_acknowledgment_in_doubt_quarantines_its_queue_alone() {
	for fault in ack-garbled ack-unreadable; do
		strike "$fault" copy 3 '.runs[0].lost.unsettled > 0 and (.runs | all(
			unknown and .failed_queues == [0] and .delivered == healthy_records))'
	done
}

test_a_dead_link_leaves_every_run_unknown() {
	strike link-dead copy 3 \
		'runs(unknown; unknown and .produced == null and .failed_queues != [])'
}

test_a_hung_producer_leaves_runs_unknown_and_other_queues_flowing() {
	strike producer-hang 'shared copy' 2 'runs(
		unknown and .produced == null and .delivered >= healthy_records;
		unknown and .produced == null and .delivered == healthy_records)'
}

test_a_random_mix_leaves_the_ledger_true() {
	local seed=0

	for mode in inline threads threadless; do
		run 0 profring stress --device "$DEVICE" "${SHAPE[@]}" --runs 12 \
			--fault random --seed $((++seed)) --link copy --mode "$mode"
		json '.ledger_true and .strikes > 10 and (.runs | length) == 12'
		lacks stderr 'cut is not done'
	done
}

test_silent_corruption_fails_the_check() {
	run 3 profring stress --device "$DEVICE" "${SHAPE[@]}" --link copy \
		--fault copy-corrupt
	json '.ledger_true == false and .violations > 0'
	contains stderr damaged
}

test_a_slow_collector_under_drop_balances_to_the_record() {
	for link in shared copy; do
		run 0 profring stress --device "$DEVICE" --link "$link" --policy drop \
			--lanes 8 --buffers 16 --records 20000 --collector-delay 10ms --json
		json '.runs[0].verdict == "lossy" and (.runs | all(.produced == 160000
			and .delivered + .lost.no_buffer == 160000))'
	done
}
