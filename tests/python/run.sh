#!/bin/bash
# SPDX-License-Identifier: MIT
#
# run.sh NAME: runs test_NAME.py, with Debian's Python or with conda-forge's.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"

python=/usr/bin/python3
if [[ $1 = @(frames|spark) ]]; then
	skip() {
		echo "1..0 # SKIP $*"
		exit 0
	}
	need_conda frames
	python=$CONDA/env/bin/python3
	export JAVA_HOME=$CONDA/env/lib/jvm
fi

cd "$SCRATCH" || exit
unset "${!PROFRING_@}"
export BUILD PATH=$BUILD/bin:${python%/*}:$PATH PYTHONPATH=$BUILD/python \
	PYTHONDONTWRITEBYTECODE=1 PROFRING_DEVICE=embedded
"$python" "$TOP/tests/python/test_$1.py"
