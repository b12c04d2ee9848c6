# SPDX-License-Identifier: MIT

.PHONY: check-install check-deb check-rpm check-secure-boot test-fresh \
	check-hosts test-hosts
check-install: all man
	$(call tap,install,300,bash tests/packaging/install.sh)

check-deb: deb guest-6.1
	$(call tap,deb,1800,bash tests/packaging/deb.sh)

check-rpm: rpm guest-6.1
	$(call tap,rpm,1800,bash tests/packaging/rpm.sh)

check-hosts: all
	$(call tap,hosts,3600,bash tests/packaging/hosts.sh)

test-hosts: ## Build, install and record in a minimal Debian 11 and Debian 13
	@tools/scripts/deps.sh hosts
	@+$(MAKE) check-hosts

check-secure-boot: guest-6.1
	$(call tap,secure-boot,900,bash tests/packaging/secure-boot.sh)

test-fresh: ## As root: make demo and make test in a new Debian 12 [URL= TARGETS=]
	@tools/scripts/deps.sh fresh
	@timeout --foreground 2h tests/packaging/fresh.sh $(or $(TARGETS),demo test)

CHECKS += check-install
FULL_CHECKS += check-deb check-rpm check-hosts check-secure-boot
