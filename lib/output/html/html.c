// SPDX-License-Identifier: MIT
#include "cli.h"
#include "output/html/html.h"

#define EMBED(name, file)                                    \
	__asm__(".pushsection .rodata\n" #name ":\n"         \
		".incbin \"lib/output/html/" file "\"\n" \
		".byte 0\n.popsection")

extern const char page_css[], page_html[], format_js[], lanes_js[], page_js[];

EMBED(page_css, "page.css");
EMBED(page_html, "page.html");
EMBED(format_js, "format.js");
EMBED(lanes_js, "lanes.js");
EMBED(page_js, "page.js");

/* In JSON a '<' can only be in a string, where it may be escaped. */
static int put_escaped(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			fputc(text[i], out);
	}
	return 0;
}

void html_put_json(FILE *out, const json_t *value)
{
	json_dump_callback(value, put_escaped, out,
			   JSON_COMPACT | JSON_ENCODE_ANY);
}

void html_put_data(FILE *out, const char *id, const json_t *value)
{
	fprintf(out, "<script type=\"application/json\" id=\"%s\">", id);
	html_put_json(out, value);
	fputs("</script>\n", out);
}

int html_write(FILE *out, struct input *input, const json_t *report,
	       const uint64_t *only)
{
	int status;

	fprintf(out, "%s<style>\n%s</style>\n", page_html, page_css);
	html_put_data(out, "data-report", report);
	status = html_write_stages(out, input);
	status = status ?: html_write_runs(out, input, only);
	fprintf(out, "<script>\n%s%s%s</script>\n", format_js, lanes_js,
		page_js);
	return status;
}
