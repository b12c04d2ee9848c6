#!/bin/bash
# SPDX-License-Identifier: MIT
#
# list, top and doctor on the module's streams.
#
# vm-load: profring
# shellcheck source=tests/selftests/tap.sh
. /in/tap.sh
# shellcheck source=tests/selftests/helpers/planted.sh
. /in/planted.sh

# listed STATE: a stream in that state has delivered records. Sets $stream.
listed() {
	profring list >stdout
	stream=$(awk -v state="$1" '$3 == state && $9 > 0 { print $1 }' stdout)
	[ -n "$stream" ]
}

test_a_stream_is_live_then_an_orphan_and_its_user_s_alone() {
	local pid stream

	chmod 666 /dev/prof0
	profring stress --device /dev/prof0 --queues 2 --runs 1000000 \
		--records 100 --rate 1000 >/dev/null &
	pid=$!
	trap 'kill -9 $! 2>/dev/null || true' EXIT
	eventually listed live
	profring list --json >stdout
	json "(.devices[0] | .device == \"/dev/prof0\" and .provider == \"host\") and
		(.streams[0] | .pid == $pid and (.stats.queues | length == 2))"
	run 0 profring top -n 1 -d 10ms
	contains stdout "Stream $stream on /dev/prof0, pid $pid, profring"
	run 0 su user -c 'profring list'
	contains stdout 'No streams.'

	kill -9 "$pid"
	eventually listed orphan
	profring list --json >stdout
	json ".streams == [] and .orphans[0].stream == $stream"
	run 3 profring doctor --strict
	grep -qE '^warn +orphans .*profring salvage' stdout

	profring salvage --stream "$stream" --discard
	run 0 profring list
	contains stdout 'No streams.'
}

test_an_owner_in_its_own_pid_namespace_is_found() {
	printf '#!/bin/sh\nexec unshare -pf planted "$@"\n' >contained
	chmod +x contained
	start_planted ./contained
	run 0 profring list
	grep -qE "^$stream +embedded +live +root +$(pidof planted) " stdout
	run 0 su user -c 'profring list'
	contains stdout 'No streams.'
	stop_planted
}

test_a_node_that_is_closed_to_us_hides_its_streams_and_says_so() {
	chmod 600 /dev/prof0
	run 0 su user -c 'profring list'
	contains stdout "The module's streams are unknown"
	run 3 su user -c 'profring doctor'
	grep -qE '^fail +permissions +/dev/prof0: .*usermod' stdout
	grep -qE '^warn +privilege .*use sudo' stdout
	run 0 profring doctor
	grep -qE '^ok +module' stdout
	grep -qE '^ok +io_uring' stdout
}

test_doctor_says_when_io_uring_is_forbidden() {
	local switch=/proc/sys/kernel/io_uring_disabled

	[ -e "$switch" ] || skip "this kernel cannot forbid io_uring"
	echo 2 >"$switch"
	profring doctor >stdout
	echo 0 >"$switch"
	grep -qE '^warn +io_uring .*fall back to poll' stdout
}

run_tests
