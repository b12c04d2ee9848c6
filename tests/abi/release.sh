#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Builds the first release from the history, and runs mixed.sh on it in a guest.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../../tools/scripts/common.sh"

COMMIT=$(cat "$TOP/tests/abi/release.txt")
out=$TOP/build/release
tree=$out/$COMMIT

if ! git -C "$TOP" cat-file -e "$COMMIT^{commit}" 2>/dev/null; then
	echo "1..0 # SKIP this checkout's history lacks the first release"
	exit 0
fi

if [ ! -e "$tree" ]; then
	rm -rf "$tree.new"
	mkdir -p "$tree.new"
	git -C "$TOP" archive "$COMMIT" | tar -x -C "$tree.new"
	mv "$tree.new" "$tree"
fi
foreign_make -s -C "$tree" -j "$(nproc)" all >&2
"$TOP/tools/vm/kbuild.sh" 6.1 "$tree/build/module" "$tree"/{Kbuild,kmod,uapi} >&2

rm -rf "$out/old"
mkdir -p "$out/old"/{bin,lib,modules}
cp "$tree"/build/bin/profring{,-sample} "$out/old/bin"
cp "$tree/build/lib/libprofring.so.1" "$out/old/lib"
cp "$tree"/build/module/kmod/profring{,_sim}.ko "$out/old/modules"

files=("$out/old" "$TOP/tests/abi/mixed.sh" "$TOP/tests/selftests/tap.sh")
VM_KERNEL=6.1 VM_RESULTS=$out VM_TIMEOUT=600 VM_FILES=${files[*]@Q} \
	VM_CMD='bash /in/mixed.sh' "$TOP/tools/vm/run.sh"
