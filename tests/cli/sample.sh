#!/bin/bash
# SPDX-License-Identifier: MIT
#
# profring-sample itself.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

sample() {
	run "$1" timeout 120 profring-sample --device embedded "${@:2}"
}

test_every_shape_computes_the_factor_and_loses_nothing() {
	local shape

	for shape in '--tiles 1 --cores 1' '--tiles 7 --cores 9 --schedulers 4' \
		'--tiles 6 --window 1' '--tiles 9 --link copy'; do
		# shellcheck disable=SC2086
		sample 0 $shape --tile-size 5 --runs 3 --collect all
		equal "$(grep -c ', complete: \([1-9][0-9]*\) of \1 ' stdout)" 3
	done
}

test_the_output_names_the_device_and_the_tasks() {
	sample 0 --tiles 5
	contains stdout 'device embedded, shared link'
	contains stdout 'run 1: 35 tasks'
}

test_collect_none_opens_no_stream() {
	PROFRING_EVIDENCE=$PWD/off sample 0 --collect none
	lacks stdout device
	lacks off open
	PROFRING_EVIDENCE=$PWD/on sample 0
	contains on open
}

test_a_wrong_factor_exits_3() {
	sample 3 --plant-nan 5
	contains stderr 'the factor is wrong'
}

test_a_capture_is_overwritten_only_by_force() {
	sample 0 -o a.profcap
	cp a.profcap before
	sample 1 -o a.profcap
	contains stderr a.profcap
	cmp a.profcap before
	sample 0 -o a.profcap --force
}

test_a_flags_value_may_follow_an_equals_sign() {
	sample 0 --tiles=2 -oa.profcap
	contains stdout 'run 1: 4 tasks'
	contains stdout a.profcap
}

test_a_missing_device_is_no_fallback() {
	sample 1 --device "$PWD/prof9"
	contains stderr prof9
}

test_a_bad_flag_names_itself() {
	local flags

	for flags in '--tiles 0' '--cores x' '--runs -1' '--collect timeline,x' \
		'--link usb' '--plant-nan 120' '--schedulers 5' '--slow-by 1y' --bogus \
		'--run 2' --forc '-o -'; do
		# shellcheck disable=SC2086
		sample 2 $flags
		contains stderr "${flags%% *}"
	done
}

run_tests
