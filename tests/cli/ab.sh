#!/bin/bash
# SPDX-License-Identifier: MIT
# Arms are shell commands, whose variables are for the arm's own shell.
# shellcheck disable=SC2016
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

ON='profring stress --device embedded --policy block --queues 1 --lanes 1'
ON+=' --runs 1 --records 100'
OFF='profring --version'
QUICK=(--settle 0 --warmup 0 --repeats 2 --retries 0 --json)
WORK=profring-ab-$(id -u)
export TMPDIR=.

ab() {
	timeout 120 "${LAUNCHER[@]}" profring ab "${QUICK[@]}" "$@"
}

# From now on the command finds the folder "sys" at /sys.
mock_sysfs() {
	LAUNCHER=(unshare --map-root-user --mount sh -c 'mount --bind sys /sys && exec "$@"' -)
	mkdir sys
	"${LAUNCHER[@]}" true || skip 'replacing /sys needs user namespaces'
}

# result JSON: a command that leaves that result.
result() {
	echo "echo '$1' >\"\$PROFRING_AB_RESULT\""
}

# refused REASON FLAG...: the first arm is unproven, and has no figures.
refused() {
	run 3 ab "${@:2}"
	json '.arms[0] | .status == "UNPROVEN" and .metrics == null'
	json '.arms[0].samples == null and .comparisons == []'
	jq -r '.arms[0].reason' stdout >reason
	contains reason "$1"
}

await() {
	for _ in $(seq 1200); do
		"$@" && return
		sleep 0.05
	done
	fail "never true: $*"
}

alive() {
	grep -qs '^State:.[RSD]' "/proc/$1/status"
}

gone() {
	! alive "$1"
}

test_true_arms_are_proven_by_the_library() {
	run 0 ab --control off --arm "off=$OFF" --arm "poll=$ON --wait poll" \
		--arm "copy=$ON --link copy"
	json '[.arms[].status] == ["PROVEN", "PROVEN", "PROVEN"]'
	json '.arms[0].evidence | .loaded == 1 and .opened == 0'
	json '.arms[1].evidence | .device == "embedded" and .link == "shared"
		and .wait == "poll" and .delivered == 100 and .lost == 0'
	json '.arms[1].evidence | [.spins, .sleeps, .wakeups, .doorbells,
		.syscalls] | all(type == "number")'
	json '.arms[2].evidence.link_ops > 0'
	json '[.comparisons[] | select(.metric == "wall_ns") | [.arm, .over]] ==
		[["poll", "off"], ["copy", "off"]]'
}

test_mislabelled_arm_is_caught() {
	refused 'claims wait=uring, but the evidence shows "poll"' \
		--arm "uring=$ON --wait poll" --arm "off=$OFF" --control off
	json '.arms[1].status == "PROVEN"'
	refused 'link=copy' --arm "fast-copy=$ON --link shared"
	refused 'delivered>100' --arm "a=$ON" --expect 'a:delivered>100'
	refused 'no such thing' --arm "a=$ON" --expect 'a:colour=red'
}

test_arm_cannot_overrule_the_library() {
	refused 'wait=uring' --arm \
		"uring=$ON --wait poll; $(result '{"facts":{"wait":"uring"}}')"
}

test_arm_that_mixes_methods_proves_neither() {
	refused '"shared,copy"' --arm "shared=$ON; $ON --link copy"
	refused 'link changed' --arm \
		"a=if mkdir once; then $ON; else $ON --link copy; fi"
}

test_control_that_profiled_is_caught() {
	refused 'profiling was on' --control off --arm "off=$ON"
	refused 'profiling was on' --peer other --arm "other=$ON"
}

test_stream_that_was_never_closed_is_caught() {
	local dies="$ON --rate 1 & until grep -q opened \$PROFRING_EVIDENCE;"

	dies+=' do sleep 0.05; done; kill -9 $!'
	refused 'profiling was on' --control off --arm "off=$dies"
	refused 'did not close' --arm "on=$dies"
}

test_silence_does_not_prove_the_control() {
	refused 'no evidence' --control off --arm "off=env -u PROFRING_EVIDENCE $ON"
	refused 'no evidence' --control off --arm off=true
}

test_arm_that_did_not_profile_is_caught() {
	refused 'profiling was off' --arm "on=$OFF"
}

test_unknown_loss_is_not_zero() {
	refused 'the evidence shows null' --expect a:lost=0 \
		--arm "a=$ON; $ON --fault producer-hang --timeout 100ms"
}

test_loss_unknown_in_one_repeat_is_unknown_in_all() {
	run 0 ab --arm "a=$ON; ! mkdir once || $ON --fault producer-hang --timeout 100ms"
	json '.arms[0] | [.samples[].evidence.lost] == [null, 0] and .evidence.lost == null'
	contains stderr "'a' did not deliver every record in 1 of 2 repeats"
}

test_work_with_no_unit_is_not_compared_with_whole_runs() {
	run 0 ab --peer a --arm "a=$(result '{}')" \
		--peer b --arm "b=$(result '{"work":1000}')"
	json '.comparisons == []'
	contains stderr 'different units'
}

