#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PATH=$BUILD/tests/helpers:$TOP/tests/cli/helpers:$PATH

# perfetto ARGUMENT...: leaves what an importer would find in "trace".
perfetto() {
	run 0 profring export "$@" --format perfetto -o out.pftrace
	pftrace.py out.pftrace >trace
}

# ctf ARGUMENT...: leaves babeltrace2's output in "events" and "warnings".
ctf() {
	run 0 profring export "$@" --format ctf -o out.ctf
	babeltrace2 --clock-cycles out.ctf >events 2>warnings
}

discarded() {
	awk '/discarded [0-9]+ event/ { n += $4 } END { print n + 0 }' warnings
}

test_a_kind_of_the_users_own_becomes_slices_and_counters() {
	forge fields a
	perfetto a
	json '[.slices[] | select(.cat == "dma") | [.name, .track, .ts, .dur]] ==
		[["copy", "dma engine 3", 0, 250], ["op 9", "dma engine 3", 1000, 1]]' trace
	json '.slices[] | select(.name == "copy") | .args | del(.ratio) ==
		{engine: 3, depth: -4, shape: "[2, 5]", note: "12345678", key: "01fe0000", run: 1}' trace
	json '[.counters[] | [.track, .ts, .value]] ==
		[["dma engine 3 depth (slots)", 250, -4], ["dma engine 3 depth (slots)", 1001, 7]]' trace
	json '.lost == 0 and .whole' trace
}

test_a_kind_of_the_users_own_becomes_a_table() {
	forge fields a
	run 0 profring export a --format csv --kind dma -o -
	diff - stdout <<-EOF
		stream_index,run,lane,time_ns,duration_ns,start,end,op,op_name,engine,depth,ratio,shape_0,shape_1,note,key
		0,1,1,0,250,0,250,0,copy,3,-4,0.1,2,5,12345678,01fe0000
		0,1,1,1000,1,1000,1001,9,,3,7,nan,0,0,,00000000
	EOF
}

test_a_table_of_a_kind_with_no_fields_says_why_it_is_bare() {
	forge bare a
	run 0 profring export a --format csv --kind dma -o -
	equal "$(xargs <stdout)" 'stream_index,run,lane 0,1,1 0,1,1'
	contains stderr "kind 'dma' has no fields"
}

test_a_narrow_time_is_extended_and_a_field_keeps_its_name() {
	forge fields a
	run 0 profring export a --format csv --kind ticks -o -
	diff - stdout <<-EOF
		stream_index,buffer_run,lane,time_ns,struct,"a ""b""","a ,b,",run
		0,1,0,$((0x2fffffff0)),4294967280,1,2,99
		0,1,0,$((0x300000010)),16,0,0,0
	EOF
}

test_a_kind_of_the_users_own_becomes_ctf_events() {
	forge fields a
	ctf a
	contains events 'op = 0, op_name = "copy", engine = 3, depth = -4, ratio = 0.1, shape = [ [0] = 2, [1] = 5 ], note = "12345678", key = [ [0] = 0x1, [1] = 0xFE'
	contains events 'struct = 16, a__b_ = 0, a__b__2 = 0'
	equal "$(cat warnings)" ""
}

test_chrome_json_has_no_number_that_json_lacks() {
	forge fields a
	run 0 profring export a --format chrome -o -
	json '[.traceEvents[] | select(.cat == "dma") | [.ts, .dur, .args.ratio]] ==
		[[0, 0.25, 0.1], [1, 0.001, "nan"]]'
	json '[.traceEvents[] | select(.ph == "C") | .args.value] == [-4, 7]'
}

test_names_stay_text_in_every_format() {
	local wanted='["say \"hi\", \\", "two\nlines\u001b[2J", "</script>", "=1+1", "bad\ufffd\ufffd"]'

	forge names a
	perfetto a
	json "[.slices[] | select(.cat == \"dma\") | .name] == $wanted" trace
	run 0 profring export a --format chrome -o -
	python3 -m json.tool stdout >/dev/null
	json "[.traceEvents[] | select(.cat == \"dma\") | .name] == $wanted"
	lacks stdout '</script>'
	run 0 profring export a --format csv -o table
	python3 -c 'import csv, json
print(json.dumps([row["op_name"] for row in csv.DictReader(open("table", newline="", encoding="utf-8"))]))' >stdout
	json ". == ($wanted | .[3] |= \"'\" + .)"
	ctf a
	equal "$(grep -c ' dma: ' events)" 5
}

