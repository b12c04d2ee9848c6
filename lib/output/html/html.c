// SPDX-License-Identifier: MIT
/* Puts a page together from its parts, so that it needs no other file. */
#include <stdarg.h>

#include "analysis/diff.h"
#include "output/file.h"
#include "output/html/html.h"
#include "output/text.h"

#define PART(file) ".incbin \"lib/output/html/" file "\"\n"
#define EMBED(name, parts)                                 \
	__asm__(".pushsection .rodata\n" #name ":\n" parts \
		".byte 0\n.popsection")

extern const char head_html[], page_css[], report_html[], diff_html[];
extern const char common_js[], report_js[], diff_js[];

EMBED(head_html, PART("head.html"));
EMBED(page_css, PART("page.css"));
EMBED(report_html, PART("report.html"));
EMBED(diff_html, PART("diff.html"));

/* The scripts share one scope, and the last starts the page. */
/* clang-format off */
EMBED(common_js, PART("format.js") PART("dom.js") PART("address.js") PART("table.js"));
EMBED(diff_js, PART("diff.js"));
EMBED(report_js, PART("unpack.js") PART("runs.js") PART("tracks.js") PART("graph.js")
		 PART("scene.js") PART("timeline.js") PART("input.js") PART("panel.js")
		 PART("chart.js") PART("overview.js") PART("analyses.js") PART("loss.js")
		 PART("report.js"));
/* clang-format on */

void html_begin_data(FILE *out, const char *fmt, ...)
{
	va_list args;

	fputs("<script type=\"application/json\" id=\"data-", out);
	va_start(args, fmt);
	vfprintf(out, fmt, args);
	va_end(args);
	fputs("\">", out);
}

void html_end_data(FILE *out)
{
	fputs("</script>\n", out);
}

int html_put(FILE *out, const char *before, json_t *value)
{
	int err;

	fputs(before, out);
	err = html_put_json(out, value);
	json_decref(value);
	return err;
}

static void write_top(FILE *out, const char *command, const char *body)
{
	fprintf(out, "%s<title>profring %s</title>\n<style>\n%s</style>\n%s",
		head_html, command, page_css, body);
}

static void write_scripts(FILE *out, const char *own)
{
	fprintf(out, "<script>\n%s%s</script>\n", common_js, own);
}

int prof_report_html(const struct prof_report *report,
		     const struct prof_output *output)
{
	struct output page;
	locale_t callers;
	int err;

	if (report->flags & PROF_REPORT_LEDGER)
		return prof_fail(-EINVAL,
				 "the page needs the analyses: leave --ledger out");
	err = output_init(&page, output) ?: output_open(&page, report->reader);
	if (err)
		return err;
	callers = locale_enter();
	write_top(page.file, "report", report_html);
	err = html_write_report(page.file, report);
	write_scripts(page.file, report_js);
	locale_leave(callers);
	return output_close(&page, err);
}

int prof_diff_html(const struct prof_diff *diff,
		   const struct prof_output *output)
{
	struct output page;
	int err = output_init(&page, output);

	err = err ?: output_spare(&page, diff->readers[0]);
	err = err ?: output_open(&page, diff->readers[1]);
	if (err)
		return err;
	write_top(page.file, "diff", diff_html);
	html_begin_data(page.file, "diff");
	err = html_put_json(page.file, diff->document);
	html_end_data(page.file);
	write_scripts(page.file, diff_js);
	return output_close(&page, err);
}
