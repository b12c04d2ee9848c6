#!/bin/bash
# SPDX-License-Identifier: MIT
#
# demo.sh [guest|embedded]: "make demo". It prints its steps and a summary that
# fits one screen; everything else goes to build/demo/demo.log.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../scripts/common.sh"

OUT=build/demo
LOG=$OUT/demo.log
KERNEL=${KERNEL:-6.1}

# step TEXT COMMAND...
step() {
	echo "$1..." >&2
	shift
	"$@" >>"$LOG" 2>&1 && return
	tail -n 20 "$LOG" >&2
	die "that step failed; all of its output is in $LOG"
}

build() {
	local jobs=(-j "$(nproc)")

	[[ ${MAKEFLAGS:-} != *-j* ]] || jobs=()
	"${MAKE:-make}" "${jobs[@]}" "$@"
}

in_guest() {
	step 'Installing any missing packages, with sudo' tools/scripts/deps.sh vm
	step 'Building, which takes some minutes the first time' build "guest-$KERNEL"
	VM_KERNEL=$KERNEL VM_RESULTS=$OUT VM_FILES=tools/vm/guest/demo VM_CMD=/in/demo \
		step "Recording the sample in a Linux $KERNEL guest" tools/vm/run.sh
	mv "$OUT"/out/* "$OUT"
	rmdir "$OUT/out"
}

on_embedded() {
	# What is missing may be something that the build can do without.
	tools/scripts/deps.sh build || true
	step 'Building, which takes some minutes the first time' build all
	PATH=$TOP/build/bin:$PATH step 'Recording the sample' \
		env -C "$OUT" "$TOP/tools/vm/guest/demo" embedded
}

# The guests are built from Debian 12's packages, with its compiler.
device=embedded
! is_debian_12 || [ "$(uname -m)" != x86_64 ] || device=guest

cd "$TOP"
rm -rf "$OUT"
mkdir -p "$OUT"
if [ "${1:-$device}" = guest ]; then in_guest; else on_embedded; fi

echo
cat "$OUT/summary.txt" - <<END

$OUT/demo.html     the report, for a browser
$OUT/demo.pftrace  the timeline, for Perfetto
$OUT/demo.profcap  the capture, for build/bin/profring
$LOG      every command, with all of its output
END
