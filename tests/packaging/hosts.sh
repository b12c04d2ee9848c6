#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The sources, built, installed and used in the Debian before ours and the one
# after, each with its own compiler and libraries.
# shellcheck source=tests/packaging/lib.sh
. "$(dirname "$0")/lib.sh"

# on_host SUITE: runs in-host.sh there, and leaves here what that keeps.
on_host() {
	newcomer_kit kit
	cp "$TOP/tests/packaging/in-host.sh" kit
	# shellcheck source=tools/packaging/common.sh
	. "$TOP/tools/packaging/common.sh"
	copy_tree kit/profring
	in_new_system "$1" make,cmake /kit/in-host.sh "$PWD"

	contains demo 'Left out: the module'
	json '.device == "embedded" and
		[.runs[].verdict] == ["complete", "complete", "complete"]' demo.json
	equal "$(waits as-found)" "$(profring stress --device embedded --json | jq -r .wait)"

	equal "$(waits bare)" poll
	contains bare/stress.err 'built without liburing'
	json '.checks[] | select(.name == "io_uring") | .status == "warn" and
		(.message | contains("without liburing"))' bare/doctor.json
	lacks_the_probes bare
}

waits() {
	jq -r .wait "$1/stress.json"
}

lacks_the_probes() {
	contains "$1/stages.err" 'libbpf 1.0 or later was not found'
	json '.checks[] | select(.name == "probes") | .status == "warn" and
		(.message | contains("libbpf 1.0"))' "$1/doctor.json"
}

test_debian_11_has_all_but_the_probes() {
	on_host bullseye
	lacks_the_probes as-found
}

test_debian_13_has_it_all() {
	on_host trixie
	lacks as-found/stages.err 'built without'
	json 'any(.checks[]; .name == "btf")' as-found/doctor.json
}

run_tests
