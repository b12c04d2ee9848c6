#!/bin/bash
# SPDX-License-Identifier: MIT
#
# probed.sh none|stamps|N: runs probe_cost with nothing listening, with stamp
# rings, or with the probes on one buffer in N. Fails unless they saw that many.
set -euo pipefail

buffers=2048
timed() {
	jq -e ".streams[0].stages.done.count == 2 * $buffers / $1" >/dev/null
}

case $1 in
none)
	[ ! -e /sys/fs/bpf/profring ]
	probe_cost buffers=$buffers
	;;
stamps)
	dir=$(mktemp -d -p /dev/shm)
	trap 'rm -r "$dir"' EXIT
	PROFRING_LATREC_DIR=$dir probe_cost buffers=$buffers
	profring latrec --json "$dir" | timed 1
	;;
*)
	profring stages start --sample "$1"
	trap 'profring stages stop' EXIT
	probe_cost buffers=$buffers
	profring stages show --json | timed "$1"
	;;
esac
