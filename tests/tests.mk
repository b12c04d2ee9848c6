# SPDX-License-Identifier: MIT
#
# Fragments add their targets to CHECKS, or to FULL_CHECKS if they are slow.
# Such a target records each test with $(call tap,...).

.PHONY: test test-full check

test: export SELFTEST_QUICK := 1
test: ## Lint, then run the unit, command, model and guest tests
	@tools/scripts/deps.sh vm test
	@+tests/harness/suite.sh $(CHECKS)

# The soak is the longest, so it starts first, with what it needs already built.
test-full: ## The same, with more guests, packages, fuzzing and the soak
	@tools/scripts/deps.sh vm test deb full
	@+$(MAKE) all
	@+tests/harness/suite.sh soak $(CHECKS) $(FULL_CHECKS)

check: ## Run a part of the tests: SUITES='check-cli check-selftests-6.1'
	@+tests/harness/suite.sh $(or $(SUITES),$(CHECKS))

.PHONY: check-models
check-models:
	$(call tap,models,300,tests/models/run.sh)

CHECKS += check-models

# The stored interface of the last release, which tests/cli/abi.sh holds the
# tree to.

.PHONY: abi-update
abi-update: all ## Store today's interface as the one to keep
	$(Q)tests/abi/describe.sh $(LIB_SO) >build/libprofring.abi
	$(Q)tests/abi/describe.sh $(REPORT_SO) >build/libprofring-report.abi
	$(Q)tests/abi/layout.sh uapi lib/include >build/layout.txt
	$(Q)tests/abi/flags.sh >build/flags.txt
	$(Q)tests/abi/keys.sh >build/keys.txt
	$(Q)mv build/libprofring.abi build/libprofring-report.abi \
		build/layout.txt build/flags.txt build/keys.txt tests/abi

.PHONY: check-release
check-release: guest-6.1 ## Mix the first release's library and module with today's
	$(call tap,release,1200,bash tests/abi/release.sh)

FULL_CHECKS += check-release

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

SOAK_SECONDS ?= 1800

.PHONY: soak check-ping-pong
soak: all ## Random faults, with every ledger checked [SOAK_SECONDS=1800 SEED=]
	$(call tap,soak,$$(($(SOAK_SECONDS) + 300)),env \
		PATH=$(abspath $(O))/bin:"$$PATH" tests/stress/soak.sh $(SOAK_SECONDS))
	@sed -n 's/^# /          /p' "$${RESULTS:-build/results}/soak.log"

# A million in all, over the ten cases.
check-ping-pong: $(O)/tests/test_stream_wakeup
	$(call tap,ping-pong,1800,env CMOCKA_MESSAGE_OUTPUT=TAP PING_PONGS=100000 \
		ONLY='no_wakeup_is_lost*' $<)

FULL_CHECKS += check-ping-pong

SERVICE_PROGRAMS := $(O)/tests/service/load $(O)/tests/service/audit
service_soak = $(call tap,$(1),$$(($(2) + 300)),tests/stress/service/soak.py $(O) $(2))

$(SERVICE_PROGRAMS): private PROF_LDLIBS += -Wl,-rpath,'$$ORIGIN/../../lib'
$(SERVICE_PROGRAMS): $(O)/tests/service/%: $(O)/obj/tests/stress/service/%.o \
		$(LIB_SO)
	$(link)

.PHONY: soak-service check-service
soak-service: all $(SERVICE_PROGRAMS) ## A capped folder, a bad disk and ctl calls [SOAK_SECONDS=1800 SEED=]
	$(call service_soak,soak-service,$(SOAK_SECONDS))
	@sed -n 's/^# /          /p' "$${RESULTS:-build/results}/soak-service.log"

check-service: all $(SERVICE_PROGRAMS)
	$(call service_soak,service,6)

CHECKS += check-service
