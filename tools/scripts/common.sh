# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# shellcheck disable=SC2034
#
# Sourced by the build's scripts.

set -euo pipefail

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/profring
PATH=$PATH:/usr/sbin:/sbin

note() {
	echo "${0##*/}: $*" >&2
}

die() {
	note "$@"
	exit 1
}

# Runs make for a tree that is not ours, which our variables must not reach.
foreign_make() {
	env -i PATH="$PATH" make "$@"
}

is_debian_12() {
	grep -sqx ID=debian /etc/os-release &&
		grep -qx VERSION_CODENAME=bookworm /etc/os-release
}

# packages GROUP...: the Debian packages that those groups need.
packages() {
	awk -v groups=" build $* " '!/^#/ {
		for (i = 2; i <= NF; i++)
			if (index(groups, " " $i " ")) { print $1; next }
	}' "$TOP/tools/scripts/packages.txt"
}
