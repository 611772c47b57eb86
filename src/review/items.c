/* From the items of a task to checks. */
#include "examine.h"

enum { LONGEST_QUOTE = 60, LONGEST_COMMAND = 120 };

static const char *const results[] = { "met", "missed", "open" };

/* The member that says what the item checks. */
static const cJSON *verb_of(const cJSON *item)
{
	return atl_streq(item->child->string, "file") ? item->child->next : item->child;
}

/* On one line, and cut after so many characters. */
static void add_brief(struct atl_buf *out, const char *text, size_t most)
{
	for (size_t count = 0; *text; text++) {
		if ((*text & 0xc0) != 0x80 && ++count > most) {
			atl_buf_adds(out, "...");
			return;
		}
		if (*text == '\n')
			atl_buf_adds(out, "\\n");
		else if (*text != '\r')
			atl_buf_addc(out, *text);
	}
}

static void add_command(struct atl_buf *out, const cJSON *item)
{
	ATL_AUTO(atl_list) words = { 0 };

	atl_json_list(&words, item, "run");
	bool is_line = words.len == 3 && atl_streq(words.at[0], "/bin/sh") && atl_streq(words.at[1], "-c");
	atl_autofree char *line = is_line ? atl_strdup(words.at[2]) : atl_shell_line(&words);

	add_brief(out, atl_trim(line), LONGEST_COMMAND);
}

static void add_text(struct atl_buf *out, const cJSON *item)
{
	const char *kind = verb_of(item)->string, *value = atl_json_text(item, kind);

	if (atl_streq(kind, "run")) {
		add_command(out, item);
	} else if (atl_streq(kind, "judge")) {
		atl_buf_adds(out, value);
	} else if (atl_streq(kind, "exists")) {
		atl_buf_addf(out, "%s exists", value);
	} else if (atl_streq(kind, "deletes")) {
		atl_buf_addf(out, "never deletes %s", value);
	} else if (atl_streq(kind, "new_dependencies")) {
		atl_buf_adds(out, "no new dependencies");
	} else {
		atl_buf_addf(out, "%s %s \"", atl_streq(kind, "adds") ? "never" : atl_json_text(item, "file"), kind);
		add_brief(out, value, LONGEST_QUOTE);
		atl_buf_addc(out, '"');
	}
}

cJSON *atl_check_new(const cJSON *item)
{
	ATL_AUTO(atl_buf) text = { 0 };
	cJSON *check = atl_json_object();

	add_text(&text, item);
	atl_json_put_text(check, "kind", verb_of(item)->string);
	atl_json_put_text(check, "text", atl_buf_text(&text));
	atl_check_settle(check, ATL_OPEN, NULL, 0, NULL);
	return check;
}

void atl_check_settle(cJSON *check, enum atl_result result, const char *file, int64_t line, const char *detail)
{
	atl_json_put_text(check, "result", results[result]);
	cJSON_DeleteItemFromObjectCaseSensitive(check, "file_hex");
	atl_json_put_path(check, "file", file);
	atl_json_put(check, "line", line ? cJSON_CreateNumber((double)line) : cJSON_CreateNull());
	atl_json_put_text(check, "detail", detail);
}

bool atl_check_is(const cJSON *check, enum atl_result result)
{
	return atl_streq(atl_json_text(check, "result"), results[result]);
}

bool atl_check_examine(cJSON *check, const cJSON *item, const struct atl_evidence *evidence, struct atl_error *err)
{
	const cJSON *verb = verb_of(item);
	bool ok = true;

	if (atl_json_get(item, "file"))
		atl_examine_text(check, atl_json_text(item, "file"), verb, evidence->tree);
	else if (atl_streq(verb->string, "exists"))
		atl_examine_exists(check, verb->valuestring, evidence->tree);
	else if (atl_streq(verb->string, "deletes"))
		atl_examine_deletes(check, verb->valuestring, evidence->change);
	else if (atl_streq(verb->string, "adds"))
		ok = atl_examine_adds(check, verb->valuestring, evidence->change, err);
	else if (atl_streq(verb->string, "new_dependencies"))
		ok = atl_examine_dependencies(check, evidence->change, err);
	if (!ok)
		atl_check_settle(check, ATL_OPEN, NULL, 0, "the change could not be read");
	return ok;
}
