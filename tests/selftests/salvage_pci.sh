#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Orphans of a pci= device, which nothing proves to have stopped.
#
# vm-kernels: 6.1
# vm-qemu: -device edu,addr=0x10
# vm-load: mock_vendor
# vm-load: profring pci=00:10.0
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/tap.sh"

PATH=/in:$PATH

test_an_orphan_is_saved_by_address_and_freed_only_by_force() {
	run 137 profring record --device 00:10.0 -o own -- doomed die witness 0
	contains stderr "--discard --force"
	doomed check witness own
	run 1 profring salvage --device 00:11.0 -o rest
	contains stderr "no device 00:11.0"
	run 0 profring salvage --device 0000:00:10.0 -o rest
	contains stderr "is kept"
	doomed check witness own rest
	run 1 profring salvage --device 00:10.0 --discard
	run 1 profring salvage --device 00:10.0 --discard -o again
	run 0 profring salvage --device 00:10.0 --discard --force
	equal "$(cat /sys/class/profring/prof0/streams)" 0
}

run_tests
