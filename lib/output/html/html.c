// SPDX-License-Identifier: MIT
#include "analysis/analysis.h"
#include "analysis/diff.h"
#include "analysis/report.h"
#include "output/file.h"
#include "output/html/html.h"

#define EMBED(name, file)                                \
	__asm__(".pushsection .rodata\n" #name ":\n"     \
		".incbin \"lib/output/html/" file "\"\n" \
		".byte 0\n.popsection")

extern const char page_css[], page_html[], format_js[], lanes_js[], page_js[];
extern const char diff_html[], diff_js[];

EMBED(page_css, "page.css");
EMBED(page_html, "page.html");
EMBED(format_js, "format.js");
EMBED(lanes_js, "lanes.js");
EMBED(page_js, "page.js");
EMBED(diff_html, "diff.html");
EMBED(diff_js, "diff.js");

/* A whole element, which the page's script finds by @id. */
static int put_data(FILE *out, const char *id, const json_t *value)
{
	int err;

	fprintf(out, "<script type=\"application/json\" id=\"%s\">", id);
	err = html_put_json(out, value);
	fputs("</script>\n", out);
	return err;
}

static int write_page(FILE *out, const struct prof_report *report)
{
	json_t *stages;
	int err = stage_times(report->reader, &stages);

	fprintf(out, "%s<style>\n%s</style>\n", page_html, page_css);
	fputs("<script type=\"application/json\" id=\"data-report\">", out);
	err = err ?: document_write(out, report, true);
	fputs("</script>\n", out);
	err = err ?: put_data(out, "data-stages", stages);
	json_decref(stages);
	err = err ?: html_write_runs(out, report);
	fprintf(out, "<script>\n%s%s%s</script>\n", format_js, lanes_js,
		page_js);
	return err;
}

int prof_report_html(const struct prof_report *report,
		     const struct prof_output *output)
{
	struct output page;
	int err = output_init(&page, output);

	if (report->flags & PROF_REPORT_LEDGER)
		return prof_fail(-EINVAL,
				 "the page needs the analyses: leave --ledger out");
	err = err ?: output_open(&page, report->reader);
	return err ?: output_close(&page, write_page(page.file, report));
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
	fprintf(page.file, "%s<style>\n%s</style>\n", diff_html, page_css);
	err = put_data(page.file, "data-diff", diff->document);
	fprintf(page.file, "<script>\n%s%s</script>\n", format_js, diff_js);
	return output_close(&page, err);
}
