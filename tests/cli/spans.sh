#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Spans from ordinary threads, from the program to the report and the exports.
# shellcheck disable=SC2016
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

export PROFRING_DEVICE=embedded
scenes=$BUILD/tests/scenes
flags=(-Wall -Wextra -Wshadow -Werror -I"$TOP/lib/include" -I"$TOP/uapi")
libraries=(-L"$BUILD/lib" "-Wl,-rpath,$BUILD/lib" -lprofring)

# play SCENE [STATUS] [FLAG...]: leaves its output in "said", and its report in "stdout".
play() {
	run "${2:-0}" timeout 120 profring record --force "${@:3}" -o a.profcap -- "$scenes" "$1"
	mv stdout said
	mv stderr told
	run 0 profring report --json a.profcap*
}

# counts: the summary's names with their counts, in order.
counts() {
	jq -r '[.summary[] | "\(.name)=\(.count)"] | sort | join(" ")' stdout
}

warned() {
	json "any(.warnings[]; contains(\"$1\"))"
}

test_the_report_has_each_name() {
	play basics
	json '.verdict == "complete" and (.runs | length) == 4 and .warnings == []'
	equal "$(counts)" 'main=1 request=1 serve=1 step=3'
	json '.summary | map({(.name): .}) | add |
		.main.self_ns == .main.total_ns - .step.total_ns and
		.step.p50_ns <= .step.p99_ns and .step.p99_ns == .step.max_ns'
	json '.spans.counters == [{kind: "span", name: "queue", category: null, count: 2, partial: false,
		min: 0, max: 1.5, last: 0}] and .spans.instants[0].count == 3'
	json 'all(.runs[]; has("timeline") | not)'
	run 0 profring report a.profcap --html page.html
	contains stdout 'Spans of 2 threads'
	run 0 profring report --json --run 2 a.profcap
	equal "$(counts)" 'step=1'
}

test_a_level_switches_detail_on() {
	PROFRING_LEVEL=2 play basics
	equal "$(counts)" 'detail=3 main=1 request=1 serve=1 step=3'
}

