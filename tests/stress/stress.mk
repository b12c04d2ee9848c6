# SPDX-License-Identifier: MIT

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
