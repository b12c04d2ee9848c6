#!/bin/bash
# SPDX-License-Identifier: MIT
#
# list, top and doctor, beside whatever other streams the machine has.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/selftests/helpers/planted.sh
. "$TOP/tests/selftests/helpers/planted.sh"
PATH=$PATH:$BUILD/selftests/helpers

# listed streams|orphans: leaves the entries of $stream in "stdout".
listed() {
	profring list --json >all.json
	jq "[.$1[] | select(.stream == $stream)]" all.json >stdout
}

test_a_stream_is_listed_while_it_lives() {
	start_planted planted
	send 5
	listed streams
	json "length == 1 and .[0].pid == $planted_pid"
	json '.[0] | .device == "embedded" and .program == "planted"'
	json '.[0].stats | .link == "copy" and .mode == "threadless"'
	json '.[0].stats.total | .delivered == 5 and .delivered_bytes == 40'
	json '.[0].stats.queues[0].lost | length == 7 and all(. == 0)'
	run 0 profring list
	grep -qE "^$stream +embedded +live .* $planted_pid .* 5 +0 planted$" stdout

	stop_planted
	run 0 profring list
	lacks stdout "$stream"
}

test_a_stream_that_outlives_its_owner_is_an_orphan() {
	local fd

	start_planted planted
	send 3
	fd=$(find "/proc/$planted_pid/fd" -lname '/memfd:profring-*' -print -quit)
	exec 7<"$fd"
	listed streams
	json ".[0].pid == $planted_pid"

	kill -9 "$planted_pid"
	wait "$planted_pid" || true
	listed orphans
	json 'length == 1 and .[0].pid == null and .[0].stats.total.delivered == 3'
}

test_prometheus_takes_the_counters_whatever_a_program_is_called() {
	local name=$'a"b\\c\e[2J\xff' promtool

	promtool=$(command -v promtool) ||
		promtool=$("$TOP/tools/vm/cache.sh" promtool)/promtool
	cp "$BUILD/selftests/helpers/planted" "$name"
	start_planted "./$name"
	send 4
	run 0 profring list --prometheus
	"$promtool" check metrics <stdout
	grep "stream=\"$stream\"" stdout | cut -d' ' -f1 | sort | uniq -d >twice
	equal "$(cat twice)" ''
	contains stdout "profring_delivered_records_total{device=\"embedded\",stream=\"$stream\",uid=\"$(id -u)\",queue=\"0\"} 4"
	contains stdout 'queue="0",cause="unsettled"} 0'
	contains stdout 'program="a\"b\\c\\x1b[2J\\xff"'

	profring list >stdout
	profring top -n 1 -d 10ms >>stdout
	equal "$(grep -cF 'a"b\c\x1b[2J\xff' stdout)" 2
	listed streams
	json '.[0].program == "a\"b\\c\u001b[2J\ufffd"'
}

test_top_prints_rates_when_not_on_a_terminal() {
	start_planted planted
	send 2
	run 0 profring top --count 2 --interval 10ms --stream "$stream"
	equal "$(grep -c "^Stream $stream on embedded, pid $planted_pid" stdout)" 2
	grep -qE '^  0 +0 +0 +0 B +0/[0-9]+ +[1-9][0-9]* +0 +0 +0 +0$' stdout

	profring top --interval 50ms --stream "$stream" >screens 8>&- &
	trap 'kill $!' EXIT
	eventually sends_and_shows_a_rate
}

sends_and_shows_a_rate() {
	send 10
	grep -qE '^  0 +[1-9]' screens
}

test_top_shows_loss_by_cause() {
	profring stress --device embedded --link copy --fault ack-garbled \
		--policy block --runs 1000000 --rate 10000 >/dev/null 2>&1 &
	trap 'kill $!' EXIT
	eventually shows_a_quarantine $!
	grep -qE 'Queue 0:  quarantined.*  unsettled [1-9]' stdout
}

shows_a_quarantine() {
	stream=$(profring list --json | jq ".streams[] | select(.pid == $1).stream")
	[ -n "$stream" ] && run 0 profring top -n 1 -d 10ms --stream "$stream" &&
		grep -q unsettled stdout
}

terminal() {
	tmux -S "$PWD/tmux" -f /dev/null "$@" 8>&- 9<&-
}

screen_has() {
	terminal capture-pane -p >screen
	grep -qE -- "$1" screen
}

test_top_follows_a_terminal_s_size_and_a_stream_s_end() {
	start_planted planted
	terminal new-session -d -x 100 -y 24 \
		"profring top -d 50ms --stream $stream; echo status \$?; sleep 60"
	trap 'terminal kill-server' EXIT
	eventually screen_has 'QUEUE +REC/s +BUF/s +BYTES/s .* LOST$'

	terminal resize-window -x 40 -y 7
	eventually screen_has 'arrows scroll: lines 1 to 5'
	terminal send-keys End
	eventually screen_has 'QUEUE +REC/s +FILL +FREE +LOST$'
	terminal resize-window -x 1 -y 1
	terminal resize-window -x 100 -y 24
	eventually screen_has "^Stream $stream on embedded"

	stop_planted
	eventually screen_has "Stream $stream is not live"
	terminal send-keys q
	eventually screen_has '^status 0'
}

test_doctor_checks_each_need() {
	profring doctor --json >stdout || [ $? = 3 ]
	json '["module", "permissions", "io_uring", "btf", "bpffs", "clock"] -
		[.checks[].name] == []'
	json 'all(.checks[]; .status == "ok" or (.message | contains(": ")))'
}

test_bad_usage_is_refused() {
	run 2 profring list --json --prometheus
	run 2 profring list extra
	run 2 profring top --interval 0
	contains stderr --interval
	run 2 profring top --count 0
	run 1 profring top --count 1 --stream 5
	contains stderr 'no live stream 5'
	run 2 profring stages show --sample 2
	contains stderr "'--sample' is for 'start'"
}

run_tests
