#!/bin/bash
# SPDX-License-Identifier: MIT
# Compression, segments and their cap, and what else a reader may be handed.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PATH=$BUILD/selftests/helpers:$PATH
SAMPLE=(profring-sample --tiles 6 --runs 3)
# 60,000 records of 32 bytes in each run, in buffers of 4 KiB.
STRESS=(profring stress --policy block --queues 1 --lanes 3 --records 20000
	--buffer-size 4K)
KILLS=${KILLS:-15}

# record STATUS ARGUMENT...
record() {
	run "$1" profring record --device embedded "${@:2}"
}

version() {
	od -An -tu4 -j8 -N4 "$1" | tr -d ' '
}

numbers() {
	profring export "$@" --format csv --kind stress -o - |
		python3 -c 'import csv, sys
for row in csv.DictReader(sys.stdin):
    print(row["run"], row["lane"], row["number"])' | sort
}

bytes_in() {
	find "$1" -type f -printf '%s\n' 2>/dev/null | awk '{ n += $1 } END { print n + 0 }'
}

test_compression_and_segments_change_no_record() {
	record 0 -o plain -- "${STRESS[@]}" --runs 2
	record 0 --compress -o packed -- "${STRESS[@]}" --runs 2
	record 0 --rotate 256K -o cut -- "${STRESS[@]}" --runs 2
	record 0 --rotate 16K --compress -o both -- "${STRESS[@]}" --runs 2
	equal "$(version plain) $(version packed)" '1 2'
	equal "$(version cut/0000000002-*) $(version both/0000000002-*)" '1 2'
	numbers plain >want
	equal "$(wc -l <want)" 120000
	for name in packed cut both; do
		run 0 profring report --check "$name"
		numbers "$name" | cmp - want
	done
	equal "$(find cut -size +256k)" ''
}

test_every_collector_reads_back_from_compression() {
	record 0 --compress --collect all -o a -- "${SAMPLE[@]}"
	run 0 profring report a --check
	contains stdout gemm
	run 0 profring export a --format npy -o tensors
}

