#!/bin/bash
# SPDX-License-Identifier: MIT
#
# selftests.sh KERNEL BUILD_DIR SOURCE...: runs selftests in guests. A test asks
# for what it needs in comment lines of its source, "vm-KEY: VALUE":
#
#   vm-load     a module of ours, with its parameters, to load first
#   vm-timeout  its time limit in seconds (300)
#   vm-kernels  the only guests that it runs in
#   vm-quick    the only guests that it runs in under "make test", or none
#   vm-files    more files for /in, from the top of the checkout
#   vm-modules  more in-tree modules for modprobe
#   vm-qemu     arguments for QEMU, in place of $CARD: an IOMMU and a card
#   vm-host     a command that runs on the host meanwhile
#   vm-append   more kernel parameters
#
# Tests share a boot unless they use one of the last three. In vm-files, vm-qemu
# and vm-host, $BUILD is the guest's build folder, $HOST_BUILD is this
# machine's, and $KERNEL names the guest; the last two may use $VM_DIR.
#
# For a longer run of a test, SELFTEST_ENV gives it variables, SELFTEST_TIMEOUT
# another time limit, and SELFTEST_GROUP a name for its results.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../../tools/scripts/common.sh"
shopt -s nullglob

export KERNEL=$1 BUILD=$TOP/$2 HOST_BUILD=$TOP/build
shift 2
group=${SELFTEST_GROUP:-$KERNEL}
result=0
slowness=1
case $KERNEL in debug | arm64) slowness=4 ;; esac

export CARD='-device intel-iommu'
[ "$KERNEL" != arm64 ] || CARD='-M iommu=smmuv3'
CARD+=' -device pcie-root-port,id=bay,chassis=1 -device edu,bus=bay,id=card'

# asked KEY SOURCE...
asked() {
	sed -n "s,^[ 	/*#]*vm-$1: *,,p" "${@:2}" | sed 's, *\*/$,,'
}

asked_line() {
	asked "$@" | tr '\n' ' '
}

record() {
	"$TOP/tests/harness/record.sh" "$group/$1" --log "${@:2}" || result=1
}

# boot LABEL SOURCE...
boot() {
	local label=$1 source name program limit qemu plan='' total=0 status=0
	local results=$TOP/build/selftest-logs/$group/$1
	local files=("$TOP/tests/harness/guest-run.sh" "$TOP"/tests/selftests/{tap,li[b]}.sh
		"$BUILD"/selftests/helpers/* "$TOP/build/test-modules/$KERNEL"/*.ko)

	shift
	for source; do
		name=${source##*/}
		program=$source
		[[ $source = *.sh ]] || program=$BUILD/selftests/${name%.c}
		files+=("$program")
		limit=$(asked timeout "$source")
		limit=${SELFTEST_TIMEOUT:-$((${limit:-300} * slowness))}
		total=$((total + limit))
		plan+="${program##*/} $limit $(asked load "$source" | tr '\n' ';')"$'\n'
	done

	qemu=$(asked_line qemu "$@")
	rm -rf "$results"
	mkdir -p "$results"
	VM_KERNEL=$KERNEL VM_RESULTS=$results VM_TIMEOUT=$((total + 300)) \
		VM_FILES="${files[*]@Q} $(asked_line files "$@")" \
		VM_MODULES=$(asked_line modules "$@") \
		VM_QEMU_ARGS=${qemu:-$CARD} VM_HOST=$(asked host "$@") \
		VM_APPEND="slub_debug=FZP page_poison=1 $(asked_line append "$@")" \
		VM_CMD="${SELFTEST_ENV:-} sh /in/guest-run.sh <<'END'"$'\n'"${plan}END" \
		"$TOP/tools/vm/run.sh" >"$results/tap" 2>"$results/errors" || status=$?

	# The logs come by standard output, and so survive a crash or a hang.
	awk -v dir="$results" '
		$1 == "@begin" { name = dir "/" $2; printf "" >name ".log"; next }
		$1 == "@end" { print $2 >name ".status"; next }
		{ print >name ".log" }' "$results/tap"
	while read -r name _; do
		[ -e "$results/$name.log" ] ||
			echo "# the guest did not get this far" >"$results/$name.log"
		[ -z "${VERBOSE:-}" ] || cat "$results/$name.log"
		record "$name" "$results/$name.log" \
			"$(cat "$results/$name.status" 2>/dev/null || echo 1)"
	done <<<"${plan%$'\n'}"

	{
		sed 's/^/# /' "$results/errors"
		echo 1..1
		[ "$status" = 0 ] || printf 'not '
		echo "ok 1 - the modules unload and the kernel log is clean"
	} >"$results/guest"
	record "guest-$label" "$results/guest" "$status"
}

# runs_here KEY SOURCE
runs_here() {
	local kernels

	kernels=$(asked_line "$@")
	[[ -z $kernels || " $kernels" = *" $KERNEL "* ]]
}

shared=()
alone=()
for source; do
	runs_here kernels "$source" || continue
	[ -z "${SELFTEST_QUICK:-}" ] || runs_here quick "$source" || continue
	if [ -n "$(asked '\(qemu\|host\|append\)' "$source")" ]; then
		alone+=("$source")
	else
		shared+=("$source")
	fi
done

[ "${#shared[@]}" = 0 ] || boot shared "${shared[@]}"
for source in "${alone[@]}"; do
	boot "${source##*/}" "$source"
done
exit "$result"
