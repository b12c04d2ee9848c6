/* SPDX-License-Identifier: MIT */
/*
 * Capture files: reading them, writing them by hand, and salvage.
 *
 * Calls return 0 or a negative errno; prof_last_error() has the words. Text in
 * a capture is untrusted: it ends in a NUL, but may hold any other byte. An
 * enumeration in a capture may have a later release's value.
 *
 * A structure with a @size can grow at its end: a member that the library does
 * not know must be zero, or the result is -E2BIG. Those that the reader returns
 * can grow at their ends too.
 */
#ifndef PROF_CAPTURE_H
#define PROF_CAPTURE_H

#include <stdbool.h>

#include <profring/schema.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct prof_reader;
struct prof_writer;
struct prof_run_range;

/* What a capture starts with. */
#define PROF_CAPTURE_MAGIC "\x89PROFCAP"

/* The stream describes other streams: it has no runs, and no ledger. */
#define PROF_CAPTURE_AUXILIARY (1U << 0)
/* The reader sets the rest. */
#define PROF_CAPTURE_CLOSED (1U << 8) /* its writer finished */
#define PROF_CAPTURE_SALVAGED (1U << 9) /* its salvage is here, whole */
#define PROF_CAPTURE_UNPAIRED (1U << 10) /* its clock's origin is unknown */
#define PROF_CAPTURE_TRUNCATED (1U << 11) /* its file was, under its writer */
#define PROF_CAPTURE_RENAMED (1U << 16) /* a value has had several names */
/* Of its clock: prof_clock_warning() has these in words. */
#define PROF_CAPTURE_JUMPED (1U << 17)
#define PROF_CAPTURE_WRAPPED (1U << 18)
#define PROF_CAPTURE_OFF_RATE (1U << 19)
#define PROF_CAPTURE_ADRIFT (1U << 20)
#define PROF_CAPTURE_STEPPED (1U << 21)

/* Lanes are numbered through the stream, kind after kind. */
struct prof_capture_stream {
	size_t size; /* of this structure */
	uint64_t id; /* unique within a boot; a writer picks one for 0 */
	const struct prof_kind *kinds; /* without their @queues */
	uint32_t nr_kinds;
	uint32_t flags;
	const char *device;
	uint32_t clock; /* enum prof_clock */
	uint32_t link;
	uint64_t tick_hz; /* a writer takes 0 for 1 GHz */
	uint32_t wait;
	uint32_t mode;
	uint32_t queues;
	uint32_t shards;
	uint32_t ready_slots;
	uint32_t start_index;
	uint64_t keep_bytes;

	/* A writer fills these in where they are zero. */
	const char *host;
	const char *boot_id;
	const char *program;
	uint64_t pid;

	/* The reader's alone. */
	uint64_t unattributed_buffers; /* may be unknown */
	uint64_t missing_runs; /* begun, but not here; unknown without an end */
	uint64_t duplicate_buffers; /* found again, and dropped */
	uint64_t records[PROF_MAX_KINDS]; /* found, of each kind */
	uint32_t lanes;
	uint32_t reserved;
	uint64_t dropped_segments; /* before the first that is here */
	uint64_t dropped_runs; /* that had ended by then; not among the missing */

	/* CLOCK_BOOTTIME less CLOCK_MONOTONIC. A writer fills it in with @boot_id. */
	uint64_t suspended_ns;
	const char *path; /* the reader's alone: the first file that has it */
};

#define PROF_RUN_ENDED (1U << 0) /* the host's own ledger is here */
#define PROF_RUN_SALVAGED (1U << 1) /* salvage found records or totals */
#define PROF_RUN_DAMAGED (1U << 2) /* it was open at a damaged chunk */

struct prof_capture_run {
	uint32_t stream; /* an index */
	uint32_t flags;
	uint64_t begin_ns; /* on the reader's timeline; either may be unknown */
	uint64_t end_ns;
	/* Delivered are the records that these files hold, no more or less. */
	struct prof_ledger ledger;
	/* Its end, or without one its stream's last clock pair; may be unknown. */
	uint64_t last_ns;
};

