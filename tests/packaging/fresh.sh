#!/bin/bash
# SPDX-License-Identifier: MIT
#
# fresh.sh TARGET...: bootstraps a minimal Debian 12 with git, make and sudo, in
# which an ordinary user clones $URL (by default this checkout's HEAD) and makes
# each target. The system is kept only if that fails.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../../tools/scripts/common.sh"
# shellcheck source=tools/vm/apt.sh
. "$TOP/tools/vm/apt.sh"

# inside COMMAND...: as root. Its mounts and processes end with it. Unlike
# chroot, pivot_root leaves user namespaces usable.
inside() {
	# shellcheck disable=SC2016
	unshare --mount --pid --fork --kill-child sh -ec '
		mount --bind "$0" "$0"
		cd "$0"
		mount -t proc proc proc
		mount -t sysfs -o ro sys sys
		mount -t devpts -o newinstance,ptmxmode=666,gid=5 devpts dev/pts
		mount -t tmpfs shm dev/shm
		pivot_root . mnt
		umount -l /mnt
		env -i PATH=/usr/sbin:/usr/bin "$@"
	' "$root" "$@" </dev/null
}

as_user() {
	inside runuser -l user -c "$*"
}

bootstrap() {
	local mirror

	mirror=$(apt_mirror)
	debootstrap --variant=minbase --include=ca-certificates,git,make,sudo \
		bookworm "$root" "$mirror" >"$root.log" 2>&1 ||
		die "debootstrap failed; see $root.log"
	rm "$root.log"

	# The network is this machine's, and no service may start on it.
	cp /etc/hosts "$root/etc"
	apt_proxy >"$root/etc/apt/apt.conf.d/proxy"
	install /dev/stdin "$root/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'

	inside useradd --create-home --shell /bin/bash user
	echo 'user ALL=(root) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
	{ env | grep -E '^(PROFRING_.*MIRROR|https?_proxy)=' || true; } \
		>>"$root/etc/environment"
}

[ "$(id -u)" = 0 ] || die "debootstrap needs root: run 'sudo make test-fresh'"
root=$(mktemp -d /var/tmp/profring-fresh.XXXXXX)
chmod 755 "$root"
note "bootstrapping Debian 12 in $root"
bootstrap

if [ -z "${URL:-}" ]; then
	URL=file:///srv/profring.git
	git clone -q --bare --no-local "$TOP" "$root/srv/profring.git"
	inside chown -R user: /srv/profring.git
fi
as_user git clone "${URL@Q}" profring

times=''
for target; do
	SECONDS=0
	as_user "cd profring && make ${target@Q}" ||
		die "make $target failed; the system is left in $root"
	times+=" make $target, $SECONDS s;"
done

kernels=$(find "$root" -path "$root/boot/*" -o -path "$root/usr/lib/modules/*")
[ -z "$kernels" ] || die "boot files were installed: $kernels"
changes=$(as_user git -C profring status --porcelain)
[ -z "$changes" ] || die "the checkout was changed: $changes"
rm -rf --one-file-system "$root"
note "passed:${times%;}"
