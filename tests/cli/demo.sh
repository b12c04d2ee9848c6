#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

test_the_demo_records_through_the_module_and_times_its_stages() {
	local demo=$TOP/build/demo

	run 0 make -C "$TOP" demo
	sed -n '/^# bpftool/,/^$/{/^#/!p}' stdout >dump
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

run_tests
