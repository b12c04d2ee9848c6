#!/bin/bash
# SPDX-License-Identifier: MIT
#
# build-deb.sh VERSION: builds the packages from a copy of the tree, since
# Debian's tools want debian/ at the top. DEBFULLNAME and DEBEMAIL name the
# maintainer; the default is the author of the last commit.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../scripts/common.sh"

out=$TOP/build/deb
tree=$out/profring-$1

last_commit() {
	git -C "$TOP" log -1 --format="$1" 2>/dev/null
}

name=${DEBFULLNAME:-$(last_commit %an || true)}
email=${DEBEMAIL:-$(last_commit %ae || true)}
[[ -n $name && -n $email ]] ||
	die "set DEBFULLNAME and DEBEMAIL to name the packages' maintainer"

rm -rf "$out"
mkdir -p "$tree"
tar -c -C "$TOP" --exclude ./build --exclude ./.git . | tar -x -C "$tree"
cd "$tree"
cp -R tools/packaging/debian .
control=$(<debian/control)
control=${control/@BUILD_PACKAGES@/$(packages build | paste -sd , | sed 's/,/, /g')}
echo "${control/@MAINTAINER@/"$name <$email>"}" >debian/control
cat >debian/changelog <<END
profring ($1) stable; urgency=medium

  * Release $1.

 -- $name <$email>  $(last_commit %cD || date -R)
END

env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS \
	dpkg-buildpackage --build=binary --no-sign >"$out/build.log" 2>&1 ||
	{ tail -n 40 "$out/build.log" >&2 && die "see $out/build.log"; }
rm -rf "$tree"
ls "$out"/*.deb
