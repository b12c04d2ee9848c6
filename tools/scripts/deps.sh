#!/bin/bash
# SPDX-License-Identifier: MIT
#
# deps.sh GROUP...: installs those groups of packages.txt, where missing.
# This is the only part of the build that uses privilege.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/common.sh"

for group; do
	grep -qE "^[^#].*\s$group(\s|\$)" "$TOP/tools/scripts/packages.txt" ||
		die "'$group' is not one of the groups in tools/scripts/packages.txt"
done

mapfile -t wanted < <(packages "$@")
if ! command -v dpkg-query >/dev/null; then
	note "not Debian; assuming the equivalents of: ${wanted[*]}"
	exit 0
fi

mapfile -t missing < <(printf '%s\n' "${wanted[@]}" | grep -vxFf <(
	dpkg-query -W -f '${db:Status-Status} ${Package}\n' |
		sed -n 's/^installed //p'))
[ "${#missing[@]}" -gt 0 ] || exit 0

apt="apt-get -q -o DPkg::Lock::Timeout=600"
install="$apt update; DEBIAN_FRONTEND=noninteractive $apt install -y"
install+=" --no-install-recommends --no-remove ${missing[*]}"

if [ "$(id -u)" = 0 ]; then
	as_root=()
elif command -v sudo >/dev/null &&
	{ sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }; then
	as_root=(sudo)
else
	note "packages are missing. Run this as root, then try again:"
	echo "  apt-get update && apt-get install --no-install-recommends ${missing[*]}" >&2
	exit 1
fi
note "installing ${missing[*]}"
"${as_root[@]}" sh -c "$install" >&2
