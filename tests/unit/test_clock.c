// SPDX-License-Identifier: MIT
/*
 * Times against a model clock: each is within its bound of the truth, or flagged.
 * SEEDS=N tries more, and FIRST_SEED=N begins elsewhere.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <cmocka.h>

#include <profring/read.h>

#include "format/encode.h"
#include "read/clock.h"

#define US 1000ULL
#define MS (1000 * US)
#define SECOND (1000 * MS)
#define PAIR_ERROR (40 * US)
#define MAX_RECORDS 512
#define PER_BUFFER 12

struct record {
	uint64_t start, end;
	uint32_t low_start, low_end, length, number;
};

#define FIELD(member, type, role) \
	PROF_FIELD(struct record, member, PROF_##type, PROF_ROLE_##role)

static const struct prof_field layouts[][2] = {
	{ FIELD(start, U64, TIME), FIELD(end, U64, END) },
	{ FIELD(start, U64, TIME), FIELD(length, U32, DURATION) },
	{ FIELD(end, U64, END), FIELD(length, U32, DURATION) },
	{ FIELD(low_start, U32, TIME), FIELD(low_end, U32, END) },
	{ FIELD(low_start, U32, TIME), FIELD(length, U32, DURATION) },
};

#define WIDE_LAYOUTS 3

enum oddity {
	STEADY,
	HOST, /* CLOCK_MONOTONIC itself */
	MISREAD, /* a pair was read slowly */
	MISSTATED, /* tick_hz is wrong */
	RESTARTS,
	JUMPS, /* either way, as over a suspend */
	UNPAIRED_RESTART, /* after the last pair */
	WRAPS, /* at 32 bits */
	ODDITIES
};

struct truth {
	uint64_t start_ns, end_ns;
	bool bad; /* it must be flagged */
	bool plain; /* it must not be */
};

static struct model {
	uint64_t seed, random;
	enum oddity oddity;
	bool narrow;
	uint64_t now, ticks; /* since the last jump */
	uint64_t jumped_at;
	double hz;
	bool may_jump; /* once between two pairs */
	unsigned int pairs, jumps;
	uint64_t first_pair, last_pair, last_ticks, seq;
	uint64_t bound;
	struct prof_bytes file;
	struct prof_reader *reader;
	struct truth truths[MAX_RECORDS];
	uint32_t count, seen;
} model;

static struct {
	uint64_t right, flagged;
} totals[ODDITIES];

static uint64_t below(uint64_t limit)
{
	uint64_t value = model.random += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return (value ^ value >> 31) % limit;
}

/* Each power of two is as likely as the next. */
static uint64_t about(unsigned int low_bits, unsigned int high_bits)
{
	uint64_t least = 1ULL << (low_bits + below(high_bits - low_bits + 1));

	return least + below(least);
}

static uint64_t counter(void)
{
	uint64_t ticks =
		model.ticks + (uint64_t)((double)(model.now - model.jumped_at) *
					 model.hz / SECOND);

	if (model.oddity == HOST)
		return model.now;
	return model.oddity == WRAPS ? (uint32_t)ticks : ticks;
}

static void put_pair(uint64_t late)
{
	struct prof_clock_pair pair = { counter(), model.now + late, 0 };

	if (model.oddity == UNPAIRED_RESTART && model.jumps)
		return;
	if (model.oddity != HOST)
		pair.monotonic_ns += below(2 * PAIR_ERROR) - PAIR_ERROR;
	for (uint64_t copies = 1 + !below(8); copies--;)
		prof_encode_clock(&model.file, &pair);
	model.first_pair = model.first_pair ?: model.now;
	model.last_pair = model.now;
	model.last_ticks = pair.ticks;
	model.may_jump = true;
	model.pairs++;
}

static void maybe_jump(void)
{
	uint64_t ticks, size = about(30, 45) * model.hz / SECOND;

	if (!model.may_jump || below(6) ||
	    (model.oddity != RESTARTS && model.oddity != JUMPS))
		return;
	/* Events closer than a pair's error have no order. */
	model.now += 2 * PAIR_ERROR;
	ticks = counter();
	if (model.oddity == RESTARTS)
		model.ticks = 1 + below(100);
	else
		model.ticks = below(2) || size > ticks ? ticks + size :
							 ticks - size;
	/* One that is under the pairs' own error passes for that. */
	if (model.oddity == RESTARTS && ticks < model.hz)
		model.ticks = ticks;
	model.jumped_at = model.now;
	model.now += 2 * PAIR_ERROR;
	model.may_jump = false;
	model.jumps += model.ticks != ticks;
}

static void spoil(struct record *record, struct truth *truth, size_t layout)
{
	bool has_end = !layout || layout == 2;

	if (layout >= WIDE_LAYOUTS) {
		/* Just after a restart, tick 0 is a time like any other. */
		if (model.jumps)
			return;
		record->low_start = 0;
	} else if (below(2)) {
		*(has_end ? &record->end : &record->start) =
			below(2) ? UINT64_MAX : 1ULL << 62;
	} else if (model.oddity == HOST || model.oddity == STEADY) {
		*(layout == 2 ? &record->end : &record->start) = 0;
	} else {
		return;
	}
	truth->bad = true;
}

