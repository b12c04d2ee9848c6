// SPDX-License-Identifier: MIT
/* forge STORY FILE: writes a capture whose every value a test can predict. */
#include <err.h>
#include <math.h>
#include <string.h>

#include <profring/capture.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define LANES 2
#define SECOND 1000000000ULL

/* A kind that nothing in the tools knows. */
struct transfer {
	uint64_t start;
	uint64_t end;
	uint32_t op;
	uint32_t engine;
	int32_t depth;
	float ratio;
	uint16_t shape[2];
	char note[8];
	uint8_t key[4];
};

#define FIELD(member, kind, ...)                                         \
	{                                                                \
		.name = #member, .type = PROF_##kind,                    \
		.offset = offsetof(struct transfer, member), __VA_ARGS__ \
	}

static const struct prof_field transfer_fields[] = {
	FIELD(start, U64, .role = PROF_ROLE_TIME),
	FIELD(end, U64, .role = PROF_ROLE_END),
	FIELD(op, U32, .role = PROF_ROLE_NAME, .names = "op"),
	FIELD(engine, U32, .role = PROF_ROLE_TRACK),
	FIELD(depth, I32, .role = PROF_ROLE_COUNTER, .unit = "slots"),
	FIELD(ratio, F32),
	FIELD(shape, U16, .count = 2),
	FIELD(note, TEXT, .count = 8),
	FIELD(key, BYTES, .count = 4),
};

/* A 32-bit time, and names that no format takes as they are. */
static const struct prof_field tick_fields[] = {
	{ .name = "struct", .type = PROF_U32, .role = PROF_ROLE_TIME },
	{ .name = "a \"b\"", .type = PROF_U8, .offset = 4 },
	{ .name = "a ,b,", .type = PROF_U8, .offset = 5 },
	{ .name = "run", .type = PROF_U16, .offset = 6 },
};

static struct prof_kind kinds[] = {
	{ .name = "dma",
	  .fields = transfer_fields,
	  .nr_fields = COUNT(transfer_fields),
	  .record_size = sizeof(struct transfer),
	  .lanes = LANES,
	  .buffer_size = 4096,
	  .slots = 2,
	  .buffers = 6 },
	{ .name = "tick\"\\\n",
	  .collector = "ticks",
	  .fields = tick_fields,
	  .nr_fields = COUNT(tick_fields),
	  .record_size = 8 },
};

static struct prof_capture_stream stream = {
	.size = sizeof(stream),
	.id = 7,
	.kinds = kinds,
	.nr_kinds = COUNT(kinds),
	.device = "embedded",
	.host = "host",
	.boot_id = "boot",
	.program = "forge",
	.pid = 1,
	.queues = 1,
	.ready_slots = 2,
};

static const char *path;
static struct prof_writer *writer;
static struct prof_counts counts[LANES + 1];
static uint64_t seq[LANES + 1];
static uint64_t run;

static void must(int result)
{
	if (result)
		errx(1, "%s", prof_last_error());
}

static void begin_run(void)
{
	if (!writer) {
		must(prof_writer_open(path, 0, &stream, &writer));
		must(prof_writer_name(writer, "op", 0, "copy"));
	}
	memset(counts, 0, sizeof(counts));
	run++;
	must(prof_writer_run_begin(writer, run, run, 3));
}

static void put(uint32_t lane, const void *records, uint32_t count,
		uint64_t published)
{
	const struct prof_buffer buffer = {
		.records = records,
		.count = count,
		.kind = lane / LANES,
		.core = lane % LANES,
		.run = run,
		.serial = run,
		.seq = seq[lane]++,
		.published = published,
		.dropped = counts[lane].lost[PROF_LOST_NO_BUFFER] +
			   counts[lane].lost[PROF_LOST_RING_FULL],
	};

	counts[lane].delivered += count;
	must(prof_writer_buffer(writer, &buffer));
}

static void put_one(uint32_t lane, uint64_t start, uint64_t end, uint32_t op)
{
	const struct transfer transfer = { .start = start,
					   .end = end,
					   .op = op };

	put(lane, &transfer, 1, start);
}

