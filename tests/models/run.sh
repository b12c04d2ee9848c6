#!/bin/bash
# SPDX-License-Identifier: MIT
# Verifies each model exhaustively, then requires each of its broken variants
# to violate the property that it names. Prints TAP.
#
# usage: run.sh [MODEL.pml...]
set -u

here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
count=0
status=0

result() { # PASSED NAME
	count=$((count + 1))
	if [ "$1" = 0 ]; then
		echo "ok $count - $2"
	else
		echo "not ok $count - $2"
		head -n 40 "$work/log" | sed 's/^/# /'
		status=1
	fi
}

build() { # MODEL
	(
		cd "$work" && spin -a "$1" &&
			"${CC:-gcc}" -w -DNOFAIR -DMEMLIM=2048 -o pan pan.c
	) >"$work/log" 2>&1
}

verify() { # MODEL FLAW
	local search=()

	grep -q '^accept' "$1" && search=(-a)
	(cd "$work" && FLAW=$2 timeout 300 ./pan -n -w20 "${search[@]}") \
		>"$work/log" 2>&1
}

# A search that was cut short also ends with no errors.
is_proof() {
	grep -q 'errors: 0$' "$work/log" &&
		! grep -qiE 'not completed|too small|MEMLIM' "$work/log"
}

check() { # MODEL
	local name flaw number property
	local variant='^#define \([A-Z_]*\) \([0-9]*\).*/\* breaks \(.*\) \*/$'

	name=$(basename "$1" .pml)
	if ! build "$1"; then
		result 1 "$name builds"
		return
	fi
	verify "$1" 0 && is_proof
	result $? "$name holds"
	while read -r flaw number property; do
		verify "$1" "$number"
		grep -q "^pan:1: .*$property" "$work/log"
		result $? "$name with $flaw fails: $property"
	done < <(sed -n "s|$variant|\1 \2 \3|p" "$1")
}

echo "TAP version 13"
if ! command -v spin >/dev/null; then
	echo "1..0 # SKIP spin is not installed"
	exit 0
fi
[ $# -gt 0 ] || set -- "$here"/*.pml
for model; do
	[ "$(basename "$model")" = flaw.pml ] || check "$(realpath "$model")"
done
echo "1..$count"
exit $status
