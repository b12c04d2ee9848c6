#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Odd clocks, names and ids, from a live stream to each output.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PATH=$BUILD/tests/helpers:$TOP/tests/cli/helpers:$PATH

# column NAME ARGUMENT...: that column of the CSV export, as a JSON list in "stdout".
column() {
	profring export "${@:2}" --format csv -o - 2>stderr | python3 -c 'import csv, json, sys
print(json.dumps([row[sys.argv[1]] for row in csv.DictReader(sys.stdin)]))' "$1" >stdout
}

test_a_counter_that_restarts_or_runs_through_a_suspend_keeps_its_times() {
	local story

	for story in restart suspend; do
		clocks "$story" "$story"
		run 0 profring report "$story" --json
		json '.summary[0] | .count == 2 and .total_ns > 1990000 and .total_ns < 2010000'
		json '.warnings | any(contains("restarted or jumped"))'
		mv stdout report
		column time_ns "$story" --kind task
		json "map(tonumber) as \$at | $(jq -c '[.runs[] | [.begin_ns, .end_ns]]' report) |
			.[0][0] < \$at[0] and \$at[0] < .[0][1] and .[1][0] < \$at[1] and \$at[1] < .[1][1]"
		contains stderr "restarted or jumped"
	done
}

test_a_bad_stamp_stretches_nothing() {
	clocks bad-stamps a
	run 0 profring report a --json
	json '.runs[0] | .timeline.untimed == 3 and
		([.timeline.span_ns, .deps.critical_path.length_ns] | max) <= .end_ns - .begin_ns'
	json '.summary[0] | .count == 1 and .untimed == 3'
	column time_ns a --kind task
	json 'map(. != "") == [false, true, true, false]'
	profring export a -o a.pftrace
	pftrace.py a.pftrace >stdout
	json '[.slices[] | select(.cat == "task") | .args.flaw] | sort ==
		[null, "has a stamp that was never set", "lies outside its run", "lies outside its run"]'
	json '[.slices[].ts] | max - min < 60e9'
}

test_a_span_with_no_start_is_left_out_of_the_figures() {
	cat >spans.c <<-EOF
		#include <profring/adapter.h>
		#include <profring/spans.h>
		#include <unistd.h>
		int main(void)
		{
			prof_span_begin("outer");
			for (int i = 0; i < 3; i++) {
				struct prof_span_event event = { .type = PROF_SPAN_WHOLE,
					.name = prof_span_name("inner"), .value = i == 1 ? 0 : prof_span_now() };

				usleep(1000);
				prof_span_emit(&event);
			}
			prof_span_end();
		}
	EOF
	cc -I"$TOP/lib/include" -I"$TOP/uapi" spans.c -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -lprofring
	profring record --device embedded -o a -- ./a.out
	run 0 profring report a --json
	json '[.summary[] | [.name, .count, .untimed]] == [["outer", 1, 0], ["inner", 2, 1]]'
	json '.summary | all(.total_ns >= 2e6 and .total_ns < 60e9)'
}

test_a_counter_with_no_true_time_has_no_level() {
	clocks untimed-counter a
	run 0 profring report a --json
	json '[.spans.counters[] | [.count, .min, .max, .last]] == [[0, null, null, null]]'
}

test_an_export_warns_of_a_clock_with_no_origin() {
	clocks renames a
	clocks unpaired b
	run 0 profring export a b -o out.pftrace
	contains stderr "stream 1: its clock was never paired"
	lacks stderr "stream 0"
}

test_time_namespaces_are_merged_by_real_time() {
	forge early a
	forge namespace b
	run 0 profring export b a --format chrome -o -
	json '[.traceEvents[] | select(.cat == "dma") | .ts] | sort | .[1] - .[0] | . > 1.95 and . < 2.05'
}

