#!/bin/bash
# SPDX-License-Identifier: MIT
#
# In a guest, with the first release's files in /in/old.
# shellcheck source=tests/cli/lib.sh
. /in/tap.sh

declare -A PROGRAMS=([old]=/in/old/bin [new]=/usr/bin)
declare -A LIBRARY=([old]=/in/old/lib [new]=/usr/lib)
declare -A MODULES=([old]=/in/old/modules [new]=/modules)

# mix PROGRAMS LIBRARY MODULES: each is old or new.
mix() {
	PATH=${PROGRAMS[$1]}:$PATH
	export LD_LIBRARY_PATH=${LIBRARY[$2]}
	LD_TRACE_LOADED_OBJECTS=1 profring >loaded
	contains loaded "=> ${LIBRARY[$2]}/libprofring.so.1"
	insmod "${MODULES[$3]}/profring.ko"
	insmod "${MODULES[$3]}/profring_sim.ko"
	trap 'rmmod profring_sim profring' EXIT
}

# stresses DEVICE FLAG...
stresses() {
	run 0 profring stress --json --policy block --records 2000 --device "$@"
	json ".device == \"$1\" and .ledger_true and
		[.runs[].verdict] == [\"complete\", \"complete\", \"complete\"]"
}

records() {
	run 0 profring record --device /dev/prof0 --collect all -o sample -- \
		profring-sample --tiles 4
	run 0 profring report --check --json sample
	json '.device == "/dev/prof0" and .runs[0].delivered > 0'
	stresses /dev/prof0
	stresses /dev/prof1
	stresses /dev/prof1 --link copy
}

has_delivered() {
	profring list --json >stdout
	[ "$(jq '[.streams[].stats.total.delivered] | add > 0' stdout)" = true ]
}

salvages() {
	profring stress --device /dev/prof0 --rate 20000 --records 1000000 \
		-o killed >/dev/null &
	until has_delivered; do
		kill -0 $!
	done
	kill -9 $!
	wait $! || [ $? = 137 ]
	run 0 profring list --json
	json '(.orphans | length) == 1'
	run 0 profring salvage -o rest
	run 0 profring report --json killed rest
	json '.runs[0].delivered > 0 and .runs[0].verdict == "unknown"'
	run 0 profring list --json
	json '.orphans == []'
}

works() {
	run 0 profring doctor
	grep -qE '^ok +module' stdout
	records
	salvages
}

test_the_old_library_works_with_the_new_module() {
	mix old old new
	works
}

test_the_new_library_works_with_the_old_module() {
	mix new new old
	works
}

test_old_programs_work_with_the_new_library_and_module() {
	mix old new new
	works
}

test_the_old_reader_takes_format_1_and_refuses_format_2() {
	local sample=(--device embedded --collect all -- profring-sample --tiles 4)
	local old=(env "LD_LIBRARY_PATH=${LIBRARY[old]}" "${PROGRAMS[old]}/profring")

	run 0 profring record -o plain "${sample[@]}"
	run 0 "${old[@]}" report --check plain
	run 0 profring record --rotate 16K -o cut "${sample[@]}"
	run 0 "${old[@]}" report --json cut/*.profcap
	json '.flaws == [] and [.runs[].verdict] == ["complete"]'
	run 0 profring record --compress -o packed "${sample[@]}"
	run 1 "${old[@]}" report packed
	contains stderr "format version 2"
}

test_the_new_probes_time_one_in_16_of_the_old_librarys_buffers() {
	mix old old new
	local new=(env "LD_LIBRARY_PATH=${LIBRARY[new]}" "${PROGRAMS[new]}/profring")

	run 0 "${new[@]}" stages start --binary /in/old/lib/libprofring.so.1
	run 0 profring stress --policy block --device embedded --queues 1 --lanes 1 \
		--runs 1 --records 8192 --buffer-size 128
	run 0 "${new[@]}" stages show --json
	json '.estimated == 0 and .streams[0].stages.done.count == 256'
	run 0 "${new[@]}" stages stop
}

run_tests
