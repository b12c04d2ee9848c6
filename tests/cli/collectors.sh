#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The collectors from end to end: the report, and the exports in real tools.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# sample STATUS FLAG...: records a.profcap.
sample() {
	run "$1" timeout 120 profring-sample --device embedded -o a.profcap \
		--force "${@:2}"
}

# Debian's own Python is the one that has its numpy.
tensors() {
	/usr/bin/python3 -B "$TOP/tests/cli/collectors/tensors.py" "$@"
}

# Graphviz's own count of nodes and edges.
graph_size() {
	gc -n -e "$1" | awk '{ print $1, $2 }'
}

test_the_report_counts_every_task_and_edge() {
	sample 0 --tiles 6 --tile-size 8 --runs 2 --collect all
	run 0 profring report a.profcap --json --check
	json '[.runs[] | .timeline.tasks, .deps.edges] == [56, 105, 56, 105]'
	json '.runs[1].timeline | [.functions[] | {(.name): .tasks}] | add ==
		{potrf: 6, trsm: 15, syrk: 15, gemm: 20}'
	json '.runs[1].timeline | .without_dispatch == 0 and .without_execution == 0
		and (.cores | map(.tasks) | add) == 56 and .idle_while_ready_share != null'
	json '.runs[1].deps.critical_path | .partial == false and
		.steps[0].task == 0 and .steps[-1].task == 55 and
		.length_ns == .compute_ns + .data_wait_ns + .core_wait_ns'
	json '.runs[1].args | .tensors == 182 and .bytes == 182 * 512 and
		.first_nan == null and .missing == 0'
	json '[.runs[1].scopes.scopes[] | {(.name): .count}] | add ==
		{cholesky: 1, panel: 6, update: 6}'
}

test_counters_are_real_and_named() {
	sample 0 --tiles 4 --collect pmu
	! grep -q 'no pmu records' stderr || skip "perf_event_open is not allowed here"
	run 0 profring report a.profcap --json
	json '.runs[0] | has("timeline") | not'
	json '.runs[0].pmu.functions | (map(.tasks) | add) == 20 and all(
		.counters[0].total > 0 and
		(.cycles.total == null) == (.counters[0].name | startswith("software:")))'
}

test_a_planted_nan_is_found() {
	sample 3 --tiles 5 --tile-size 4 --collect args --plant-nan 7
	run 0 profring report a.profcap --json
	json '.runs[0].args.first_nan | [.task, .function, .arg, .moment, .index,
		.inputs_finite] == [7, "gemm", 2, "after", [3, 0], true]'
	run 0 profring report a.profcap
	contains stdout 'first NaN after task 7 (gemm'
}

test_a_planted_slow_task_is_found() {
	sample 0 --tiles 8 --plant-slow 10 --slow-by 300ms
	run 0 profring report a.profcap --json
	json '.runs[0].timeline.slow_tasks |
		any(.task == 10 and .function == "gemm" and .execution_ns >= 3e8)'
	run 0 profring report a.profcap
	contains stdout 'slow task 10 (gemm'
}

test_an_exhausted_window_is_traced_to_its_scope() {
	sample 0 --tiles 5 --collect scopes --window 1
	run 0 profring report a.profcap
	contains stdout 'task window is exhausted at 1 of 1 in panel (tools/sample/orchestrator.c:'
}

test_of_many_runs_one_is_shown_and_no_nan_is_hidden() {
	sample 3 --tiles 3 --runs 5 --collect timeline,args --plant-nan 2
	run 0 profring report a.profcap
	equal "$(grep -c ', timeline:' stdout)" 1
	equal "$(grep -c 'first NaN' stdout)" 5
	run 0 profring report a.profcap --run 4
	equal "$(grep -o '^Run .*, timeline' stdout)" 'Run 4, timeline'
}

test_dot_draws_the_graph() {
	local n

	for n in 1 2 7; do
		sample 0 --tiles "$n" --runs 2 --collect timeline,deps
		run 0 profring export a.profcap --format dot --run 2 -o a.dot
		equal "$(graph_size a.dot)" \
			"$((n * (n + 1) * (n + 2) / 6)) $(((n - 1) * n * (n + 1) / 2))"
	done
	run 0 dot -Tsvg a.dot
	contains stdout '>potrf<'
	contains stdout '>read after write<'
	acyclic -n a.dot
	run 0 profring export a.profcap --format dot -o -
	equal "$(graph_size stdout)" '168 336'
}

test_a_table_names_the_causes_as_the_graph_does() {
	sample 0 --tiles 2 --collect deps
	run 0 profring export a.profcap --format csv -o -
	contains stdout ',read after write,'
}

test_a_graph_that_lost_records_is_partial() {
	sample 0 --tiles 14 --tile-size 2 --collect timeline,deps --buffer-size 2K
	truncate -s $(($(stat -c %s a.profcap) * 2 / 3)) a.profcap
	run 0 profring export a.profcap --format dot -o a.dot
	contains stderr partial
	contains a.dot 'run 1 (partial'
}

