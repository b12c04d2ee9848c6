#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PATH=$BUILD/tests/helpers:$PATH
STORED=$TOP/tests/abi/captures

stress() {
	profring stress --device embedded --json "$@" >ledger
}

test_the_report_gives_the_ledger_that_the_stream_gave() {
	local keys='[.device, .link, .wait, .unattributed_buffers,
		(.runs[] | .run, .verdict, .produced, .delivered, .failed_queues, .lost)]'
	local fault

	for fault in ack-lost ack-garbled copy-dead bad-descriptor; do
		stress --link copy --policy block --queues 2 --lanes 4 --runs 2 \
			--records 3000 --fault "$fault" -o "$fault"
		run 0 profring report "$fault" --json
		equal "$(jq -c "$keys" stdout)" "$(jq -c "$keys" ledger)"
	done
}

test_check_holds_only_if_every_run_is_here_and_complete() {
	forge fields whole
	run 0 profring report whole --check
	contains stdout "Verdict: complete"
	forge lossy lossy
	run 0 profring report lossy
	run 3 profring report lossy --check
	head -c -1 whole >torn
	run 3 profring report torn --check --json
	json '.runs[0].verdict == "complete" and .verdict == "unknown" and
		.unattributed_buffers == null and .streams[0].missing_runs == null and
		.flaws[0].type == "torn"'
}

test_more_files_are_read_than_the_soft_limit_allows() {
	local i

	forge fields whole
	for i in $(seq 40); do
		cp whole "copy$i"
	done
	ulimit -S -n 30
	run 0 profring report copy* --check
}

test_damage_is_named_and_its_run_is_not_complete() {
	stress --policy block --runs 1 --records 20000 -o a
	printf damage | dd of=a bs=1 seek=300000 conv=notrunc status=none
	run 3 profring report a --check --json
	contains stderr "a: skipped a damaged chunk"
	json '.flaws[0] | .offset <= 300000 and .offset + .size > 300000'
	json '.runs[0] | .verdict == "lossy" and .damaged and
		.lost.unaccounted > 0 and .produced == .delivered + .lost.unaccounted'
}

test_what_is_no_capture_is_named() {
	echo 'some text, and more of it' >text
	: >empty
	mkfifo pipe
	printf '\211PROFCAP\3\0\0\0\010\334\232\256' >newer
	run 1 profring report text
	contains stderr "text is not a profring capture"
	run 1 profring report empty
	contains stderr "empty is empty"
	run 1 profring report pipe
	contains stderr "pipe is not a regular file"
	run 1 profring report newer
	contains stderr "newer has format version 3"
	run 1 profring report missing
	contains stderr "missing: No such file"
	run 2 profring report
}

test_text_from_a_capture_cannot_drive_the_terminal() {
	forge names a
	run 0 profring report a
	contains stdout '\x1b[2J\xff'
	run 0 profring report a --json
	json '.streams[0].program == "\u001b[2J\ufffd"'
}

test_each_loss_gets_its_own_advice() {
	forge lossy a
	run 0 profring report a --json
	json '[.losses[] | [.cause, .records, .worst_lane, .setting, .from, .to]] == [
		["no_buffer", 1000, 1, "buffers", 6, 48],
		["ring_full", 30, 1, "ready_slots", 2, 4],
		["unreadable", 5, 0, null, null, null]]'
	run 0 profring report a
	contains stdout "Raise buffers from 6 to 48, and slots from 2 to 16"
}

test_following_the_advice_ends_the_loss() {
	local shape=(--policy drop --lanes 4 --runs 1 --records 1500
		--buffer-size 1K --collector-delay 1ms)

	stress "${shape[@]}" --buffers 8 -o before
	run 3 profring report before --check --json
	json '.losses[0].setting == "buffers"'
	stress "${shape[@]}" --buffers "$(jq '.losses[0].to' stdout)" -o after
	run 0 profring report after --check
}

test_the_verdict_comes_with_no_memory_for_the_analyses() {
	run 0 profring-sample --device embedded --collect timeline,deps --policy block \
		--tiles 80 --tile-size 1 -o a
	ulimit -v 22000
	run 0 profring report a --ledger --check
	equal "$(cat stderr)" ""
	run 0 profring report a --check
	contains stdout "Verdict: complete"
	contains stderr "out of memory for the analyses"
	run 1 profring report a --json
	json '.runs[0].verdict == "complete" and (.warnings[0] | test("memory ran out"))'
}

test_the_verdict_comes_with_no_memory_for_the_runs() {
	local whole

	run 0 steps a 50000 100
	head -c -200 a >torn
	run 3 profring report torn --ledger --check
	whole=$(head -n 1 stdout)
	ulimit -v 22000
	run 0 profring report a a --check
	contains stdout "Verdict: complete (50000 of 50000 runs complete; 100000 records delivered, 0 lost)"
	contains stdout "in no table or advice"
	run 1 profring report a --json
	json '.unlisted_runs > 40000 and .unlisted_runs + (.runs | length) == 50000'
	run 3 profring report torn --ledger --check
	equal "$(head -n 1 stdout)" "$whole"
}

test_stored_captures_read_as_they_did_when_released() {
	local capture

	for capture in "$STORED"/*.profcap; do
		python3 "$TOP/tests/abi/still_reads.py" "$capture"
	done
}

test_a_page_holds_the_records_of_as_many_runs_as_fit() {
	run 0 profring stress --device embedded --policy block --runs 16 --records 10000 -o a.profcap
	run 0 profring report a.profcap --html a.html
	[ "$(stat -c %s a.html)" -lt 13000000 ]
	sed -n 's/^<script [^>]*"data-detail">\(.*\)<.script>$/\1/p' a.html >stdout
	# Runs overlap, by as much as the machine makes them.
	json '.runs | length | . > 1 and . < 16'
}

test_a_run_that_mostly_waited_for_buffers_is_bound_by_the_profiler() {
	run 0 profring-sample --device embedded --collect timeline,deps --tiles 16 --tile-size 4 \
		--lane-buffers 1 --buffer-size 2048 -o a.profcap
	run 0 profring report a.profcap --json
	json '.profiler_cost.waited_ns == .runs[0].waited_ns and .profiler_cost.lane_waited_ns > 0'
	json '.runs[0] | .bound.by == "profiler" or .verdict != "complete" or
		.waited_ns < ([.timeline.span_ns / 4 + 1, ([.timeline.cores[].busy_ns] | add) + 1] | max)'
	run 0 profring report a.profcap --ledger
	contains stdout 'for profring itself, in 1 run'
}

run_tests
