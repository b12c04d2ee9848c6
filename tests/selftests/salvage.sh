#!/bin/bash
# SPDX-License-Identifier: MIT
# vm-load: profring
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/tap.sh"

PATH=/in:$PATH
KILLS=${KILLS:-3} # "make check-kills" takes 100

# orphan SEED: leaves the capture "own" and an orphan.
orphan() {
	rm -f own
	run 137 env PROFRING_DEVICE=/dev/prof0 PROFRING_OUTPUT=own \
		doomed die witness "$1"
}

orphans() {
	cat /sys/class/profring/prof0/streams
}

test_a_capture_and_its_salvage_hold_each_committed_record_once() {
	local seed

	for seed in $(seq "$KILLS"); do
		orphan "$seed"
		run 0 profring salvage --force -o rest
		doomed check witness own rest || fail "seed $seed"
	done
	equal "$(orphans)" 0
}

test_record_salvages_and_frees_the_orphan() {
	run 137 profring record --device /dev/prof0 -o own -- doomed die witness 0
	grep -q "salvaged [1-9]" stderr
	doomed check witness own
	equal "$(orphans)" 0
}

test_salvaging_twice_repeats_nothing() {
	orphan 0
	run 1 doomed check witness own
	run 0 profring salvage --keep -o rest
	run 0 profring salvage --device /dev/prof0 --append -o own
	doomed check witness own
	doomed check witness rest own rest
}

test_a_salvage_that_fails_keeps_the_orphan() {
	orphan 0
	run 1 profring salvage -o own
	contains stderr --force
	run 1 profring salvage -o /dev/full
	contains stderr "No space left"
	run 1 profring salvage --stream 0 -o rest
	contains stderr "stream 0 does not exist"
	run 1 profring salvage --device /dev/null -o rest
	equal "$(orphans)" 1
	run 0 profring salvage --discard
	equal "$(orphans)" 0
	run 1 profring salvage -o rest
	contains stderr "no orphan"
}

run_tests