test_the_timeline_has_an_arrow_for_each_edge() {
	sample 0 --tiles 5 --tile-size 8 --runs 2 --collect all
	run 0 profring export a.profcap --format chrome -o a.json
	json '[.traceEvents[] | select(.name | IN("potrf", "trsm", "syrk", "gemm"))]
		| length == 70' a.json
	json '[.traceEvents[] | select(.ph | IN("s", "f"))] | group_by(.id) |
		length == 120 and all(sort_by(.ph) |
			map(.ph) == ["f", "s"] and .[0].ts >= .[1].ts)' a.json
	json '[.traceEvents[] | select(.name == "update")] | length == 10' a.json
}

test_perfetto_has_a_slice_on_a_core_for_each_task() {
	sample 0 --tiles 7 --tile-size 4 --collect all
	run 0 profring export a.profcap --format perfetto -o a.pftrace
	run 0 python3 -B "$TOP/tests/cli/helpers/pftrace.py" a.pftrace
	json '[.slices[] | select(.name | IN("potrf", "trsm", "syrk", "gemm"))] |
		length == 84 and all(.track | test("^core [0-3]$"))'
	json '.slices | all(.dur >= 0) and (map(select(.name == "panel")) | length) == 7'
}

test_numpy_loads_every_byte_through_a_tiny_arena() {
	local link

	for link in shared copy; do
		sample 0 --tiles 4 --tile-size 24 --collect args --link "$link" \
			--lane-buffers 2 --buffer-size 2K --save-tiles tiles
		run 0 profring export a.profcap --format npy -o out
		tensors sample out tiles 4
	done
}

test_tensors_that_are_not_whole_are_flagged() {
	sample 0 --tiles 3 --collect args
	run 0 profring export a.profcap --format npy -o whole
	sample 0 --tiles 3 --collect args --payload-limit 1500
	run 0 profring export a.profcap --format npy -o limited
	json '.tensors | length == 28 and all(.state == "cut" and .bytes == 1496)' limited/index.json
	tensors prefixes limited whole
	# A core cannot refill its only buffer, of one fragment, in mid-tensor.
	sample 0 --tiles 3 --collect args --policy drop --lane-buffers 1 --buffer-size 2K
	run 0 profring export a.profcap --format npy -o lossy
	tensors prefixes lossy whole
	json '.verdict == "lossy"' lossy/index.json
	json '.verdict == "complete"' whole/index.json
}

test_tensors_are_filtered_by_task_and_function() {
	sample 0 --tiles 4 --tile-size 2 --runs 2 --collect args
	run 0 profring export a.profcap --format npy --task 6 --run 2 -o out
	json '.tensors | length == 4 and all(.task == 6 and .run == 2)' out/index.json
	run 0 profring export a.profcap --format npy --function potrf -o out
	json '.tensors | length == 16 and all(.function == "potrf")' out/index.json
	equal "$(find out -name '*.npy' | wc -l)" 16
	run 1 profring export a.profcap --format npy --function getrf -o out
	contains stderr 'no tensor matches'
	equal "$(find out -name '*.npy' | wc -l)" 16
	run 2 profring export a.profcap --format dot --task 6 -o -
}

test_every_element_type_and_layout_survives() {
	run 0 "$BUILD/tests/unusual" a.profcap
	run 0 profring export a.profcap --format npy -o out
	tensors unusual out
}

test_names_stay_text() {
	run 0 "$BUILD/tests/unusual" a.profcap
	run 0 profring report a.profcap
	lacks stdout $'\e'
	iconv -f utf-8 -t utf-8 stdout >/dev/null
	run 0 profring report a.profcap --json
	json '.runs[0].timeline.functions | any(.name == "\"];x->y[\\\n&lt;\\")'
	run 0 profring export a.profcap --format dot -o a.dot
	equal "$(graph_size a.dot)" '4 3'
	run 0 dot -Tsvg a.dot
	equal "$(cat stderr)" ''
	contains stdout '&amp;lt;'
}

test_a_failed_write_is_said_once_and_leaves_no_torn_file() {
	sample 0 --tiles 3 --collect args
	ulimit -f 4
	run 1 profring export a.profcap --format npy -o out
	equal "$(grep -c 'cannot write' stderr)" 1
	[ ! -e out ]
	run 1 profring report a.profcap --html a.html
	[ ! -e a.html ]
}

test_an_export_names_the_collector_that_it_lacks() {
	sample 0 --tiles 2
	run 1 profring export a.profcap --format dot -o a.dot
	contains stderr '--collect deps'
	run 1 profring export a.profcap --format npy -o out
	contains stderr '--collect args'
	[ ! -e a.dot ] && [ ! -e out ]
}

run_tests
