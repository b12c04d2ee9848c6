#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What an accelerator's runtime records beyond the sample, in every output.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# Two names of 4,096 bytes that differ in the last, and split badly at most cuts.
STEM=$(printf '€%.0s' {1..1365})
export A=${STEM}a B=${STEM}b

# device STORY [NAME...]: records a.profcap.
device() {
	run 0 timeout 120 "$BUILD/tests/device" "$1" a.profcap "${@:2}"
}

# Leaves the Perfetto trace as JSON, in "stdout".
trace() {
	run 0 profring export a.profcap --format perfetto -o a.pftrace
	run 0 python3 -B "$TOP/tests/cli/helpers/pftrace.py" a.pftrace
}

# cut_names FILE: how many different ones it has, after whole characters.
cut_names() {
	grep -aoE '€\.\.\.#[0-9a-f]{16}' "$1" | sort -u | wc -l
}

test_long_names_come_whole() {
	device names "$A" "$B"
	run 0 profring report a.profcap --json
	json '[.runs[0].timeline.functions[].name] | sort == [env.A, env.B]'
	trace
	json '[.slices[] | select(.cat == "task").name] == [env.A, env.B]'
	json '[.counters[].track] | unique == ["core 0 " + (env.A, env.B)]'
	run 0 profring export a.profcap --format chrome -o -
	json '[.traceEvents[] | select(.cat == "task").name] == [env.A, env.B]'
	run 0 profring export a.profcap --format csv --kind task -o -
	contains stdout ",$B,"
	run 0 profring export a.profcap --format ctf -o a.ctf
	run 0 babeltrace2 a.ctf
	contains stdout "\"$B\""
}

test_long_names_are_marked_and_differ_where_they_are_cut() {
	device names "$A" "$B"
	run 0 profring report a.profcap
	equal "$(cut_names stdout)" 2
	run 0 profring export a.profcap --format dot -o a.dot
	run 0 dot -Tsvg a.dot
	equal "$(cut_names stdout)" 2
	# As the first release reads them.
	equal "$(cut_names a.profcap)" 2
}

test_a_proxys_record_is_the_cores_and_a_schedulers_is_lost_aloud() {
	local collect

	for collect in all pmu; do
		rm -f a.profcap
		PROFRING_COLLECT=$collect device roles
		run 3 profring report a.profcap --json --check
		json '.runs[0] | [.verdict, .produced, .delivered, .lost.unaccounted,
			.pmu.partial] == ["lossy", 2, 1, 1, true]'
		json '.losses[0].advice | contains("prof_tracer_init_kinds()")'
	done
	trace
	json '[.counters[] | [.track, .value]] == [["core 2 cycles", 100]]'
	json '.lost == 1'
}

test_long_scope_names_come_whole() {
	local path=GET/api/v2/organisations/7/teams/42/projects names

	names=("$path/list" "$path/delete" "${path:0:40}" "${path:0:41}" "$A" "$B")
	WANT=$(jq -n '$ARGS.positional' --args "${names[@]}")
	export WANT
	device scopes "${names[@]}"
	run 0 profring report a.profcap --json --check
	json '.runs[0].scopes | [.scopes, .resources] |
		all(map(.name) | sort == (env.WANT | fromjson | sort))'
	trace
	json '[.slices[] | select(.cat == "scopes").name] == (env.WANT | fromjson)'
	json '[.counters[].track | ltrimstr("orchestrator 0 ")] == (env.WANT | fromjson)'
	run 0 profring report a.profcap
	contains stdout "$path/delete (tests/"
	equal "$(cut_names stdout)" 2
	run 0 profring export a.profcap --format csv --kind scopes -o -
	equal "$(cut_names stdout)" 2
	lacks stdout $'\xef\xbf\xbd'
}

test_scope_names_past_the_limit_are_marked_and_differ() {
	device scopes "${A}x" "${A}y" "$(printf "$A%.0s" {1..30})"
	run 0 profring report a.profcap --json --check
	json '.runs[0].scopes.scopes | map(.name) | unique | length == 3 and
		all(utf8bytelength | . > 4090 and . <= 4096)'
	equal "$(cut_names stdout)" 3
}

test_a_count_that_is_not_known_is_shown_as_that() {
	device counts
	run 0 profring report a.profcap --json
	json '[.runs[0].timeline.phases[].tasks] == [null, 6]'
	trace
	json '[.counters[].value] == [2, 5, 0]'
	json '[.slices[] | select(.cat == "phase").args | [.tasks, .ready, .running]] ==
		[["unknown", "unknown", 2], [4, 5, "unknown"], [6, "unknown", 0]]'
	json '[.slices[] | select(.cat == "dispatch").args.ready] == ["unknown"]'
}

