#!/bin/bash
# SPDX-License-Identifier: MIT
# Standby, profring ctl, and the dumps of slow runs.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PUPPET=$BUILD/tests/puppet
export PROFRING_DEVICE=embedded

# launch COMMAND...: starts a puppet under it. Sets JOB, and PID as tell does.
launch() {
	rm -f to from
	mkfifo to from
	"$@" "$PUPPET" <to >from 2>>log &
	JOB=$!
	exec {TO}>to {FROM}<from
	tell nothing
}

standby() {
	launch env PROFRING_STANDBY=1
}

# tell LINE...: has it do each. Sets PID, POOL, and its last ledger's counts.
tell() {
	local line

	for line; do
		echo "$line" >&"$TO"
		read -r -t 30 PID POOL DELIVERED FAILED <&"$FROM" ||
			fail "no answer to '$line': $(cat log)"
	done
}

finish() {
	exec {TO}>&- {FROM}<&-
	wait "$JOB" || fail "the program failed: $(cat log)"
}

# await COMMAND...
await() {
	local tries=0

	until "$@"; do
		((tries++ < 1500)) || fail "never came true: $*: $(cat log)"
		sleep 0.02
	done
}

# status_has FILTER: of the process.
status_has() {
	profring ctl "$PID" status --json | jq -e ".processes[0] | $1" >/dev/null
}

# holds FILTER FILE...: they are complete, and that is true of their report.
holds() {
	run 0 profring report --check --json "${@:2}"
	json "$1"
}

test_a_stream_records_only_between_start_and_stop() {
	standby
	tell open 'runs 3'
	equal "$POOL $DELIVERED" '0 0'
	status_has '.state == "standby" and .streams[0].runs == 0'
	tell 'begin 5'
	run 0 profring ctl "$PID" start -o first
	contains stderr "writes $PWD/first"
	tell end 'runs 2'
	status_has '.state == "recording" and .streams[0].delivered == 200'
	run 1 profring ctl "$PID" start -o other
	contains stderr 'already'
	[ ! -e other ]
	run 0 profring ctl "$PID" stop
	holds '[.runs[] | [.run, .delivered]] == [[5, 100], [6, 100]]' first
	json '.unattributed_buffers == 0'
	tell 'runs 2'
	equal "$DELIVERED" 0
	run 0 profring ctl "$PID" start -o second --compress
	tell 'runs 1'
	finish
	holds '[.runs[].run] == [9]' second
	holds '[.runs[].run] == [5, 6, 9]' first second
	contains first 'named early'
	[ ! -s log ]
}

# How often the library's threads have slept.
sleeps() {
	local task sum=0

	for task in "/proc/$PID/task"/*; do
		[ "${task##*/}" = "$PID" ] ||
			sum=$((sum + $(sed -n 's/^voluntary_ctxt_switches:\s*//p' "$task/status")))
	done
	echo "$sum"
}

runs_wake_nothing() {
	local before

	before=$(sleeps)
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		tell 'runs 1'
	done
	[ "$(sleeps)" = "$before" ]
}

test_runs_in_standby_wake_no_thread() {
	standby
	tell open 'steps 1'
	await runs_wake_nothing
	run 0 profring ctl "$PID" start
	tell 'begin 30000'
	await status_has '.streams[0].delivered > 0'
	tell end
	run 0 profring ctl "$PID" stop
	await runs_wake_nothing
	finish
}

test_a_threadless_stream_is_switched_without_a_step() {
	standby
	tell 'open 2'
	run 0 profring ctl "$PID" start -o capture
	tell 'runs 2'
	run 0 profring ctl "$PID" stop
	holds '[.runs[].delivered] == [100, 100]' capture
	finish
}

test_stop_waits_for_the_open_run() {
	standby
	tell open
	run 0 profring ctl "$PID" start -o capture
	tell 'begin 7'
	profring ctl "$PID" stop &
	await status_has '.streams[0].on == false'
	tell 'more 3' end 'runs 1'
	wait $!
	holds '[.runs[].delivered] == [10]' capture
	finish
}

test_a_run_that_outlasts_the_stop_keeps_a_true_ledger() {
	standby
	tell open
	run 0 profring ctl "$PID" start -o capture
	tell 'begin 7'
	run 0 profring ctl "$PID" stop
	contains stderr 'are unknown there: 1'
	run 0 profring report --json capture
	json '[.runs[] | [.verdict, .delivered]] == [["unknown", 7]]'
	tell 'more 3' end
	equal "$DELIVERED $FAILED" '0 10'
	finish
}

test_spans_are_switched_on_and_off() {
	launch profring record --standby --
	tell 'steps 5'
	equal "$(grep -c memfd:profring "/proc/$PID/maps")" 0
	for name in first second; do
		run 0 profring ctl "$JOB" start -o "$name"
		tell 'steps 3'
		run 0 profring ctl "$JOB" stop
		contains stderr "$PID wrote $PWD/$name"
		tell 'steps 4'
		holds '[.summary[] | [.name, .count]] == [["work", 3]]' "$name"
	done
	equal "$(grep -c memfd:profring "/proc/$PID/maps")" 0
	finish
}

