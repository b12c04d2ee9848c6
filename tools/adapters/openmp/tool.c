// SPDX-License-Identifier: MIT
/* The tool that an OpenMP runtime loads by OMP_TOOL_LIBRARIES. */
#include <stdio.h>

#include "notice.h"
#include "openmp/sites.h"
#include "openmp/state.h"
#include "preload/preload.h"

#pragma weak profring_survey_runtimes

bool attach(ompt_function_lookup_t lookup, ompt_callbacks_t event,
	    ompt_callback_t callback)
{
	ompt_set_callback_t set =
		(ompt_set_callback_t)lookup("ompt_set_callback");

	return set && set(event, callback) == ompt_set_always;
}

/* Before a construct that is inside no other. */
void check_loaded_code(void)
{
	struct runtime_survey survey;
	char text[IMPORT_SIZE + 160];
	static bool busy;

	if (!sites_refresh() || !profring_survey_runtimes ||
	    __atomic_exchange_n(&busy, true, __ATOMIC_ACQUIRE))
		return;
	profring_survey_runtimes(&survey);
	__atomic_store_n(&busy, false, __ATOMIC_RELEASE);
	if (survey.libgomp)
		notice_once("OpenMP loops with a static schedule are not recorded in code built by gcc, which inlines them");
	if (!*survey.unserved)
		return;
	snprintf(text, sizeof(text),
		 "code that was loaded late calls %s, for which libomp cannot stand in: do not trust this run's results",
		 survey.unserved);
	notice_once(text);
}

static int initialize(ompt_function_lookup_t lookup, int device,
		      ompt_data_t *data)
{
	sites_init(lookup);
	frames_init();
	if (regions_attach(lookup) && tasks_attach(lookup))
		return 1;
	notice_once("OpenMP is not recorded: the runtime lacks a part of the tool interface");
	return 0;
}

static void finalize(ompt_data_t *data)
{
}

EXPORTED ompt_start_tool_result_t *ompt_start_tool(unsigned int version,
						   const char *runtime);

ompt_start_tool_result_t *ompt_start_tool(unsigned int version,
					  const char *runtime)
{
	static ompt_start_tool_result_t tool = { .initialize = initialize,
						 .finalize = finalize };

	return &tool;
}
