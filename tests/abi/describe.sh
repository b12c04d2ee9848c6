#!/bin/sh
# SPDX-License-Identifier: MIT
#
# describe.sh LIBRARY: prints the library's interface for abidiff, with neither
# private types nor paths. Run it from the top of the tree that built LIBRARY.

exec abidw --headers-dir lib/include --headers-dir uapi --drop-private-types \
	--exported-interfaces-only --drop-undefined-syms --no-elf-needed \
	--no-corpus-path --no-comp-dir-path --no-show-locs --no-parameter-names \
	--type-id-style hash "$1"
