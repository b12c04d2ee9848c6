#!/bin/bash
# SPDX-License-Identifier: MIT
#
# An interrupt of one of our recording commands keeps all that was committed.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# interrupt SIGNAL SIZE COMMAND...: once the file "capture" has over SIZE bytes.
interrupt() {
	local status=0 pid

	# A shell's background jobs ignore SIGINT.
	env --default-signal "${@:3}" >stdout 2>stderr &
	pid=$!
	until [ "$(stat -c %s capture 2>/dev/null || echo 0)" -gt "$2" ]; do
		kill -0 $pid
		sleep 0.05
	done
	sleep 0.1
	kill -s "$1" $pid
	wait $pid || status=$?
	equal $status $((128 + $(kill -l "$1")))
}

# A buffer has 2046 records, and the second is far from full.
test_stress_keeps_its_partial_buffers() {
	local link

	for link in shared copy; do
		rm -f capture
		interrupt INT 5000 profring stress --device embedded --link $link \
			--lanes 1 --queues 1 --rate 2000 --records 1000000 --runs 1 \
			--buffer-size 64K -o capture
		run 0 profring report --json capture
		json '.intact and .runs[0].verdict == "unknown" and
			.runs[0].delivered > 2046 and .runs[0].delivered % 2046 > 0'
	done
}

test_the_sample_ends_its_run() {
	interrupt TERM 100000 profring-sample --device embedded --link copy \
		--tiles 40 --tile-size 16 --runs 100000 --collect timeline -o capture
	run 0 profring report --check capture
}

test_so_it_does_where_record_could_not_salvage() {
	interrupt INT 100000 profring record --device embedded -o capture -- \
		profring-sample --tiles 40 --tile-size 16 --runs 100000 \
		--collect timeline --link copy
	run 0 profring report --check capture
}

run_tests
