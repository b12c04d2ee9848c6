#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PATH=$BUILD/selftests/helpers:$PATH
SAMPLE=(profring-sample --tiles 3 --runs 2)

# record STATUS ARGUMENT...
record() {
	run "$1" profring record --device embedded "${@:2}"
}

test_the_chosen_collectors_are_switched_on() {
	record 0 --collect deps -o a -- "${SAMPLE[@]}"
	contains stderr "/a, from device embedded"
	run 0 profring report a --check --json
	json '(.runs | length) == 2 and (.streams[0] | .closed and (.salvaged | not))'
	json '[.streams[0].kinds[] | select(.records > 0) | .collector] == ["deps"]'
}

test_further_streams_get_files_of_their_own() {
	record 0 -o a -- sh -c "cd / && ${SAMPLE[*]} && ${SAMPLE[*]}"
	run 0 profring report a a.[0-9]*.1 --check --json
	json '[.runs[].stream_index] == [0, 0, 1, 1]'
}

test_stages_join_the_capture() {
	record 0 --stages -o a -- "${SAMPLE[@]}"
	run 0 profring report a --check --json
	json '.streams[1] | .auxiliary and .kinds[0].records > 0'
	run 0 profring export a --format chrome -o -
	json 'any(.traceEvents[]; .cat == "stages" and .ph == "X")'
}

test_the_programs_status_is_passed_on() {
	record 7 -o a -- sh -c 'exit 7'
	contains stderr "nothing was recorded"
	record 0 -o /dev/null -- "${SAMPLE[@]}"
	lacks stderr "nothing was recorded"
	record 139 -o a -- sh -c 'kill -SEGV $$'
	record 1 -o a -- ./absent
	contains stderr "cannot run ./absent"
	[ ! -e a ]
}

test_a_capture_is_overwritten_only_by_force_and_never_in_use() {
	echo precious >a
	record 1 -o a -- touch ran
	contains stderr --force
	run 1 flock a profring record --force -o a -- touch ran
	contains stderr "another writer"
	record 1 --force -o a -- ./absent
	record 1 --force -o a -- absent-from-the-path
	equal "$(cat a)" precious
	record 1 -o absent/a -- touch ran
	[ ! -e ran ]
	record 0 --force -o a -- "${SAMPLE[@]}"
	run 0 profring report a --check
}

test_a_signal_reaches_the_program_and_its_stream_is_salvaged() {
	local status=0

	mkdir tmp
	TMPDIR=$PWD/tmp profring record --device embedded -o a -- \
		profring-sample --tiles 3 --runs 1000000 &
	timeout 60 sh -c 'until profring report a --json | jq -e ".runs[1]"; do sleep 0.01; done'
	kill $!
	wait $! || status=$?
	equal "$status" 143
	run 0 profring report a --json
	json '.intact and .streams[0].salvaged'
	rmdir tmp
}

test_a_stream_that_outlives_the_program_is_still_salvaged() {
	record 0 -o a -- sh -c 'doomed die witness 0 &
		until profring report a --json | jq -e ".runs[0]"; do :; done'
	grep -q "salvaged [1-9]" stderr
	doomed check witness a
}

test_100_kills_lose_and_repeat_no_committed_record() {
	local seed

	for seed in $(seq 100); do
		record 137 --force -o a -- doomed die witness "$seed"
		doomed check witness a || fail "seed $seed"
	done
}

test_salvage_says_why_it_cannot_help() {
	run 1 profring salvage --device embedded -o a
	contains stderr "profring record"
	run 2 profring salvage
	run 2 profring salvage --discard --keep
}

run_tests