test_a_record_has_the_name_of_its_time() {
	clocks renames a
	column function_name a --kind task --raw-text
	json '. == ["first", "second", " =third"]'
	column function_name a --kind task
	json ".[2] == \"' =third\""
	run 0 profring report a --json
	json '[.summary[].name] | sort == [" =third", "first", "second"]'
	json '[.runs[].timeline.functions[].name] == ["first", " =third"]'
	run 0 profring export a --format chrome -o -
	json '[.traceEvents[] | select(.cat == "task") | .name] == ["first", "second", " =third"]'
	profring export a -o a.ctf
	equal "$(babeltrace2 a.ctf | grep -o '"[^"]*"' | xargs)" "first second  =third"
	forge renames b
	column op_name b
	json '. == ["copy", "scale", "shift"]'
}

test_ids_that_come_again_or_are_large_stay_true() {
	need_perfetto
	clocks relaunch a
	profring export a -o a.pftrace
	perfetto_query a.pftrace "select b.id - a.id as step, extract_arg(a.arg_set_id, 'debug.task') as task
		from flow join slice a on a.id = slice_out join slice b on b.id = slice_in" >stdout
	json '. == [{step: 1, task: 1}, {step: 1, task: 1}]'
	profring export a -o a.json
	json '[.traceEvents[] | select(.cat == "task") | .args.task][:2] == [1, "2089671326611537923"]' a.json
	run 0 profring report a --json --html a.html
	contains stdout '"task": 2089671326611537923'
	contains a.html '"task":"2089671326611537923"'
	lacks a.html '"task":2089671326611537923'
}

test_flows_join_any_kinds_and_streams() {
	local trace

	need_perfetto
	forge senders a
	forge receivers b
	for trace in out.pftrace out.json; do
		profring export b a -o "$trace"
		perfetto_query "$trace" "select a.ts as source, b.ts as target from flow
			join slice a on a.id = slice_out join slice b on b.id = slice_in order by 1" >stdout
		json 'map([.source, .target]) == [[1000, 2000], [2000, 3000], [4000, 5000]]'
	done
}

test_a_trace_joins_another_and_knows_real_time() {
	local pid

	need_perfetto
	clocks renames a &
	pid=$!
	wait "$pid"
	clocks relaunch b
	profring export a -o a.pftrace
	profring export b -o b.pftrace
	cat a.pftrace b.pftrace >both.pftrace
	perfetto_query both.pftrace "select pid, group_concat(distinct s.name) as names, count(*) as count,
		min(dur) as least, to_realtime(min(ts)) / 1e9 as real,
		(select sum(value) from stats where severity = 'error') as errors
		from slice s join process_track t on t.id = track_id join process using (upid)
		where category = 'task' group by pid order by min(ts)" >stdout
	json "map(.count) == [3, 4] and .[0].pid == $pid and .[1].names == \"function 0\""
	json 'all(.least > 0 and .errors == 0 and (now - .real | fabs) < 600)'
	profring export a -o a.ctf
	babeltrace2 --clock-seconds a.ctf | sed -n '1s/^\[\([0-9.]*\).*/\1/p' >stdout
	json 'now - . | fabs < 600'
}

test_two_hosts_are_shown_in_real_time() {
	need_perfetto
	forge early a
	forge remote b
	profring export a b -o out.pftrace
	perfetto_query out.pftrace "select count(*) as count, min(ts) / 1000000 as first,
		count(distinct track_id) as tracks from slice where category = 'dma'" >stdout
	json '. == [{count: 202, first: 1700000000000, tracks: 2}]'
}

test_the_outputs_name_chooses_format_and_compression() {
	local name

	forge early a
	profring export a --format PERFETTO -o plain.pftrace
	profring export a --format Chrome -o plain.json
	profring export a --format csv -o plain.CSV
	for name in pftrace json CSV; do
		profring export a -o "out.$name.gz"
		gzip -dc "out.$name.gz" | cmp - "plain.$name"
	done
	run 2 profring export a -o out.gz
	run 2 profring export a -o out.ctf.gz
	run 2 profring export a --raw-text -o out.json
	run 1 prlimit --fsize=100 profring export a -o cut.json.gz
	equal "$(compgen -G 'cut*' || true)" ""
}

# bytes_read ARGUMENT...: of an export, which is left in "part.csv".
bytes_read() {
	strace -o calls -e trace=pread64 profring export "$@" --kind task -o part.csv 2>stderr
	awk '{ sum += $NF } END { print sum }' calls
}

test_a_part_of_a_large_capture_is_read_alone_and_whole() {
	local choice size

	clocks large a
	size=$(stat -c %s a)
	profring export a --kind task -o all.csv
	[ "$(bytes_read a --run 3)" -lt $((size / 5)) ]
	awk -F, 'NR == 1 || $2 == 3' all.csv | cmp - part.csv
	# The middle of the long run.
	read -r -a choice < <(awk -F, 'NR == 2 { first = $4 } NR == 700000 { printf "%.0f %.0f\n", $4 - first, first }' all.csv)
	[ "$(bytes_read a --from "${choice[0]}ns" --to "$((choice[0] + 50000000))ns")" -lt "$size" ]
	awk -F, -v from=$((choice[0] + choice[1])) 'NR == 1 || ($4 >= from && $4 < from + 5e7)' all.csv | cmp - part.csv
	run 0 profring report a --json --check --from "${choice[0]}ns" --to "$((choice[0] + 50000000))ns"
	mv stdout whole.json
	run 0 profring report a --json --from "${choice[0]}ns" --to "$((choice[0] + 50000000))ns"
	contains stderr "not checked for damage"
	cmp stdout whole.json

	# Damage in the chosen run is found, as is that in another by --check.
	printf 'damage' | dd of=a bs=1 seek=$((size / 2)) conv=notrunc status=none
	run 0 profring export a --run 6 --kind task -o out.csv
	contains stderr "skipped a damaged chunk"
	run 3 profring report a --run 3 --check
}

test_a_part_of_a_compressed_capture_is_that_of_the_whole() {
	PROFRING_COMPRESS=1 clocks large a
	profring export a --kind task -o all.csv
	# Named so often, it is large enough for a part to be read alone.
	while [ $(($# * $(stat -c %s a))) -lt $((1 << 20)) ]; do
		set -- "$@" a
	done
	profring export "$@" --kind task --run 3 -o part.csv
	awk -F, 'NR == 1 || $2 == 3' all.csv | cmp - part.csv
	run 0 profring report "$@" --json --check --run 3
	mv stdout whole.json
	run 0 profring report "$@" --json --run 3
	contains stderr "not checked for damage"
	cmp stdout whole.json
}

run_tests
