#!/bin/bash
# SPDX-License-Identifier: MIT
#
# vm-load: profring
# vm-kernels: 6.1 latest debug
# vm-files: /usr/bin/convert /usr/lib/x86_64-linux-gnu/ImageMagick-*/modules-Q16/coders/pnm.*
# shellcheck source=tests/cli/lib.sh
. /in/tap.sh

test_imagemagick_is_recorded_through_the_module_and_makes_the_same_image() {
	local steps=(in.ppm -resize 150% -gaussian-blur 0x1 -rotate 10)

	export MAGICK_CODER_MODULE_PATH=/in OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive
	printf 'P6\n64 64\n255\n' >in.ppm
	head -c $((64 * 64 * 3)) /usr/bin/bash >>in.ppm
	run 0 /in/convert "${steps[@]}" plain.ppm
	run 0 profring record --openmp --device /dev/prof0 -o run.profcap -- \
		/in/convert "${steps[@]}" recorded.ppm
	[ -s plain.ppm ]
	cmp plain.ppm recorded.ppm
	run 0 profring report --check --json run.profcap
	json '.verdict == "complete" and .device == "/dev/prof0"
		and any(.summary[]; .name | startswith("parallel DistortImage+0x"))'
}

run_tests
