#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The library's own stamps, as profring latrec and record --stages read them.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/selftests/helpers/planted.sh
. "$TOP/tests/selftests/helpers/planted.sh"
PATH=$PATH:$BUILD/selftests/helpers

stamped() {
	PROFRING_LATREC_DIR=$1 run_planted "$1"
	profring latrec --json "$1"
}

test_a_planted_delay_shows_in_its_stage_alone() {
	check_planted_delays stamped
}

test_every_buffer_and_cut_is_stamped_in_each_mode() {
	local mode

	for mode in inline threads threadless; do
		PROFRING_LATREC_DIR=$mode profring stress --device embedded \
			--mode "$mode" --link copy --policy block --queues 2 --shards 2 \
			--runs 3 --records 2000 --buffer-size 4K --json >ledger.json
		run 0 profring latrec --json "$mode"
		json ".streams[0].stages | [.peek, .copy, .ack, .deliver, .done] |
			all(.count == $(jq '[.runs[].buffers] | add' ledger.json))"
		json '.streams[0] | .unjoined == 0 and .stages.cut_stage2.count >= 3'
		run 0 profring latrec "$mode"
		lacks stdout 'not closed'
	done
}

# Other readers of the format take the one descent for the wrap.
test_time_goes_back_in_a_ring_only_where_it_wraps() {
	LATREC_ENTRIES_LOG2=10 PROFRING_LATREC_DIR=rings profring stress --device embedded \
		--policy block --runs 2 --records 20000 --buffer-size 1K >/dev/null
	python3 - rings/*.latrec <<-EOF
		import struct, sys
		rings = [[stamp[1] for stamp in struct.iter_unpack("<4Q", open(path, "rb").read()[4096:]) if stamp[1]] for path in sys.argv[1:]]
		descents = [sum(a > b for a, b in zip(ring, ring[1:])) for ring in rings]
		assert max(descents) <= 1 and max(map(len, rings)) == 1024, descents
	EOF
	run 0 profring latrec --json rings
	json '.streams[0].stages.publish.count > 50 and .hops == []'
}

test_read_backs_and_quarantines_are_counted() {
	local pair

	for pair in ack-lost:old ack-landed:new ack-garbled:unknown; do
		PROFRING_LATREC_DIR=$pair profring stress --device embedded \
			--link copy --fault "${pair%:*}" --runs 1 --records 1000 >/dev/null
		run 0 profring latrec --json "$pair"
		json ".streams[0].readbacks | .${pair#*:} == 1 and add == 1"
	done
	json '.streams[0].quarantines == 1'
}

# As an extension of Python is, once others have used up the static TLS.
test_the_library_needs_no_static_tls_to_be_loaded_late() {
	readelf -d "$BUILD/lib/libprofring.so" >dynamic
	contains dynamic SONAME
	lacks dynamic STATIC_TLS
}

test_record_puts_journeys_into_the_capture() {
	local buffers

	run 0 profring record --device embedded --stages -o a.profcap -- \
		profring-sample --tiles 6 --runs 2
	run 0 profring report --check --json a.profcap
	buffers=$(jq '[.runs[].buffers] | add' stdout)
	[ "$buffers" -gt 0 ]

	profring export a.profcap --format chrome -o - >stdout
	json "[.traceEvents[] | select(.name == \"done\")] | length == $buffers"
	json '[.traceEvents[] | select(.name == "cut_stage2")] | length >= 2'
	contains stdout 'queue 0, row 0'
}

run_tests
