#!/bin/bash
# SPDX-License-Identifier: MIT
# vm-quick: 6.1
# vm-load: profring
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/tap.sh"

PATH=/in:$PATH

# play STATUS SCENE: it checks its own ledgers, and must leave no orphan.
play() {
	run "$1" timeout -s KILL 100 profring record --force --device /dev/prof0 \
		-o a -- tenant "$2"
	equal "$(cat /sys/class/profring/prof0/streams)" 0
}

test_a_process_ends_as_it_would_have() {
	play 0 main_leaves
	play 0 close_while_recording
	lacks stderr salvaged
}

test_a_stream_outlives_its_descriptors() {
	local scene

	for scene in closes_all replaces_all replaces_each; do
		play 0 "$scene"
		lacks stderr salvaged
	done
	play 137 closes_all_and_dies
	contains stderr salvaged
}

run_tests