static void put_record(struct record *record, size_t layout, unsigned int pace)
{
	struct truth *truth = &model.truths[model.count];
	uint64_t most = (uint64_t)(0x1p30L * SECOND / model.hz);
	unsigned int jumps;

	model.now += about(8, pace);
	maybe_jump();
	if (!below(5))
		put_pair(0);
	jumps = model.jumps;
	*record =
		(struct record){ .start = counter(), .number = model.count++ };
	truth->start_ns = model.now;
	model.now += about(8, pace) % most;
	truth->end_ns = model.now;
	record->end = counter();
	record->low_start = record->start;
	record->low_end = record->end;
	record->length = record->end - record->start;
	truth->plain = !jumps && !model.narrow && model.oddity <= MISSTATED;
	if (!below(40))
		spoil(record, truth, layout);
}

static void put_run(uint64_t serial, size_t layout, bool crashes)
{
	struct prof_ledger ledger = { .run = serial, .serial = serial };
	struct record records[PER_BUFFER];
	unsigned int pace = 12 + below(20);
	struct prof_buffer_head head;

	prof_encode_run_begin(&model.file, serial, serial, 1, model.now);
	for (uint64_t left = 1 + below(4); left--;) {
		struct prof_buffer buffer = { .records = records,
					      .count = 1 + below(PER_BUFFER),
					      .record_size = sizeof(*records),
					      .run = serial,
					      .serial = serial,
					      .seq = model.seq++ };

		for (uint32_t i = 0; i < buffer.count; i++)
			put_record(&records[i], layout, pace);
		model.now += about(8, pace);
		buffer.published = counter();
		if (crashes && !left) {
			buffer.published = model.last_ticks;
			buffer.flags = PROF_BUFFER_SALVAGED;
		}
		prof_encode_buffer(&head, model.file.id, &buffer);
		prof_bytes_add(&model.file, &head, sizeof(head));
		prof_bytes_add(&model.file, records,
			       prof_records_size(&buffer));
	}
	model.now += about(8, 20);
	prof_encode_run_end(&model.file,
			    crashes ? PROF_FRAME_RUN_TOTALS :
				      PROF_FRAME_RUN_END,
			    &ledger, model.now, &ledger.counts, 1);
}

/* Measurable steps, so that the rate is known before anything is odd. */
static void put_first_pairs(void)
{
	for (int i = 0; i < 4; i++) {
		put_pair(model.oddity == MISREAD && i == 2 ? about(20, 23) : 0);
		model.now += about(29, 30);
	}
}

static void make_capture(void)
{
	static const uint64_t rates[] = { 1000000, 50000000, SECOND,
					  2400 * MS };
	size_t layout = below(sizeof(layouts) / sizeof(*layouts));
	const struct prof_kind kind = { .name = "op",
					.fields = layouts[layout],
					.nr_fields = 2,
					.record_size = sizeof(struct record),
					.lanes = 1 };
	struct prof_capture_stream stream = { .kinds = &kind,
					      .nr_kinds = 1,
					      .clock = PROF_CLOCK_DEVICE,
					      .tick_hz = rates[below(4)] };
	struct prof_file_header header = { .version = PROF_PLAIN_VERSION };
	bool crashes = model.oddity <= MISSTATED && !below(4);

	model.narrow = layout >= WIDE_LAYOUTS;
	model.hz = stream.tick_hz * (1 + (below(200) - 100.0L) / 1e6L);
	if (model.oddity == MISSTATED)
		stream.tick_hz = below(2) ? stream.tick_hz * (2 + below(30)) :
					    stream.tick_hz / (2 + below(30));
	if (model.oddity == HOST) {
		stream.clock = PROF_CLOCK_MONOTONIC;
		stream.tick_hz = SECOND;
		model.hz = SECOND;
	}
	model.now = about(40, 50);
	model.jumped_at = model.now;
	model.ticks = below(3) ? about(20, 50) : 0;
	/* Within one run, no pair and no host time can tell of a restart. */
	if (model.oddity == UNPAIRED_RESTART)
		model.ticks += 3600 * stream.tick_hz;
	memcpy(header.magic, PROF_CAPTURE_MAGIC, sizeof(header.magic));
	header.check = prof_head_check(&header);
	prof_bytes_add(&model.file, &header, sizeof(header));
	prof_encode_stream(&model.file, &stream);
	put_first_pairs();
	for (uint64_t run = 1, runs = 1 + below(5); run <= runs; run++) {
		if (model.oddity == UNPAIRED_RESTART && run == runs) {
			model.ticks = 1;
			model.jumped_at = model.now;
			model.jumps++;
		}
		maybe_jump();
		if (below(2))
			put_pair(0);
		put_run(run, layout, crashes && run == runs);
		if (below(2) && !crashes)
			put_pair(0);
		model.now += about(10, 33);
	}
	if (!crashes)
		put_pair(0);
}