static void end_run(void)
{
	struct prof_ledger ledger = { .run = run, .serial = run, .kinds = 3 };
	struct prof_counts *sum = &ledger.counts;
	size_t lane, cause;

	for (lane = 0; lane < COUNT(counts); lane++) {
		counts[lane].produced = counts[lane].delivered;
		for (cause = 0; cause < PROF_CAUSES; cause++) {
			counts[lane].produced += counts[lane].lost[cause];
			sum->lost[cause] += counts[lane].lost[cause];
		}
		sum->produced += counts[lane].produced;
		sum->delivered += counts[lane].delivered;
	}
	ledger.verdict = sum->produced == sum->delivered ?
				 PROF_VERDICT_COMPLETE :
				 PROF_VERDICT_LOSSY;
	must(prof_writer_run_end(writer, &ledger, counts));
}

static void fields(void)
{
	const struct transfer transfers[] = {
		{ 0, 250, 0, 3, -4, 0.1F, { 2, 5 }, "12345678", { 1, 0xfe } },
		{ 1000, 1001, 9, 3, 7, NAN, { 0, 0 }, "", { 0 } },
	};
	const uint32_t ticks[] = { 0xfffffff0, 0x00630201, 0x10, 0 };

	begin_run();
	put(1, transfers, 2, 2000);
	put(LANES, ticks, 2, 0x300000020);
	end_run();
}

static void names(void)
{
	static const char *const all[] = { "say \"hi\", \\",
					   "two\nlines\x1b[2J", "</script>",
					   "=1+1", "bad\xff\xc0" };
	size_t i;

	stream.program = "\x1b[2J\xff";
	begin_run();
	for (i = 0; i < COUNT(all); i++) {
		must(prof_writer_name(writer, "op", i, all[i]));
		put_one(0, 10 * i, 10 * i + 5, i);
	}
	end_run();
}

/* Slices on one track that overlap, touch, nest, or come late or backwards. */
static void tangle(void)
{
	static const uint64_t spans[][2] = {
		{ 100, 200 }, { 150, 250 }, { 200, 300 },	 { 120, 130 },
		{ 50, 100 },  { 10, 20 },   { 300, 300 },	 { 300, 410 },
		{ 100, 200 }, { 600, 500 }, { 700, UINT64_MAX },
	};
	size_t i;

	begin_run();
	for (i = 0; i < COUNT(spans); i++)
		put_one(i % LANES, spans[i][0], spans[i][1], 0);
	end_run();
}

static void lossy(void)
{
	begin_run();
	put_one(0, 100, 200, 0);
	seq[0] += 2;
	counts[0].lost[PROF_LOST_UNREADABLE] = 5;
	put_one(0, 700, 800, 0);
	counts[1].lost[PROF_LOST_NO_BUFFER] = 1000;
	end_run();
	begin_run();
	put_one(1, 1000, 1100, 0);
	end_run();
	begin_run();
	put_one(1, 2000, 2100, 0);
	counts[1].lost[PROF_LOST_RING_FULL] = 20;
	put_one(1, 2400, 2500, 0);
	counts[1].lost[PROF_LOST_RING_FULL] = 30;
	end_run();
}

/* A run tells of 20 drops and never ends; the next loses 30 more. */
static void unsure(void)
{
	begin_run();
	counts[0].lost[PROF_LOST_NO_BUFFER] = 20;
	put_one(0, 100, 200, 0);
	begin_run();
	put_one(0, 300, 400, 0);
	counts[0].lost[PROF_LOST_NO_BUFFER] = 30;
	end_run();
}

/* Buffers that a collector held come after their successors, as in a salvage. */
static void held(void)
{
	begin_run();
	seq[0] = 1;
	counts[0].lost[PROF_LOST_NO_BUFFER] = 20;
	put_one(0, 300, 400, 0);
	seq[0] = 0;
	counts[0].lost[PROF_LOST_NO_BUFFER] = 0;
	put_one(0, 100, 200, 0);
	counts[0].lost[PROF_LOST_NO_BUFFER] = 20;
	end_run();
}

