#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Spans inside kernels, on CPU threads and on PoCL.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

DEVICE=embedded WARPS=$BUILD/selftests/helpers/warps
# shellcheck source=tests/selftests/helpers/warps.sh
. "$TOP/tests/selftests/helpers/warps.sh"

# The persistent kernel's workers must all run at once.
export POCL_CACHE_DIR=$SCRATCH/pocl POCL_MAX_PTHREAD_COUNT=3

opencl() {
	[ -x "$BUILD/bin/profring-opencl" ] || skip "OpenCL's headers are not installed"
	run 0 timeout 120 profring-opencl "$@"
}

test_unbalanced_marks_and_unknown_names_are_told() {
	record_warps 0 unbalanced
	run 0 profring report --json --check x.profcap
	json '.runs[0].produced == 8 and .gpu.open == []
		and [.summary[] | [.name, .count, .unfinished]] == [["(too many names)", 0, 4]]'
	json 'any(.warnings[]; . == "ends of spans with no beginning in the capture: 4")'
}

test_warps_lie_under_their_launch_and_inside_the_hosts_span() {
	need_perfetto
	run 0 profring record -o x.profcap -- "$WARPS" unbalanced
	run 0 profring export x.profcap* --format perfetto -o x.pftrace
	perfetto_query x.pftrace "select t.name as warp, unit.name as unit, launch.name as launch,
			s.ts between host.ts and host.ts + host.dur as inside
		from slice s join track t on t.id = s.track_id
		join track unit on unit.id = t.parent_id join track launch on launch.id = unit.parent_id
		join slice host on host.name = 'launch'
		where s.name = '(too many names)' order by 1" >stdout
	json 'length == 4 and all(.inside == 1) and (.[3] | .launch == "serve #1"
		and .unit == "serve #1 SM 003" and .warp == "serve #1 SM 003 warp 00")'
}

test_pocl_multiplies_with_a_load_and_a_compute_for_each_tile() {
	opencl multiply --size 64 -o x.profcap
	run 0 profring report --json --check x.profcap
	json '.warnings == [] and ([.summary[] | [.category, .name, .count]] | sort)
		== [["multiply", "compute", 512], ["multiply", "load", 512]]'
	json '[.summary[].warp_share] | all(. > 0) and add <= 1'
	json '.gpu.devices[0].resolution_ns >= 1'
}

# An item is 32 bytes of marks.
test_pocl_streams_a_hundred_times_its_pool() {
	opencl serve --pool 65536 --size 210000 --steps 2000 -o x.profcap
	run 0 profring report --json x.profcap
	json '.runs[0] | .produced == 3 * 210000 + 4 and .delivered > 16384
		and .produced == .delivered + .lost.no_buffer'
	profring export x.profcap --format csv --kind gpu_mark -o - | awk -F, '
		NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
		$at["type"] % 8 == 3 { twice += seen[$at["value"]]++; items++ }
		END { print NR - 1, twice, (items > NR / 4) }' >rows
	equal "$(cat rows)" "$(jq '.runs[0].delivered' stdout) 0 1"
}

test_pocl_loses_marks_and_never_lengthens_a_span() {
	opencl serve --pool 8192 --size 300000 --steps 1 -o x.profcap
	run 0 profring report --json x.profcap
	json '.runs[0] | .verdict == "lossy" and .produced == 3 * 300000 + 4'
	json '.gpu.open == [] and .spans.partial'
	# shellcheck disable=SC2016
	json '.gpu.warp_ns.serve as $all | [.summary[].total_ns] | add <= $all'
	contains stdout 'Raise pool_bytes'
}

test_pocls_deadlock_is_named_while_it_hangs() {
	opencl serve --deadlock --workers 3 --size 100000 --steps 100 --dump x.profcap
	run 0 profring report --json x.profcap
	json '.runs[0].verdict == "unknown" and .runs[0].lost.overwritten > 0'
	json '[.gpu.open[] | [.warps, .spans]] == [[1, ["work", "take lock"]], [2, ["wait for work"]]]'
}

run_tests
