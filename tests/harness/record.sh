#!/bin/bash
# SPDX-License-Identifier: MIT
#
# record.sh NAME SECONDS COMMAND...: runs a TAP test, keeps its log and counts
# under $RESULTS, and prints one line, or the details if it failed.
# record.sh NAME --plain SECONDS COMMAND...: the exit status is the one result.
# record.sh NAME --log FILE STATUS: the same for a test that ran elsewhere.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../../tools/scripts/common.sh"

name=$1
base=${RESULTS:-$TOP/build/results}/$name
mkdir -p "${base%/*}"
status=0
took=''

# A test that calls make starts afresh.
unset MAKEFLAGS MAKELEVEL MFLAGS
case $2 in
--log)
	cp "$3" "$base.log"
	status=$4
	;;
--plain)
	timeout -k 10 "${@:3}" </dev/null 2>&1 | sed 's/^/# /' >"$base.log" ||
		status=$?
	printf '1..1\n' >>"$base.log"
	[ "$status" = 0 ] || printf 'not ' >>"$base.log"
	echo "ok 1 - $name" >>"$base.log"
	;;
*) timeout -k 10 "${@:2}" </dev/null >"$base.log" 2>&1 || status=$? ;;
esac
[ "$SECONDS" -lt 2 ] || took=" (${SECONDS} s)"

awk -v status="$status" -f "$TOP/tests/harness/tally.awk" "$base.log" >"$base.tally"
read -r passed failed skipped <"$base.tally"
if [ "$failed" = 0 ]; then
	[ -n "${QUIET:-}" ] ||
		echo "  PASS    $name: $passed passed, $skipped skipped$took"
	exit 0
fi
echo "  FAIL    $name: $failed failed$took; see $base.log
$({ grep -av -e '^ok ' -e '^# *\(RUN\|OK\) ' "$base.log" || true; } | tail -n 60 |
	cat - <(tail -n +2 "$base.tally") | sed 's/^/          /')"

# Under suite.sh the summary fails instead, and make can tell a broken build.
[ -n "${RESULTS:-}" ]
