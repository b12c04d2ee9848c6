#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The library in a process that ends, unloads it, or closes its descriptors.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PATH=$BUILD/selftests/helpers:$PATH
export PROFRING_DEVICE=embedded

# play STATUS SCENE [OPTION...]: leaves the capture "a".
play() {
	rm -f a a.* second moved
	PROFRING_OUTPUT=a run "$1" timeout -s KILL 30 tenant "${@:2}"
}

# both_runs_are_whole: and the capture was closed.
both_runs_are_whole() {
	run 0 profring report --json a
	json '[.runs[] | [.verdict, .delivered]] == [["complete", 20000], ["complete", 20000]]'
	json '.streams[0].closed'
}

test_a_process_ends_with_its_own_last_thread_and_runs_its_exit_handlers() {
	local scene

	for scene in main_leaves 'main_leaves threads' main_leaves_first \
		main_leaves_a_child; do
		# shellcheck disable=SC2086
		play 0 $scene
		both_runs_are_whole
	done
	PROFRING_LATREC_DIR=stamps play 0 main_leaves
}

test_sigterm_is_obeyed_after_main_has_gone() {
	play 143 killed_after_main
}

test_nothing_watches_while_main_lives() {
	play 0 opener_leaves
	contains stdout prof-keeper
	lacks stdout prof-exit
}

test_exit_is_safe_while_threads_record() {
	for _ in 1 2 3 4 5; do
		play 0 exit_while_recording
		play 0 close_while_recording
	done
	profring report --json a >stdout || true
	json '.streams[0].closed and .runs[0].verdict == "unknown"'
}

test_a_plugin_can_be_unloaded_with_its_stream_open_or_closed() {
	local link

	for link in shared static; do
		export PLUGIN=$BUILD/tests/plugin-$link.so
		play 0 unloads
		PROFRING_LATREC_DIR=stamps play 0 unloads
		play 0 unloads tidy
		profring report --json a >stdout || true
		json '.streams[0].closed'
	done
}

test_closed_descriptors_cost_no_record_and_spoil_no_file() {
	local scene option

	for scene in closes_all replaces_all opens_another; do
		for option in uring poll threads threadless; do
			play 0 "$scene" "$option"
			equal "$(grep -c 'closed or replaced descriptors' stderr)" 1
			both_runs_are_whole
		done
	done
	play 0 closes_all spin
}

test_any_one_descriptor_can_be_replaced() {
	local option

	for option in uring poll threadless; do
		play 0 replaces_each "$option"
	done
}

test_a_capture_that_cannot_be_opened_again_is_counted_as_lost() {
	play 0 loses_the_capture
	contains stderr 'cannot be opened again'
}

test_record_does_not_take_a_closed_socket_for_a_death() {
	run 0 timeout 30 profring record --device embedded -o a -- tenant closes_all
	lacks stderr salvaged
	both_runs_are_whole
	run 137 timeout 30 profring record --device embedded -o b -- \
		tenant closes_all_and_dies
	contains stderr salvaged
	profring report --json b >stdout || true
	json '[.runs[].delivered] == [20000, 20000]'
}

run_tests