test_slices_that_overlap_or_come_late_keep_their_durations() {
	local spans='[[10, 10], [50, 50], [100, 100], [100, 100], [120, 10], [150, 100],
		[200, 100], [300, 0], [300, 110], [600, 0], [700, 0]]'

	forge tangle a
	perfetto a
	json "[.slices[] | select(.cat == \"dma\") | [.ts, .dur]] | sort == $spans" trace
	json 'all(.slices[]; .depth == 0)' trace
	ctf a
	equal "$(wc -l <events)" 11
}

test_a_bad_end_is_kept_and_flagged() {
	forge tangle a
	perfetto a
	contains stderr "records whose times cannot be trusted, which are kept without them: 2"
	json '[.slices[].args | select(.flaw) | [.start, .flaw]] ==
		[[600, "ends before its start"], [700, "never ended"]]' trace
	run 0 profring export a --format csv -o -
	contains stdout ",600,,600,500,"
}

test_loss_is_marked_on_its_lane_and_in_its_time() {
	forge lossy a
	perfetto a
	contains stderr "1035 lost"
	json '.lost == 1035 and .whole' trace
	json '[.slices[] | select(.name == "gap") | [.track, .ts, .dur, .args]] == [
		["dma 0 loss", 200, 500, {missing_buffers: 2}],
		["dma 1 loss", 2100, 300, {dropped_records: 20}]]' trace
	json '[.slices[] | select(.name == "lost") | [.track, .ts, .args.run, .args.records]] | sort ==
		[["dma 0 loss", 100, 1, 5], ["dma 1 loss", 100, 1, 1000], ["dma 1 loss", 2000, 3, 30]]' trace
	json '[.slices[] | select(.cat == "run") | .name] ==
		["run 1 (lossy)", "run 2 (complete)", "run 3 (lossy)"]' trace
}

test_babeltrace_reports_the_ledgers_loss() {
	forge lossy a
	ctf a
	equal "$(discarded)" 1035
	contains warnings "discarded 2 packets"
	ctf a --run 3
	equal "$(discarded) $(wc -l <events)" "30 2"
	grep -q 'discarded 20 events between .*2000\] and .*2400\]' warnings
	ctf a --run 2
	equal "$(cat warnings)" ""
}

test_drops_of_an_unknown_run_hide_none_of_the_next() {
	forge unsure a
	ctf a
	equal "$(discarded)" 50
	contains out.ctf/metadata 'verdict = "unknown";'
}

test_a_buffer_that_comes_late_adds_no_drops() {
	forge held a
	ctf a
	equal "$(discarded)" 20
	perfetto a
	json '[.slices[].args.dropped_records | values] == [20]' trace
}

test_a_buffer_of_no_run_is_not_in_run_zero() {
	forge runless a
	ctf a
	contains events "run = 18446744073709551615, stream_index = 0, lane = 0"
	run 0 profring export a --format csv -o -
	contains stdout "0,,0,100,100,"
}

test_babeltrace_reports_what_a_real_stream_lost() {
	profring stress --device embedded --policy drop --lanes 4 --runs 2 \
		--records 5000 --buffers 8 --buffer-size 1K \
		--collector-delay 2ms -o a --json >ledger
	json '[.runs[].lost[]] | add > 0' ledger
	ctf a
	equal "$(discarded)" "$(jq '[.runs[].lost[]] | add' ledger)"
	equal "$(wc -l <events)" "$(jq '[.runs[].delivered] | add' ledger)"
}

test_a_trace_of_a_torn_capture_says_that_it_is_not_whole() {
	forge lossy a
	truncate -s 750 a
	perfetto a
	contains stderr "not whole"
	json '.whole == false' trace
	run 0 profring export a --format chrome -o -
	json '.otherData | .verdict == "unknown" and .lost == null'
}

test_an_export_has_the_verdict_of_its_own_runs() {
	forge lossy a
	run 0 profring export a --format chrome -o -
	json '.otherData | .verdict == "lossy" and .lost == 1035'
	run 0 profring export a --format chrome --run 2 -o -
	json '.otherData | .verdict == "complete" and .lost == 0'
	equal "$(cat stderr)" ""
	run 0 profring export a --format csv --run 3 -o -
	contains stderr "run 3 is lossy"
}

