#!/bin/bash
# SPDX-License-Identifier: MIT
#
# sample_size.sh [FLAG]: records the sample with that flag of "profring record",
# and reports the size of its capture.
set -e

capture=build/bench/size.profcap
trap 'rm -f "$capture"' EXIT
profring record --force --device embedded --collect timeline,deps,scopes "$@" \
	-o "$capture" -- profring-sample --tiles 60 >&2
[ -z "$PROFRING_AB_RESULT" ] || exec >"$PROFRING_AB_RESULT"
printf '{"work": 1, "unit": "run", "metrics": {"bytes": %d}}\n' \
	"$(stat -c %s "$capture")"
