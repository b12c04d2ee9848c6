#!/bin/bash
# SPDX-License-Identifier: MIT
#
# "make vm", and the judge of every other test.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# One thread for all CPUs, so that the emulator cannot trip the kernel.
vm() {
	VM_RESULTS=$PWD make --no-print-directory -C "$TOP" vm TIMEOUT=120 \
		ACCEL=tcg,thread=single "$@"
}

# tally STATUS LINE...: the counts for a test that printed those and ended so.
tally() {
	printf '%s\n' "${@:2}" |
		awk -v status="$1" -f "$TOP/tests/harness/tally.awk" | sed -n 1p
}

test_command_runs_as_typed_and_files_travel_both_ways() {
	local command

	IFS= read -rd '' command <<-'END' || true
		x='a  $(b'; echo "$x" # ${y} $$
		echo "it's \"$((1 + 2))\"" >&2
		/in/getconf PAGESIZE | cat - '/in/my file' >/out/result
	END
	echo input >'my file'
	run 0 vm CMD="$command" FILES="/usr/bin/getconf '$PWD/my file'"
	equal "$(cat stdout)" "a  \$(b"
	contains stderr "it's \"3\""
	equal "$(cat out/result)" $'4096\ninput'
}

test_failed_command_fails_and_its_files_still_come_back() {
	run 2 vm CMD='echo kept >/out/result; exit 7'
	contains stderr 'Error 7'
	contains out/result kept
}

test_kernel_warning_fails() {
	run 2 vm CMD='echo "<4>WARNING: planted" >/dev/kmsg'
	contains stderr 'WARNING: planted'
	contains stderr 'the kernel log has a warning'
}

# mock_boots BOOT...: runs a command under a QEMU whose Nth boot only writes the
# Nth BOOT to the console. One that says "done" also gives the command's status,
# one that says "hang" never ends, and one that says "abort" does that.
mock_boots() {
	mkdir -p bin
	printf '%s\n' "$@" >script
	: >boots
	install /dev/stdin bin/qemu-system-x86_64 <<-'END'
		#!/bin/sh
		echo >>boots
		boot=$(sed -n "$(wc -l <boots)p" script)
		[ -n "$boot" ] || exit 1
		printf '%b\n' "$boot" >console.log
		case $boot in *done*)
			tar -c -T /dev/null >>"$VM_DIR/out"
			echo "${boot##*done }" >>"$VM_DIR/status"
		esac
		case $boot in
		*hang*) exec sleep 100 ;;
		*abort*) ulimit -c 0 && kill -ABRT $$ ;;
		esac
	END
	PATH=$PWD/bin:$PATH VM_RESULTS=$PWD VM_STUCK=$PWD/stuck VM_CMD=true \
		"$TOP/tools/vm/run.sh"
}

test_only_a_trip_before_the_command_is_booted_again() {
	local trip='int3: 0000 [#1]\nKernel panic' begun='vm: the command begins\n'

	run 0 mock_boots "$trip" "${begun}done 0"
	contains stderr 'booting again'
	run 7 mock_boots "$trip" "${begun}done 7"
	run 1 mock_boots "$trip" "$trip" "$trip" "${begun}done 0"
	contains stderr 'Kernel panic'
	run 1 mock_boots "$begun$trip" "${begun}done 0"
	run 0 mock_boots abort "${begun}done 0"
	run 1 mock_boots "${begun}abort" "${begun}done 0"
	run 1 mock_boots 'Oops: 0002' "${begun}done 0"
	run 1 mock_boots "WARNING: early\n$trip" "${begun}done 0"
	contains stderr 'WARNING: early'
}

test_a_boot_that_hangs_is_shown_kept_and_tried_again() {
	VM_BOOT_TIMEOUT=1 run 0 mock_boots 'a hang' 'vm: the command begins\ndone 0'
	contains stderr 'a hang'
	contains stderr 'booting again'
	contains stuck/*.log 'a hang'
}

test_a_command_that_hangs_is_shown_and_kept_but_not_tried_again() {
	VM_BOOT_TIMEOUT=1 VM_TIMEOUT=2 run 1 mock_boots \
		'vm: the command begins\na hang' 'done 0'
	contains stderr 'a hang'
	contains stderr 'did not finish in 2 s'
	contains stuck/*.log 'a hang'
}

test_an_earlier_guests_log_is_not_judged() {
	printf 'int3: 0000\nKernel panic\n' >console.log
	run 1 mock_boots ''
	equal "$(wc -l <boots)" 1
	contains stderr 'the guest stopped before the command ended'
}

test_a_trip_during_a_silent_command_fails() {
	run 2 vm CMD='echo "<0>int3: 0000" >/dev/kmsg; reboot -f'
	contains console.log 'int3: 0000'
	lacks stderr 'booting again'
}

test_bad_settings_are_named() {
	run 2 vm KERNEL=5.4 CMD=true
	contains stderr 'KERNEL=5.4 is not one of'
	run 2 vm FILES=/no/such CMD=true
	contains stderr '/no/such: no such file'
}

test_a_guest_that_overruns_leaves_its_registers() {
	VM_STUCK=$PWD/stuck run 2 vm TIMEOUT=1 CMD='sleep 100'
	contains stderr 'did not finish in 1 s'
	contains stuck/*.log 'CPU#1'
}

test_skips_are_never_passes() {
	equal "$(tally 0 1..3 'ok 1' 'ok 2 # SKIP a' 'not ok 3 # SKIP b')" '1 0 2'
	equal "$(tally 4 '1..0 # SKIP none')" '0 0 1'
}

test_crash_timeout_and_broken_plan_are_failures() {
	equal "$(tally 1 1..2 'ok 1' 'not ok 2')" '1 1 0'
	equal "$(tally 139 1..1 'ok 1')" '1 1 0'
	equal "$(tally 124 1..1 'ok 1')" '1 1 0'
	equal "$(tally 66 1..1 'ok 1')" '1 1 0'
	equal "$(tally 0 1..2 'ok 1')" '1 1 0'
	equal "$(tally 0 'ok 1')" '1 1 0'
	equal "$(tally 0 1..0)" '0 1 0'
}

test_a_skipped_unit_test_is_listed_with_its_reason() {
	printf '%s\n' 1..1 '# no seccomp' 'not ok 1 # SKIP name' |
		awk -v status=0 -f "$TOP/tests/harness/tally.awk" >summary
	equal "$(cat summary)" $'0 0 1\nnot ok 1 # SKIP name: no seccomp'
}

run_tests
