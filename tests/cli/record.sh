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

# has_run INDEX: waits until the capture "a" has that run.
has_run() {
	timeout 60 sh -c "until profring report a --json | jq -en 'input.runs[$1]'
		do sleep 0.01; done" &>/dev/null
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
	record 1 --force -o a -- /
	equal "$(cat a)" precious
	record 1 -o absent/a -- touch ran
	[ ! -e ran ]
	record 0 --force -o a -- "${SAMPLE[@]}"
	run 0 profring report a --check
}

test_an_output_that_cannot_be_salvaged_into_is_named() {
	mkfifo pipe
	record 1 -o pipe -- touch ran
	contains stderr "pipe is not a regular file"
	{ profring record -o /dev/stdout -- touch ran 2>stderr || true; } | cat
	contains stderr "/dev/stdout is not a regular file"
	record 2 -o - -- touch ran
	run 2 profring salvage -o -
	[ ! -e ran ]
}

test_a_full_disk_is_named_though_the_program_ignores_it() {
	record 1 -o a -- bash -c 'ulimit -f 8192
		profring stress --policy block --lanes 1 --buffers 8 --runs 1 \
			--records 400000 2>/dev/null
		true'
	contains stderr "/a is not whole: File too large"
	run 3 profring report a --check
}

# No thread has room for a stack of this size.
test_a_stream_that_fails_to_open_is_not_said_to_be_written() {
	record 1 -o a -- bash -c "ulimit -s 4000000 -v 2000000 && ${SAMPLE[*]}"
	contains stderr thread
	contains stderr "nothing was recorded"
	lacks stderr wrote
}

test_memory_that_went_with_the_program_is_not_called_salvaged() {
	profring record --device embedded -o a -- sh -c "
		${SAMPLE[*]} --link copy --runs 1000000 & echo \$! >pid; wait" 2>said &
	has_run 1
	kill -9 "$(cat pid)"
	wait $! || true
	contains said "/a cannot be salvaged"
	run 0 profring report a --json
	json '(.intact or .streams[0].salvaged) | not'
	run 0 profring report a
	lacks stdout "profring salvage"
}

# The kernel tells only the session's leader, as under "ssh -t".
test_a_terminal_that_hangs_up_ends_the_program() {
	run 129 python3 -c 'import os, pty, sys
pid, terminal = pty.fork()
if not pid:
    os.execlp("profring", "profring", "record", "-o", "a", "--",
              "sh", "-c", "echo; exec sleep 20")
os.read(terminal, 1)
os.close(terminal)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))'
}

test_a_signal_reaches_the_program_and_its_stream_is_salvaged() {
	local status=0

	mkdir tmp
	TMPDIR=$PWD/tmp profring record --device embedded -o a -- \
		profring-sample --tiles 3 --runs 1000000 &
	has_run 1
	kill $!
	wait $! || status=$?
	equal "$status" 143
	run 0 profring report a --json
	json '.intact and .streams[0].salvaged'
	rmdir tmp
}

test_a_stream_that_outlives_the_program_is_still_salvaged() {
	record 0 -o a -- sh -c 'doomed die witness 0 &
		until profring report a --json | jq -en "input.runs[0]"; do :; done'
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
	run 2 profring salvage --discard --append
}

run_tests
