# SPDX-License-Identifier: MIT
#
# The helper's script goes into the guest beside it. The host's tests use both.

$(O)/selftests/helpers/planted: $(O)/selftests/helpers/planted.sh
$(O)/selftests/helpers/planted.sh: tests/selftests/helpers/planted.sh
	$(Q)install -D -m 644 $< $@

cli-inspect cli-stamps check-cli/inspect check-cli/stamps: \
	$(O)/selftests/helpers/planted
