// SPDX-License-Identifier: MIT
/* The schemas in TSDL, the language of CTF 1.8. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "output/ctf.h"
#include "output/value.h"

#define IDENTIFIER_SIZE (PROF_MAX_NAME + 2 * NUMBER_SIZE)

static const char types[] =
	"/* CTF 1.8 */\n\n"
	"typealias integer { size = 8; align = 8; signed = false; } := u8;\n"
	"typealias integer { size = 16; align = 8; signed = false; } := u16;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
	"typealias integer { size = 8; align = 8; signed = true; } := i8;\n"
	"typealias integer { size = 16; align = 8; signed = true; } := i16;\n"
	"typealias integer { size = 32; align = 8; signed = true; } := i32;\n"
	"typealias integer { size = 64; align = 8; signed = true; } := i64;\n"
	"typealias integer { size = 8; align = 8; base = 16; } := bytes;\n"
	"typealias floating_point { exp_dig = 8; mant_dig = 24; align = 8; } := f32;\n"
	"typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
	"typealias string { encoding = UTF8; } := text;\n\n"
	"trace {\n"
	"\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n"
	"\tpacket.header := struct {\n"
	"\t\tu32 magic;\n\t\tu32 stream_id;\n\t\tu64 stream_instance_id;\n"
	"\t};\n"
	"};\n\n";

static const char headers[] =
	"typealias integer { size = 64; align = 8; map = clock.host.value; } := ns;\n\n"
	"struct packet_context {\n"
	"\tns timestamp_begin;\n\tns timestamp_end;\n"
	"\tu64 content_size;\n\tu64 packet_size;\n"
	"\tu64 packet_seq_num;\n\tu64 events_discarded;\n"
	"\tu64 run;\n\tu32 stream_index;\n\tu32 lane;\n"
	"};\n\n"
	"struct event_header {\n\tns timestamp;\n};\n";

struct identifiers {
	char used[2 * PROF_MAX_FIELDS][IDENTIFIER_SIZE];
	size_t count;
};

static bool is_used(const struct identifiers *all, const char *name)
{
	size_t i;

	for (i = 0; i < all->count; i++)
		if (!strcmp(all->used[i], name))
			return true;
	return false;
}

/* Readers drop the first underscore, which keeps a name from being a keyword. */
static const char *identifier(struct identifiers *all, const char *name,
			      const char *suffix)
{
	char *text = all->used[all->count], *end = stpcpy(text, "_");
	unsigned int number = 1;

	for (; *name; name++)
		*end++ = isalnum((unsigned char)*name) ? *name : '_';
	end = stpcpy(end, suffix);
	while (!text[1] || is_used(all, text))
		snprintf(end, NUMBER_SIZE, "_%u", ++number);
	all->count++;
	return text;
}

static void put_literal(FILE *out, const char *raw)
{
	char text[3 * PROF_MAX_NAME + NUMBER_SIZE];
	const char *at;

	value_format(text, sizeof(text), value_text(raw, SIZE_MAX));
	putc('"', out);
	for (at = text; *at; at++) {
		if (*at == '"' || *at == '\\')
			putc('\\', out);
		putc(iscntrl((unsigned char)*at) ? '?' : *at, out);
	}
	putc('"', out);
}

static void put_kind(FILE *out, const struct prof_kind *kind, uint32_t class,
		     bool spans)
{
	struct identifiers names;
	uint32_t i;

	names.count = 0;
	fprintf(out,
		"\nstream {\n\tid = %u;\n"
		"\tpacket.context := struct packet_context;\n"
		"\tevent.header := struct event_header;\n};\n\n"
		"event {\n\tid = 0;\n\tstream_id = %u;\n\tname = ",
		class, class);
	put_literal(out, spans ? "span" : kind->name);
	fputs(";\n\tfields := struct {\n", out);
	if (spans)
		fputs(CTF_SPAN_FIELDS, out);
	for (i = 0; !spans && i < kind->nr_fields; i++) {
		const struct prof_field *field = &kind->fields[i];

		fprintf(out, "\t\t%s %s", prof_type_name(field->type),
			identifier(&names, field->name, ""));
		if (field->count > 1 && field->type != PROF_TEXT)
			fprintf(out, "[%u]", field->count);
		fputs(";\n", out);
		if (prof_field_is_named(field))
			fprintf(out, "\t\ttext %s;\n",
				identifier(&names, field->name, "_name"));
	}
	fputs("\t};\n};\n", out);
}

uint64_t ctf_offset(const struct prof_reader *reader)
{
	struct prof_clock_pair anchor;

	if (prof_reader_info(reader)->real_time ||
	    !prof_reader_anchor(reader, &anchor) ||
	    anchor.real_ns < anchor.monotonic_ns ||
	    anchor.real_ns > INT64_MAX / 2)
		return 0;
	return anchor.real_ns - anchor.monotonic_ns;
}

void ctf_metadata(FILE *out, const struct prof_reader *reader, uint32_t verdict)
{
	bool real = prof_reader_info(reader)->real_time;
	const struct prof_capture_stream *stream;
	uint64_t offset = ctf_offset(reader);
	uint32_t i, kind;

	fprintf(out,
		"%senv {\n\ttracer_name = \"profring\";\n\tverdict = \"%s\";\n};\n\n",
		types, prof_verdict_name(verdict));
	fprintf(out,
		"clock {\n\tname = host;\n\tdescription = \"%s\";\n"
		"\tfreq = 1000000000;\n\toffset_s = %" PRIu64
		";\n\toffset = %" PRIu64 ";\n"
		"\tabsolute = %s;\n};\n\n%s",
		real ? "CLOCK_REALTIME" : "CLOCK_MONOTONIC",
		offset / 1000000000, offset % 1000000000,
		real || offset ? "true" : "false", headers);
	for (i = 0; (stream = prof_reader_stream(reader, i)); i++)
		for (kind = 0; kind < stream->nr_kinds; kind++)
			put_kind(out, &stream->kinds[kind], ctf_class(i, kind),
				 kind <= PROF_SPAN_KIND_RECORD &&
					 stream_has_spans(stream));
}
