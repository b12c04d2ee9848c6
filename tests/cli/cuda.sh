#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

need_example() {
	[ -x "$BUILD/bin/profring-cuda" ] || skip "nvcc is not installed"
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

test_the_example_of_spans_names_a_missing_gpu_and_bad_usage() {
	need_example
	CUDA_VISIBLE_DEVICES='' run 1 profring-cuda-spans multiply
	contains stderr 'cannot find a GPU'
	run 2 profring-cuda-spans multiply --deadlock
}

test_marks_keep_to_their_budgets_of_instructions_and_registers() {
	need_example
	command -v nvdisasm || need_conda nvdisasm
	run 0 "$TOP/tests/gpu/check.sh" machine-code
}

test_the_port_keeps_the_rules_of_a_mock_runtime() {
	need_example
	run 0 timeout 120 "$BUILD/gpu/mock_cuda"
}

run_tests
