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
# prints the stream's stages as JSON. A sleep lasts at least as long as it was
# asked to, and a histogram is true to 1/32.
check_planted_delays() {
	local pair

	"$1" none >none.json
	for pair in collector:done copy:copy wakeup:wakeup; do
		"$1" "${pair%:*}" >slow.json
		jq -s --arg stage "${pair#*:}" --argjson ns "${PLANTED_MS}000000" \
			--argjson buffers "$PLANTED_BUFFERS" '
			.[0].stages as $before | .[1] | {
				$stage, $ns, $buffers, slowest, planted: .stages[$stage],
				moves: [.stages | del(.[$stage]) | to_entries[] |
					select(.value.count == $buffers) |
					.value.p50_ns - $before[.key].p50_ns]
			}' none.json slow.json >result.json
		json '.slowest == .stage and .planted.count == .buffers' result.json
		json '.planted.p50_ns >= .ns * 31 / 32' result.json
		json '.moves | length == 8' result.json
		json '(.ns / 10) as $tenth | all(.moves[]; -$tenth < . and . < $tenth)' \
			result.json
	done
}

run_planted() {
	planted "$1" "$PLANTED_MS" <<<"$PLANTED_BUFFERS" >ledger
	read -r stream buffers <ledger
}
