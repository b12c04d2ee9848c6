#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash
#
# Runs selftests in the guest, from lines of "PROGRAM SECONDS MODULE;...". Each
# starts with none of our modules loaded, and they must all unload after it.

loaded() {
	awk '/\(.*O.*\)$/ { print $1 }' /proc/modules
}

load() {
	local name parameters

	while read -r name parameters; do
		[ -n "$name" ] || continue
		# shellcheck disable=SC2086
		insmod "$(find /modules /in -name "$name.ko")" $parameters || return 1
	done
}

# The last reference may be dropped by deferred work.
unload() {
	local name

	for _ in $(seq 50); do
		for name in $(loaded); do
			rmmod "$name" 2>/dev/null
		done
		[ -n "$(loaded)" ] || return 0
		sleep 0.2
	done
	return 1
}

result=0
while read -r program limit modules; do
	echo "@begin $program"
	echo "selftest $program" >/dev/kmsg
	cd "$(mktemp -d)" || exit 1
	start=$(date +%s)
	echo "$modules" | tr ';' '\n' | load 2>&1 &&
		timeout -s KILL "$limit" "/in/$program" </dev/null 2>&1
	status=$?
	took=$(($(date +%s) - start))
	[ "$status" = 0 ] || [ "$took" -lt "$limit" ] || status=124
	printf '\n# took %s s\n@end %s\n' "$took" "$status"
	rm -rf "$PWD"
	if ! unload; then
		echo "after $program, these do not unload: $(loaded | xargs)" >&2
		result=1
	fi
done
exit $result
