#!/bin/bash
# SPDX-License-Identifier: MIT
#
# report --html. Makes the pages that collectors/page.py opens in Chromium.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

set -e
cd "$SCRATCH"
export PROFRING_DEVICE=embedded

run 3 profring record --stages --collect all -o sample.profcap -- \
	profring-sample --tiles 6 --runs 2 --window 1 --plant-nan 30 --plant-slow 8
run 0 "$BUILD/tests/unusual" unusual.profcap
stem=$(printf 'n%.0s' {1..2000})
run 0 "$BUILD/tests/device" names names.profcap "$stem"{a,b}"$stem"
run 0 "$BUILD/tests/device" scopes scopes.profcap "$stem"{a,b}"$stem"
run 0 "$BUILD/tests/device" types types.profcap cube vector $'<b>\xff'
run 0 "$BUILD/tests/device" counts counts.profcap
run 0 "$BUILD/tests/device" tensors tensors.profcap
run 0 profring-sample --collect none -o empty.profcap
run 0 profring-sample --tiles 20 --tile-size 2 --buffer-size 2K -o torn.profcap
truncate -s $(($(stat -c %s torn.profcap) * 2 / 3)) torn.profcap
# Each tensor is hundreds of times the only buffer that a core has for it.
run 0 profring-sample --tiles 2 --tile-size 200 --collect args --policy drop \
	--lane-buffers 1 --buffer-size 2K -o lossy.profcap
run 0 "$BUILD/selftests/helpers/hung" dump hung.profcap
for name in hung sample unusual names scopes types counts tensors empty torn lossy; do
	profring report "$name.profcap" --json --html "$name.html" >"$name.json"
done

PYTHONPATH=$TOP/tests/harness python3 -B "$TOP/tests/cli/collectors/page.py"
