#!/bin/bash
# SPDX-License-Identifier: MIT
#
# A stream of the module that is switched on after it has opened.
#
# vm-quick: 6.12
# vm-load: profring
# vm-load: profring_sim
# shellcheck source=tests/cli/lib.sh
. /in/tap.sh

has_recorded() {
	profring ctl "$1" status --json |
		jq -e "any(.processes[0].streams[]; .runs >= $2)" >/dev/null
}

test_a_stream_of_the_host_device_is_switched_on() {
	local job

	profring record --standby -- profring-sample --tiles 2 --runs 1000000 >log &
	job=$!
	until grep -q 'device /dev/prof0' log; do
		kill -0 "$job"
		sleep 0.1
	done
	run 0 profring ctl "$job" start -o capture
	until has_recorded "$job" 2; do
		kill -0 "$job"
	done
	run 0 profring ctl "$job" stop
	kill "$job"
	wait "$job" || true
	run 0 profring report --check --json capture
	json '.runs[0].run > 1 and all(.runs[]; .delivered > 0)'
	run 0 profring salvage --discard
}

# The recorder is switched on once the provider has started on an empty pool.
test_a_providers_pool_is_filled_late() {
	for link in shared copy; do
		run 0 env PROFRING_FLIGHT=1M profring stress --device /dev/prof1 \
			--link "$link" --policy block --records 500 --runs 2 --json
		json 'all(.runs[]; .verdict == "complete" and .delivered > 0)'
	done
}

run_tests
