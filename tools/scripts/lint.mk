# SPDX-License-Identifier: MIT
#
# A file is linted again only when it, its headers or the linters' settings
# have changed.

LINT_TREE := .ci bpf docs kmod lib tests tools uapi
C_PATTERNS := %.c %.h %.cu %.cuh %.cc %.cpp
LINT_ALL := $(sort $(filter $(C_PATTERNS) %.sh %.bash %.py %/jsconfig.json \
	.ci/run tools/vm/guest/%,$(shell find $(LINT_TREE) -type f)))
# Fragments list what needs a header that this machine lacks.
LINT_ALL := $(filter-out $(UNBUILDABLE),$(LINT_ALL))
LINT_KERNEL := $(filter kmod/%,$(LINT_ALL)) $(shell grep -rl --include='*.c' \
	'^.include <linux/module.h>' docs tests tools 2>/dev/null)
LINT_USER := $(filter-out %.bpf.c $(LINT_KERNEL),$(filter %.c,$(LINT_ALL)))

# FILES may name folders too.
LINT_FILES = $(if $(filter lint format,$(MAKECMDGOALS)),$(or $(filter \
	$(FILES) $(addsuffix /%,$(FILES:/=)),$(LINT_ALL)), \
	$(if $(FILES),$(error nothing to lint in $(FILES)),$(LINT_ALL))))

# Findings are kept as the target's content, so that one run shows them all.
define lint
@mkdir -p $(@D)
@tools/scripts/lint.sh $(1) $< >$@.new 2>&1 && : >$@.new || \
	echo '$<: lint failed' >>$@.new
@mv $@.new $@
endef

build/lint/%.out: % .clang-format .clang-tidy .shellcheckrc tools/scripts/lint.sh \
		| build/devtools/ready
	$(call lint)

build/lint/%.checkpatch: % tools/scripts/lint.sh | build/devtools/ready
	$(call lint,--checkpatch)

# $(call checkpatched,FILES): checkpatch's findings for those that it can read.
checkpatched = $(patsubst %,build/lint/%.checkpatch,$(filter %.c %.h,$(1)))

$(LINT_USER:%.c=build/lint/%.c.out): build/lint/%.c.out: build/obj/%.o
$(LINT_KERNEL:%=build/lint/%.out): $(filter kmod/%.h uapi/%.h,$(LINT_ALL)) \
	| build/module/6.1/built
$(foreach config,$(filter %/jsconfig.json,$(LINT_ALL)),$(eval \
	build/lint/$(config).out: $(wildcard $(dir $(config))*.[jt]s)))

build/lint/layers.out: FORCE
	@mkdir -p $(@D)
	@tools/scripts/layers.py >$@ 2>&1 || echo 'the layers do not hold' >>$@

.PHONY: lint format check-lint check-checkpatch
lint: $(LINT_FILES:%=build/lint/%.out) $(call checkpatched,$(LINT_FILES))
lint: build/lint/layers.out ## Run the linters [FILES='FILE|FOLDER...']
	@! grep -h '' $^

format: ## Lay out C code with clang-format [FILES='FILE|FOLDER...']
	$(Q)clang-format -i $(filter $(C_PATTERNS),$(LINT_FILES))

# To save minutes, "make test" has checkpatch read only what runs in a kernel.
check-lint: $(LINT_ALL:%=build/lint/%.out) build/lint/layers.out \
	$(call checkpatched,$(LINT_KERNEL) $(filter bpf/% uapi/%,$(LINT_ALL)))
check-checkpatch: $(call checkpatched,$(LINT_ALL))
check-lint check-checkpatch: check-%:
	$(call tap,$*,--plain 60,sh -c '! grep -h "" "$$@"' - $^)

CHECKS += check-lint
FULL_CHECKS += check-checkpatch
