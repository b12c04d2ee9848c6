#!/bin/bash
# SPDX-License-Identifier: MIT
#
# vm-quick: 6.12
# vm-load: profring
# vm-load: profring_sim
# vm-timeout: 600
# vm-files: tests/stress/faults.sh
# shellcheck source=tests/cli/lib.sh
. /in/tap.sh

DEVICE=/dev/prof1
# shellcheck source=tests/stress/faults.sh
. /in/faults.sh

producers() {
	cat /proc/[0-9]*/comm 2>/dev/null | grep -c '^prof_sim/' || true
}

test_the_host_device_is_the_default_and_io_uring_wakes_it() {
	run 0 profring stress --policy block --json
	json '.device == "/dev/prof0" and .wait == "uring"
		and [.runs[].delivered] == [80000, 80000, 80000]'
}

# It starts with 12 buffers a lane, and the lanes are more than one result holds.
test_a_pool_grows_under_the_kernels_producers() {
	for link in shared copy; do
		run 0 profring stress --device "$DEVICE" --link "$link" --policy block \
			--mode threads --lanes 130 --records 20 --buffer-size 128 \
			--collector-delay 1ms --runs 1 --json
		json '.runs[0].delivered == 2600 and .pool_buffers > 130 * 12'
	done
}

test_the_producers_are_kernel_threads_that_end_with_their_owner() {
	profring stress --device "$DEVICE" --queues 3 --policy block \
		--collector-delay 1s --records 1000000000 >/dev/null &
	until [ "$(producers)" = 3 ]; do
		kill -0 $!
		sleep 0.1
	done
	kill -9 $!
	until [ "$(producers)" = 0 ]; do sleep 0.1; done
	run 0 profring salvage --device "$DEVICE" --discard
}

test_without_a_doorbell_the_watcher_finds_the_records() {
	rmmod profring_sim
	insmod /modules/profring_sim.ko doorbell=0 memory_mb=8
	for link in shared copy; do
		run 0 profring stress --device "$DEVICE" "${SHAPE[@]}" --link "$link"
		json '.runs | all(.verdict == "complete")'
	done
	run 1 profring stress --device "$DEVICE" --link copy --buffers 16 --buffer-size 1M
	contains stderr memory
	rmmod profring_sim
	insmod /modules/profring_sim.ko
}

run_tests
