#!/bin/bash
# SPDX-License-Identifier: MIT
# Runs lttng_events under a session daemon of its own, with 4 MiB of buffers
# for each CPU, and leaves its result only if the trace holds every event.
set -eu

events=600000
home=$(mktemp -d)
daemon=
trap '[ -z "$daemon" ] || { kill "$daemon"; wait; }; rm -rf "$home"' EXIT

# Root's daemon is the whole machine's, whatever LTTNG_HOME says.
user=(env "HOME=$home" "LTTNG_HOME=$home")
if [ "$(id -u)" = 0 ]; then
	chown 65534 "$home"
	user=(setpriv --reuid=65534 --regid=65534 --clear-groups "${user[@]}")
fi
install -m 755 "$(command -v lttng_events)" "$home"

control() {
	"${user[@]}" lttng --no-sessiond --quiet "$@"
}

"${user[@]}" lttng-sessiond --no-kernel --quiet &
daemon=$!
for _ in $(seq 200); do
	control list 2>/dev/null && break
	sleep 0.05
done
control create bench --output="$home/trace"
control enable-channel --userspace --subbuf-size=512K --num-subbuf=8 \
	--blocking-timeout=inf records
control enable-event --userspace --channel=records bench:record
control start
"${user[@]}" LTTNG_UST_ALLOW_BLOCKING=1 "PROFRING_AB_RESULT=$home/result" \
	"$home/lttng_events" "events=$events"
control destroy

found=$(babeltrace2 "$home/trace" -c sink.utils.counter -p step=+0 |
	awk '$2 == "Event" { print $1 }')
if [ "$found" != "$events" ]; then
	echo "the trace holds ${found:-no} events, not $events" >&2
	exit 1
fi
tee ${PROFRING_AB_RESULT:+"$PROFRING_AB_RESULT"} <"$home/result"
