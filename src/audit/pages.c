#include "pages.h"

#include <inttypes.h>

enum { TIME, TYPE, JOB, TASK, CLIENT, ACTOR, SUMMARY, HASH };

static void cells_of(struct atl_list *out, const struct atl_line *line)
{
	const cJSON *entry = line->entry;

	atl_list_add(out, atl_json_text(entry, "ts"));
	atl_list_add(out, atl_json_text(entry, "type"));
	atl_list_add(out, atl_json_text(atl_json_get(entry, "body"), "job"));
	atl_list_add(out, atl_json_text(entry, "task"));
	atl_list_add(out, atl_json_text(entry, "client"));
	atl_list_add(out, atl_json_text(entry, "actor"));
	atl_list_take(out, atl_entry_summary(entry));
	atl_list_add(out, atl_hash_hex(&line->hash).text);
}

/* The BOM tells a spreadsheet that this is UTF-8. */
void atl_csv_head(struct atl_buf *out)
{
	atl_buf_adds(out, "\xef\xbb\xbf"
			  "seq,ts,type,job,task,client,actor,summary,hash\r\n");
}

void atl_csv_row(struct atl_buf *out, const struct atl_line *line)
{
	ATL_AUTO(atl_list) cells = { 0 };

	cells_of(&cells, line);
	atl_buf_addf(out, "%" PRId64, atl_json_int(line->entry, "seq"));
	atl_each (cell, &cells) {
		atl_buf_addc(out, ',');
		atl_buf_add_cell(out, *cell);
	}
	atl_buf_adds(out, "\r\n");
}

void atl_html_head(struct atl_buf *out, const struct atl_checkpoint *checkpoint)
{
	atl_buf_adds(
		out,
		"<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
		"'unsafe-inline'\">\n"
		"<title>atl record</title>\n<style>\n"
		"body { font: 15px/1.5 system-ui, sans-serif; margin: 2rem auto; max-width: 70rem; padding: 0 1rem }\n"
		"table { border-collapse: collapse; width: 100% }\n"
		"th, td { border-bottom: 1px solid #ccc; padding: .3rem .6rem; text-align: left; vertical-align: top "
		"}\n"
		"td:not(:last-child) { white-space: nowrap }\n"
		"</style>\n<h1>Record of work</h1>\n<p>Ledger <code>");
	atl_buf_add_html(out, checkpoint->origin);
	atl_buf_addf(out,
		     "</code>, %" PRIu64
		     " entries. This page is for reading, and proves nothing by itself. To check the "
		     "record, get the owner's public key by another route and run <code>python3 recordcheck.py . --key "
		     "KEY</code> in "
		     "this folder.</p>\n<table>\n"
		     "<tr><th>Entry<th>Time (UTC)<th>What<th>Job<th>Task<th>Details\n",
		     checkpoint->size);
}

void atl_html_row(struct atl_buf *out, const struct atl_line *line)
{
	static const int shown[] = { TIME, TYPE, JOB, TASK, SUMMARY };
	ATL_AUTO(atl_list) cells = { 0 };

	cells_of(&cells, line);
	atl_buf_addf(out, "<tr><td>%" PRId64, atl_json_int(line->entry, "seq"));
	for (size_t i = 0; i < ATL_COUNT(shown); i++) {
		atl_buf_adds(out, "<td>");
		atl_buf_add_html(out, cells.at[shown[i]]);
	}
	atl_buf_addc(out, '\n');
}

void atl_html_foot(struct atl_buf *out)
{
	atl_buf_adds(out, "</table>\n</html>\n");
}