static void check_near(uint32_t number, uint64_t got, uint64_t want)
{
	/* Past the last pair, the error in the measured rate adds up. */
	uint64_t bound =
		model.bound + (want - MIN(want, model.last_pair)) / 4096;

	if (model.jumps)
		bound += (model.now - model.first_pair) / 4096;
	if (MAX(got, want) - MIN(got, want) > bound)
		fail_msg("seed %llu (oddity %d, narrow %d), record %u: %llu, not %llu",
			 (unsigned long long)model.seed, model.oddity,
			 model.narrow, number, (unsigned long long)got,
			 (unsigned long long)want);
}

static int check_buffer(void *context, uint32_t stream,
			const struct prof_buffer *buffer)
{
	const struct record *record = buffer->records;
	struct prof_records records;

	prof_records_start(&records, model.reader, stream, buffer);
	for (uint32_t i = 0; i < buffer->count; i++, model.seen++) {
		const struct truth *truth = &model.truths[record[i].number];
		struct prof_interval time = prof_records_time(&records, i);

		if (truth->bad ? !time.flaw : truth->plain && time.flaw)
			fail_msg("seed %llu (oddity %d), record %u: %s",
				 (unsigned long long)model.seed, model.oddity,
				 record[i].number, time.flaw ?: "not flagged");
		if (!time.estimated && !truth->bad)
			check_near(record[i].number, time.start_ns,
				   truth->start_ns);
		if (!time.flaw)
			check_near(record[i].number, time.end_ns,
				   truth->end_ns);
		totals[model.oddity].right += !time.flaw;
		totals[model.oddity].flagged += time.flaw && !truth->bad;
	}
	return 0;
}

static void try_seed(int fd, uint64_t seed)
{
	const struct prof_walk walk = { sizeof(walk), check_buffer, NULL,
					NULL };
	char path[32];
	const char *name = path;
	uint32_t flags;

	model = (struct model){ .seed = seed,
				.random = seed * 0x2545f4914f6cdd1dULL,
				.oddity = seed % ODDITIES,
				.file = { .id = 1 } };
	make_capture();
	model.bound = model.oddity == HOST ? 0 : 2 * PAIR_ERROR + 4 * US;
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(pwrite(fd, model.file.data, model.file.size, 0),
			 model.file.size);
	prof_bytes_free(&model.file);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(prof_reader_open(&name, 1, NULL, &model.reader), 0);
	flags = prof_reader_stream(model.reader, 0)->flags;
	if (model.oddity <= MISREAD && prof_clock_warning(flags & -flags))
		fail_msg("seed %llu: flags %#x", (unsigned long long)seed,
			 flags);
	/* Jumps as long as the steps between pairs look like a changing rate. */
	if (!model.jumps || !(flags & PROF_CAPTURE_OFF_RATE)) {
		assert_int_equal(prof_reader_walk(model.reader, &walk), 0);
		assert_int_equal(model.seen, model.count);
	} else {
		totals[model.oddity].flagged += model.count;
	}
	prof_reader_close(model.reader);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : otherwise;
}

static void each_time_is_near_the_truth_or_flagged(void **state)
{
	uint64_t first = setting("FIRST_SEED", 0),
		 seeds = setting("SEEDS", 4000);
	int fd = memfd_create("capture", MFD_CLOEXEC);

	for (uint64_t seed = first; seed < first + seeds; seed++)
		try_seed(fd, seed);
	close(fd);
	/* Flagging everything would be no answer. */
	for (int i = 0; seeds >= 1000 && i < ODDITIES; i++) {
		print_message("# oddity %d: %llu right, %llu flagged\n", i,
			      (unsigned long long)totals[i].right,
			      (unsigned long long)totals[i].flagged);
		assert_true(totals[i].right >
			    totals[i].flagged * (i <= MISSTATED ? 10 : 1));
	}
}

/* Of any magnitude. */
static uint64_t any_number(void)
{
	uint64_t bits = (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^
			random();

	return bits >> random() % 64;
}

static void a_line_gives_what_its_curve_does(void **state)
{
	for (uint32_t seed = 0; seed < 4000; seed++) {
		struct prof_curve curve = { 0 };
		struct prof_line line = { 0 };
		uint64_t ticks = 0;

		srandom(seed);
		for (uint32_t i = 0; i < seed % 4; i++)
			assert_true(prof_curve_add(&curve, any_number(),
						   any_number()));
		prof_curve_finish(&curve, any_number() ?: 1);
		for (uint32_t i = 0; i < 100; i++) {
			/* A whole number of steps leaves no remainder. */
			ticks = i % 3 ? ticks + any_number() % 1000 :
				i % 2 ? line.from.ticks +
						line.slope.ticks * (i % 7) :
					any_number();
			assert_int_equal(prof_line_ns(&line, &curve, ticks),
					 prof_curve_ns(&curve, ticks));
		}
		prof_curve_free(&curve);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_time_is_near_the_truth_or_flagged),
		cmocka_unit_test(a_line_gives_what_its_curve_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
