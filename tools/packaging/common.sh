# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# What the builders of packages share.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

last_commit() {
	git -C "$TOP" log -1 --format="$1" 2>/dev/null
}

# DEBFULLNAME and DEBEMAIL name the maintainer; the default is the author of the
# last commit.
maintainer() {
	local name email

	name=${DEBFULLNAME:-$(last_commit %an || true)}
	email=${DEBEMAIL:-$(last_commit %ae || true)}
	[[ -n $name && -n $email ]] ||
		die "set DEBFULLNAME and DEBEMAIL to name the packages' maintainer"
	echo "$name <$email>"
}

release_date() {
	last_commit %cD || date -R
}

# copy_tree DIR: the sources, as they stand.
copy_tree() {
	mkdir -p "$1"
	tar -c -C "$TOP" --exclude ./build --exclude ./.git . | tar -x -C "$1"
}

# logged LOG COMMAND...: a build of its own, which is shown only if it fails.
logged() {
	env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS "${@:2}" >"$1" 2>&1 ||
		{ tail -n 40 "$1" >&2 && die "see $1"; }
}
