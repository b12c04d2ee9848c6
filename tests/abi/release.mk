# SPDX-License-Identifier: MIT

.PHONY: check-release
check-release: guest-6.1 ## Mix the first release's library and module with today's
	$(call tap,release,1200,bash tests/abi/release.sh)

FULL_CHECKS += check-release
