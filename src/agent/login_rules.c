/* What a job may change in a login. A place is a path of keys, such as tokens/id; a * stands for every key. */
#include <math.h>

#include "login_private.h"

enum { LONGEST_TOKEN = 16384 };

struct pairing {
	/* `theirs` is the value at the same place of the other file, or NULL. False ends the search. */
	bool (*visit)(void *context, cJSON *ours, const cJSON *theirs);
	void *context;
};

static bool visit_place(const struct pairing *pairing, const char *place, const cJSON *ours, const cJSON *theirs)
{
	size_t len = strcspn(place, "/");
	atl_autofree char *key = atl_strndup(place, len);

	for (cJSON *item = cJSON_IsObject(ours) ? ours->child : NULL; item; item = item->next) {
		const cJSON *twin = cJSON_IsObject(theirs) ? atl_json_get(theirs, item->string) : NULL;

		if (!atl_streq(key, "*") && !atl_streq(key, item->string))
			continue;
		if (!(place[len] ? visit_place(pairing, place + len + 1, item, twin)
				 : pairing->visit(pairing->context, item, twin)))
			return false;
	}
	return true;
}

static bool visit_all(const struct pairing *pairing, const cJSON *places, const cJSON *ours, const cJSON *theirs)
{
	atl_json_each (place, places)
		if (!visit_place(pairing, place->valuestring, ours, theirs))
			return false;
	return true;
}

static bool add_value(void *context, cJSON *ours, const cJSON *theirs)
{
	(void)theirs;
	if (!cJSON_IsNull(ours)) {
		atl_json_print(context, ours);
		atl_buf_addc(context, '\n');
	}
	return true;
}

struct atl_hex atl_login_tokens(const cJSON *rule, const cJSON *file)
{
	ATL_AUTO(atl_buf) values = { 0 };

	visit_all(&(struct pairing){ add_value, &values }, atl_json_get(rule, "renews"), file, NULL);
	return atl_sha256_hex(atl_buf_text(&values), values.len);
}

cJSON *atl_login_extract(const cJSON *rule, const cJSON *file)
{
	ATL_AUTO(atl_list) keep = { 0 };
	atl_autojson *kept = atl_json_object();

	atl_json_list(&keep, rule, "keep");
	atl_json_each (item, file)
		if (!keep.len || atl_list_has(&keep, item->string))
			atl_json_put_copy(kept, item->string, item);
	return kept->child ? atl_take(&kept) : NULL;
}

/* Some tools expand $NAME or {file:PATH} in a value, or run one that starts with "!". */
static bool is_token(const char *text)
{
	static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/=:";
	size_t len = strlen(text);

	return len && len <= LONGEST_TOKEN && strspn(text, allowed) == len;
}

static bool take_value(void *context, cJSON *ours, const cJSON *theirs)
{
	(void)context;
	if (!theirs || cJSON_Compare(ours, theirs, true))
		return true;
	if (cJSON_IsNumber(ours) && cJSON_IsNumber(theirs) && isfinite(theirs->valuedouble)) {
		cJSON_SetNumberHelper(ours, theirs->valuedouble);
		return true;
	}
	return cJSON_IsString(ours) && cJSON_IsString(theirs) && is_token(theirs->valuestring) &&
	       cJSON_SetValuestring(ours, theirs->valuestring);
}

static bool is_same(void *context, cJSON *ours, const cJSON *theirs)
{
	(void)context;
	return cJSON_Compare(ours, theirs, true) || (!theirs && cJSON_IsNull(ours));
}

cJSON *atl_login_renew(const cJSON *rule, const cJSON *stored, const cJSON *offered)
{
	atl_autojson *renewed = cJSON_Duplicate(stored, true);

	return visit_all(&(struct pairing){ is_same, NULL }, atl_json_get(rule, "account"), stored, offered) &&
			       visit_all(&(struct pairing){ take_value, NULL }, atl_json_get(rule, "renews"), renewed,
					 offered)
		       ? atl_take(&renewed)
		       : NULL;
}

/* Of several, as for a tool with more than one provider, any that has gone back decides. */
static bool weigh(void *context, cJSON *ours, const cJSON *theirs)
{
	int *order = context, here = 0;

	if (!theirs)
		return true;
	if (cJSON_IsNumber(ours) && cJSON_IsNumber(theirs))
		here = (ours->valuedouble > theirs->valuedouble) - (ours->valuedouble < theirs->valuedouble);
	else if (cJSON_IsString(ours) && cJSON_IsString(theirs))
		here = strcmp(ours->valuestring, theirs->valuestring);
	*order = here ? here : *order;
	return here >= 0;
}

int atl_login_compare(const cJSON *rule, const cJSON *a, const cJSON *b)
{
	int order = 0;

	visit_all(&(struct pairing){ weigh, &order }, atl_json_get(rule, "newer"), a, b);
	return order;
}
