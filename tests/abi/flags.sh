#!/bin/bash
# SPDX-License-Identifier: MIT
#
# flags.sh: prints each flag of the programs on PATH, one a line, and whether it
# takes a value.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"
set -eo pipefail

flags() {
	"$@" --help | awk -v command="$*" '/^ +(-., )?--[a-z]/ {
		sub(/^ +/, "")
		sub(/  .*/, "")
		value = $NF ~ /^-/ ? "" : " VALUE"
		for (i = 1; i <= NF && $i ~ /^-/; i++) {
			sub(/,$/, "", $i)
			print command, $i value
		}
	}'
}

{
	for name in $(subcommands); do
		flags profring "$name"
	done
	flags profring-sample
} | LC_ALL=C sort
