// SPDX-License-Identifier: MIT
/*
 * A line is an event and then KEY=VALUE fields, split by tabs. Each is appended
 * with one write, so that many processes can share the file. A line that cannot
 * be written is left out: its reader takes silence for no proof.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "stream/evidence.h"

static void put_word(FILE *line, const char *key, const char *word)
{
	if (!word)
		return;
	fprintf(line, "\t%s=", key);
	for (; *word; word++)
		fputc(*word == '\t' || *word == '\n' ? '?' : *word, line);
}

static void put_count(FILE *line, const char *key, uint64_t count)
{
	if (count == PROF_UNKNOWN)
		put_word(line, key, "unknown");
	else
		fprintf(line, "\t%s=%" PRIu64, key, count);
}

static void put_binary(FILE *line, const char *name)
{
	char *path = realpath(name, NULL);

	put_word(line, "binary", path);
	free(path);
}

static void describe_process(FILE *line, struct prof_stream *stream)
{
	Dl_info library;

	put_binary(line, "/proc/self/exe");
	if (dladdr((void *)describe_process, &library))
		put_binary(line, library.dli_fname);
}

/* What a producer dropped is known only for the runs that have a verdict. */
static uint64_t records_lost(const struct prof_info *info)
{
	uint64_t lost = 0;
	unsigned int cause;

	if (info->runs_begun != info->runs_ended[PROF_VERDICT_LOSSY] +
					info->runs_ended[PROF_VERDICT_COMPLETE])
		return PROF_UNKNOWN;
	for (cause = 0; cause < PROF_CAUSE_SLOTS; cause++)
		lost += info->queues.lost[cause];
	return lost;
}

static void describe_stream(FILE *line, struct prof_stream *stream)
{
	struct prof_info info = { .size = sizeof(info) };

	if (prof_stream_info(stream, &info))
		return;
	put_word(line, "device", info.device);
	put_word(line, "link", prof_link_name(info.link));
	put_word(line, "wait", prof_wait_name(info.wait));
	put_word(line, "mode", prof_mode_name(info.mode));
	put_count(line, "runs", info.runs_begun);
	put_count(line, "buffers", info.queues.delivered_buffers);
	put_count(line, "delivered", info.queues.delivered);
	put_count(line, "lost", records_lost(&info));
	put_count(line, "spins", info.shards.spins);
	put_count(line, "sleeps", info.shards.sleeps);
	put_count(line, "wakeups", info.shards.wakeups);
	put_count(line, "doorbells", info.shards.doorbells);
	put_count(line, "syscalls", info.shards.syscalls);
	put_count(line, "link_ops", info.shards.link_ops);
}

static void append(const char *path, const char *text, size_t length)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0)
		return;
	while (write(fd, text, length) < 0 && errno == EINTR)
		;
	close(fd);
}

static void write_evidence(const char *event, struct prof_stream *stream,
			   void (*describe)(FILE *line,
					    struct prof_stream *stream))
{
	const char *path = secure_getenv("PROFRING_EVIDENCE");
	int saved_errno = errno;
	char *text = NULL;
	size_t length;
	FILE *line;

	line = path ? open_memstream(&text, &length) : NULL;
	if (line) {
		fputs(event, line);
		if (describe)
			describe(line, stream);
		fputc('\n', line);
		if (!fclose(line))
			append(path, text, length);
		free(text);
	}
	errno = saved_errno;
}

/* Lets a program that never opens a stream prove that it did not. */
static __attribute__((constructor)) void prof_evidence_loaded(void)
{
	write_evidence("loaded", NULL, describe_process);
}

void prof_evidence_opened(void)
{
	write_evidence("opened", NULL, NULL);
}

void prof_evidence_closed(struct prof_stream *stream)
{
	write_evidence("closed", stream, describe_stream);
}