test_an_order_stands_for_what_opens_later() {
	standby
	run 0 profring ctl "$PID" start -o capture
	contains stderr 'from its first stream or span'
	tell 'steps 2' open 'runs 1'
	run 0 profring ctl "$PID" stop
	holds '.summary[0].count == 2' capture
	holds '[.runs[].delivered] == [100]' "capture.$PID.1"
	finish
}

test_a_capture_that_the_program_began_can_be_stopped() {
	standby
	tell own 'steps 2'
	run 0 profring ctl "$PID" stop
	holds '.summary[0].count == 2' own.profcap
	finish
}

test_for_ends_at_its_time_or_with_its_client() {
	standby
	run 0 profring ctl "$PID" start -o unused --for 10ms
	contains stderr 'wrote nothing'
	[ ! -e unused ]
	tell open
	for signal in TERM KILL; do
		profring ctl "$PID" start -o "$signal" --for 1h &
		await status_has '.streams[0].on'
		tell 'runs 1'
		kill -"$signal" $!
		wait $! || [ "$signal" = KILL ]
		await status_has '.state == "standby"'
		await profring report --check "$signal"
	done
	profring ctl "$PID" start -o last --for 1h {TO}>&- &
	await status_has '.streams[0].on'
	tell 'runs 2'
	finish
	wait $!
	holds '.runs | length == 2' last
}

test_rotate_changes_file_or_segment_with_no_gap() {
	standby
	tell open
	run 1 profring ctl "$PID" rotate
	contains stderr 'writing no capture'
	run 0 profring ctl "$PID" start -o first
	tell 'runs 1' 'begin 3000'
	run 1 profring ctl "$PID" rotate
	contains stderr 'not a folder of segments'
	run 0 profring ctl "$PID" rotate -o second
	tell 'more 3000' end
	run 0 profring ctl "$PID" stop
	holds '[.runs[].delivered] == [100, 6000]' first second
	run 0 profring ctl "$PID" start -o folder --rotate 1M --keep 4M
	tell 'runs 1'
	run 0 profring ctl "$PID" rotate
	tell 'runs 1'
	finish
	equal "$(find folder -name '*.profcap' | wc -l)" 2
	holds '[.runs[].run] == [3, 4]' folder
}

test_a_recording_is_reachable_too() {
	launch profring record --rotate 1M -o folder --
	tell 'steps 2'
	run 0 profring ctl "$JOB" rotate
	run 1 profring ctl "$JOB" dump -o dump
	contains stderr 'no flight recorder'
	run 0 profring ctl "$JOB" stop
	run 0 profring ctl "$JOB" start -o file
	tell 'steps 1'
	finish
	holds '.summary[0].count == 2' folder
	holds '.summary[0].count == 1' file
}

test_a_kill_after_start_is_salvaged() {
	launch profring record --standby --
	tell open 'runs 2'
	run 0 profring ctl "$PID" start -o capture
	tell 'runs 1' 'begin 7'
	kill -KILL "$PID"
	wait "$JOB" || equal $? 137
	run 0 profring report --json capture
	json '[.runs[] | [.run, .delivered]] == [[3, 100], [4, 7]]'
}

test_many_processes_dump_in_one_call() {
	local pids=() pid

	for _ in 1 2 3; do
		standby
		tell open 'steps 1'
		run 0 profring ctl "$PID" start
		tell 'runs 1' 'begin 7' enter
		pids+=("$PID")
	done
	mkdir dumps
	run 1 profring ctl "${pids[@]}" 2147483647 dump -o dumps --json
	json '[.processes[].error] == [null, null, null, "there is no such process"]'
	run 0 profring report --json dumps
	json '[.spans.open[].name] == ["stuck", "stuck", "stuck"]'
	json '[.runs[] | select(.run == 2) | .delivered] == [7, 7, 7]'
	run 0 profring ctl "${pids[@]}" dump -o dump
	equal "$(find . -maxdepth 1 -name 'dump.*' | wc -l)" 5
	cp dump before
	run 1 profring ctl "$PID" dump -o dump
	contains stderr '--force'
	cmp dump before
	run 0 profring ctl "$PID" dump -o dump --force
	for pid in "${pids[@]}"; do
		kill "$pid"
	done
}

