#!/bin/bash
# SPDX-License-Identifier: MIT
#
# check.sh [machine-code]: "make gpu-check", or only its part that needs no GPU.
# shellcheck source=tools/scripts/common.sh
. "$(dirname "$0")/../../tools/scripts/common.sh"

out=$TOP/build/gpu
nvdisasm=$(command -v nvdisasm) ||
	nvdisasm=$("$TOP/tools/vm/cache.sh" nvdisasm)/env/bin/nvdisasm ||
	die "nvdisasm was not found: install it with CUDA, or install micromamba"
status=0
"$TOP/tests/gpu/machine_code.py" "$nvdisasm" "$out"/example.{cubin,log} || status=1
[ "${1:-}" != machine-code ] || exit "$status"

rm -f "$out/summary.json"
if ! nvidia-smi -L 2>/dev/null | grep '^GPU'; then
	note "there is no GPU: its tests and benchmarks were compiled, and not run"
	exit "$status"
fi
bash "$TOP/tests/gpu/device.sh" || status=1
"$out/device_bench" "$out/summary.json" || status=1
exit "$status"