enum prof_flaw_type {
	PROF_FLAW_DAMAGED, /* bytes that fail their checksum or make no sense */
	PROF_FLAW_TORN, /* the file ends inside a chunk, or before the first */
	PROF_FLAW_STRAY, /* chunks of a stream whose description is lost */
};

/* A part of a file that was skipped. */
struct prof_flaw {
	const char *path;
	uint64_t offset;
	uint64_t size;
	uint32_t type;
};

#define PROF_MAX_FLAWS 1000U /* that are listed; all are counted */

struct prof_reader_options {
	size_t size; /* of this structure */
	/* Called now and then with bytes read, in opening and in each walk. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
	/* Unless 0: most runs past so many count only in prof_reader_outcome(). */
	size_t max_runs;
	/*
	 * All that will be asked for, or zero. Other buffers of a large capture may
	 * then be PROF_BUFFER_SKIPPED. Times count from prof_reader_extent()'s first.
	 */
	const struct prof_run_range *runs; /* needed only while it opens */
	size_t nr_runs;
	uint64_t from_ns, to_ns;
	/* Asked as often as @progress. Non-zero fails the call with -ECANCELED. */
	int (*stop)(void *context);
};

struct prof_capture_info {
	size_t streams;
	size_t runs;
	uint64_t flaws;
	/* Nothing was skipped that could hide a run or a record. */
	bool intact;
	/* The streams have several monotonic clocks, so the timeline is real time. */
	bool real_time;
	uint64_t skipped_buffers; /* counted by their heads, and not checked */
	size_t flaw_warnings; /* the first so many warnings tell of @flaws */
};

/*
 * Reads and checks the files, and merges what they hold. Damage is no error,
 * but a file that is no capture is -EBADMSG and a newer one -EPROTONOSUPPORT.
 * A folder stands for its *.profcap, and - for standard input unless a file has
 * that name. @options may be null. What a reader returns is valid until it is closed.
 */
int prof_reader_open(const char *const *paths, size_t nr_paths,
		     const struct prof_reader_options *options,
		     struct prof_reader **out);
void prof_reader_close(struct prof_reader *reader);

const struct prof_capture_info *
prof_reader_info(const struct prof_reader *reader);

/* Each returns null past the last. Runs are by stream, in the order begun. */
const struct prof_capture_stream *
prof_reader_stream(const struct prof_reader *reader, size_t index);
const struct prof_capture_run *prof_reader_run(const struct prof_reader *reader,
					       size_t index);
const struct prof_flaw *prof_reader_flaw(const struct prof_reader *reader,
					 size_t index);
const char *prof_reader_path(const struct prof_reader *reader, size_t index);
/* What is amiss with the files or their clocks, in words that quote their paths. */
const char *prof_reader_warning(const struct prof_reader *reader, size_t index);

/* The last name that @value was given in @table, or null. */
const char *prof_reader_name(const struct prof_reader *reader, uint32_t stream,
			     const char *table, uint64_t value);

/*
 * Puts ticks on the one timeline of all streams: CLOCK_MONOTONIC, or real time.
 * The result is clamped to the range of a non-negative int64_t. It is not
 * checked, and may be wrong if the clock is odd: prof_records_time() tells.
 */
uint64_t prof_reader_ns(const struct prof_reader *reader, uint32_t stream,
			uint64_t ticks);

/* Beside PROF_BUFFER_NO_RUN. Its queue is 0, and its time too early. */
#define PROF_BUFFER_SALVAGED (1U << 8)
/* With that: a live stream read it unpublished, and its time is when. */
#define PROF_BUFFER_PARTIAL (1U << 9)
/* The reader's options left its records unread, and its count is given as 0. */
#define PROF_BUFFER_SKIPPED (1U << 16)

