#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Hangs, live loss, spent budgets and interrupts, on the module's devices.
#
# vm-quick: 6.12
# vm-load: profring
# vm-load: profring_sim
# shellcheck source=tests/selftests/tap.sh
. /in/tap.sh
# shellcheck source=tests/selftests/helpers/troubles.sh
. /in/troubles.sh

export PROFRING_DEVICE=/dev/prof0
PATH=/in:$PATH

test_so_does_one_of_a_kernel_producer_on_a_copy_link() {
	PROFRING_DEVICE=/dev/prof1 stress_keeps_its_partial_buffer --link copy
}

run_tests