# The devices are 100 ppm apart, or 10 ms by the end, and act 2 us apart.
test_drifting_devices_merge_in_true_order() {
	local other

	forge early a
	for other in late remote; do
		forge "$other" "$other"
		perfetto "$other" a
		json '[.slices[] | select(.cat == "dma") | .process] |
			min < max and . == [[max, min][range(202) % 2]]' trace
		run 0 profring export "$other" a --format chrome -o -
		json '[.traceEvents[] | select(.cat == "dma") | .ts] | sort |
			[recurse(.[2:]; length > 0) | .[1] - .[0]] |
			min > 1.95 and max < 2.05'
	done
}

test_a_capture_given_twice_is_exported_once() {
	forge tangle a
	cp a b
	run 0 profring export a b a --format csv -o -
	equal "$(wc -l <stdout)" 12
}

test_bad_requests_say_what_there_is() {
	forge fields a
	run 2 profring export a --format csv -o out
	contains stderr "choose it with --kind; these have records: dma, tick"
	run 1 profring export a --format csv --kind nope -o out
	contains stderr "no kind 'nope'"
	run 1 profring export a --format perfetto --run 9 -o out
	contains stderr "no run 9"
	run 2 profring export a --format dot --kind dma -o out
	contains stderr "leave --kind out"
	run 2 profring export a --format ctf -o -
	run 2 profring export a -o out
	run 2 profring export --format csv -o out
	[ ! -e out ]
}

test_no_export_destroys_a_capture_or_a_folder() {
	forge tangle a
	cp a b
	ln a link
	run 1 profring export a --format csv -o link --force
	run 1 profring export a --format csv -o b
	contains stderr --force
	run 1 profring export a --format ctf -o .
	cmp a b
	run 0 profring export a --format csv -o b --force
	run 0 profring export a --format csv -o b
}

test_a_folder_with_a_strangers_files_is_left_alone() {
	forge tangle a
	mkdir lttng
	echo theirs | tee lttng/metadata >lttng/channel0_0
	run 1 profring export a --format ctf -o lttng
	contains stderr "other files, such as channel0_0"
	equal "$(cat lttng/*)" $'theirs\ntheirs'
}

test_a_failed_write_leaves_what_was_there() {
	local format

	forge early a
	forge tangle b
	for format in perfetto chrome csv ctf; do
		mkdir "$format"
		run 1 prlimit --fsize=4096 profring export a --format "$format" -o "$format/out"
		contains stderr "File too large"
		equal "$(ls -A "$format")" ""
		run 0 profring export b --format "$format" -o "$format/out"
		cp -R "$format" "$format.old"
		run 1 prlimit --fsize=4096 profring export a --format "$format" -o "$format/out"
		diff -r "$format" "$format.old"
	done
}

# interrupted SIGNAL COMMAND...: the signal comes at its first write to a file.
interrupted() {
	run $((128 + $(kill -l "$1"))) strace -o /dev/null -e trace=write \
		-e "inject=write:signal=$1:when=1" "${@:2}"
}

test_an_interrupted_export_leaves_what_was_there() {
	local format

	forge early a
	forge tangle b
	for format in chrome ctf; do
		mkdir "$format"
		interrupted TERM profring export a --format "$format" -o "$format/out"
		equal "$(ls -A "$format")" ""
		run 0 profring export b --format "$format" -o "$format/out"
		cp -R "$format" "$format.old"
		interrupted TERM profring export a --format "$format" -o "$format/out"
		diff -r "$format" "$format.old"
		interrupted KILL profring export a --format "$format" -o "$format/out"
		diff -r -x '*.part' "$format" "$format.old"
	done
	run 0 profring export b --format ctf -o ctf/out
	diff -r ctf ctf.old
}

test_an_export_goes_through_links_and_pipes_and_keeps_the_mode() {
	forge tangle a
	umask 022
	run 0 profring export a --format csv -o table
	equal "$(stat -c %a table)" 644
	install -m 600 /dev/null private
	ln -s private link
	run 0 profring export a --format csv -o link
	equal "$(stat -c %a private)" 600
	cmp table private
	profring export a --format csv -o /dev/stdout | cmp table
	{ profring export a --format csv -o /dev/stdout && echo end; } >both
	equal "$(cat both)" "$(cat table && echo end)"
}

run_tests
