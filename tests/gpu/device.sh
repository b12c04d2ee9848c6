#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The tests that need a GPU, for "make gpu-check".
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"

# scene NAME [STATUS]: one of device_tests.cu, and then its report.
scene() {
	run "${2:-0}" timeout -k 5 30 profring record -o x.profcap -- \
		"$BUILD/gpu/device_tests" "$1"
	run 0 profring report --json x.profcap*
}

example() {
	run 0 timeout -k 5 40 profring record -o x.profcap -- profring-cuda-spans "$@"
	run 0 profring report --json x.profcap
}

test_divergent_warps_that_return_early_on_four_streams() {
	scene streams
	json '.verdict == "complete" and .warnings == []'
}

test_graphs_are_captured_and_replayed_while_marks_stream() {
	scene graphs
	json '.verdict == "complete"'
}

test_each_gpu_has_its_own_stream() {
	[ "$(nvidia-smi -L | grep -c '^GPU')" -gt 1 ] || skip "there is one GPU"
	scene devices
	json '.verdict == "complete" and (.gpu.devices | length) == 2'
}

test_a_pool_too_small_counts_its_losses() {
	scene small
	json '.runs[0] | .verdict == "lossy" and .produced == .delivered + .lost.no_buffer'
}

test_a_span_lasts_as_long_as_the_timer_says_and_lies_inside_the_hosts() {
	scene times
	# shellcheck disable=SC2016
	json '.gpu.devices[0].resolution_ns as $step | .summary[] | select(.name == "work")
		| .p50_ns > 98000 - $step and .p50_ns < 103000 + 2 * $step'
	run 0 profring export x.profcap* --format chrome -o trace.json
	# shellcheck disable=SC2016
	json '[.traceEvents[] | select(.name == "launch").ts] as [$host]
		| [.traceEvents[] | select(.name == "work").ts] | min - $host
		| . > -20 and . < 2000' trace.json
}

survives() {
	scene "$@"
	json '.runs[0] | .verdict == "unknown" and .produced == null and .delivered >= 8'
}

test_a_trap_leaves_the_marks_that_had_come() { survives trap; }
test_a_reset_leaves_the_marks_that_had_come() { survives reset; }
test_a_kill_leaves_the_marks_that_had_come() { survives kill 137; }

test_the_matrix_product_has_its_loads_and_computes() {
	example multiply
	json '.verdict == "complete" and ([.summary[].warp_share] | add | . > 0.5 and . <= 1)'
}

test_the_persistent_kernel_accounts_for_each_item() {
	example serve
	json '.runs[0].produced > 3000000 and .verdict != "unknown"'
}

test_the_deadlock_is_named() {
	example serve --deadlock
	json '.gpu.open[0] | .warps == 1 and .spans[-1] == "take lock"'
}

test_whole_records_come_once_on_either_link() {
	local link size

	# Buffers of two records make lanes rotate, and wait for the host.
	for link in shared copy; do
		for size in 128 4096; do
			run 0 timeout -k 5 30 profring-cuda --link "$link" \
				--buffer-size "$size" --runs 2 -o "$link$size.profcap"
			run 0 profring report --check --json "$link$size.profcap"
			json '[.runs[].delivered] == [10000, 10000, 10000, 10000]'
		done
	done
}

run_tests
