# SPDX-License-Identifier: MIT

KILLS_FILES := tests/selftests/salvage.sh tests/selftests/tap.sh \
	$(O)/selftests/helpers/doomed
KILLS_CMD := insmod /modules/profring.ko && insmod /modules/profring_sim.ko && \
	KILLS=100 bash /in/salvage.sh

.PHONY: check-kills
check-kills: guest-6.1 $(KILLS_FILES) ## Salvage 100 killed programs in a guest
	$(call tap,6.1/kills,1200,$(MAKE) -s vm KERNEL=6.1 TIMEOUT=1100 \
		FILES='$(KILLS_FILES)' CMD='$(KILLS_CMD)')

FULL_CHECKS += check-kills
