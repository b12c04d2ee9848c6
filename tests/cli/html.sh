#!/bin/bash
# SPDX-License-Identifier: MIT
#
# report --html. Makes the pages that html/page.py opens, in Chromium unless ENGINE=Firefox.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

set -e
cd "$SCRATCH"
export PROFRING_DEVICE=embedded
device=$BUILD/tests/device forge=$BUILD/tests/helpers/forge steps=$BUILD/tests/helpers/steps

run 3 profring record --stages --collect all -o sample.profcap -- \
	profring-sample --tiles 6 --runs 3 --window 1 --plant-nan 30 --plant-slow 8
run 0 profring-sample --collect timeline,deps --cores 64 --tiles 8 -o wide.profcap
run 0 profring-sample --collect timeline,deps --runs 3 --tiles 16 --tile-size 4 \
	--lane-buffers 1 --buffer-size 2048 -o waited.profcap
run 0 profring-sample --collect none -o empty.profcap
run 0 profring-sample --tiles 20 --tile-size 2 --buffer-size 2K --collect timeline,deps -o torn.profcap
truncate -s $(($(stat -c %s torn.profcap) * 2 / 3)) torn.profcap
run 0 profring stress --policy block --link copy --fault copy-dead --records 2000 -o dead.profcap

run 0 "$BUILD/tests/unusual" unusual.profcap
stem=$(printf 'n%.0s' {1..2000})
run 0 "$device" names names.profcap "$stem"{a,b}"$stem" kernel{1..37} \
	'"><img src=x onerror=window.ran=1>&run=9#%zz'
run 0 "$device" scopes scopes.profcap "$stem"{a,b}"$stem"
run 0 "$device" types types.profcap cube vector $'<b>\xff'
run 0 "$device" chain busy.profcap 0 0 150 850 3
for story in counts tensors level; do
	run 0 "$device" "$story" "$story.profcap"
done

run 0 profring record -o spans.profcap -- "$BUILD/tests/scenes" basics
PROFRING_COLLECT=gpu run 0 "$BUILD/selftests/helpers/warps" deadlock gpu.profcap
run 0 "$BUILD/selftests/helpers/hung" dump hung.profcap
for story in fields runless senders receivers; do
	run 0 "$forge" "$story" "$story.profcap"
done
run 0 "$BUILD/tests/helpers/clocks" relaunch ids.profcap
run 0 "$steps" many.profcap 100000 100
run 0 "$steps" old.profcap 20 100
run 0 "$steps" new.profcap 20 300
# A guest recorded these on /dev/prof0.
cp "$TOP/tests/abi/captures/sample-1.0.profcap" module.profcap
cp "$TOP/tests/abi/captures/flight-1.0.profcap" flight.profcap
cp "$TOP/tests/abi/captures/salvaged-1.0.profcap" salvaged.profcap

for file in *.profcap; do
	name=${file%.profcap}
	if [ "$name" = many ]; then
		run 0 profring report "$file" --html "$name.html"
	else
		profring report "$file" --json --html "$name.html" >"$name.json" 2>stderr
	fi
done
mv receivers.profcap "it's \$(here).profcap"
run 0 profring report senders.profcap it*.profcap --html merged.html
run 0 profring diff old.profcap new.profcap --html diff.html

PYTHONPATH=$TOP/tests/harness python3 -B "$TOP/tests/cli/html/page.py"