test_every_export_has_real_ids_and_thread_names() {
	local pid tid

	play basics
	{ read -r pid && read -r tid; } <said
	run 0 profring export a.profcap --format chrome -o a.json
	json "[.traceEvents[] | select(.name == \"thread_name\" and .tid < 4194304) |
		[.pid, .tid, .args.name]] | sort ==
		([[$pid, $pid, \"the <main> \\\"thread\\\"\"], [$pid, $tid, \"named late\"]] | sort)" a.json
	run 0 profring export a.profcap --format csv -o -
	grep -qE "^0,1,$pid,$tid,named late,span,serve,,[0-9]+,[0-9]+,[0-9]+,0,,\$" stdout
	grep -qE ",instant,'=tick,,[0-9]+,,,2,step,\$" stdout
	equal "$(wc -l <stdout)" 14
	run 0 profring export a.profcap --format ctf -o ctf
	run 0 babeltrace2 ctf
	contains stdout "pid = $pid, tid = $tid, thread_name = \"named late\", type = \"begin\", name = \"serve\""
	contains stdout 'name = "queue", category = "", id = 0, value = 1.5'
}

# cell SQL: the one value that a query of the file "trace" gives.
cell() {
	perfetto_query trace "$1" | jq -r '.[][]'
}

test_perfetto_imports_threads_counters_and_flows() {
	local format pid tid

	need_perfetto
	play basics
	{ read -r pid && read -r tid; } <said
	for format in perfetto chrome; do
		run 0 profring export a.profcap --format "$format" -o trace --force
		equal "$(cell "select pid || ' ' || tid || ' ' || thread.name
			from slice join thread_track on track_id = thread_track.id
			join thread using (utid) join process using (upid)
			where slice.name = 'serve'")" "$pid $tid named late"
		equal "$(cell "select a.name || ' to ' || b.name from flow
			join slice a on slice_out = a.id join slice b on slice_in = b.id")" \
			'hand over to take'
		equal "$(cell "select count(distinct track_id) || ' ' || count(*) from counter")" '1 2'
		equal "$(cell "select count(*) from slice
			where dur >= 0 and name in ('main', 'serve', 'request', 'step')")" 6
		equal "$(cell "select sum(value) from stats where severity != 'info'")" 0
	done
}

test_off_records_nothing() {
	run 0 "$scenes" basics
	run 0 profring record --collect none -o a.profcap -- "$scenes" basics
	contains stderr 'nothing was recorded'
	equal "$(ls)" $'stderr\nstdout'
}

test_one_call_records_with_no_command() {
	run 0 "$scenes" one_call
	run 0 profring report --check --json own.profcap
	equal "$(counts)" 'one=1'
	rm own.profcap
	play one_call
	equal "$(counts)" 'one=1'
	[ ! -e own.profcap ]
}

test_a_missing_device_is_said_and_spares_the_program() {
	run 0 profring record --device /dev/null/prof9 -o a.profcap -- "$scenes" basics
	equal "$(grep -c 'spans are not recorded: .*prof9' stderr)" 1
}

test_spans_lie_beside_a_devices_stream() {
	play beside_a_device 0 --collect dma,spans
	lacks told 'no collector'
	json '.verdict == "complete" and (.streams | length) == 2'
	equal "$(counts)" 'one=1'
	run 0 profring export a.profcap* --format chrome -o a.json
	json '[.traceEvents[] | select(.name == "dma" or .name == "one") | .pid] |
		length == 2 and .[0] == .[1]' a.json
}

test_misuse_is_noted() {
	play misuse
	json '.verdict == "complete"'
	warned 'no beginning in the capture: 2'
	warned 'never ended, left out of the times: 1'
	warned 'null or empty name, kept as (no name): 2'
	warned 'cut and marked with ...#: 2'
	json '[.summary[] | select(.name | startswith("xxx")) | .count] == [1, 1]'
	json '.summary[] | select(.name == "never ended") |
		.count == 0 and .unfinished == 1 and .total_ns == null'
	run 0 profring report a.profcap
	contains stdout 'was still inside never ended'
}

test_a_million_names_are_kept_under_one_past_the_limit() {
	play many_names
	# A busy machine may not keep up with them.
	json '(1000000 - ([.summary[].count] | add)) as $missing | .verdict != "unknown" and
		$missing >= 0 and $missing <= ([.runs[] | .produced - .delivered] | add)'
	json '.summary | length > 10000 and length <= 65537'
	warned 'kept as (too many names)'
}

test_ten_thousand_short_threads() {
	play short_threads
	json '.verdict == "complete" and .warnings == []'
	equal "$(counts)" 'one=10000'
	# Each gave its lane back, so none had to share one.
	json '.streams[0].kinds[0].records >= 20000'
}

test_threads_that_reuse_an_id_keep_their_own_names_and_ends() {
	play threads_reuse_an_id
	json '[.spans.open[] | [.thread, .name, .thread_name]] | sort ==
		[[777, "first", "first"], [777, "given", "given"], [777, "last", "last"]]'
	json '.spans.open | sort_by(.start_ns) | .[0].start_ns + .[0].at_least_ns <= .[1].start_ns'
	run 0 profring export a.profcap --format csv -o -
	equal "$(grep -cE ',777,([a-z]+),span,\1,' stdout)" 3
	need_perfetto
	run 0 profring export a.profcap --format perfetto -o trace
	equal "$(cell "select count(*) from slice join thread_track on track_id = thread_track.id
		join thread using (utid) where tid = 777 and slice.name = thread.name")" 3
}

test_a_thousand_live_threads() {
	play live_threads
	json '.verdict == "complete" and .spans.threads == 1000 and .warnings == []'
	equal "$(counts)" 'meet=1000 one=10000'
}

test_signal_handlers_may_record() {
	local ticks spans

	play signals
	read -r ticks spans <said
	json '.verdict != "unknown"'
	[ "$(jq -r .verdict stdout)" = lossy ] ||
		equal "$(counts)" "handler=$ticks loop=$spans"
}

test_handlers_that_cannot_open_the_stream_are_kept_or_counted() {
	play handler_only
	equal "$(counts)" 'handler=128'
	json '.runs[0] | .verdict == "lossy" and .lost.no_buffer == 144'
}

test_exit_from_a_handler_closes_the_capture() {
	for _ in 1 2 3 4 5; do
		play exit_from_handler 14
		json '.verdict != "unknown" and .streams[0].closed'
	done
}

test_so_it_does_from_the_shared_lane() {
	for _ in 1 2 3 4 5 6 7 8; do
		run 14 "$scenes" exit_from_the_shared_lane
		run 0 profring report --json own
		json '.verdict != "unknown" and .streams[0].closed'
	done
}

test_signals_are_handled_while_a_dump_stalls() {
	mkfifo pipe
	run 14 timeout -s KILL 30 "$scenes" dump_stalls
}

test_a_capped_folder_still_says_what_a_hung_thread_is_inside() {
	local deadline=$((SECONDS + 30))

	coproc "$scenes" hangs_beside_a_busy_thread
	read -r -u "${COPROC[0]}"
	until run 0 profring report --json own && jq -e '.streams[0].dropped_segments > 8 and
		[.spans.open[] | select(.thread_name == "rank 0").name] == ["parked"]' \
		stdout >/dev/null; do
		((SECONDS < deadline)) || fail "$(jq .spans stdout)"
		sleep 0.1
	done
	echo >&"${COPROC[1]}"
	wait
}

test_exit_from_a_handler_amid_steps_closes_the_capture() {
	play exit_amid_steps 14
	json '.verdict != "unknown" and .streams[0].closed'
}

test_a_handler_may_jump_out_of_a_record() {
	play jumps_from_handler
	json '.verdict != "unknown" and .streams[0].closed'
	json '.verdict == "lossy" or any(.summary[]; .name == "after" and .count == 200)'
}

test_exit_while_threads_record() {
	play exit_while_recording
	json '.verdict != "unknown" and .streams[0].closed'
	json '.summary[] | select(.name == "parked") | .unfinished == 38'
}

test_destructors_and_exit_handlers_may_record() {
	play destructors
	json '.verdict == "complete" and .warnings == []'
	equal "$(counts)" 'one=2 until the destructor=1'
	json 'any(.spans.instants[]; .name == "at exit")'
}

test_the_process_ends_after_its_main_thread() {
	play main_thread_exits
	json '.verdict == "complete"'
	equal "$(counts)" 'one=1'
}

test_salvage_shows_what_each_thread_was_inside() {
	play crash 137
	json '.verdict == "unknown" and .spans.partial'
	json '[.spans.open[] | .name] | sort == ["last name of all", "outer", "parked"]'
	json 'any(.spans.open[]; .name == "parked" and .thread_name == "rank 0")'
}

test_a_forked_child_gets_a_stream_of_its_own() {
	play forks
	json '.verdict == "complete" and (.streams | length) == 2 and .warnings == []'
	equal "$(counts)" 'one=1 parent=1'
}

test_names_are_right_in_each_language_and_compiler() {
	local compiler level

	for compiler in 'gcc -std=c99 -pedantic' 'clang -std=c11 -pedantic' \
		'g++ -x c++ -std=c++11 -pedantic' 'clang++ -x c++ -std=c++20'; do
		for level in -O0 -O2; do
			$compiler "$level" "${flags[@]}" -o names "$TOP/tests/cli/spans/names.c" "${libraries[@]}"
			run 0 ./names
			run 0 profring record --force -o a.profcap -- ./names
			run 0 profring report --json a.profcap
			equal "$(counts)" 'a=1 b=1 c=1 counted=1 d=1 thrown=1'
		done
	done
}

test_a_plugin_may_be_unloaded() {
	gcc -O2 -shared -fPIC "${flags[@]}" -o plugin.so "$TOP/tests/cli/spans/names.c" "${libraries[@]}"
	run 0 profring record -o a.profcap -- python3 -c '
import _ctypes, ctypes, threading
def use():
    plugin = ctypes.CDLL("./plugin.so")
    plugin.main()
    _ctypes.dlclose(plugin._handle)
for _ in range(2):
    thread = threading.Thread(target=use)
    thread.start()
    thread.join()'
	run 0 profring report --check --json a.profcap
	equal "$(counts)" 'a=2 b=2 c=2 counted=2 d=2 thrown=2'
}

run_tests
