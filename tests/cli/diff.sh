#!/bin/bash
# SPDX-License-Identifier: MIT
#
# profring diff, and the flags that choose runs and times. tests/unit/test_across.c
# has the statistics.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PATH=$BUILD/tests/helpers:$PATH

test_a_slower_name_fails_the_check_past_its_limit() {
	steps a 20 100
	steps b 20 150
	run 0 profring diff a b
	contains stdout "Names: 1 slower, 0 faster, 1 the same"
	run 3 profring diff a b --fail-over 40% --json
	contains stderr "solve takes 1.5 times as long"
	json '.changes[0] | .kind == "step" and .name == "solve" and (.ratio - 1.5 | fabs) < 1e-6'
	run 0 profring diff a b --fail-over 60
	run 0 profring diff b a --fail-over 0
	run 2 profring diff a b --fail-over fast
}

test_runs_of_one_capture_are_compared() {
	steps a 20 100
	run 0 profring diff a --old-run 1-8 --new-run 9-12 --new-run 20 --json
	json '.old.runs == 8 and .new.runs == 5 and .changes[0].over == "runs"'
	run 1 profring diff a --old-run 1-8 --new-run 30-40
	contains stderr "the new side: there is no run from 30 to 40"
	run 2 profring diff a --run 1-8
	run 2 profring diff a --old-run 1-8
	run 2 profring diff a a a
}

test_the_check_fails_where_it_cannot_tell() {
	steps a 20 100
	head -c -1 a >torn
	run 3 profring diff a torn --fail-over 5
	contains stderr "records may be missing"
	run 0 profring diff a torn --fail-over 5 --run 1-19
	forge fields other
	run 3 profring diff a other --fail-over 5
	contains stderr "no name to compare"
	steps once 1 100
	steps slow 1 900
	run 3 profring diff once slow --fail-over 5
	contains stderr "no name has two calls on each side"
}

test_the_page_has_the_changes_and_spares_the_captures() {
	steps a 20 100
	steps b 20 300
	run 1 profring diff a b --html a --force
	contains stderr "a capture being read"
	run 0 profring diff a b --html page.html
	contains page.html '"verdict":"slower"'
}

test_runs_add_up_in_reports_and_exports() {
	steps a 20 100
	run 0 profring report a --run 3 --run 10-12 --json
	json '.summary[0].count == 4 and (.runs | length) == 20'
	run 0 profring export a --run 3 --run 10-12 --format csv -o rows.csv
	equal "$(wc -l <rows.csv)" 9
	run 0 profring export a --run 3 --run 10-12 --format chrome -o -
	json '[.traceEvents[] | select(.name == "solve") | .args.run] == [3, 10, 11, 12]'
	run 1 profring report a --run 3 --run 21
	run 2 profring report a --run 5-3
	run 2 profring report a --run 5-
}

test_times_count_from_the_first_record() {
	steps a 20 100
	run 0 profring report a --from 20500us --to 41ms --json
	json '[.summary[] | [.name, .count]] == [["load", 3], ["solve", 2]]'
	run 0 profring export a --from 20500us --to 41ms --format csv -o rows.csv
	equal "$(wc -l <rows.csv)" 6
	run 0 profring export a --from 20500us --to 41ms --format chrome -o -
	json '[.traceEvents[] | select(.cat == "step")] | length == 5'
	run 1 profring report a --from 1s
	contains stderr "the last record is 192 ms after the first"
	run 2 profring report a --from 2ms --to 1ms
}

test_the_ledger_comes_alone() {
	steps a 20 100
	run 0 profring report a --ledger --check
	contains stdout "20 runs  complete"
	lacks stdout solve
	run 0 profring report a --ledger --json
	json '.verdict == "complete" and (.runs | length) == 20 and (has("summary") | not)'
}

run_tests
