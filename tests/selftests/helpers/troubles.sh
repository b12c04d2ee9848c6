# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Runs that hang or lose records, on the device that PROFRING_DEVICE names.

shows_the_hang() {
	run 0 profring report --json "$1"
	json '(.unfinished | length) == 1 and (.unfinished[0] |
		.run == 6 and .at_least_ns >= 199e6 and
		[.inside[] | [.thread, .name, .depth, .at_least_ns >= 199e6]] == [
			["core 0", "step", 0, true],
			["core 0", "all-reduce of the gradients of every layer, bucket 7", 1, true]] and
		[.last_records[] | [.core, .name, .age_ns >= 199e6]] ==
			[["core 1", "attention", true]])'
	run 0 profring report "$1"
	head -n 6 stdout >opening
	contains opening 'Run 6 was not seen to end'
	contains opening 'core 0 was still inside step'
	contains stdout 'Of 6 runs, this is the unfinished one'
}

test_a_dump_s_report_opens_on_the_hung_run() {
	run 0 hung dump capture
	shows_the_hang capture
}

test_so_does_a_salvage_s() {
	run 137 profring record -o capture -- hung crash
	shows_the_hang capture
}

test_drops_show_from_outside_while_the_collector_is_stuck() {
	local own

	hung starve >dropped &
	trap 'kill -9 $!; wait; [ "$PROFRING_DEVICE" = embedded ] || profring salvage --discard' EXIT
	own=".streams[] | select(.pid == $!) | .stats.total"
	until [ -s dropped ] && profring list --json |
		jq -e "$own | .lost.no_buffer == $(cat dropped) and .losing == 1" >/dev/null; do
		kill -0 $!
		sleep 0.1
	done
	run 0 profring list --json
	json "$own | .health == \"stalled\" and .drops_lag == 0"
	run 0 profring list --prometheus
	grep -q "^profring_lost_records_total{.*no_buffer.*} $(cat dropped)\$" stdout
	run 0 profring top --batch --count 1 --interval 100ms
	contains stdout 'losing records'
}

test_the_report_says_when_a_budget_ran_out() {
	run 0 hung spend capture
	run 0 profring report --json capture
	json '.unfinished == [] and (.spent_budgets | length) == 1 and
		(.spent_budgets[0] | .run == 6 and .lane == 1 and .budget_ns == 3e6 and
			.period_ns == null and .after_ns >= 199e6)'
	run 0 profring report capture
	contains stdout 'first ran out in lane 1'
}

# interrupt SIZE COMMAND...: once the file "capture" has over SIZE bytes.
interrupt() {
	local status=0 pid

	rm -f capture
	"${@:2}" >stdout 2>stderr &
	pid=$!
	until [ "$(stat -c %s capture 2>/dev/null || echo 0)" -gt "$1" ]; do
		kill -0 $pid
		sleep 0.05
	done
	sleep 0.1
	kill $pid
	wait $pid || status=$?
	equal $status 143
}

# A buffer has 2046 records, and the last is not full.
stress_keeps_its_partial_buffer() {
	interrupt 5000 profring stress "$@" --lanes 1 --queues 1 --rate 2500 \
		--records 1000000 --runs 1 --buffer-size 64K -o capture
	run 0 profring report --json capture
	json '.intact and .runs[0].verdict == "unknown" and
		.runs[0].delivered > 2046 and .runs[0].delivered % 2046 > 0'
}

test_an_interrupt_of_stress_keeps_all_that_was_committed() {
	stress_keeps_its_partial_buffer --link shared
}

test_an_interrupt_of_the_sample_ends_its_run() {
	interrupt 100000 profring-sample --tiles 30 --tile-size 8 --runs 100000 \
		--collect timeline -o capture
	run 0 profring report --check capture
}