test_each_segment_opens_alone_with_its_names() {
	local segment count=0

	record 0 --rotate 16K --collect timeline -o a -- "${SAMPLE[@]}"
	for segment in a/*.profcap; do
		run 0 profring report "$segment" --json
		json '.flaws == [] and .streams[0].clock_paired and
			all(.runs[]; (.lost.unaccounted // 0) == 0)'
		if [ "$(jq '.streams[0].kinds[0].records' stdout)" != 0 ]; then
			run 0 profring export "$segment" --format chrome -o -
			grep -qE 'gemm|syrk|trsm|potrf' stdout
			count=$((count + 1))
		fi
	done
	[ "$count" -gt 1 ]
}

test_a_run_balances_over_any_set_of_segments() {
	local all

	record 0 --rotate 256K -o a -- "${STRESS[@]}" --runs 1
	all=(a/*.profcap)
	run 0 profring report "${all[-1]}" "${all[1]}" "${all[4]}" "${all[3]}" \
		"${all[1]}" --json
	json '.intact and .verdict == "lossy" and (.runs[0] | .produced == 60000 and
		.delivered + .lost.overwritten == 60000 and .lost.unaccounted == 0)'
	run 0 profring report "${all[@]:0:2}" --json
	jq .runs[0].delivered stdout >before
	run 0 profring report "${all[2]}" --json
	json ".runs[0] | .produced == null and .lost.overwritten == $(<before)"
}

test_damage_in_a_segment_is_not_blamed_on_the_cap() {
	record 0 --rotate 256K -o a -- "${STRESS[@]}" --runs 1
	rm a/0000000001-*
	printf spoiled | dd of="$(echo a/0000000003-*)" bs=1 seek=100000 conv=notrunc
	run 0 profring report a --json
	json '(.intact | not) and (.runs[0].lost | .unaccounted > 0 and
		.unaccounted <= 256 and .overwritten > 7000)'
}

test_the_cap_drops_the_oldest_and_says_so() {
	mkdir a
	echo mine | tee a/notes.txt >a/0.profcap.bak
	record 0 --rotate 256K --keep 3M -o a -- "${STRESS[@]}" --runs 4
	[ "$(bytes_in a)" -le $((3 << 20)) ]
	[ "$(bytes_in a)" -gt $((2 << 20)) ]
	[ -e a/notes.txt ]
	[ -e a/0.profcap.bak ]
	run 0 profring report a --json
	json '.intact and .flaws == [] and [.runs[].verdict] == ["lossy", "complete"]'
	json '.streams[0] | .dropped_runs == 2 and .missing_runs == 0 and
		.dropped_segments > 16'
	json '.runs[0] | .delivered + .lost.overwritten == .produced'
	run 0 profring report a
	contains stdout 'dropped by the cap'
	lacks stdout keep_bytes
}

test_runs_in_a_hole_are_missing() {
	record 0 --rotate 8K -o a -- profring stress --policy block --lanes 1 \
		--queues 1 --runs 200 --records 10
	rm a/0000000003-*
	run 3 profring report a --check --json
	json '(.intact | not) and .streams[0].missing_runs > 0'
}

test_streams_share_a_folder_and_its_cap_while_it_is_read() {
	local reads=0 status=0

	profring record --device embedded --rotate 64K --keep 1M -o a -- sh -c "
		for i in 1 2 3; do ${STRESS[*]} --runs 100000 --rate 300000 & echo \$! >>pids; done
		wait" &>said &
	trap 'xargs kill -9 <pids 2>/dev/null || true' EXIT
	timeout 60 sh -c 'until ls a | grep -v ^00000000; do sleep 0.05; done' &>/dev/null
	for ((reads = 0; reads < 20; reads++)); do
		run 0 profring report a --json
		json 'all(.flaws[]; .type == "torn") and
			all(.runs[]; (.lost.unaccounted // 0) == 0)'
	done
	xargs kill -STOP <pids
	sleep 0.1
	[ "$(bytes_in a)" -le $((1 << 20)) ] || fail "$(ls -la a)"
	xargs kill -9 <pids
	wait $! || status=$?
	equal "$status" 0
	[ "$(bytes_in a)" -le $((1 << 20)) ]
}

test_segments_are_cut_by_time() {
	record 0 --rotate 50ms -o a -- "${STRESS[@]}" --runs 1 --rate 150000
	ls a/0000000003-*
	run 0 profring report a --check
}

test_old_segments_go_only_by_force_or_by_the_cap() {
	record 0 --rotate 1M -o a -- "${SAMPLE[@]}"
	record 1 --rotate 1M -o a -- touch ran
	contains stderr --append
	record 1 -o a -- touch ran
	contains stderr --rotate
	[ ! -e ran ]
	record 0 --rotate 1M --append --stages -o a -- "${SAMPLE[@]}"
	run 0 profring report a --check --json
	json '[.streams[].auxiliary] == [false, false, true]'
	record 0 --rotate 1M --force -o a -- "${SAMPLE[@]}"
	run 0 profring report a --check --json
	json '.streams | length == 1'
	record 0 --rotate 1M -o b -- true
	contains stderr "nothing was recorded"
	[ ! -e b ]
}

test_bad_settings_are_refused_with_their_cause() {
	record 2 --keep 1G -o a -- true
	contains stderr --rotate
	record 2 --rotate often -o a -- true
	contains stderr "neither a size nor a time"
	record 2 --rotate 100 -o a -- true
	contains stderr 4K
	record 2 --rotate 1M --append --force -o a -- true
	touch file
	record 1 --rotate 1M -o file -- true
	contains stderr "Not a directory"
	PROFRING_OUTPUT=a PROFRING_ROTATE=often run 1 "${SAMPLE[@]}"
	contains stderr PROFRING_ROTATE
	PROFRING_OUTPUT=a PROFRING_KEEP=1G run 1 "${SAMPLE[@]}"
	contains stderr "to rotate at"
	PROFRING_COMPRESS=yes run 1 "${SAMPLE[@]}" -o a
	contains stderr PROFRING_COMPRESS
}

test_a_wrapped_capture_is_refused_with_a_remedy_that_works() {
	record 0 -o a.profcap -- "${SAMPLE[@]}"
	run 0 profring report - --check <a.profcap
	mkdir folder
	gzip <a.profcap >folder/a.profcap.gz
	for name in folder/a.profcap.gz folder; do
		run 1 profring report "$name"
		contains stderr "gzip -dc FILE | profring report -"
	done
	gzip -dc folder/a.profcap.gz | run 0 profring report - --check
	gzip -dc folder/a.profcap.gz | run 0 profring export - --format chrome -o -
	contains stdout gemm
	printf '\x28\xb5\x2f\xfd....' >a.zst
	run 1 profring report a.zst
	contains stderr "zstd -d"
	run 1 profring report <(cat a.profcap)
	contains stderr "name it -"
}

test_kills_in_rotation_and_compression_lose_and_repeat_nothing() {
	local seed flags

	for seed in $(seq "$KILLS"); do
		flags=(--rotate 4K)
		((seed % 3 == 0)) || flags+=(--compress)
		((seed % 5)) || flags+=(--keep 64K)
		record 137 --force "${flags[@]}" -o a -- doomed die witness "$seed"
		doomed check witness a || fail "seed $seed"
		equal "$(find a -type f ! -name '*.profcap')" ''
	done
}

run_tests
