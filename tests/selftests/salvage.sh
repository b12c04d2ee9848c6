#!/bin/bash
# SPDX-License-Identifier: MIT
# vm-quick: 6.1
# vm-load: profring
# vm-load: profring_sim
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

# The slow collector leaves the lanes full. The producer may end its run when
# it is stopped, and then the totals have to add up.
test_a_copy_links_records_are_salvaged_from_the_device() {
	profring stress --device /dev/prof1 --link copy --policy block --lanes 2 \
		--buffer-size 1K --collector-delay 200ms --runs 1 \
		--records 1000000000 -o own >/dev/null &
	until profring report own --json 2>/dev/null |
		jq -en 'input.runs[0].delivered > 0' &>/dev/null; do
		kill -0 $!
	done
	kill -9 $!
	wait $! || true
	run 0 profring salvage -o rest
	grep -q "salvaged [1-9]" stderr
	run 0 profring report own rest --json
	json '.link == "copy" and .intact and
		(.runs[0] | .salvaged and (.lost.unaccounted // 0) == 0)'
	run 0 profring export own rest --format csv --kind stress -o -
	awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
		$at["number"] != seen[$at["lane"]]++ { exit 1 }
		END { if (!seen[0] || !seen[1]) exit 1 }' stdout
}

test_only_an_orphan_of_the_device_named_is_touched() {
	local id

	orphan 0
	id=$(profring list --json | jq '.orphans[0].stream')
	run 1 profring salvage --device /dev/prof1 --stream "$id" --discard
	contains stderr "is on /dev/prof0"
	equal "$(orphans)" 1
	run 0 profring salvage --device /dev/prof0 --stream "$id" --discard
	contains stderr "discarded stream $id"
}

# record keeps its program's embedded stream for as long as it is stopped.
test_a_newer_embedded_orphan_is_passed_over() {
	local pid id

	orphan 0
	# shellcheck disable=SC2016
	profring record --device embedded -o other -- sh -c '
		profring stress --runs 1 --records 1000000 --rate 10 & echo $! >pid; wait' &
	pid=$!
	# shellcheck disable=SC2064
	trap "kill -CONT $pid; wait" EXIT
	until profring list --json | jq -e '.streams[0]' >/dev/null; do :; done
	until [ "$(find "/proc/$pid/fd" -type l -exec readlink {} \; | grep -c memfd)" = 1 ]; do :; done
	kill -STOP "$pid"
	kill -9 "$(cat pid)"
	until id=$(profring list --json | jq -e '.orphans[1].stream'); do :; done
	run 1 profring salvage --stream "$id" -o rest
	contains stderr "profring record"
	run 0 profring salvage -o rest
	doomed check witness own rest
}

run_tests
