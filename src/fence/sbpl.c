#include "sbpl.h"

/* The compiler refuses a string of about 1,025 bytes, and a rule whose patterns come to 64 KiB. */
enum { LONGEST_STRING = 900, NEW_RULE_AFTER = 12 << 10, LONGEST_FILTER = 48 << 10 };

const char *atl_sbpl_flaw(const char *path)
{
	size_t len = strlen(path), written = len;

	for (size_t at = 0, used; at < len; at += used) {
		int32_t c;

		used = atl_utf8_next(&c, path + at, len - at);
		if (!used)
			return "it is not UTF-8";
		if (c < 0x20 || (c >= 0x7f && c <= 0x9f))
			return "it has a control character in it";
		written += c == '"' || c == '\\';
	}
	return written > LONGEST_STRING ? "it is longer than 900 bytes" : NULL;
}

void atl_sbpl_add_path(struct atl_sbpl *s, struct atl_buf *filter, const char *kind, const char *path)
{
	const char *flaw = atl_sbpl_flaw(path);

	if (flaw && !s->failed) {
		atl_error_set(s->err, ATL_E_INPUT, "a path cannot be written into a Seatbelt profile, as %s: %s", flaw,
			      path);
		atl_error_set_next(s->err, "Rename that folder, or move it to a shorter path.");
		s->failed = true;
	}
	atl_buf_addf(filter, "(%s \"", kind);
	for (const char *c = path; *c; c++) {
		if (*c == '"' || *c == '\\')
			atl_buf_addc(filter, '\\');
		atl_buf_addc(filter, *c);
	}
	atl_buf_adds(filter, "\")");
}

void atl_sbpl_end_rule(struct atl_sbpl *s)
{
	if (s->rule_start)
		atl_buf_adds(s->out, ")\n");
	s->rule_start = 0;
}

void atl_sbpl_comment(struct atl_sbpl *s, const char *text)
{
	atl_sbpl_end_rule(s);
	atl_buf_addf(s->out, "\n; %s\n", text);
}

void atl_sbpl_rule(struct atl_sbpl *s, const char *head)
{
	atl_sbpl_end_rule(s);
	s->head = head;
}

void atl_sbpl_filter(struct atl_sbpl *s, const char *filter)
{
	size_t len = strlen(filter);

	if (len > LONGEST_FILTER && !s->failed) {
		atl_error_set(
			s->err, ATL_E_INPUT,
			"a readable folder holds too many closed paths, or too long ones, for a Seatbelt profile");
		atl_error_set_next(s->err, "Mount just the folders that the job needs.");
		s->failed = true;
	}
	if (s->rule_start && s->out->len + len - s->rule_start > NEW_RULE_AFTER)
		atl_sbpl_end_rule(s);
	if (!s->rule_start) {
		atl_buf_addf(s->out, "(%s", s->head);
		s->rule_start = s->out->len;
	}
	atl_buf_addf(s->out, "\n    %s", filter);
}

void atl_sbpl_path(struct atl_sbpl *s, const char *kind, const char *path)
{
	ATL_AUTO(atl_buf) filter = { 0 };

	atl_sbpl_add_path(s, &filter, kind, path);
	atl_sbpl_filter(s, filter.data);
}
