#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

DEVICE=embedded
# shellcheck source=tests/stress/faults.sh
. "$TOP/tests/stress/faults.sh"

stress() {
	profring stress --device embedded "$@"
}

test_the_text_names_the_device_and_each_verdict() {
	run 0 stress --policy block --wait poll --lanes 3 --records 1000 --runs 2
	contains stdout 'device embedded, link shared, mode inline, wait poll'
	equal "$(grep -cE '^ +[12] +complete +3000 +3000 +0' stdout)" 2
	contains stdout 'ledger: true'
	equal "$(cat stderr)" ''
}

test_a_failed_queue_is_named_and_does_not_look_like_a_count() {
	run 0 stress --link copy --policy block --budget 10ms --runs 1 --fault ack-garbled
	contains stdout 'queue 0 failed'
}

test_100_million_records_come_exactly_once() {
	run 0 stress --policy block --queues 4 --lanes 4 --buffer-size 64K \
		--runs 1 --records 25000000 --json
	json '.ledger_true and .runs[0].verdict == "complete"
		and .runs[0].delivered == 100000000'
}

# Rows come through a pipe, so the process is still there to be measured.
test_10000_runs_back_to_back_balance_in_flat_memory() {
	(
		echo "$BASHPID"
		exec profring stress --device embedded --policy block --queues 2 \
			--lanes 2 --buffers 12 --buffer-size 256 --records 30 --runs 10000 --json
	) | awk '
		function resident(file, line, word) {
			file = "/proc/" pid "/status"
			while ((getline line <file) > 0)
				if (split(line, word) && word[1] == "VmRSS:") kib = word[2]
			close(file)
			return kib
		}
		NR == 1 { pid = $1 }
		/"verdict": "complete", "produced": 60, "delivered": 60,/ {
			if (++runs == 500) early = resident()
			if (runs == 9000) { kib = 0; late = resident() }
		}
		END {
			print runs " complete; " early " KiB early, " late " KiB late"
			exit !(runs == 10000 && late && late <= early + 256)
		}'
}

test_odd_shapes_balance() {
	local shape

	while read -ra shape; do
		run 0 stress --policy block --records 300 "${shape[@]}" --json
		json '.ledger_true and (.runs | all(.verdict == "complete"))'
	done <<-'END'
		--queues 1 --lanes 1 --buffers 1 --buffer-size 96
		--queues 5 --lanes 2 --shards 5 --mode threads
		--queues 5 --lanes 350 --shards 2 --link copy --start-index 4294967295
		--queues 256 --lanes 4096 --shards 8 --buffers 8192 --buffer-size 1K --records 40
		--queues 2 --lanes 2 --buffers 3 --buffer-size 4M --mode threadless
		--records 0
		--queues 1 --wait spin
	END
}

test_a_lane_of_two_buffers_outlives_a_bad_descriptor() {
	run 0 stress --policy block --lanes 8 --buffers 16 --records 500 \
		--fault bad-descriptor --json
	json '[.runs[].verdict] == ["lossy", "complete", "complete"]
		and .runs[0].lost.no_buffer == 0'
}

test_a_lane_of_one_buffer_is_back_once_the_run_is_cut() {
	run 0 stress --policy block --queues 1 --lanes 2 --buffers 2 --buffer-size 96 \
		--records 100 --runs 4 --fault bad-descriptor --json
	json '[.runs[].verdict][2:] == ["complete", "complete"]
		and (.runs | all(.delivered >= 100))'
}

test_the_rate_is_not_exceeded() {
	run 0 stress --lanes 4 --records 500 --runs 1 --rate 10000 --json
	json '.runs[0].produced == 2000 and .elapsed_ns >= 190e6'
}

test_a_wedged_collector_is_named_and_hangs_nothing() {
	# A threadless wait may run the collector itself, and must not get through all.
	local backlog='--queues 1 --lanes 64 --buffers 512 --buffer-size 1K --records 1000'

	for mode in inline threads "threadless $backlog"; do
		# shellcheck disable=SC2086
		run 0 stress --mode $mode --collector-delay 1000s --timeout 100ms \
			--runs 1 --json
		json '.ledger_true'
		contains stderr 'queue 0'
	done
}

test_the_capture_holds_the_same_ledger_and_every_number() {
	run 0 stress --policy block --lanes 4 --records 500 --runs 2 -o a.profcap --json
	jq .runs stdout >ledger
	run 0 profring report a.profcap --check --json
	json "[.runs[] | [.run, .produced, .delivered, .lost]] ==
		($(cat ledger) | map([.run, .produced, .delivered, .lost]))"
	run 0 profring export a.profcap --format csv --kind stress -o -
	awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
		{ print $at["run"], $at["lane"], $at["number"] }' stdout | sort >got
	printf '%s\n' {1,2}\ {0..3}\ {0..499} | sort | diff - got
}

test_a_capture_is_replaced_only_by_force() {
	echo precious >a.profcap
	run 1 stress -o a.profcap
	contains stderr --force
	equal "$(cat a.profcap)" precious
	run 0 stress -o a.profcap --force --records 10
}

test_bad_usage_names_the_flag() {
	local flags

	while read -ra flags; do
		run 2 profring stress "${flags[@]}"
		contains stderr "${flags[0]}"
		equal "$(cat stdout)" ''
	done <<-'END'
		--queues 257
		--lanes 4097
		--lanes 0
		--shards 5 --queues 4
		--buffers 7 --lanes 8
		--buffer-size 5M
		--buffer-size 64
		--start-index 4294967296
		--runs -1
		--timeout 0
		--collector-delay 5
		--mode fast
		-o -
		--fault gremlins
		--fault ack-lost --link shared
	END
}

test_a_missing_device_is_an_error() {
	run 1 profring stress --device ./prof9 --json
	contains stderr prof9
	equal "$(cat stdout)" ''
}

run_tests
