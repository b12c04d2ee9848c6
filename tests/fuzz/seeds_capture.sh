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
cp "$top"/tests/abi/captures/*.profcap "$1"
