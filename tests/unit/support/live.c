// SPDX-License-Identifier: MIT
#include "support/live.h"

#include <signal.h>
#include <stdio.h>

#define TEST_SECONDS 100

static const struct prof_field fields[] = {
	PROF_FIELD(struct live_record, number, PROF_U64, PROF_ROLE_NONE),
};

void live_assert_ok(int err, const char *call, const char *file, int line)
{
	char text[1024];

	snprintf(text, sizeof(text), "%s: %d, %s", call, err,
		 err ? prof_last_error() : "");
	_assert_true(!err, text, file, line);
}

void live_assert_refused(int got, int err, const char *text, const char *file,
			 int line)
{
	char why[1024];

	snprintf(why, sizeof(why), "got %d, \"%s\"; wanted %d, \"%s\"", got,
		 prof_last_error(), err, text);
	_assert_true(got == err && strstr(prof_last_error(), text), why, file,
		     line);
}

static void hold(struct live *live, const struct prof_buffer *buffer)
{
	pthread_mutex_lock(&live->lock);
	if (live->holding >> buffer->lane & 1 && live->nr_held < LIVE_HELD) {
		prof_buffer_hold(buffer);
		live->held[live->nr_held] = buffer;
		live->nr_held++;
	}
	pthread_mutex_unlock(&live->lock);
}

static void check_origin(const struct prof_buffer *buffer)
{
	const struct live_record *record = buffer->records;

	must(buffer->count && buffer->lane < LIVE_LANES);
	for (uint32_t i = 0; i < buffer->count; i++)
		must(record[i].run == (uint32_t)buffer->run &&
		     record[i].lane == buffer->lane);
}

static int collect(void *context, const struct prof_buffer *buffer)
{
	const struct live_record *record = buffer->records;
	const uint32_t lane = buffer->lane;
	struct live *live = context;

	if (live->gated >> lane & 1)
		gate_pass(&live->gate);
	check_origin(buffer);
	for (uint32_t i = 0; i < buffer->count; i++) {
		must(record[i].number >= live->next[lane]);
		live->next[lane] = record[i].number + 1;
	}
	if (live->failing >> lane & 1)
		return -ENOSPC;
	live->seen[buffer->run % LIVE_RUNS] += buffer->count;
	if (live->holding >> lane & 1)
		hold(live, buffer);
	return 0;
}

void live_release(struct live *live)
{
	pthread_mutex_lock(&live->lock);
	live->holding = 0;
	pthread_mutex_unlock(&live->lock);
	while (live->nr_held) {
		const struct prof_buffer *buffer = live->held[--live->nr_held];

		check_origin(buffer);
		prof_buffer_release(buffer);
	}
}

static void log_warning(void *context, const char *message)
{
	struct live *live = context;

	pthread_mutex_lock(&live->lock);
	snprintf(live->warning, sizeof(live->warning), "%s", message);
	live->warnings++;
	pthread_mutex_unlock(&live->lock);
}

void live_prepare(void)
{
	cmocka_set_test_filter(getenv("ONLY"));
}

int live_setup(void **state)
{
	const struct live_variant *variant = *state;
	struct live *live = calloc(1, sizeof(*live));

	alarm(TEST_SECONDS);
	live->card.copy = variant->link == PROF_LINK_COPY;
	live->config = (struct prof_config){
		.size = sizeof(live->config),
		.kinds = live->kinds,
		.nr_kinds = 1,
		.flags = PROF_STREAM_NO_ENV,
		.device = "embedded",
		.collect = collect,
		.context = live,
		.queues = 2,
		.shards = 2,
		.link = variant->link,
		.mode = variant->mode,
		.start_index = UINT32_MAX - 5,
		.memory = live->card.copy ? &card_copy_ops : NULL,
		.log = log_warning,
	};
	for (size_t i = 0; i < PROF_MAX_KINDS; i++) {
		static char names[PROF_MAX_KINDS][8];

		snprintf(names[i], sizeof(names[i]), "k%zu", i);
		live->kinds[i] = (struct prof_kind){
			.name = names[i],
			.fields = fields,
			.nr_fields = 1,
			.record_size = sizeof(struct live_record),
			.buffer_size = sizeof(struct prof_buffer_header) +
				       PER_BUFFER * sizeof(struct live_record),
			.slots = 4,
			.policy = PROF_POLICY_BLOCK,
			.budget_ns = 60000 * MS,
		};
	}
	*state = live;
	return 0;
}

int live_teardown(void **state)
{
	struct live *live = *state;

	gate_open(&live->gate);
	gate_open(&live->card.gate);
	live_release(live);
	if (live->loaded)
		live_unload(live);
	if (live->stream) {
		pump_stop(&live->pump);
		must(prof_stream_close(live->stream, PATIENT) != -EBUSY);
	}
	must(!live->card.base);
	free(live);
	return 0;
}

static void ring(void *stream, __u32 shard)
{
	prof_stream_doorbell(stream, shard);
}

static void set_producer_up(struct live *live)
{
	struct prof_producer *producer = &live->producer;
	struct prof_lane *lane = live->lane;

	if (live->card.copy) {
		assert_ok(prof_producer_init(producer, live->card.base,
					     live->card.base));
		producer->doorbell = ring;
		producer->context = live->stream;
	} else {
		assert_ok(prof_stream_producer(live->stream, producer));
	}
	for (uint32_t i = 0; i < live->config.queues; i++)
		assert_ok(prof_queue_init(&live->queue[i], producer, i));
	for (uint32_t kind = 0; kind < live->config.nr_kinds; kind++) {
		int home;

		for (uint32_t core = 0;
		     (home = prof_lane_home(producer, kind, core)) >= 0; core++)
			assert_ok(prof_lane_init(lane++, &live->queue[home],
						 kind, core, 0));
	}
}