test_hangup_is_ignored_under_nohup() {
	run 0 nohup profring ab "${QUICK[@]}" --peer a \
		--arm "a=kill -HUP \$PPID; $(result '{}')"
}

test_failed_runs_are_named() {
	refused 'status 7: no luck' --arm "a=$ON; echo no luck; exit 7"
	refused 'signal 9' --arm 'a=kill -9 $$'
	refused 'timeout' --timeout 100ms --arm 'a=sleep 100'
	refused 'no result' --peer a --arm a=true
	refused 'not JSON' --peer a --arm "a=$(result '{')"
	refused 'check failed' --peer a --arm "a=$(result '{"check":false}')"
	refused 'no work' --peer a --arm "a=$(result '{"work":0}')"
	refused 'malformed' --peer a --arm "a=$(result '{"metrics":[1]}')"
	refused 'not a number' --peer a --arm "a=$(result '{"metrics":{"x":"1"}}')"
}

test_earlier_result_does_not_count_again() {
	refused 'no result' --peer a --arm "a=! mkdir once || $(result '{}')"
	refused 'no evidence' --arm "a=! mkdir twice || $ON"
}

test_failure_is_retried() {
	run 0 ab --retries 1 --peer a --arm "a=! mkdir once && $(result '{}')"
	json '.arms[0] | .retries == 1 and (.samples | length) == 2'
	refused 'status 1' --retries 2 --arm 'a=echo >>tries; false'
	equal "$(wc -l <tries)" 3
}

test_arms_rotate_after_a_warm_up() {
	local name arms=()

	for name in a b c; do
		arms+=(--peer "$name" --arm "$name=printf $name >>log; $(result '{}')")
	done
	run 0 ab --warmup 1 --repeats 3 "${arms[@]}"
	equal "$(cat log)" abcabcbcacab
	json '.order[2] == ["c", "a", "b"] and (.arms[0].samples | length) == 3'
}

test_text_says_what_is_noise_and_what_is_unproven() {
	local flips

	flips="if mkdir once; then $(result '{"metrics":{"x":9,"y":20}}');"
	flips+=" else $(result '{"metrics":{"x":11,"y":20}}'); fi"
	run 3 profring ab --settle 0 --warmup 0 --repeats 2 \
		--peer a --arm "a=$(result '{"metrics":{"x":10,"y":10}}')" \
		--peer b --arm "b=$flips" --arm 'c=printf "\033[2J"; false'
	grep -qE '^b / a +x +0.995 .*, within the noise$' stdout
	grep -qE '^b / a +y +2 +2 to 2$' stdout
	contains stdout 'c: UNPROVEN: it exited with status 1: \x1b[2J'
	lacks stdout 'c / a'
}

test_time_is_divided_by_each_repeats_own_work() {
	run 0 ab --peer a --arm "a=if mkdir once; then $(result '{"work":1}');
		else $(result '{"work":1000}'); fi"
	json '.arms[0] | ([.samples[] | .metrics.wall_ns / .work] | add / 2) /
		.metrics.wall_ns | . > 0.999 and . < 1.001'
}

test_cpu_time_of_grandchildren_is_found_by_role() {
	# Works until it has had a quarter of a second, however busy the host.
	cat >burn <<-'EOF'
		printf 'a) b (c-%s' "$1" >/proc/$$/comm
		until read -r ns _ </proc/$$/schedstat; [ "$ns" -gt 250000000 ]; do :; done
	EOF
	[ -e /proc/self/schedstat ] || skip 'this kernel keeps no schedstat'
	run 0 ab --repeats 1 --interval 5ms --peer a \
		--arm "a=(sh burn 1; :) & sh burn 2; wait; $(result '{}')"
	json '.arms[0].metrics.cpu_ns >= 5e8'
	json '.arms[0].cpu_ns_by_role["a) b (c"] > 2.5e8'
	json '[.arms[0].samples[0].threads[] | select(.name | test("^a. b"))
		| select(.pid > 0 and .tid > 0 and .start_ticks > 0)] | length == 2'
}

test_thread_seen_once_is_flagged_not_zero() {
	run 0 ab --repeats 1 --interval 1h --peer a --arm "a=$(result '{}')"
	json '.arms[0].samples[0].threads | length == 1 and .[0].seen_once and
		.[0].cpu_ns == null'
	json '.arms[0] | .threads_seen_once == 1 and
		.cpu_ns_by_role["(unattributed)"] == .metrics.cpu_ns'
}

test_what_an_arm_leaves_is_ended_and_nothing_else() {
	local arm

	# The bystander is the command's own child, inherited across exec.
	arm="a=setsid sleep 100 & echo \$! >left; $(result '{}')"
	run 0 sh -c 'sleep 100 & echo $! >bystander; exec profring ab "$@"' - \
		"${QUICK[@]}" --peer a --arm "$arm"
	json '.cleanup.ended_processes == 2'
	gone "$(cat left)"
	alive "$(cat bystander)"
	kill "$(cat bystander)"
	equal "$(ls "$WORK")" ''
}

