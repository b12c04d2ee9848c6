#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The stage probes. The helper "planted" links the library statically, and
# "profring stress" dynamically.
#
# vm-kernels: 6.1 6.12 latest arm64
# shellcheck source=tests/selftests/tap.sh
. /in/tap.sh
# shellcheck source=tests/selftests/helpers/planted.sh
. /in/planted.sh

# start OPTION...: the probes, until the test ends.
start() {
	trap clean_up EXIT
	run 0 profring stages start "$@"
}

clean_up() {
	profring stages stop
	[ ! -e /sys/module/profring_sim ] || rmmod profring_sim
	[ ! -e /sys/module/profring ] || rmmod profring
}

stress() {
	profring stress --policy block --queues 2 --shards 2 --lanes 4 --runs 2 \
		--records 500 --buffer-size 1K --json "$@" >ledger.json
	buffers=$(grep -o '"buffers": *[0-9]*' ledger.json |
		awk -F: '{ n += $2 } END { print n }')
	[ "$buffers" -gt 100 ]
}

# counts_equal_the_ledger_s FILTER: which must hold of the stream too, and may
# use "whole" for a stage that every buffer has. jq is slow to start in a guest.
counts_equal_the_ledger_s() {
	local cleared=${misses:-0}

	misses=$(bpftool prog show name prof_kdoorbell |
		sed -n 's/.*recursion_misses \([0-9]*\).*/\1/p')
	profring stages show --json --clear >stdout
	json "def whole: .count == $buffers;
		.dropped == 0 and .missed_doorbells == ${misses:-0} - $cleared and
		(.streams | length == 1) and (.streams[0] | ($1) and
		.unjoined == 0 and (.stages | .cut_stage2.count >= 2 and
		all(.publish, .peek, .ack, .refill, .deliver, .done; whole)))"
}

probed() {
	run_planted "$1"
	profring stages show --json --stream "$stream"
}

test_with_no_module_a_planted_delay_shows_in_its_stage_alone() {
	start --sample 1 --binary /in/planted
	contains stderr 'the module is not loaded'
	check_planted_delays probed

	run 0 profring stages show --stream "$stream"
	contains stdout 'Slowest stage: wakeup'
	bpftool map dump name prof_stages >stdout
	json "[.[] | select(.key.stream == $stream and .key.stage == \"wakeup\")] |
		.[0].value | .count == $buffers and .under_30ms == 0"
}

test_unsampled_counts_equal_the_ledger_s() {
	insmod /modules/profring.ko
	insmod /modules/profring_sim.ko
	start --sample 1
	run 1 profring stages start
	contains stderr 'already run'

	stress --device embedded --mode threads --link copy --fault ack-landed
	counts_equal_the_ledger_s '(.stages.copy | whole) and
		.readbacks == {old: 0, new: 1, unknown: 0} and .quarantines == 0'
	stress --device /dev/prof0 --rate 8000
	counts_equal_the_ledger_s '.stages | .doorbell.count > 0 and .wakeup.count > 0'
	# More drains than CPUs preempt each other inside the probes.
	stress --device /dev/prof0 --queues 4 --shards 4 --lanes 8 --records 6000 \
		--rate 40000
	counts_equal_the_ledger_s true
	stress --device /dev/prof1 --link copy --rate 8000
	counts_equal_the_ledger_s '.stages | (.copy | whole) and .doorbell.count > 0'
}

top_shows_latency() {
	send 8
	run 0 profring top -n 1 -d 10ms
	grep -qE 'done [0-9.]+ .?s/' stdout
}

test_a_running_process_is_sampled_from_the_start_on() {
	start_planted planted
	send 8
	start --sample 4 --binary /in/planted
	send 40
	profring stages show --json >stdout
	json ".sample == 4 and (.streams[0] | .pid == $planted_pid and
		.stages.done.count == 10 and .unjoined == 0)"
	top_shows_latency

	profring stages stop
	no_programs
	send 8
	stop_planted
}

# flood: prints the probes' view of one queue that is kept full.
flood() {
	stress --device embedded --queues 1 --shards 1 --lanes 1 --runs 1 \
		--records 20000 --buffer-size 128 --buffers 512
	profring stages show --json --clear >stdout
}

# A busy machine can keep one flood too slow for that.
is_thinned() {
	flood
	! grep -q '"estimated": *0\b' stdout
}

test_by_default_only_a_fast_stream_is_thinned() {
	start --binary /in/planted
	planted none 0 <<<160 >ledger
	profring stages show --json --clear >stdout
	json '.sample == 16 and .estimated == 0 and .streams[0].stages.done.count == 10'

	eventually is_thinned
	json ".estimated as \$estimated | .streams[0] | .unjoined == 0 and (.stages |
		([.peek, .ack, .refill, .deliver, .done | .count] | unique | length == 1) and
		(.done.count | . > \$estimated and (. * 16 / $buffers - 1 | fabs) < 0.07))"
}

no_programs() {
	bpftool prog show >programs
	! grep -q prof_ programs
}

# A sampling link that lingered would set the period of the next start.
test_stop_waits_for_the_sampling_link_too() {
	local program link

	start --sample 2
	program=$(bpftool prog show name prof_sample | awk -F: 'NR == 1 { print $1 }')
	link=$(bpftool link | awk -v id="$program" '$4 == id { print $1 + 0 }')
	bpftool link pin id "$link" /sys/fs/bpf/held
	trap 'rm /sys/fs/bpf/held; eventually no_programs' EXIT
	run 143 timeout 2 profring stages stop
}

test_what_the_probes_lose_is_shown() {
	start --sample 1 --max-streams 1 --in-flight 1
	stress --device embedded --mode threads --collector-delay 1ms
	profring stages show --json >stdout
	json "(.dropped + .streams[0].unjoined) as \$lost |
		\$lost > 0 and \$lost + .streams[0].stages.done.count >= $buffers"

	# The one stream's room is taken.
	stress --device embedded
	profring stages show --json >stdout
	json ".dropped >= $buffers and (.streams | length == 1)"
	run 0 profring stages show --brief
	contains stdout 'Make room'
}

test_what_is_missing_is_named_with_its_remedy() {
	run 1 su user -c 'profring stages start'
	contains stderr 'need root (CAP_SYS_ADMIN): use sudo'
	unshare -Ur profring doctor >stdout
	grep -qE '^warn +privilege' stdout
	run 1 unshare -m sh -c 'umount /sys/fs/bpf; profring stages start'
	contains stderr 'mount -t bpf'
	run 1 unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; profring stages start'
	contains stderr CONFIG_DEBUG_INFO_BTF
	run 1 profring stages show
	contains stderr "'sudo profring stages start'"
	run 1 profring stages start --binary /usr/bin/jq
	contains stderr 'has no probes'
	mkfifo fifo
	run 1 timeout -s KILL 120 profring stages start --binary fifo
	contains stderr 'fifo is not a program'
	[ ! -e /sys/fs/bpf/profring ]
}

run_tests