struct live *live_open(struct live *live)
{
	live->card.calls[0] = '\0';
	assert_ok(prof_stream_open(&live->config, &live->stream));
	set_producer_up(live);
	if (live->config.mode == PROF_MODE_THREADLESS)
		assert_ok(pump_start(&live->pump, live->stream));
	return live;
}

void live_close(struct live *live)
{
	struct prof_stream *stream = live->stream;

	pump_stop(&live->pump);
	live->stream = NULL;
	assert_ok(prof_stream_close(stream, PATIENT));
}

struct prof_info live_info(struct live *live)
{
	struct prof_info info = { .size = sizeof(info) };

	assert_ok(prof_stream_info(live->stream, &info));
	return info;
}

uint64_t live_head(struct live *live, uint32_t queue)
{
	return (const __u8 *)live->queue[queue].ready.head - live->card.base;
}

uint64_t live_tail(struct live *live, uint32_t queue)
{
	return (const __u8 *)live->queue[queue].ready.words - live->card.base;
}

void live_announce(struct live *live, uint64_t run, uint32_t kinds)
{
	live->attempted[run % LIVE_RUNS] = 0;
	live->seen[run % LIVE_RUNS] = 0;
	assert_ok(prof_run_begin(live->stream, run, kinds));
}

void live_join(struct live *live, uint64_t run)
{
	for (uint32_t i = 0; i < live->config.queues; i++)
		assert_ok(prof_queue_begin(&live->queue[i], run));
}

void live_begin(struct live *live, uint64_t run)
{
	live_announce(live, run, PROF_ALL_KINDS);
	live_join(live, run);
}

void live_end(struct live *live, uint64_t run)
{
	for (uint32_t i = 0; i < live->config.queues; i++)
		assert_ok(prof_queue_end(&live->queue[i], run));
}

uint32_t live_write(struct live *live, uint32_t index, uint32_t records)
{
	struct prof_lane *lane = &live->lane[index];
	const uint32_t run = lane->part.run.id.lo;
	uint32_t taken = 0;

	if (prof_lane_on(lane))
		live->attempted[run % LIVE_RUNS] += records;
	while (records--) {
		struct live_record *record = prof_reserve(lane);

		live->written[index]++;
		if (!record)
			continue;
		*record = (struct live_record){ live->written[index], run,
						index };
		prof_commit(lane);
		taken++;
	}
	return taken;
}

static void *write_flat_out(void *arg)
{
	const struct live_load *load = arg;
	struct live *live = load->live;
	struct prof_queue *queue = &live->queue[load->queue];

	must(!prof_queue_begin(queue, load->run));
	while (live->loaded)
		for (struct prof_lane *lane = queue->lanes; lane;
		     lane = lane->sibling)
			live_write(live, lane->source.lane, PER_BUFFER);
	must(!prof_queue_end(queue, load->run));
	return NULL;
}

void live_load(struct live *live, uint64_t run)
{
	live->loaded = true;
	for (uint32_t i = 0; i < live->config.queues; i++) {
		struct live_load *load = &live->load[i];

		*load = (struct live_load){ .live = live,
					    .queue = i,
					    .run = run };
		must(!pthread_create(&load->thread, NULL, write_flat_out,
				     load));
	}
}

void live_unload(struct live *live)
{
	live->loaded = false;
	for (uint32_t i = 0; i < live->config.queues; i++)
		pthread_join(live->load[i].thread, NULL);
}

void live_check(struct live *live, const struct prof_ledger *ledger,
		enum prof_verdict verdict)
{
	const struct prof_counts *counts = &ledger->counts;
	const uint64_t attempted = live->attempted[ledger->run % LIVE_RUNS];
	uint64_t lost = 0;

	assert_string_equal(prof_verdict_name(ledger->verdict),
			    prof_verdict_name(verdict));
	assert_int_equal(counts->delivered,
			 live->seen[ledger->run % LIVE_RUNS]);
	if (counts->produced != PROF_UNKNOWN)
		assert_int_equal(counts->produced, attempted);
	if (verdict == PROF_VERDICT_UNKNOWN)
		return;
	for (size_t i = 0; i < PROF_CAUSES; i++)
		lost += counts->lost[i];
	assert_int_equal(counts->produced, attempted);
	assert_int_equal(counts->delivered + lost, attempted);
	assert_int_equal(!lost, verdict == PROF_VERDICT_COMPLETE);
	assert_int_equal(ledger->failed_queues, 0);
}

struct prof_ledger live_finish(struct live *live, uint64_t run,
			       enum prof_verdict verdict)
{
	struct prof_ledger ledger;

	assert_ok(prof_run_finish(live->stream, run, PATIENT, &ledger));
	assert_int_equal(ledger.run, run);
	live_check(live, &ledger, verdict);
	return ledger;
}

void live_run(struct live *live, uint64_t run, uint32_t records)
{
	live_begin(live, run);
	for (uint32_t i = 0; i < live->producer.layout->lanes; i++)
		assert_int_equal(live_write(live, i, records), records);
	live_end(live, run);
	live_finish(live, run, PROF_VERDICT_COMPLETE);
}

void live_wedge(struct live *live, uint32_t lane)
{
	gate_shut(&live->gate);
	live->gated = 1ULL << lane;
	assert_int_equal(live_write(live, lane, PER_BUFFER), PER_BUFFER);
	gate_await(&live->gate);
}
