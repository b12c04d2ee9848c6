#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

test_the_demo_records_through_the_module_and_times_its_stages() {
	local demo=$TOP/build/demo

	run 0 make --no-print-directory -C "$TOP" demo
	(($(wc -l <stdout) <= 24 && $(wc -L <stdout) <= 80)) ||
		fail "more than a screen: $(cat stdout)"
	contains stdout 'profring.ko is loaded on Linux 6.1'
	contains stdout 'Verdict: complete (3 of 3 runs'
	contains stdout build/demo/demo.log
	sed -n '/^# bpftool/,/^$/{/^#/!p}' "$demo/demo.log" >dump
	equal "$(awk '/^stage /, /^$/ { if ($2 > 0 && $2 != "count") print $1, $2 }' stdout | sort)" \
		"$(jq -r '.[] | select(.value.count > 0) | "\(.key.stage) \(.value.count)"' dump | sort)"
	json '["doorbell", "wakeup", "peek", "deliver"] -
		[.[] | select(.value.count > 0) | .key.stage] == []' dump
	run 0 profring report --json "$demo/demo.profcap"
	json '.device == "/dev/prof0" and .wait == "uring" and
		[.runs[].verdict] == ["complete", "complete", "complete"]'
	[ -s "$demo/demo.pftrace" ]
	contains "$demo/demo.html" gemm
}

test_without_a_guest_it_says_what_it_left_out() {
	run 0 make -C "$TOP" demo DEMO_DEVICE=embedded
	contains stdout 'Left out: the module'
	run 0 profring report --check --json "$TOP/build/demo/demo.profcap"
	json '.device == "embedded" and (.runs | length) == 3'
	contains "$TOP/build/demo/demo.html" gemm
}

test_a_step_that_fails_shows_why() {
	run 1 env MAKE=no-such-make "$TOP/tools/vm/demo.sh" embedded
	contains stderr 'no-such-make: command not found'
	contains stderr build/demo/demo.log
	lacks stdout demo.html
}

run_tests
