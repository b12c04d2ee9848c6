#!/bin/bash
# SPDX-License-Identifier: MIT
#
# probed.sh none|stamps|default|N BUFFERS: runs probe_cost with nothing listening,
# with stamp rings, or with the probes at their default sampling or on exactly one
# buffer in N. Fails unless they counted their share of the buffers.
set -euo pipefail

buffers=$2

# counted N TOLERANCE
counted() {
	jq -e ".streams[0].stages.done.count * $1 / (2 * $buffers) - 1 |
		fabs <= $2" >/dev/null
}

probed() {
	profring stages start "$@" >&2
	trap 'profring stages stop' EXIT
	probe_cost buffers="$buffers"
}

case $1 in
none)
	[ ! -e /sys/fs/bpf/profring ]
	probe_cost buffers="$buffers"
	;;
stamps)
	dir=$(mktemp -d -p /dev/shm)
	trap 'rm -r "$dir"' EXIT
	PROFRING_LATREC_DIR=$dir probe_cost buffers="$buffers"
	profring latrec --json "$dir" | counted 1 0
	;;
default)
	probed
	profring stages show --json | counted 16 0.07
	;;
*)
	probed --sample "$1"
	profring stages show --json | counted "$1" 0
	;;
esac
