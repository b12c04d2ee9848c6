# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Unpacks Debian packages into a folder, for any suite and architecture. apt
# runs on a private state, so nothing is installed and no privilege is needed.

# The first source of this machine whose suite matches a pattern.
apt_source() {
	# shellcheck disable=SC2016
	local format=(--format '$(RELEASE) $(REPO_URI)' 'Component: main')

	{
		apt-get indextargets "${format[@]}" 'Origin: Debian'
		apt-get indextargets --no-release-info "${format[@]}"
	} | awk -v suite="^(bookworm|trixie|(old)*stable)$1\$" \
		'!found && $1 ~ suite { print $2; found = 1 }'
}

apt_mirror() {
	echo "${PROFRING_MIRROR:-$(apt_source '')}" | grep . ||
		die "apt's sources name no Debian mirror; set PROFRING_MIRROR"
}

# This machine's proxy settings, for the apt of another system.
apt_proxy() {
	apt-config dump | grep -i '^Acquire::.*proxy' || true
}

# apt_sources SUITE...: a sources.list for those suites.
apt_sources() {
	local suite mirror security

	mirror=$(apt_mirror)
	security=${PROFRING_SECURITY_MIRROR:-$(apt_source -security)}
	security=${security:-${mirror%/}-security}
	for suite; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
			"$([[ $suite = *-security ]] && echo "$security" || echo "$mirror")" \
			"$suite main"
	done
}

# apt_open DIR ARCH SUITE...: later calls use those suites; state goes in DIR.
apt_open() {
	local arch=$2

	APT_DIR=$1
	mkdir -p "$APT_DIR"/{lists/partial,archives/partial,empty}
	: >"$APT_DIR/status"
	apt_sources "${@:3}" >"$APT_DIR/sources.list"

	# Read after the machine's own settings, so that its proxy still applies.
	cat >"$APT_DIR/apt.conf" <<-END
		#clear APT::Architectures;
		#clear APT::Update;
		#clear APT::Default-Release;
		APT::Architecture "$arch";
		APT::Architectures { "$arch"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Debug::NoLocking "true";
		Dir::Cache "$APT_DIR";
		Dir::Cache::pkgcache "pkgcache.bin";
		Dir::State "$APT_DIR";
		Dir::State::status "$APT_DIR/status";
		Dir::Etc::SourceList "$APT_DIR/sources.list";
		Dir::Etc::SourceParts "$APT_DIR/empty";
		Dir::Etc::Preferences "$APT_DIR/status";
		Dir::Etc::PreferencesParts "$APT_DIR/empty";
	END
	apt_get update --error-on=any ||
		die "cannot read the sources in $APT_DIR/sources.list;" \
			"PROFRING_MIRROR and PROFRING_SECURITY_MIRROR name other mirrors"
}

apt_get() {
	apt-get -c "$APT_DIR/apt.conf" -qq "$@"
}

# apt_depends PACKAGE[/SUITE] PATTERN: its direct dependencies that match.
apt_depends() {
	apt-cache -c "$APT_DIR/apt.conf" depends "$1" |
		awk '$1 ~ /Depends:$/ { print $2 }' | grep -E "$2" ||
		die "$1 depends on nothing like $2"
}

# apt_download PACKAGE...
apt_download() {
	(cd "$APT_DIR/archives" && apt_get download "$@")
}

# apt_download_closure PACKAGE...: with all that they depend on.
apt_download_closure() {
	apt_get install --download-only -y "$@"
}

# apt_unpack ROOT: all that was downloaded since the last call.
apt_unpack() {
	local deb dir

	for dir in bin sbin lib lib64; do
		mkdir -p "$1/usr/$dir"
		ln -sfn "usr/$dir" "$1/$dir"
	done
	for deb in "$APT_DIR"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -x -C "$1" --keep-directory-symlink --no-same-owner \
				--exclude ./usr/share/doc --exclude ./usr/share/locale \
				--exclude '*/kernel/sound' --exclude '*/kernel/drivers/net'
		rm "$deb"
	done
}
