#!/bin/bash
# SPDX-License-Identifier: MIT
#
# sample_speed.sh FLAG...: runs the sample, and reports its runs' time for each
# task. That time includes each run's cut, but not start-up or the residual.
set -e -o pipefail

[ -z "$PROFRING_AB_RESULT" ] || exec >"$PROFRING_AB_RESULT"
profring-sample "$@" | awk '
	/^run / { tasks += $3; seconds += $6 }
	END {
		printf "{\"work\": %d, \"unit\": \"task\", ", tasks
		printf "\"metrics\": {\"task_ns\": %.1f}}\n", seconds * 1e9 / tasks
	}'
