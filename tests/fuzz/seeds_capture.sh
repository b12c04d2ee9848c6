#!/bin/sh
# SPDX-License-Identifier: MIT
#
# Captures with every type of field and of chunk.
set -e
top=$(dirname "$0")/../..
for story in fields names tangle lossy; do
	rm -f "$1/seed-$story"
	"$top/build/tests/helpers/forge" $story "$1/seed-$story"
done
find "$top/tests/abi/captures" -type f -name '*.profcap' -exec cp -t "$1" {} +

# A pack's content: a buffer of four rows of one differenced column, and a name.
{
	printf '\2\60\1\10\4\10\2\10\2\1\0\2\6t\0\1n\0\0'
	head -c 36 /dev/zero
	printf '\4'
	head -c 11 /dev/zero
	printf 'first...second..\2\4\0\1'
} >"$1/seed-pack"
