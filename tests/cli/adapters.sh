#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Programs that know nothing of profring, recorded through NVTX and OpenMP.
# shellcheck disable=SC2016
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

SOURCES=$TOP/tests/cli/adapters
export PROFRING_DEVICE=embedded OMP_WAIT_POLICY=passive

need_adapter() {
	[ -e "$BUILD/lib/profring/libprofring-$1.so" ] ||
		skip "the headers for the $1 adapter are not installed"
}

# build COMPILER NAME [FLAG]...
build() {
	need_adapter openmp
	"$1" -fopenmp -o "$2" "$SOURCES/$2.c" "${@:3}"
}

# record ARGUMENT...: leaves "printed", "said", and the report in "stdout".
record() {
	run 0 timeout 60 profring record --force -o run.profcap "$@"
	mv stdout printed
	mv stderr said
	run 0 profring report --check --json run.profcap
}

# counted PATTERN: how many spans have such a name.
counted() {
	jq --arg name "$1" '[.summary[] | select(.name | test($name)).count] | add' stdout
}

# Leaves what Perfetto finds in "slices": each name's count, and the damage.
import_slices() {
	profring export --format perfetto -o run.pftrace run.profcap
	perfetto_query run.pftrace "select name, count(*) n from slice where dur >= 0
		group by name union all select 'open', count(*) from slice where dur < 0
		union all select 'errors', sum(value) from stats where severity != 'info'
		union all select 'helpers', count(*) from thread where name = 'helper'" |
		jq 'map({(.name): .n}) | add' >slices
}

test_a_task_graph_gives_its_tasks_edges_and_critical_path() {
	local compiler threads

	for compiler in clang gcc; do
		build "$compiler" graph
		for threads in 1 3; do
			OMP_NUM_THREADS=$threads record --openmp --collect deps -- ./graph
			equal "$(cat printed)" '13 1'
			json '[.. | objects | select(has("critical_path"))
				| [.tasks, .edges, ([.critical_path.steps[].task] | sort)]]
				== [[9, 9, [1, 3, 4, 6, 8, 9]]]'
			profring export --format dot -o - run.profcap >graph.dot
			equal "$(sed -En 's/.*[^0-9]([0-9])"? -> [^ ]*[^0-9]([0-9])"?[ ;].*/\1\2/p' \
				graph.dot | sort | xargs)" '12 13 24 34 45 46 58 68 89'
		done
	done
}

test_regions_loops_and_barriers_are_named_and_closed() {
	local compiler

	for compiler in clang gcc; do
		build "$compiler" regions
		record --openmp -- ./regions fork
		equal "$(cat printed)" "14854 $(nproc)"
		equal "$(counted '^parallel loop\+0x')" 6
		equal "$(counted '^barrier loop\+0x')" 6
		equal "$(counted '^loop ')" 6
		equal "$(counted '^parallel ')" 12
		run 0 profring report --check --json run.profcap.*
		equal "$(counted '^parallel ')" 2
		rm run.profcap.*
	done
	equal "$(grep -c 'static schedule' said)" 1
	strip regions
	record --openmp -- ./regions
	equal "$(counted '^parallel regions\+0x')" 12
}

test_a_call_that_libomp_lacks_keeps_the_program_on_libgomp() {
	build gcc regions -DALLOCATE
	run 0 profring record --openmp -o run.profcap -- ./regions
	equal "$(cat stdout)" "14854 $(nproc)"
	contains stderr 'regions runs on libgomp'
	[ ! -e run.profcap ]
}

test_bound_threads_keep_all_their_places() {
	[ "$(nproc)" -gt 1 ] || skip 'there is one CPU'
	build gcc regions
	OMP_PROC_BIND=true record --openmp -- ./regions
	equal "$(cat printed)" "14854 $(nproc)"
}

test_sanitized_programs_scripts_and_preloads_go_on_working() {
	local compiler

	for compiler in clang gcc; do
		build "$compiler" graph -fsanitize=address
		ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD=libm.so.6 record --openmp -- \
			sh -c 'echo "${LD_PRELOAD%%:*}" | cat; ./graph'
		equal "$(xargs <printed)" 'libm.so.6 13 1'
	done
}

test_perfetto_counts_the_ranges_of_a_cxx_program() {
	need_adapter nvtx
	need_perfetto
	g++ -isystem "${NVTX_INCLUDE:?}" -o ranges "$SOURCES/ranges.cc"
	LC_ALL=C record --nvtx -- ./ranges
	equal "$(cat printed)" '0 0 1 1 0 0 -1'
	equal "$(grep -c payloads said)" 1
	json '.warnings | tostring | contains("payloads")'
	json '[.summary[] | select(.name == "sweep").category] == ["solver"]'
	import_slices
	json '. == {step: 100, sweep: 100, outer: 1, across: 1, "é世😀": 1,
		request: 1, ready: 1, "run 1 (complete)": 1,
		open: 0, errors: 0, helpers: 1}' slices
}

test_perfetto_counts_the_ranges_of_a_python_program() {
	need_adapter nvtx
	need_perfetto
	need_conda nvtx
	record --nvtx -- "$CONDA/env/bin/python" "$SOURCES/ranges.py"
	import_slices
	json '. == {work: 150, inner: 150, request: 1, done: 1, "run 1 (complete)": 1,
		open: 0, errors: 0,
		helpers: 0}' slices
}

test_an_adapter_that_was_not_built_is_named_and_costs_no_capture() {
	local name

	mkdir bin lib
	cp "$BUILD/bin/profring" bin
	cp -P "$BUILD"/lib/libprofring*.so* lib
	echo old >run.profcap
	for name in nvtx openmp; do
		run 1 bin/profring record "--$name" --force -o run.profcap -- true
		contains stderr "built without $(pwd -P)/lib/profring/libprofring-$name.so"
	done
	equal "$(cat run.profcap)" old
}

test_the_level_reaches_the_program() {
	run 0 profring record --level 3 -o run.profcap -- printenv PROFRING_LEVEL
	equal "$(cat stdout)" 3
	run 2 profring record --level 0 -o run.profcap -- true
}

run_tests