# Sets "command" to a comparison whose arm has started and stays.
start_hanging() {
	profring ab "${QUICK[@]}" --arm \
		'a=echo $PPID >reaper; echo $$ >shell; sleep 100 & echo $! >left; wait' &
	command=$!
	await test -s left
}

test_signal_ends_the_running_arm() {
	start_hanging
	kill "$command"
	run 1 wait "$command"
	gone "$(cat left)"
	equal "$(ls "$WORK")" ''
}

test_leftovers_of_a_dead_comparison_go_and_a_live_ones_stay() {
	start_hanging
	run 0 ab --peer a --arm "a=$(result '{}')"
	json '.cleanup.stale_results == 0'
	alive "$(cat left)"

	kill -9 "$(cat reaper)"
	run 1 wait "$command"
	alive "$(cat left)"
	run 0 ab --peer a --arm "a=$(result '{}')"
	json '.cleanup | .stale_results == 1 and .stale_processes >= 1'
	await gone "$(cat left)"
	await gone "$(cat shell)"
	equal "$(ls "$WORK")" ''
}

test_reused_id_or_another_boot_is_spared() {
	local start boot

	run 0 ab --peer a --arm "a=head -n 1 $WORK/*/started >boot; $(result '{}')"
	boot=$(cat boot)
	sleep 100 &
	start=$(cut -d ' ' -f 22 "/proc/$!/stat")
	mkdir -m 700 "$WORK"/profring-ab.{reused,rebooted}
	printf '%s\n' "$boot" "$! $((start - 1))" >"$WORK"/profring-ab.reused/started
	printf '%s\n' "x$boot" "$! $start" >"$WORK"/profring-ab.rebooted/started
	run 0 ab --peer a --arm "a=$(result '{}')"
	json '.cleanup | .stale_results == 2 and .stale_processes == 0'
	alive "$!"
	kill "$!"
}

test_folder_that_others_can_write_is_refused() {
	mkdir -m 777 "$WORK"
	run 1 ab --arm a=true
	contains stderr "$WORK is not a folder that only you can write"
	rmdir "$WORK"
	ln -s . "$WORK"
	run 1 ab --arm a=true
}

test_machine_and_binaries_are_recorded() {
	local sum

	sum=$(sha256sum <"$BUILD/bin/profring" | cut -d ' ' -f 1)
	run 0 ab --control off --arm "off=$OFF"
	json ".machine | .boot_id == \"$(cat /proc/sys/kernel/random/boot_id)\"
		and .kernel == \"$(uname -r)\""
	json "any(.binaries[]; .sha256 == \"$sum\")"
	json 'any(.binaries[]; .path | test("libprofring.so"))'
}

test_change_of_frequency_policy_spoils_the_comparison() {
	local policy=sys/devices/system/cpu/cpufreq/policy0

	mock_sysfs
	mkdir -p "$policy"
	echo performance >"$policy/scaling_governor"
	refused frequency_policy --peer a \
		--arm "a=echo powersave >$policy/scaling_governor; $(result '{}')"
}

test_hot_machine_is_waited_for_then_named() {
	mock_sysfs
	mkdir -p sys/class/thermal/thermal_zone0
	echo 91000 >sys/class/thermal/thermal_zone0/temp
	SECONDS=0
	run 0 ab --settle 2s --peer a --arm "a=$(result '{}')"
	[ "$SECONDS" -ge 2 ]
	contains stderr 'still at 91 C'
	json '.machine.cool == false'
	rm -r sys/class
	run 0 ab --peer a --arm "a=$(result '{}')"
	json '.machine.cool == null'
}

test_busy_machine_is_waited_for_then_named() {
	local cpu

	cpu=$(taskset -pc $$ | grep -o '[0-9]*$')
	timeout 60 taskset -c "$cpu" nice sh -c 'while :; do :; done' &
	run 0 ab --cpus "$cpu" --settle 400ms --repeats 1 --peer a \
		--arm "a=sleep 2.1; $(result '{}')"
	kill "$!"
	contains stderr 'the machine is still'
	contains stderr 'other work took'
	json '.machine | .quiet == false and .others_share > 0.5'
}

test_arm_that_leaves_its_cpus_is_caught() {
	local cpus

	run 0 ab --peer a --arm "a=$(result '{}')"
	mapfile -t cpus < <(jq '.machine.pinned_to[]' stdout)
	[ "${#cpus[@]}" -gt 1 ] || skip 'needs two CPUs'
	run 0 ab --cpus "${cpus[0]}" --peer a --arm "a=nproc >count; $(result '{}')"
	equal "$(cat count)" 1
	refused 'left the CPUs' --cpus "${cpus[0]}" --peer a \
		--arm "a=taskset -pc ${cpus[1]} \$\$; sleep 1; $(result '{}')"
}

test_bad_usage_names_the_flag() {
	local flag

	for flag in --arm=nameless --arm=a=again --control=b --peer=b \
		--expect=a:wait '--expect=a:lost<x' --compare=a --compare=a/b \
		--cpus=1-0 --cpus=1023 --repeats=0 --interval=0 --timeout=0; do
		run 2 profring ab --arm a=true "$flag"
		contains stderr "${flag%%=*}"
	done
	run 2 profring ab
	contains stderr --arm
}

run_tests
