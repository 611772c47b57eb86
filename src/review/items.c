/* From the items of a task to checks. */
#include "atl/review.h"

static const char *const results[] = { "met", "missed", "open" };

cJSON *atl_check_new(const cJSON *item)
{
	cJSON *check = atl_json_object();

	atl_json_put_text(check, "kind", item->child->string);
	atl_json_put_text(check, "text", item->child->string);
	atl_check_settle(check, ATL_OPEN, NULL, 0, NULL);
	return check;
}

void atl_check_settle(cJSON *check, enum atl_result result, const char *file, int64_t line, const char *detail)
{
	atl_json_put_text(check, "result", results[result]);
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
	(void)check, (void)item, (void)evidence, (void)err;
	return true;
}

void atl_check_ran(cJSON *check, const char *failure, const struct atl_buf *output, int tree, const char *seen_at)
{
	(void)output, (void)tree, (void)seen_at;
	atl_check_settle(check, failure ? ATL_MISSED : ATL_MET, NULL, 0, failure);
}
