# SPDX-License-Identifier: MIT
#
# The rig brings its own probes, so its objects come before the library.

RIG_OBJS := $(call obj,$(addprefix tests/sim/, \
	cache.c link.c owners.c probes.c rig.c))
SIM_OBJS := $(RIG_OBJS) $(call obj,$(addprefix tests/sim/, \
	control.c device.c drains.c faults.c oracle.c record.c search.c world.c))
CORE_OBJS := $(call obj,$(wildcard lib/core/*.c) \
	$(addprefix lib/base/,counts.c error.c fd.c names.c))
SEEDS ?= 1000000

$(O)/obj/tests/sim/%.o: PROF_CPPFLAGS += -Ilib

$(O)/tests/simulate: $(call obj,tests/sim/main.c) $(SIM_OBJS) $(CORE_OBJS)
	$(link)

.PHONY: simulate
simulate: $(O)/tests/simulate ## Run the simulation over many seeds [SEEDS=1000000]
	$< --seeds $(SEEDS)

$(O)/obj/tests/unit/%.o: PROF_CPPFLAGS += -Itests
$(O)/tests/test_simulation: $(SIM_OBJS)
$(addprefix $(O)/tests/test_,core_cut core_drain core_input producer): \
	$(RIG_OBJS) $(call obj,tests/sim/hand.c)

.PHONY: check-planted
check-planted: export BUILD := $(abspath $(O))
check-planted: export RIG := $(abspath $(RIG_OBJS))
check-planted: export SIM := $(abspath $(SIM_OBJS))
check-planted: $(addprefix $(O)/tests/,simulate test_core_cut test_core_drain)
	$(call tap,planted,300,tests/sim/plant.sh)

CHECKS += check-planted
