#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Hangs, live loss, spent budgets and interrupts, without the module.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/selftests/helpers/troubles.sh
. "$TOP/tests/selftests/helpers/troubles.sh"

export PROFRING_DEVICE=embedded
PATH=$BUILD/selftests/helpers:$PATH

test_so_does_one_of_stress_on_a_copy_link() {
	stress_keeps_its_partial_buffer --link copy
}

test_the_sample_ends_its_run_where_record_could_not_salvage() {
	interrupt 100000 profring record -o capture -- profring-sample --link copy \
		--tiles 30 --tile-size 8 --runs 100000 --collect timeline
	run 0 profring report --check capture
}

run_tests
