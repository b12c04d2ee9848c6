// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "record/flight.h"

/* Without --keep, the folder holds about this many full dumps. */
#define DUMPS_KEPT 16

void flight_check(const struct flight *flight, const struct segments *segments)
{
	if (!flight->bytes && flight->after_ns)
		cli_usage_error("--dump-after is for a flight recorder: add --flight");
	if (flight->every_ns && !flight->after_ns)
		cli_usage_error("--dump-every limits --dump-after: add that");
	if (flight->bytes && segments->rotate)
		cli_usage_error("choose one of --flight and --rotate");
}

static int export(const char *name, uint64_t value, const char *unit)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64 "%s", value, unit);
	return value ? setenv(name, text, 1) : unsetenv(name);
}

int flight_export(const struct flight *flight, const struct segments *segments,
		  const char *folder)
{
	uint64_t keep = segments->keep_bytes ?: DUMPS_KEPT * flight->bytes;

	return export("PROFRING_FLIGHT", flight->bytes, "") ||
	       export("PROFRING_DUMP_AFTER", flight->after_ns, "ns") ||
	       export("PROFRING_DUMP_EVERY", flight->every_ns, "ns") ||
	       export("PROFRING_DUMP_KEEP", flight->bytes ? keep : 0, "") ||
	       (flight->bytes ? setenv("PROFRING_DUMPS", folder, 1) :
				unsetenv("PROFRING_DUMPS"));
}
