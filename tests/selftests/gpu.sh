#!/bin/bash
# SPDX-License-Identifier: MIT
#
# vm-load: profring
# vm-kernels: 6.1 latest debug arm64
# vm-files: tests/selftests/helpers/warps.sh
# shellcheck source=tests/cli/lib.sh
. /in/tap.sh

DEVICE=/dev/prof0 WARPS=/in/warps
# shellcheck source=tests/selftests/helpers/warps.sh
. /in/warps.sh

run_tests
