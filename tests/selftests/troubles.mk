# SPDX-License-Identifier: MIT
#
# The cases go into the guest beside their program. The host's tests use both.

$(O)/selftests/helpers/hung: $(O)/selftests/helpers/troubles.sh
$(O)/selftests/helpers/troubles.sh: tests/selftests/helpers/troubles.sh
	$(Q)install -D -m 644 $< $@

cli-troubles cli-html check-cli/troubles check-cli/html: \
	$(O)/selftests/helpers/hung
