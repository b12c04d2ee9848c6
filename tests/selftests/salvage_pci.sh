#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Orphans of a pci= device, which nothing proves to have stopped.
#
# vm-kernels: 5.10 6.1 latest
# vm-qemu: -device edu,addr=0x10 -device edu,addr=0x12
# vm-load: mock_vendor
# vm-load: profring pci=00:10.0,00:12.0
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

# driver bind|unbind SLOT...
driver() {
	local slot

	for slot in "${@:2}"; do
		echo "0000:00:$slot.0" >"/sys/bus/pci/drivers/mock_vendor/$1"
	done
}

test_an_orphan_is_saved_when_no_device_is_left() {
	run 137 profring record --device 00:10.0 -o own -- doomed die witness 0
	trap 'driver bind 10 12' EXIT
	driver unbind 10 12
	[ ! -e /dev/prof0 ] && [ ! -e /dev/prof1 ]
	run 0 profring list
	contains stdout '0000:00:10.0 orphan'
	contains stdout 'recovers an orphan'
	run 1 su user -c 'profring salvage --discard'
	contains stderr 'cannot use /dev/profring: Permission denied'
	run 0 profring salvage --device 00:10.0 -o rest
	doomed check witness own rest
	run 0 profring list
	contains stdout 'No streams'
}

test_an_orphan_follows_its_card_to_another_node() {
	run 137 profring record --device 00:10.0 -o own -- doomed die witness 0
	trap 'driver unbind 10 12; driver bind 10 12' EXIT
	driver unbind 10 12
	driver bind 12 10
	run 0 profring list --json
	json '[.orphans[].device] == ["/dev/prof1"]'
	run 1 profring salvage --device 00:12.0 -o rest
	contains stderr 'no orphan of yours on that device'
	run 0 profring salvage --device 00:10.0 -o rest
	doomed check witness own rest
}

# "record" is held back until both the program and the nodes have gone.
test_record_salvages_a_program_that_died_with_its_device() {
	trap 'driver bind 10 12' EXIT
	export -f driver
	# shellcheck disable=SC2016
	run 0 profring record --device 00:10.0 -o own -- bash -c \
		'kill -STOP $PPID; doomed die witness 0; driver unbind 10 12; kill -CONT $PPID'
	contains stderr salvaged
	doomed check witness own
}

run_tests
