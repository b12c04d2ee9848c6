// SPDX-License-Identifier: MIT
/*
 * Numbers each distinct name, with no lock and no malloc(). The manager passes
 * new ones to the capture.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/scale.h"
#include "base/thread.h"
#include "spans/internal.h"

/* Threads that race past the limit can overshoot it, but never fill this. */
#define SLOTS (2 * PROF_SPAN_NAMES)
#define ALIGNMENT 8U
/* What is compared of a name that is cut: its text before any split character. */
#define SURELY_KEPT (PROF_MAX_LABEL - PROF_LABEL_MARK - 4)

struct name {
	uint64_t hash; /* of the whole */
	uint64_t length; /* likewise */
	struct name *next_pending;
	uint32_t id;
	uint32_t published;
	char text[];
};

/* Pages that are never touched cost nothing. */
struct table {
	uint32_t count;
	uint64_t used;
	uint32_t publishing; /* names that are no longer pending */
	struct name *pending;
	struct prof_allowance allowance;
	struct name *slots[SLOTS];
	char arena[PROF_SPAN_NAME_BYTES];
};

static struct table *names;

static struct table *make_table(void)
{
	int error = errno;
	struct table *table = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
				   -1, 0);
	struct table *found = NULL;

	if (table != MAP_FAILED && !prof_cas(&names, &found, table))
		munmap(table, sizeof(*table));
	errno = error;
	return prof_get_acquire(&names);
}

static struct name *make_name(struct table *table, const char *text,
			      size_t length, uint64_t hash)
{
	size_t size =
		roundup(sizeof(struct name) + MIN(length, PROF_MAX_LABEL) + 1,
			ALIGNMENT);
	struct name *name;
	uint64_t end;
	uint32_t count;

	if (prof_get(&table->count) >= PROF_SPAN_NAMES)
		return NULL;
	end = prof_add(&table->used, size);
	if (end > sizeof(table->arena))
		return NULL;
	count = prof_add(&table->count, 1);
	if (count > PROF_SPAN_NAMES)
		return NULL;
	name = (struct name *)(table->arena + end - size);
	name->hash = hash;
	name->length = length;
	name->id = PROF_SPAN_NAME_EXCESS + count;
	prof_label_cut(name->text, PROF_MAX_LABEL, text, length);
	return name;
}

/* Waits until the capture has it: the program may crash inside its first span. */
static void announce(struct table *table, struct name *name)
{
	uint64_t now = prof_monotonic();
	uint64_t left =
		prof_allowance_left(&table->allowance, now, PROF_NS_PER_S);
	struct name *top = prof_get(&table->pending);
	int error = errno;

	do
		name->next_pending = top;
	while (!prof_cas(&table->pending, &top, name));
	prof_event_signal(&prof_spans.wake);
	if (left && !prof_on_own_thread()) {
		prof_wait_event(&prof_spans.progress,
				prof_get(&name->published) ||
					prof_get(&prof_spans.epoch) ==
						PROF_EPOCH_CLOSED,
				now + left);
		prof_allowance_spend(&table->allowance, now, PROF_NS_PER_S,
				     prof_monotonic() - now);
	}
	errno = error;
}

uint32_t prof_span_name(const char *text)
{
	struct table *table = prof_get_acquire(&names) ?: make_table();
	struct name *found, *made = NULL;
	size_t length = text ? strlen(text) : 0;
	uint64_t hash;

	if (!length)
		return PROF_SPAN_NAME_MISSING;
	if (!table)
		return PROF_SPAN_NAME_EXCESS;
	hash = XXH3_64bits(text, length);
	for (uint32_t i = hash % SLOTS;; i = (i + 1) % SLOTS) {
		found = prof_get_acquire(&table->slots[i]);
		if (!found) {
			made = made ?: make_name(table, text, length, hash);
			if (!made)
				return PROF_SPAN_NAME_EXCESS;
			if (prof_cas(&table->slots[i], &found, made))
				break;
		}
		if (found->hash == hash && found->length == length &&
		    !memcmp(found->text, text, MIN(length, SURELY_KEPT)))
			return found->id;
	}
	announce(table, made);
	return made->id;
}

uint32_t prof_priv_intern(struct prof_priv_site *site, const char *name)
{
	uint32_t id = prof_span_name(name);
	uint32_t none = 0;

	if (site && !prof_get(&site->id) && prof_cas(&site->id, &none, id))
		prof_set_release(&site->text, name);
	return id;
}

/* A capture that cannot be written says so when it is closed. */
static void publish(uint32_t id, const char *text)
{
	prof_stream_name(prof_spans.stream, PROF_NAMES_SPAN, id, text);
}

bool prof_names_pending(void)
{
	struct table *table = prof_get_acquire(&names);

	return table && prof_get(&table->pending);
}

/* Gives the stream the new names, or to a new stream @all. */
void prof_names_publish(bool all)
{
	struct table *table = prof_get_acquire(&names);
	struct name *name;

	if (all) {
		publish(PROF_SPAN_NAME_MISSING, PROF_SPAN_MISSING_TEXT);
		publish(PROF_SPAN_NAME_EXCESS, PROF_SPAN_EXCESS_TEXT);
	}
	if (!table)
		return;
	prof_swap(&table->publishing, 1);
	for (name = prof_swap(&table->pending, NULL); name;
	     name = name->next_pending) {
		publish(name->id, name->text);
		prof_set(&name->published, 1);
	}
	for (uint32_t i = 0; all && prof_get(&table->count) && i < SLOTS; i++) {
		name = prof_get_acquire(&table->slots[i]);
		if (name)
			publish(name->id, name->text);
	}
	prof_swap(&table->publishing, 0);
	prof_event_signal(&prof_spans.progress);
}

/* Until the manager has passed on every name, or @deadline. */
void prof_names_await(uint64_t deadline)
{
	struct table *table = prof_get_acquire(&names);

	if (table)
		prof_wait_event(&prof_spans.progress,
				!prof_get_acquire(&table->pending) &&
					!prof_get_acquire(&table->publishing),
				deadline);
}
