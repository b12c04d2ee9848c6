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

test_output_that_cannot_be_written_is_a_failure() {
	run 1 sh -c 'profring --version >/dev/full'
	contains stderr 'No space left on device'
}

run_tests
