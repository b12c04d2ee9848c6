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

apt=(apt-get -q -o DPkg::Lock::Timeout=600)

# The names are Debian 12's. Its relatives lack some, which the build can often
# do without.
drop_unknown() {
	local name known=()

	for name in "${missing[@]}"; do
		if LC_ALL=C apt-cache policy "$name" | grep 'Candidate: [^(]' >/dev/null; then
			known+=("$name")
		else
			note "this system has no package $name; going on without it"
		fi
	done
	missing=("${known[@]}")
}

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
"${as_root[@]}" "${apt[@]}" update >&2 || true
is_debian_12 || drop_unknown
[ "${#missing[@]}" -gt 0 ] || exit 0
note "installing ${missing[*]}"
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive "${apt[@]}" install -y \
	--no-install-recommends --no-remove "${missing[@]}" >&2
