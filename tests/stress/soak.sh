#!/bin/bash
# SPDX-License-Identifier: MIT
#
# soak.sh SECONDS: runs a stream in each mode under random faults, all at once.
# Every ledger must be true, every cut must end, and no process may grow after
# the first third of the time.
# SEED repeats a mix of faults, and DEVICE names another than embedded.
set -eu -o pipefail

seconds=$1
seed=${SEED:-$RANDOM}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# usage PID: its resident KiB, descriptors and threads.
usage() {
	local fds=("/proc/$1/fd"/*)

	awk -v fds="${#fds[@]}" '$1 ~ /^Rss(Anon|Shmem):/ { kib += $2 }
		$1 == "Threads:" { print kib, fds, $2 }' "/proc/$1/status"
}

# soak MODE FLAG...: prints its findings, and fails if one is bad.
soak() {
	local out=$work/$1 pid early late status=0

	mkfifo "$out.rows"
	grep -vE '^ +(run|[0-9]+) ' <"$out.rows" >"$out.summary" &
	profring stress --device "${DEVICE:-embedded}" --mode "$@" --fault random \
		--seed "$seed" --duration "${seconds}s" --buffers 64 --buffer-size 1K \
		--records 1000 --rate 400000 --start-index 0xfffff000 \
		>"$out.rows" 2>"$out.errors" &
	pid=$!
	sleep $((seconds / 3))
	read -ra early < <(usage "$pid") || status=1
	sleep $((seconds * 2 / 3 - 1 - seconds / 50))
	read -ra late < <(usage "$pid") || status=1
	wait "$pid" || status=$?
	wait

	cat "$out.summary"
	echo "KiB, descriptors and threads: ${early[*]} early, ${late[*]} late"
	[ "$status" = 0 ] || { tail -n 30 "$out.errors" && return 1; }
	! grep -m 3 'cut is not done' "$out.errors" &&
		grep -q '^ledger: true' "$out.summary" &&
		grep -q '^strikes.*: [1-9]' "$out.summary" &&
		((late[0] <= early[0] + 256 && late[1] <= early[1] + 2 && late[2] <= early[2]))
}

((seconds >= 6)) || { echo "soak.sh: give it at least 6 seconds" >&2 && exit 2; }
echo "1..4"
echo "# SEED=$seed"
cases=('inline --link copy --policy block --shards 2'
	'threads --link copy --policy drop --shards 2 --wait poll'
	'threadless --link copy --policy block'
	'inline --link shared --policy block')
jobs=()
for i in "${!cases[@]}"; do
	mkdir "$work/$i"
	# shellcheck disable=SC2086
	work=$work/$i soak ${cases[i]} >"$work/$i.log" 2>&1 &
	jobs+=($!)
done
result=0
for i in "${!cases[@]}"; do
	verdict=ok
	wait "${jobs[i]}" || verdict='not ok' result=1
	sed 's/^/# /' "$work/$i.log"
	echo "$verdict $((i + 1)) - every ledger is true, in flat memory: ${cases[i]}"
done
exit "$result"
