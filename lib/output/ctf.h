/* SPDX-License-Identifier: MIT */
/* What a CTF trace's metadata declares, and its stream files must match. */
#ifndef PROFRING_EXPORT_CTF_H
#define PROFRING_EXPORT_CTF_H

#include <stdio.h>

#include <profring/capture.h>

#define CTF_MAGIC 0xc1fc1fc1U

/* A packet's header and context. Sizes are in bits. */
struct ctf_packet {
	uint32_t magic;
	uint32_t stream_id;
	uint64_t stream_instance_id;
	uint64_t timestamp_begin;
	uint64_t timestamp_end;
	uint64_t content_size;
	uint64_t packet_size;
	uint64_t packet_seq_num;
	uint64_t events_discarded;
	uint64_t run; /* all ones for none */
	uint32_t stream;
	uint32_t lane;
};

/* Each kind of each stream is a class of CTF stream, with one event. */
static inline uint32_t ctf_class(uint32_t stream, uint32_t kind)
{
	return stream * PROF_MAX_KINDS + kind;
}

/*
 * An event is its time, then each field with no padding. Text ends in a NUL,
 * and a field that has a table of names is followed by its name.
 */
/* Both kinds of a thread's records become events with these fields. */
#define CTF_SPAN_FIELDS                                           \
	"\t\tu32 _pid;\n\t\tu32 _tid;\n\t\ttext _thread_name;\n"  \
	"\t\ttext _type;\n\t\ttext _name;\n\t\ttext _category;\n" \
	"\t\tu64 _id;\n\t\tf64 _value;\n"

void ctf_metadata(FILE *out, const struct prof_reader *reader,
		  uint32_t verdict);

/* From the reader's timeline to real time, or 0 if that is not known. */
uint64_t ctf_offset(const struct prof_reader *reader);

#endif