test_a_hung_run_is_dumped_once() {
	launch profring record --flight 1M --dump-after 1s --dump-every 1ms \
		-o dumps --
	tell open 'begin 7'
	await status_has '.streams[0].dumps == 1'
	run 0 profring report --json dumps
	json '[.runs[] | [.verdict, .delivered]] == [["unknown", 7]]'
	tell end 'begin 8'
	await status_has '.streams[0].dumps == 2'
	tell end close enter
	await status_has '.streams[0].dumps == 1'
	finish
	equal "$(find dumps -type f | wc -l)" 3
	run 0 profring report --json dumps/*3-*.profcap
	json '[.spans.open[].name] == ["stuck"]'
	contains log "a run has lasted 1000 ms: dumped $PWD/dumps/"
}

test_dumps_are_bounded_in_rate_and_size() {
	launch profring record --flight 64K --keep 200K --dump-after 1ms \
		--dump-every 1h -o dumps --
	tell open 'begin 7'
	await status_has '.streams[0].dumps == 1'
	tell end
	for _ in 1 2 3; do
		tell 'begin 1500'
		sleep 0.01
		tell end
	done
	await status_has '.streams[0] | .dumps == 1 and .skipped_dumps == 3'
	for _ in 1 2 3 4 5 6 7 8; do
		run 0 profring ctl "$PID" dump
	done
	finish
	(($(cat dumps/* | wc -c) <= 200 * 1024))
	compgen -G 'dumps/*9-*.profcap'
}

# The second is longer by a clock pair, so that only its very end does not fit.
test_a_dump_that_fills_the_disk_leaves_nothing() {
	launch profring record --flight 64K -o dumps --
	tell open 'runs 1'
	run 0 profring ctl "$PID" dump
	prlimit --pid "$PID" --fsize="$(cat dumps/* | wc -c)"
	run 1 profring ctl "$PID" dump
	contains stderr 'File too large'
	equal "$(find dumps -type f | wc -l)" 1
	finish
}

test_quick_runs_and_standby_set_nothing_off() {
	launch profring record --standby --flight 1M --dump-after 1ms -o dumps --
	tell open 'begin 7'
	sleep 0.05
	status_has '.state == "standby" and .streams[0].dumps == 0'
	run 0 profring ctl "$PID" start
	tell end 'begin 7'
	await status_has '.streams[0].dumps == 1'
	finish
	launch profring record --flight 1M --dump-after 1h -o none --
	tell open 'runs 3'
	finish
	contains log 'never dumped'
	[ ! -e none ]
}

test_a_flight_recorder_outlasts_a_capture() {
	launch profring record --flight 1M -o dumps --
	tell open 'runs 1'
	run 0 profring ctl "$PID" start -o capture
	tell 'runs 1'
	run 0 profring ctl "$PID" stop
	tell 'runs 1'
	run 0 profring ctl "$PID" stop
	tell 'runs 1'
	run 0 profring ctl "$PID" dump
	finish
	holds '[.runs[].run] == [2]' capture
	holds '[.runs[].run] == [1, 2, 3]' dumps
}

descriptors_are() {
	[ "$(find "/proc/$PID/fd" -type l | wc -l)" = "$1" ]
}

test_bad_clients_do_no_harm() {
	local before

	standby
	tell open
	before=$(find "/proc/$PID/fd" -type l | wc -l)
	run 0 "$TOP/tests/cli/ctl/rude.py" "$PID" profring ctl "$PID" start -o capture
	tell 'runs 1'
	run 0 profring ctl "$PID" stop
	holds '.runs[0].delivered == 100' capture
	[ ! -s rude.profcap ]
	await descriptors_are "$before"
	finish
}

test_another_user_is_refused() {
	[ "$(id -u)" = 0 ] || skip 'only root can be two users'
	chmod 755 "$SCRATCH"
	chmod 777 .
	mkdir bin lib
	cp "$BUILD/bin/profring" bin
	cp -a "$BUILD"/lib/libprofring*.so* lib
	standby
	for command in status 'start -o capture'; do
		# shellcheck disable=SC2086
		run 1 setpriv --reuid 65534 --regid 65534 --clear-groups \
			bin/profring ctl "$PID" $command
		contains stderr 'only its own user and root'
	done
	[ ! -e capture ]
	status_has '.state == "standby"'
	finish
}

test_a_daemon_stays_within_reach() {
	local parent

	standby
	tell 'steps 1' closefrom
	run 0 profring ctl "$PID" start -o parent
	parent=$PID
	tell 'steps 1' fork 'steps 1'
	status_has ".pid != $parent and .state == \"standby\""
	run 0 profring ctl "$PID" start -o child
	tell 'steps 2'
	finish
	holds '.summary[0].count == 1' parent
	holds '.summary[0].count == 2' child
}

test_mistakes_are_named() {
	run 1 profring ctl $$ status
	contains stderr 'PROFRING_STANDBY=1'
	run 2 profring ctl status
	run 2 profring ctl x status
	run 2 profring ctl $$ restart
	run 2 profring ctl $$ stop -o file
	run 2 profring ctl $$ dump -o file --for 1s
	run 2 profring ctl $$ start --for 1s
	run 2 profring record --standby -o file -- true
	run 2 profring record --flight 1M -- true
	run 2 profring record --dump-after 1s -o file -- true
	run 2 profring record --flight 1M --rotate 1M -o file -- true
	standby
	run 1 profring ctl "$PID" start -o /dev/null
	contains stderr 'not a regular file'
	run 1 profring ctl "$PID" dump -o file
	contains stderr 'no flight recorder is on'
	[ ! -e file ]
	finish
	echo open | run 1 env PROFRING_FLIGHT=lots "$PUPPET"
	contains stderr "PROFRING_FLIGHT: 'lots'"
}

run_tests
