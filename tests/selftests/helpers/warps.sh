# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Tests with CPU threads as the warps, for any DEVICE. WARPS is their program.

record_warps() {
	local status=$1

	shift
	run "$status" profring record --device "$DEVICE" --collect gpu -o x.profcap -- \
		"$WARPS" "$@"
}

names_the_stuck_warp() {
	run 0 profring report --json "$1"
	json ".device == \"$DEVICE\" and .runs[0].verdict == \"unknown\" and .runs[0].produced == null"
	json '[.gpu.open[] | [.warps, .spans]] == [[1, ["work", "take lock"]], [3, ["wait"]]]
		and .gpu.open[0].first[0].block == 2'
}

test_threads_stream_a_hundred_times_their_pool() {
	local made

	record_warps 0 stream
	made=$(cat stdout)
	run 0 profring report --json x.profcap
	json ".device == \"$DEVICE\" and (.runs[0] | .verdict != \"unknown\" and .produced == $made
		and .produced == .delivered + .lost.no_buffer and .delivered > 4096)"
}

test_a_dump_names_a_warp_that_stuck_before_all_that_it_holds() {
	PROFRING_DEVICE=$DEVICE run 0 "$WARPS" deadlock dump.profcap
	names_the_stuck_warp dump.profcap
	json '.runs[0].lost.overwritten > 50000'
	run 0 profring report dump.profcap
	contains stdout '1 in serve: work > take lock'
}

test_a_process_killed_in_mid_kernel_keeps_its_marks() {
	record_warps 137 kill
	names_the_stuck_warp x.profcap
	json '.runs[0].delivered == 3 * (3 * 13000 + 1) + 3 * 101'
}
