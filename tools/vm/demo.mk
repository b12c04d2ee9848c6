# SPDX-License-Identifier: MIT

# The guests are built from Debian 12's packages, with its compiler.
DEMO_DEVICE ?= $(shell bash -c '. tools/scripts/common.sh; is_debian_12 && \
	[ "$$(uname -m)" = x86_64 ] && echo guest || echo embedded')
DEMO_JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j $$(nproc))

.PHONY: demo demo-guest demo-embedded
demo: ## Record the sample through /dev/prof0 in a guest, into build/demo
	@+$(MAKE) demo-$(DEMO_DEVICE)
	@printf '\n%s\n%s\n%s\n' \
		'build/demo/demo.html     the report, for a browser' \
		'build/demo/demo.pftrace  the timeline, for Perfetto' \
		'build/demo/demo.profcap  the capture, for build/bin/profring'

demo-guest:
	@tools/scripts/deps.sh vm
	@+$(MAKE) $(DEMO_JOBS) guest-$(KERNEL)
	@rm -rf build/demo
	@VM_KERNEL=$(KERNEL) VM_RESULTS=build/demo VM_FILES=tools/vm/guest/demo \
		VM_CMD=/in/demo tools/vm/run.sh
	@mv build/demo/out/* build/demo && rmdir build/demo/out

# What is missing may be something that the build can do without.
demo-embedded:
	@tools/scripts/deps.sh build || true
	@+$(MAKE) $(DEMO_JOBS) all
	@rm -rf build/demo && mkdir build/demo
	@PATH="$$PWD/build/bin:$$PATH" env -C build/demo \
		"$$PWD/tools/vm/guest/demo" embedded
	@printf '\n%s\n%s\n' \
		'Left out: the module, /dev/prof0 and the BPF probes, whose guest needs Debian 12' \
		'on x86-64. docs/install.md says how to load the module on this machine.'
