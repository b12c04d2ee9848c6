#!/bin/bash
# SPDX-License-Identifier: MIT
#
# kbuild.sh KERNEL OUT SOURCE... [-- MAKE_ARGUMENT...]
#
# Builds external modules in OUT, from links to the SOURCE files and folders of
# the checkout, one of which is a Kbuild file. Older kernels can only build
# beside the source, which would litter the checkout. KERNEL is a guest's name
# or a folder of headers.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../scripts/common.sh"

kernel=$1
mkdir -p "$2"
out=$(realpath "$2")
shift 2

exec 9>"$out/.lock"
flock 9
find "$out" -type l -delete
while [ $# -gt 0 ] && [ "$1" != -- ]; do
	cp -Rsf "$(realpath "$1")" "$out"
	shift
done
args=(-s -j "$(nproc)" M="$out" "${@:2}" modules)

case $kernel in
*/*)
	[ -e "$kernel/Makefile" ] ||
		die "no kernel headers in $kernel: install linux-headers-$(uname -r), or set KDIR"
	foreign_make -C "$kernel" "${args[@]}"
	exit
	;;
arm64) args+=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-) ;;
esac

entry=$("$TOP/tools/vm/cache.sh" "$kernel")
if [ ! -e "$entry/own-toolchain" ]; then
	[ -e "$entry/build/vmlinux" ] || args+=(CONFIG_DEBUG_INFO_BTF_MODULES=)
	foreign_make -C "$entry/build" "${args[@]}"
	exit
fi

# The mounts are private to this build, and end with it.
namespaces=(--mount)
[ "$(id -u)" = 0 ] || namespaces+=(--map-root-user)
# shellcheck disable=SC2016
unshare "${namespaces[@]}" bash -ec '
	root=$1
	for dir in /dev /proc "$2" "$3"; do
		mkdir -p "$root$dir"
		mount --rbind "$dir" "$root$dir"
	done
	exec chroot "$root" env -i PATH=/usr/bin make "${@:4}"
' - "$entry/root" "$TOP" "$out" \
	-C "/usr/src/linux-headers-$(cat "$entry/release")" "${args[@]}"
