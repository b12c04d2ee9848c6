#!/bin/bash
# SPDX-License-Identifier: MIT
#
# suite.sh TARGET...: makes those test targets on every CPU, going on past
# failures, and sums up what they recorded.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../../tools/scripts/common.sh"

export RESULTS=${RESULTS:-$TOP/build/results}
rm -rf "$RESULTS"
mkdir -p "$RESULTS"

# One job more than CPUs, since many tests mostly wait.
jobs=()
[[ ${MAKEFLAGS:-} =~ (^|\ )-j ]] || jobs=(-j "$(($(nproc) + 1))")
if ! make -k "${jobs[@]}" "$@"; then
	printf '0 1 0\nnot ok - some tests could not be built or started\n' \
		>"$RESULTS/build.tally"
fi

cd "$RESULTS"
echo
# shellcheck disable=SC2016
find . -name '*.tally' -printf '%P\0' | sort -z | xargs -0r awk '
	FNR == 1 { passed += $1; failed += $2; skipped += $3; next }
	{ print substr(FILENAME, 1, length(FILENAME) - 6) ": " $0 }
	END {
		printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
		exit failed || !passed
	}' | grep .
