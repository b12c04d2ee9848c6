// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "sink/output.h"

struct prof_output {
	struct prof_file *file;
	const struct prof_bytes *description;
};

int prof_output_open(const char *path, uint32_t flags,
		     const struct prof_bytes *description,
		     struct prof_output **out)
{
	struct prof_output *output = calloc(1, sizeof(*output));
	int err;

	if (!output)
		return prof_fail(-ENOMEM, "out of memory opening %s", path);
	output->description = description;
	err = prof_file_open(path, flags, &output->file);
	err = err ?: prof_file_bytes(output->file, description);
	if (err)
		prof_output_cancel(output);
	else
		*out = output;
	return err;
}

const char *prof_output_path(const struct prof_output *output)
{
	return prof_file_path(output->file);
}

bool prof_output_lasts(const struct prof_output *output)
{
	return prof_file_regular(output->file);
}

static int write_together(struct prof_output *output,
			  struct prof_entry *entries, uint32_t count)
{
	struct iovec parts[2 * PROF_MAX_ENTRIES];
	int used = 0, err;

	for (uint32_t i = 0; i < count; i++) {
		parts[used++] = entries[i].part[0];
		if (entries[i].part[1].iov_len)
			parts[used++] = entries[i].part[1];
	}
	err = prof_file_write(output->file, parts, used);
	for (uint32_t i = 0; i < count; i++)
		entries[i].err = err;
	return err;
}

void prof_output_write(struct prof_output *output, struct prof_entry *entries,
		       uint32_t count)
{
	/* A disk that is nearly full may have room for some. */
	if (write_together(output, entries, count) && count > 1 &&
	    prof_output_lasts(output))
		for (uint32_t i = 0; i < count; i++)
			write_together(output, &entries[i], 1);
}

int prof_output_bytes(struct prof_output *output,
		      const struct prof_bytes *chunks)
{
	return prof_file_bytes(output->file, chunks);
}

int prof_output_close(struct prof_output *output, const struct prof_bytes *last)
{
	int err;

	/* The description again, as all is lost without it. */
	prof_file_bytes(output->file, output->description);
	prof_file_bytes(output->file, last);
	err = prof_file_close(output->file);
	free(output);
	return err;
}

void prof_output_cancel(struct prof_output *output)
{
	if (output->file)
		prof_file_cancel(output->file);
	free(output);
}

void prof_output_disown(struct prof_output *output)
{
	prof_file_disown(output->file);
}
