#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

test_version_goes_to_standard_output() {
	run 0 profring --version
	grep -qE '^profring [0-9]+\.[0-9]+\.[0-9]+$' stdout
}

test_no_command_is_bad_usage() {
	run 2 profring
	contains stderr 'Usage: profring'
	equal "$(cat stdout)" ''
}

test_unknown_command_names_itself_harmlessly() {
	run 2 profring $'no\e[2Jsuch'
	contains stderr "'no\\x1b[2Jsuch'"
}

test_every_command_has_help_and_names_a_bad_flag() {
	local name names

	names=$(subcommands)
	[ -n "$names" ]
	for name in $names; do
		run 0 profring "$name" --help
		contains stdout "Usage: profring $name"
		run 2 profring "$name" --no-such-flag
		contains stderr "'--no-such-flag'"
	done
}

test_a_flag_cannot_be_abbreviated() {
	run 2 profring list --js
	contains stderr "unknown flag '--js'"
	run 2 profring stress --collect 1ms
	contains stderr "unknown flag '--collect'"
	run 2 profring stress --record=1
	contains stderr "unknown flag '--record'"
	run 2 profring stress --poli
	contains stderr "unknown flag '--poli'"
	run 0 profring stress --device embedded --records=1 --runs 1 -o --records
}

test_a_limit_is_given_in_the_flags_own_terms() {
	run 2 profring stress --timeout 25h
	contains stderr '--timeout: 25h is over the limit of 24h'
	run 2 profring stress --buffer-size 5M
	contains stderr '--buffer-size: 5M is over the limit of 4M'
}

test_a_unit_may_stand_apart_in_one_word_or_two() {
	run 2 profring stress --buffer-size '5 MiB'
	contains stderr '--buffer-size: 5 MiB is over the limit of 4M'
	run 2 profring stress --buffer-size=5 MiB
	contains stderr '--buffer-size: 5 MiB is over the limit of 4M'
	run 2 profring stress --timeout 1 day 1s
	contains stderr '--timeout: 1 day 1s is over the limit of 24h'
	run 0 profring record --device embedded --rotate 16 KiB --keep 1 GiB -o parts \
		profring-sample --buffer-size 2 KiB --slow-by 1 ms --collect all
	[ "$(find parts -type f | wc -l)" -gt 1 ]
	equal "$(find parts -type f -size +16k)" ''
	run 0 profring report parts --to 10 min --json
	json '.verdict == "complete" and .summary != []'
}

test_the_environment_takes_the_same_spellings() {
	PROFRING_OUTPUT=parts PROFRING_ROTATE='16 KiB' PROFRING_KEEP=$'1 GB\r' \
		run 0 profring-sample --device embedded --buffer-size 2K --collect all
	[ "$(find parts -type f | wc -l)" -gt 1 ]
	equal "$(find parts -type f -size +16k)" ''
}

test_an_amount_in_doubt_is_refused_with_the_cause() {
	mkdir s
	run 2 profring report --from 0 s
	contains stderr "'s' may belong to the value or name a file: write 0s, or ./s"
	run 2 profring stress --buffer-size 4,096
	contains stderr 'a comma can mean two things'
	run 2 profring stress --timeout 5
	contains stderr 'it needs a unit'
	run 2 profring stress --timeout '5 weeks'
	contains stderr "'weeks' is not one of its units"
	run 2 profring-sample --slow-by 1,5ms
	contains stderr 'a comma can mean two things'
	PROFRING_FLIGHT=1,5G run 1 profring-sample --device embedded
	contains stderr 'a comma can mean two things'
}

# Else it would mix with what a recorded program writes.
test_a_message_is_one_write() {
	run 0 python3 -c 'if True:
		import socket, subprocess
		ours, its = socket.socketpair(type=socket.SOCK_SEQPACKET)
		with subprocess.Popen(["profring", "report", "none"], stderr=its):
			print(ours.recv(4096).decode(), end="")'
	equal "$(cat stdout)" 'profring report: cannot read none: No such file or directory'
}

test_output_that_cannot_be_written_is_a_failure() {
	run 1 sh -c 'profring --version >/dev/full'
	contains stderr 'No space left on device'
}

run_tests
