// SPDX-License-Identifier: MIT
/* profring doctor: checks what profring needs, and says how to mend it. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <profring/profring.h>

#include "cli.h"
#include "figure.h"
#include "stages/probes.h"

#define CLOCK_DIR "/sys/devices/system/clocksource/clocksource0/"
#define WARNING_SIZE 256
#define SLOW_CLOCK_NS 100
#define CLOCK_READS 200
#define CLOCK_ROUNDS 20

enum {
	OPT_JSON = CLI_LONG_ONLY,
	OPT_STRICT
};

static const struct cli_option options[] = {
	{ "json", OPT_JSON, NULL, "Print one JSON document" },
	{ "strict", OPT_STRICT, NULL, "Exit with 3 after a warning too" },
	{ 0 },
};

enum level {
	OK,
	WARN, /* a feature is missing or slow */
	FAIL, /* recording with the defaults will not work */
};

struct findings {
	json_t *checks; /* null for text */
	enum level worst;
};

static __printf(4, 5) void find(struct findings *findings, const char *check,
				enum level level, const char *fmt, ...)
{
	static const char *const levels[] = { "ok", "warn", "fail" };
	char text[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	if (level > findings->worst)
		findings->worst = level;
	if (findings->checks) {
		json_array_append_new(findings->checks,
				      json_pack("{ssssso}", "name", check,
						"status", levels[level],
						"message",
						prof_text_json(text,
							       SIZE_MAX)));
		return;
	}
	printf("%-4s  %-11s  ", levels[level], check);
	prof_text_print(stdout, text, SIZE_MAX);
	putchar('\n');
}

static void check_module(struct findings *findings,
			 const struct prof_survey *survey)
{
	bool loaded = !access("/sys/module/profring", F_OK);

	if (!loaded)
		find(findings, "module", WARN,
		     "not loaded, so only '--device embedded' works: run 'sudo modprobe profring', or 'make module' and 'sudo insmod' it");
	else if (!prof_survey_device(survey, 0))
		find(findings, "module", WARN,
		     "loaded, but there is no /dev/profN: bind the device's driver, or pass the node into this container");
	else
		find(findings, "module", OK, "loaded");
}

/* Only /dev/prof0 is ever chosen by default. */
static void check_device(struct findings *findings,
			 const struct prof_device_summary *device)
{
	enum level bad = strcmp(device->path, "/dev/prof0") ? WARN : FAIL;

	if (device->error)
		find(findings, "permissions", bad, "%s: %s", device->path,
		     prof_device_trouble(device));
	else if (device->info.protocol != PROF_PROTOCOL_VERSION)
		find(findings, "protocol", bad,
		     "%s speaks version %u and the library %u: install both from one release",
		     device->path, device->info.protocol,
		     PROF_PROTOCOL_VERSION);
	else
		find(findings, "permissions", OK, "%s (%s) can be used",
		     device->path, device->info.provider);
}

static void check_limits(struct findings *findings,
			 const struct prof_ioc_info *info)
{
	char used[FIGURE_SIZE], limit[FIGURE_SIZE];
	bool tight = info->streams >= info->max_streams ||
		     info->bytes >= info->max_bytes / 10 * 9;

	find(findings, "limits", tight ? WARN : OK,
	     "you use %u of %u streams, and %s of %s%s", info->streams,
	     info->max_streams, format_bytes(used, info->bytes),
	     format_bytes(limit, info->max_bytes),
	     tight ? ": close or discard some, or raise the limits in /sys/module/profring/parameters" :
		     "");
}

static void check_devices(struct findings *findings,
			  const struct prof_survey *survey)
{
	const struct prof_device_summary *device, *usable = NULL;
	const struct prof_stream_summary *stream;
	size_t i, orphans = 0;

	check_module(findings, survey);
	for (i = 0; (device = prof_survey_device(survey, i)); i++) {
		check_device(findings, device);
		usable = device->error ? usable : device;
	}
	if (!i)
		find(findings, "permissions", OK, "'embedded' needs none");
	if (usable)
		check_limits(findings, &usable->info);

	for (i = 0; (stream = prof_survey_stream(survey, i)); i++)
		orphans += stream->state == PROF_STATE_ORPHAN &&
			   strcmp(stream->device, "embedded") != 0;
	if (orphans)
		find(findings, "orphans", WARN,
		     "%zu in 'profring list': recover or free them with 'profring salvage'",
		     orphans);
}

static void keep_warning(void *context, const char *message)
{
	snprintf(context, WARNING_SIZE, "%s", message);
}

/* The library knows best, so this opens a stream and sees how it waits. */
static int try_waiting(struct prof_info *info, char *warning)
{
	const struct prof_kind kind = { .name = "doctor", .record_size = 8 };
	const struct prof_config config = {
		.size = sizeof(config),
		.device = "embedded",
		.flags = PROF_STREAM_NO_ENV,
		.kinds = &kind,
		.nr_kinds = 1,
		.log = keep_warning,
		.context = warning,
	};
	struct prof_stream *stream;
	int err = prof_stream_open(&config, &stream);

	if (err)
		return err;
	err = prof_stream_info(stream, info);
	return prof_stream_close(stream, PROF_FOREVER) ?: err;
}

static const char *uring_remedy(const char *warning)
{
	if (strstr(warning, "liburing"))
		return "build it again with liburing's headers installed";
	if (strstr(warning, "multishot"))
		return "use a later kernel";
	return "set the sysctl kernel.io_uring_disabled to 0, and allow io_uring in the seccomp profile";
}

static void check_uring(struct findings *findings)
{
	struct prof_info info = { .size = sizeof(info) };
	char warning[WARNING_SIZE] = "";

	if (try_waiting(&info, warning))
		find(findings, "io_uring", FAIL,
		     "not even an embedded stream works: %s",
		     prof_last_error());
	else if (info.wait == PROF_WAIT_URING)
		find(findings, "io_uring", OK, "drains use a multishot poll");
	else
		find(findings, "io_uring", WARN,
		     "%s; drains need not fall back to poll() if you %s",
		     warning, uring_remedy(warning));
}

static void check_need(struct findings *findings, const char *check,
		       const char *lack, const char *met)
{
	find(findings, check, lack ? WARN : OK, "%s", lack ?: met);
}

static void check_probes(struct findings *findings)
{
	const char *lack = probes_lack_build() ?: probes_lack_kernel();

	check_need(findings, "probes", lack,
		   "this command has the stage probes");
	if (probes_lack_build())
		return;
	check_need(findings, "btf", probes_lack_btf(),
		   "the kernel has BTF, for the stage probes");
	check_need(findings, "bpffs", probes_lack_bpffs(),
		   "mounted on " BPFFS_DIR);
	check_need(findings, "privilege", probes_lack_privilege(),
		   "you may load the stage probes");
}

static void read_clock_file(const char *path, char *text, int size)
{
	FILE *file = fopen(path, "re");
	size_t length;

	if (!file || !fgets(text, size, file))
		snprintf(text, size, "unknown");
	for (length = strlen(text); length && text[length - 1] <= ' ';)
		text[--length] = '\0';
	if (file)
		fclose(file);
}

/* The best of several rounds, since the thread may be preempted in any. */
static unsigned int clock_read_ns(void)
{
	uint64_t best = UINT32_MAX, start, ns;
	struct timespec now;
	int round, i;

	for (round = 0; round < CLOCK_ROUNDS; round++) {
		start = prof_deadline(0);
		for (i = 0; i < CLOCK_READS; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
		ns = (prof_deadline(0) - start) / CLOCK_READS;
		best = ns < best ? ns : best;
	}
	return best;
}

static void check_clock(struct findings *findings)
{
	unsigned int ns = clock_read_ns();
	char source[32], choices[128];

	read_clock_file(CLOCK_DIR "current_clocksource", source,
			sizeof(source));
	read_clock_file(CLOCK_DIR "available_clocksource", choices,
			sizeof(choices));
	if (ns <= SLOW_CLOCK_NS)
		find(findings, "clock", OK, "source %s, %u ns a read", source,
		     ns);
	else
		find(findings, "clock", WARN,
		     "source %s costs %u ns a read, in every timestamp: write a faster one (of: %s) to " CLOCK_DIR
		     "current_clocksource, or see dmesg for why the CPU's counter is not trusted",
		     source, ns, choices);
}

static int run_doctor(int argc, char **argv)
{
	struct findings findings = { 0 };
	bool json = false, strict = false;
	struct prof_survey *survey;
	int key;

	while ((key = cli_next_option(argc, argv)) >= 0) {
		json |= key == OPT_JSON;
		strict |= key == OPT_STRICT;
	}
	cli_no_operands(argc, argv);
	findings.checks = json ? json_array() : NULL;
	if (json && !findings.checks)
		return cli_errno(ENOMEM, "cannot check");

	if (prof_survey_take(&survey)) {
		find(&findings, "streams", WARN, "%s", prof_last_error());
	} else {
		check_devices(&findings, survey);
		prof_survey_free(survey);
	}
	check_uring(&findings);
	check_probes(&findings);
	check_clock(&findings);

	if (json &&
	    cli_print_json(json_pack("{so}", "checks", findings.checks)))
		return CLI_FAILED;
	return findings.worst >= (strict ? WARN : FAIL) ? CLI_CHECK_FAILED :
							  CLI_OK;
}

static const struct cli_command doctor_command = {
	.name = "doctor",
	.summary = "Check this machine, and say how to mend what is missing",
	.usage = "[OPTION]...",
	.details =
		"'warn' is a feature that is missing or slow. 'fail' stops recording with the\n"
		"defaults, and makes the status 3.\n",
	.options = options,
	.run = run_doctor,
};

CLI_COMMAND(doctor_command);
