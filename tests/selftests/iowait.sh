#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Nothing in a guest waits for a disk, so any task in iowait is ours.
# shellcheck source=tests/cli/lib.sh
. /in/tap.sh

sleeping_drains() {
	cat /proc/"$1"/task/*/stat | grep -c '(prof-drain/.*) S' || true
}

test_a_sleeping_drain_is_not_booked_as_iowait() {
	local blocked

	profring stress --device embedded --wait uring --queues 2 --shards 2 \
		--rate 1 >/dev/null 2>stderr &
	until [ "$(sleeping_drains $!)" = 2 ]; do
		kill -0 $!
	done
	blocked=$(grep procs_blocked /proc/stat)
	kill -9 $!
	lacks stderr io_uring
	equal "$blocked" 'procs_blocked 0'
}

run_tests