/*
 * Either callback may be null. A non-zero result ends the walk. A buffer and its
 * records, which are aligned to 16 bytes, are valid until its callback returns.
 */
struct prof_walk {
	size_t size; /* of this structure */
	/*
	 * Each buffer once, in file order; salvaged ones last, by lane. But a
	 * PROF_BUFFER_PARTIAL one comes before its lane's later buffers.
	 */
	int (*buffer)(void *context, uint32_t stream,
		      const struct prof_buffer *buffer);
	/* Each run once, after its last buffer, with counts for every lane. */
	int (*run)(void *context, const struct prof_capture_run *run,
		   const struct prof_counts *lanes);
	void *context;
};

/* Returns what ended it. Any number of walks may be made, or nested. */
int prof_reader_walk(const struct prof_reader *reader,
		     const struct prof_walk *walk);

#define PROF_WRITER_OVERWRITE (1U << 0)
#define PROF_WRITER_APPEND (1U << 1) /* to the capture or the folder there */

/*
 * Writes one stream to a capture, with no transport: for converters and tools.
 * A kind needs its name, fields and record size, and has one lane by default.
 * -EEXIST without a flag, and -EBUSY while another writer has the file. A writer
 * is for one thread at a time. It cuts a value's name to PROF_MAX_LABEL bytes,
 * with a mark, and all other text to PROF_MAX_NAME.
 */
int prof_writer_open(const char *path, uint32_t flags,
		     const struct prof_capture_stream *stream,
		     struct prof_writer **out);
int prof_writer_name(struct prof_writer *writer, const char *table,
		     uint64_t value, const char *name);
int prof_writer_clock(struct prof_writer *writer,
		      const struct prof_clock_pair *pair);
int prof_writer_run_begin(struct prof_writer *writer, uint64_t run,
			  uint64_t serial, uint32_t kinds);

/*
 * At most 4 MiB of records. @lane and @record_size follow from @kind and @core.
 * @seq must not repeat in a lane. A @serial of 0 means no run.
 */
int prof_writer_buffer(struct prof_writer *writer,
		       const struct prof_buffer *buffer);

/* @lanes has an entry for each lane of the stream. */
int prof_writer_run_end(struct prof_writer *writer,
			const struct prof_ledger *ledger,
			const struct prof_counts *lanes);

/* Frees the writer, and returns the first error that writing ever had. */
int prof_writer_close(struct prof_writer *writer);

/* The owner has died this moment, so its unfinished runs lasted until now. */
#define PROF_SALVAGE_JUST_DIED (1U << 8)

/*
 * Makes a folder ready for streams' segments. Those that it has are -EEXIST, or
 * with a writer's flag are removed or kept. Of those kept the oldest go, as far
 * as they are finished, until the rest fit in @bytes, unless that is 0.
 */
int prof_segments_prepare(const char *folder, uint32_t flags, uint64_t bytes);

struct prof_salvage_request {
	size_t size; /* of this structure */
	int fd; /* maps the memory of a stream whose owner is gone */
	uint32_t flags; /* PROF_WRITER_ and PROF_SALVAGE_ */
	const char *output;

	/* Results. */
	uint64_t id;
	uint64_t buffers;
	uint64_t records;
	uint64_t runs; /* that were open */
};

/* Saves every committed record that the stream's owner had not finished. */
int prof_salvage(struct prof_salvage_request *request);

/*
 * For a parent that salvages, as `profring record` does. This variable names a
 * SOCK_SEQPACKET socket. A stream that takes its output from the environment
 * connects and sends a greeting, which can grow at its end. With it comes a
 * descriptor for prof_salvage(), if the stream is embedded and can be salvaged.
 * When it closes it sends one byte: 0, the errno that spoiled its capture, or
 * ECANCELED if it never opened. A bare hang-up asks for salvage.
 */
#define PROF_PARENT_ENV "PROFRING_PARENT"

struct prof_greeting {
	uint64_t id;
	char device[256];
	char output[4096]; /* an absolute path */
};

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_CAPTURE_H */