test_each_small_float_has_its_own_nans_and_infinities() {
	local type want

	while read -r type want; do
		rm -f a.profcap
		device tensors "$type"
		run 0 profring report a.profcap --json --check
		json ".runs[0].args | [.first_nan, .first_infinity] |
			map(values |= [.index[0] * 16 + .index[1], .count]) == $want"
		json '.runs[0].args | .bytes == 256 and .first_nan.inputs_finite == null'
	done <<-'END'
		f8_e4m3fn [[127, 2], null]
		f8_e5m2 [[125, 6], [124, 2]]
		f8_e4m3fnuz [[128, 1], null]
		f8_e5m2fnuz [[128, 1], null]
		f8_e8m0 [[255, 1], null]
		f4_e2m1x2 [null, null]
	END
}

test_numpy_loads_small_floats_as_their_bits() {
	device tensors f8_e4m3fn f4_e2m1x2
	run 0 profring export a.profcap --format npy -o out
	equal "$(cat stderr)" ''
	json '[.tensors[] | [.element, .state, .core]] == [["f8_e4m3fn", "whole", 1],
		["f4_e2m1x2", "whole", 1], ["bf16", "metadata", 1]]' out/index.json
	/usr/bin/python3 -B "$TOP/tests/cli/collectors/tensors.py" every_byte out
}

test_a_tensor_of_metadata_is_neither_missing_nor_found_finite() {
	device tensors
	run 0 profring report a.profcap --json --check
	json '.runs[0] | .produced == 1 and (.args | [.tensors, .metadata_only, .bytes,
		.missing, .cut, .not_finite] == [1, 1, 0, 0, 0, null])'
	run 0 profring report a.profcap
	contains stdout 'only the metadata was saved: 1'
	run 0 profring export a.profcap --format npy -o out
	json '.tensors[0] | [.file, .shape, .strides] ==
		[null, [1048576, 1048576], [2097152, 2]]' out/index.json
}

test_cores_show_their_type_and_add_up_by_it() {
	device types cube vector vector
	run 0 profring report a.profcap --json --check
	json '.runs[0].timeline | [.cores[].type] == ["cube", "vector", "vector"] and
		.idle_while_ready_share == 0.6 and
		(.core_types | map([.name, .cores, .tasks, .busy_ns, .busy_share,
			.idle_while_ready_share])) ==
		[["cube", 1, 2, 1000, 1, 0], ["vector", 2, 2, 400, 0.2, 0.1]]'
	run 0 profring report a.profcap
	contains stdout 'cores of type vector: 2, with 2 tasks, 20.0% busy'
	trace
	json '[.slices[], .counters[] | .track | select(startswith("core 2"))] | unique ==
		["core 2 (vector)" + ("", " cycles", " dispatches", " heap", " scopes")]'
}

test_a_type_is_text_and_a_core_may_have_none() {
	device types "$A" '' $'\e[2J\xff'
	run 0 profring report a.profcap --json --html a.html
	json '.runs[0].timeline | [.cores[].type] == [env.A, null, "\u001b[2J\ufffd"] and
		(.core_types | length) == 2'
	json '.runs[0].scopes.resources[0].thread == "core 2 (\u001b[2J\ufffd)"'
	run 0 profring report a.profcap
	lacks stdout $'\e'
}

# bounded_by CAUSE, and then how long a task waits for submission, readiness and a core, its time, and its cores.
bounded_by() {
	rm -f a.profcap
	device chain "${@:2}"
	run 0 profring report a.profcap --json
	json ".runs[0].bound.by == \"$1\""
	profring report a.profcap >text
	contains text "$(jq -r '.runs[0].bound.text' stdout)"
}

test_a_sentence_says_what_bounds_a_run() {
	bounded_by cores 0 0 150 850 3
	bounded_by dependencies 0 0 150 850 1
	bounded_by submission 700 100 100 100 1
	bounded_by scheduling 100 700 100 100 1
	contains text "between an input's end and the next task being ready"
	bounded_by scheduling 100 100 700 100 3
	contains text 'a task was ready while a core was idle'
}

# On the host's processor, another address space is the same memory.
test_tracers_in_device_memory_record_the_same() {
	clang -O2 -Wall -Werror '-DPROF_MEM=__attribute__((address_space(1)))' \
		-DPROF_OWN=PROF_MEM -I"$TOP/uapi" -I"$TOP/lib/include" -o remote \
		"$TOP/tests/cli/collectors/device.c" -L"$BUILD/lib" -lprofring
	LD_LIBRARY_PATH=$BUILD/lib run 0 timeout 120 ./remote types b.profcap "$A" b c
	device types "$A" b c
	run 0 profring report b.profcap --json --check
	json '.runs[0] | .delivered == 12 and .timeline.tasks == 4'
	equal "$(jq '.runs[0] | .timeline, .pmu' stdout)" \
		"$(profring report a.profcap --json | jq '.runs[0] | .timeline, .pmu')"
}

run_tests