/* The producer never declared itself. */
static void runless(void)
{
	begin_run();
	end_run();
	run = 0;
	put_one(0, 100, 200, 0);
}

/* Each run's name comes before its buffer, but once after its beginning. */
static void renames(void)
{
	begin_run();
	put_one(0, 10, 20, 0);
	end_run();
	must(prof_writer_name(writer, "op", 0, "scale"));
	begin_run();
	put_one(0, 30, 40, 0);
	end_run();
	begin_run();
	must(prof_writer_name(writer, "op", 0, "shift"));
	put_one(0, 50, 60, 0);
	end_run();
}

/* One stream has slices that carry a message, the other instants that end it. */
static void messages(bool receives)
{
	static struct prof_field flowing[] = {
		FIELD(start, U64, .role = PROF_ROLE_TIME),
		FIELD(end, U64, .role = PROF_ROLE_END),
		FIELD(op, U32, .role = PROF_ROLE_FLOW),
	};

	kinds[0].fields = flowing;
	kinds[0].nr_fields = COUNT(flowing);
	if (receives) {
		stream.id++;
		kinds[0].name = "arrival";
		flowing[1].role = PROF_ROLE_NONE;
		flowing[2].role = PROF_ROLE_FLOW_END;
	}
	begin_run();
	if (receives) {
		put_one(0, 3000, 0, 7);
		put_one(0, 5000, 0, 7);
		put_one(0, 7000, 0, 0);
	} else {
		put_one(0, 1000, 1500, 7);
		put_one(1, 2000, 2500, 7);
		put_one(0, 4000, 4500, 7);
		put_one(0, 6000, 6500, 0);
	}
	end_run();
}

/* Every second, for 100 seconds, this device acts @lag ns after the second. */
static void drift(uint64_t origin, uint64_t true_hz, uint64_t lag,
		  uint64_t booted_s)
{
	uint64_t second;

	stream.id = origin;
	stream.clock = PROF_CLOCK_DEVICE;
	stream.tick_hz = 50000000;
	begin_run();
	for (second = 0; second <= 100; second++) {
		const struct prof_clock_pair pair = {
			origin + second * true_hz,
			(booted_s + second) * SECOND,
			(1700000000 + second) * SECOND,
		};
		uint64_t start = pair.ticks + lag * true_hz / SECOND;

		if (second % 50 == 0)
			must(prof_writer_clock(writer, &pair));
		put_one(0, start, start + 50, 0);
	}
	end_run();
}

int main(int argc, char **argv)
{
	const char *story = argc == 3 ? argv[1] : "";

	path = argv[argc - 1];
	if (!strcmp(story, "remote"))
		stream.boot_id = "another";
	if (!strcmp(story, "bare"))
		kinds[0].nr_fields = 0;
	if (!strcmp(story, "fields") || !strcmp(story, "bare"))
		fields();
	else if (!strcmp(story, "names"))
		names();
	else if (!strcmp(story, "tangle"))
		tangle();
	else if (!strcmp(story, "lossy"))
		lossy();
	else if (!strcmp(story, "unsure"))
		unsure();
	else if (!strcmp(story, "held"))
		held();
	else if (!strcmp(story, "runless"))
		runless();
	else if (!strcmp(story, "early"))
		drift(1ULL << 40, 50002500, 0, 1000);
	else if (!strcmp(story, "late"))
		drift(12345, 49997500, 2000, 1000);
	else if (!strcmp(story, "renames"))
		renames();
	else if (!strcmp(story, "senders") || !strcmp(story, "receivers"))
		messages(*story == 'r');
	else if (!strcmp(story, "namespace"))
		drift(999, 49997500, 2000, 101000);
	else if (!strcmp(story, "remote"))
		drift(999, 49997500, 2000, 77);
	else
		errx(2, "usage: forge STORY FILE");
	must(prof_writer_close(writer));
	return 0;
}
