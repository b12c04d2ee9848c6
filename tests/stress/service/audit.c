// SPDX-License-Identifier: MIT
/*
 * Opens alone each capture that its input names, as "segment PATH" or "other
 * PATH", holds its records against its ledgers, and removes it. Segments come in
 * their order. At the end it prints how many delivered records they held.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <profring/capture.h>

#include "service.h"

/* Each stream's records are delivered in order, so none can come twice. */
struct progress {
	uint64_t run;
	uint64_t next;
	uint64_t delivered;
};

struct audit {
	const char *path;
	struct prof_reader *reader;
	struct progress *progress; /* of the short runs, and of the endless one */
};

static bool is_of(const struct audit *audit, uint32_t stream, const char *kind)
{
	return !strcmp(prof_reader_stream(audit->reader, stream)->kinds->name,
		       kind);
}

static int check_buffer(void *context, uint32_t stream,
			const struct prof_buffer *buffer)
{
	const struct numbered_record *record = buffer->records;
	struct audit *audit = context;
	bool endless = is_of(audit, stream, ENDLESS);
	struct progress *progress = &audit->progress[endless];

	/* An early copy of an unpublished buffer is in no ledger. */
	if (buffer->flags & PROF_BUFFER_SALVAGED ||
	    !(endless || is_of(audit, stream, SHORT)))
		return 0;
	for (uint32_t i = 0; i < buffer->count; i++, record++) {
		if (record->run != buffer->run || record->run < progress->run ||
		    (record->run == progress->run &&
		     record->number < progress->next))
			errx(1,
			     "%s: record %" PRIu64 " of run %" PRIu64
			     " is out of place",
			     audit->path, record->number, record->run);
		progress->run = record->run;
		progress->next = record->number + 1;
	}
	progress->delivered += buffer->count;
	return 0;
}

static int check_run(void *context, const struct prof_capture_run *run,
		     const struct prof_counts *lanes)
{
	const struct prof_ledger *ledger = &run->ledger;
	const struct audit *audit = context;

	if (ledger->verdict == PROF_VERDICT_UNKNOWN &&
	    !(run->flags & PROF_RUN_ENDED))
		return 0;
	if (!balances(ledger) ||
	    (is_of(audit, run->stream, SHORT) &&
	     ledger->counts.produced != short_run_records(ledger->run)))
		errx(1, "%s: run %" PRIu64 " has a false ledger", audit->path,
		     ledger->run);
	return 0;
}

static void check(const char *path, struct progress *progress)
{
	struct audit audit = { .path = path, .progress = progress };
	const struct prof_walk walk = { .size = sizeof(walk),
					.buffer = check_buffer,
					.run = check_run,
					.context = &audit };

	CHECK(prof_reader_open(&path, 1, NULL, &audit.reader));
	if (prof_reader_info(audit.reader)->flaws)
		errx(1, "%s is damaged", path);
	CHECK(prof_reader_walk(audit.reader, &walk));
	prof_reader_close(audit.reader);
	unlink(path);
}

int main(void)
{
	struct progress segments[2] = { { 0 } };
	char line[4200];

	while (fgets(line, sizeof(line), stdin)) {
		struct progress alone[2] = { { 0 } };

		line[strcspn(line, "\n")] = '\0';
		check(line + strcspn(line, " ") + 1,
		      *line == 's' ? segments : alone);
	}
	printf(SHORT " %" PRIu64 "\n" ENDLESS " %" PRIu64 "\n",
	       segments[0].delivered, segments[1].delivered);
	return 0;
}
