#!/bin/bash
# SPDX-License-Identifier: MIT
#
# keys.sh: prints the keys of the commands' JSON, one a line, less those that are
# data or depend on the machine. The stored captures hold the report's.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"
set -eo pipefail
cd "$SCRATCH"

STRESS='profring stress --device embedded --policy block --runs 1 --records 2000'

# keys COMMAND [FILTER]
keys() {
	jq -r "${2:-.} | paths | map(strings) | \"$1 \" + join(\".\")"
}

list_a_stream() {
	$STRESS --rate 1 --duration 60s >/dev/null &
	until profring list --json >list.json &&
		jq -e "any(.streams[]; .pid == $! and .stats)" list.json >/dev/null; do
		kill -0 $!
	done
	kill $!
	keys list ".devices = [] | .orphans = [] | .streams |= map(select(.pid == $!))" <list.json
}

{
	PROFRING_LATREC_DIR=stamps $STRESS --json | keys stress
	profring latrec stamps/* --json |
		keys latrec '.streams[].stages |= (.[].histogram = []) + { ack }'
	{ profring doctor --json || true; } | keys doctor
	list_a_stream
	TMPDIR=. profring ab --settle 0 --warmup 0 --repeats 2 --json --control off \
		--arm "on=$STRESS" --arm 'off=profring --version' |
		keys ab 'del((.arms[] | ., .samples[]).cpu_ns_by_role[]?,
			.arms[].samples[].threads[]?, .machine["before", "after"][]?)'
} | LC_ALL=C sort -u
