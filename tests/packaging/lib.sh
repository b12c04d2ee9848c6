# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# shellcheck source=tests/cli/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cli/lib.sh"

# newcomer_kit DIR: use.sh, the README's program as readme.c, and the example
# driver.
newcomer_kit() {
	mkdir -p "$1"
	awk -v dir="$1" -f "$TOP/tests/harness/examples.awk" "$TOP/README.md" \
		"$TOP/docs/providers.md"
	mv "$(grep -l '^int main(' "$1"/README_*.c | sed -n 1p)" "$1/readme.c"
	cp "$TOP/tests/packaging/use.sh" "$1"
}
