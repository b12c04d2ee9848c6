# SPDX-License-Identifier: MIT

.PHONY: check-install check-deb
check-install: all man
	$(call tap,install,300,bash tests/packaging/install.sh)

check-deb: deb guest-6.1
	$(call tap,deb,1800,bash tests/packaging/deb.sh)

CHECKS += check-install
FULL_CHECKS += check-deb
