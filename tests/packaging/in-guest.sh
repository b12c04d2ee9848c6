#!/bin/sh
# SPDX-License-Identifier: MIT
#
# Runs the packaged files under the real udev, as two ordinary users.
set -eux

cd /in/kept
rm -r /modules /usr/bin/profring* /usr/lib/libprofring*
cp profring profring-sample udevadm /usr/bin
cp libprofring*.so.1 /usr/lib
cp passwd group /etc
mkdir -p /etc/udev/rules.d
cp 60-profring.rules /etc/udev/rules.d
ln -s udevadm /usr/bin/systemd-udevd
systemd-udevd --daemon

insmod profring.ko
udevadm settle
[ "$(stat -c '%G %a' /dev/prof0)" = 'profring 660' ]
[ "$(stat -c '%G %a' /dev/profring)" = 'profring 660' ]

su member -c 'profring-sample --device /dev/prof0 --tiles 4 -o /tmp/a.profcap'
su member -c 'profring report --check --json /tmp/a.profcap' >/out/report.json
if su outsider -c 'profring-sample --device /dev/prof0 -o /tmp/b.profcap' \
	2>/out/outsider; then
	exit 1
fi
insmod acme.ko
rmmod acme profring
