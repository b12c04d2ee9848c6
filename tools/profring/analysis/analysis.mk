# SPDX-License-Identifier: MIT

$(O)/tests/test_analysis: $(call obj,$(addprefix tools/profring/, \
	$(addprefix analysis/,analysis.c args.c array.c deps.c graph.c nest.c \
		pmu.c recording.c scopes.c tensor.c timeline.c values.c) \
	html/html.c html/runs.c html/stages.c export/lanes.c export/value.c \
	capture/input.c stages/print.c stages/timing.c \
	cli.c ledger.c parse.c progress.c text.c))
