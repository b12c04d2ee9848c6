#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The benchmarks' tools, in a made-up tree whose figures are given.
# shellcheck disable=SC2016
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PLACE=$'<!-- make bench-docs writes from here -->\nold\n<!-- to here -->'

# A stand-in for "profring ab" says that the arm "a" has RATIO times the speed
# of "b", or with no RATIO that it is unproven.
make_tree() {
	mkdir -p tests/bench/rows docs lib build/bin build/bench
	cp "$TOP"/tests/bench/{run,runs,render,publish}.py tests/bench
	printf '%s\n' before "$PLACE" between "$PLACE" after >docs/performance.md
	echo "$PLACE" >README.md
	echo '{runs} {speed: A over B}; {speed/a: rate}.' >tests/bench/headlines.md
	jq -n '{metric: "rate", arm: "a", over: "b"} as $t | {title: "It'\''s <fast>",
		method: "How.", arms: {a: {command: "a"}, b: {command: "b"}},
		targets: [$t + {name: "A over B", at_least: 2},
			$t + {name: "Floor", at_least: 0.5}, $t + {name: "Cap", at_most: 1}]}' \
		>tests/bench/rows/speed.json
	cat >build/bin/profring <<-'EOF'
		#!/bin/sh
		jq -n --argjson r "${RATIO:-null}" '{repeats: 7,
			machine: {others_share: (env.BUSY // "0" | tonumber), pinned_to: [0, 1],
				architecture: "x86_64", processor: (env.CHIP // "Z"), kernel: "6.1.0-9"},
			arms: [{name: "b", status: "PROVEN", evidence: {}, metrics: {rate: 10}},
				if $r then {name: "a", status: "PROVEN", evidence: {},
					metrics: {rate: (10 * $r)}}
				else {name: "a", status: "UNPROVEN", reason: "it died"} end],
			comparisons: [$r // empty | {arm: "a", over: "b", metric: "rate",
				ratio: ., low: (. - 0.5), high: (. + 0.5)}]}'
	EOF
	chmod +x build/bin/profring
}

# bench RATIO [ARGUMENT...]: one run, which then seems a day older than the next.
bench() {
	local status=0 new

	[ -n "$1" ] || status=3
	RATIO=$1 run $status python3 -B tests/bench/run.py build "${@:2}"
	for new in build/bench/runs/*Z.json; do
		[ -e "$new" ] || continue
		day=$((${day:-10} + 1))
		jq ".started = \"2001-01-${day}T00:00:00Z\"" "$new" >"${new%/*}/$day.json"
		rm "$new"
	done
}

# publish [STATUS]: leaves the page on one line, in "page".
publish() {
	run "${1:-0}" python3 -B tests/bench/publish.py build/bench/runs
	tr '\n' ' ' <docs/performance.md >page
}

kept() {
	find tests/bench/runs -type f | wc -l
}

test_five_runs_give_a_median_and_a_range() {
	make_tree
	for ratio in 2.5 1.5 9 2.1 1.9; do
		bench "$ratio"
	done
	json '.targets[0] | .name == "A over B" and .ratio == 1.9 and .target == 2 and
		.met == false' build/bench/summary.json
	publish
	contains page '| A over B | 2.1 | 1.5 to 9 | at least 2 | met, but not in every run |'
	contains page '| a | 21 (15 to 90) |'
	contains page 'median of 5 whole runs of the benchmarks. The first began on 2001-01-11'
	contains page '2 of 3 targets met'
	contains README.md '2.1 (1.5 to 9); 21 (15 to 90).'
	equal "$(grep -cxE 'before|between|after|old' docs/performance.md)" 3
	equal "$(kept)" 5

	sed '/^between/,$d' docs/performance.md >opening
	contains opening "| [It's <fast>](#its-fast) | A over B |"
	contains opening '| Cap | 2.1 | 1.5 to 9 | at most 1 | missed |'
	lacks opening Floor
	contains docs/performance.svg '&lt;fast&gt;'
}

test_fewer_runs_are_owned_up_to() {
	make_tree
	bench 2.2
	publish
	contains page 'from a single whole run of the benchmarks, and it takes 5'
	contains page '| 95% interval |'
	contains page '| 2.2 | 1.7 to 2.7 | at least 2 | met, within the noise |'
	contains README.md 'it takes 5 to show that a figure repeats. 2.2; 22.'
	BUSY=0.5 bench 1
	publish
	contains page 'median of 2 whole runs of the benchmarks, and it takes 5'
	contains page '| 1.6 | 1 to 2.2 | at least 2 | missed, but not in every run, on a busy machine in 1 of 2 runs |'
}

test_an_unproven_run_is_shown_and_is_no_figure() {
	make_tree
	bench ''
	publish
	contains page '| A over B | unknown |  | at least 2 | UNPROVEN |'
	contains page '0 of 3 targets met'
	contains README.md 'unknown; unknown.'
	bench 3
	publish
	contains page '| A over B | 3 |  | at least 2 | met, measured in 1 of 2 runs |'
	contains page '| a | 30 UNPROVEN in some runs: it died |'
}

test_only_whole_runs_of_one_code_and_machine_are_joined() {
	make_tree
	bench 9 speed
	bench 9 --repeats 1
	bench 9 --keep
	publish 1
	contains stderr 'there is no whole run'

	bench 3
	echo words >lib/README.md
	publish
	rm -r build/bench/runs
	bench 5
	publish
	contains README.md '4 (3 to 5)'
	echo code >lib/new.c
	publish
	contains stderr 'the code has changed'
	bench 7
	publish
	contains README.md ' 7; 70.'
	CHIP=Y bench 8
	publish
	contains README.md ' 8; 80.'
	equal "$(kept)" 1
}

test_a_stale_page_or_headline_is_named() {
	make_tree
	bench 3
	publish
	run 0 python3 -B tests/bench/publish.py --check
	sed -i 's/30/31/' README.md
	run 1 python3 -B tests/bench/publish.py --check
	contains stderr 'those of README.md'

	echo '{speed: B over A}' >tests/bench/headlines.md
	bench 4
	publish 1
	contains stderr 'no figure {speed: B over A}'
	contains stderr '{speed: A over B}'
	contains page 'a single whole run'
}

test_the_published_figures_are_those_of_the_kept_runs() {
	[ -d "$TOP/tests/bench/runs" ] || skip 'no run has been published'
	run 0 python3 -B "$TOP/tests/bench/publish.py" --check
}

run_tests
