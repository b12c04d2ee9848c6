# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# shellcheck disable=SC2016,SC2034
#
# Drives planted.c, for tests on the host and in the guests.

PLANTED_MS=100
PLANTED_BUFFERS=9

# eventually COMMAND...
eventually() {
	local deadline=$((SECONDS + 60))

	until "$@"; do
		[ "$SECONDS" -lt "$deadline" ] || fail "never true: $*"
		sleep 0.05
	done
}

# start_planted PROGRAM: a stream that lives until stop_planted, or the end of
# the test. Sets $stream and $planted_pid.
start_planted() {
	rm -f to from
	mkfifo to from
	"$1" none 0 <to >from &
	planted_pid=$!
	exec 8>to 9<from
	send 0
}

# send BUFFERS: sets $buffers to the ledger's count.
send() {
	echo "$1" >&8
	read -r stream buffers <&9
}

stop_planted() {
	exec 8>&- 9<&-
	wait "$planted_pid"
}

# check_planted_delays MEASURE: "MEASURE PART" runs "run_planted PART", and
# prints that stream's stages as JSON. A sleep lasts at least as long as it was
# asked to, and a histogram is true to 1/32.
check_planted_delays() {
	local part

	for part in none collector copy wakeup; do
		"$1" "$part"
	done >measured.json
	jq -rs --argjson ns "${PLANTED_MS}000000" --argjson n "$PLANTED_BUFFERS" '
		map(.streams[0]) | .[0].stages as $before |
		[.[1:], ["done", "copy", "wakeup"]] | transpose[] | .[1] as $stage | .[0] |
		.stages[$stage] as $planted |
		[.stages | del(.[$stage]) | to_entries[] | select(.value.count == $n) |
			.value.p50_ns - $before[.key].p50_ns | fabs] as $moves |
		[.slowest == $stage, $planted.count == $n, $planted.p50_ns >= $ns * 31 / 32,
			($moves | length == 8 and max < $ns / 10)] |
		"\(all) \(.): \($stage) took \($planted.p50_ns) ns, others moved \($moves)"
		' measured.json | tee verdicts
	equal "$(grep -c ^true verdicts)" 3
}

run_planted() {
	planted "$1" "$PLANTED_MS" <<<"$PLANTED_BUFFERS" >ledger
	read -r stream buffers <ledger
}
