#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The producers of a pci= device are the command's threads, and outlive it.
#
# vm-quick: none
# vm-kernels: 6.1
# vm-qemu: -device edu,addr=0x10
# vm-load: mock_vendor
# vm-load: profring pci=00:10.0
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/tap.sh"

driver() {
	echo 0000:00:10.0 >"/sys/bus/pci/drivers/mock_vendor/$1"
}

# ends_after_an_unbind FLAG...: of a run that would otherwise last for hours.
ends_after_an_unbind() {
	local status=0

	timeout 30 profring stress --device 00:10.0 --runs 1 --records 1000000000 --json \
		"$@" >out 2>err &
	until profring list --json | jq -e '.streams[0].stats.total.delivered > 0' >/dev/null; do
		kill -0 $!
	done
	driver unbind
	wait $! || status=$?
	driver bind
	equal "$status" 1
	contains err 'has gone: close the stream'
	lacks err hung
	json '.ledger_true == null' out
}

test_paced_producers_are_stopped() {
	ends_after_an_unbind --rate 20000
}

test_blocked_producers_are_stopped() {
	ends_after_an_unbind --policy block --mode threadless --timeout 1h
}

run_tests
