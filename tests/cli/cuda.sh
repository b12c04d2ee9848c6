#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

need_example() {
	[ -x "$BUILD/bin/profring-cuda" ] || skip "nvcc is not installed"
}

need_gpu() {
	need_example
	nvidia-smi -L 2>/dev/null | grep -q '^GPU' || skip "there is no GPU"
}

test_a_bad_flag_names_itself() {
	need_example
	run 2 profring-cuda --link bus
	contains stderr --link
}

test_a_missing_gpu_is_named() {
	need_example
	CUDA_VISIBLE_DEVICES='' run 1 profring-cuda
	contains stderr 'cannot find a GPU'
}

# Buffers of two records make lanes rotate, and wait for the host.
test_each_block_is_recorded_once_on_either_link() {
	local link size

	need_gpu
	for link in shared copy; do
		for size in 128 4096; do
			run 0 profring-cuda --link "$link" --buffer-size "$size" --runs 2 \
				-o "$link$size.profcap"
			run 0 profring report --check --json "$link$size.profcap"
			json '[.runs[].delivered] == [10000, 10000, 10000, 10000]'
		done
	done
}

run_tests
