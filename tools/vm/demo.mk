# SPDX-License-Identifier: MIT

.PHONY: demo
demo: ## Record the sample through /dev/prof0 in a guest, into build/demo
	@tools/scripts/deps.sh vm
	@+$(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j $$(nproc)) guest-$(KERNEL)
	@rm -rf build/demo
	@VM_KERNEL=$(KERNEL) VM_RESULTS=build/demo VM_FILES=tools/vm/guest/demo \
		VM_CMD=/in/demo tools/vm/run.sh
	@mv build/demo/out/* build/demo && rmdir build/demo/out
	@printf '\n%s\n%s\n%s\n' \
		'build/demo/demo.html     the report, for a browser' \
		'build/demo/demo.pftrace  the timeline, for Perfetto' \
		'build/demo/demo.profcap  the capture, for build/bin/profring'
