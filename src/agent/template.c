#include "template.h"

#define CONDITION "if "

/* docs/agents.md says what each holds. */
static const char *const names[] = { "arguments",
				     "atl",
				     "cwd",
				     "goal",
				     "headless",
				     "home",
				     "key",
				     "key_end",
				     "key_variable",
				     "login",
				     "mcp",
				     "mcp_names",
				     "message",
				     "model",
				     "resumed",
				     "notice",
				     "own_model",
				     "project_files",
				     "project_text",
				     "provider",
				     "server_args",
				     "server_env",
				     "server_program",
				     "session",
				     "tools",
				     "tree",
				     "unattended",
				     "url",
				     "user_text" };

enum filter { PLAIN, JSON, SHELL, SPACES, FILTERS };

static const char *const filters[FILTERS] = { "", "json", "shell", "spaces" };

/* One "${name|filter}" in a text. */
struct slot {
	const char *start, *end;
	char name[32];
	int filter; /* -1 if the slot is malformed */
};

static bool next_slot(struct slot *out, const char *text)
{
	const char *start = strstr(text, "${");

	if (!start)
		return false;
	const char *name = start + 2, *close = name + strcspn(name, "}"), *bar = name + strcspn(name, "|}");
	atl_autofree char *filter = *bar == '|' ? atl_strndup(bar + 1, (size_t)(close - bar - 1)) : atl_strdup("");

	*out = (struct slot){ .start = start, .end = *close ? close + 1 : close };
	out->filter = *close ? atl_name_index(filter, filters, FILTERS) : -1;
	memcpy(out->name, name, ATL_MIN((size_t)(bar - name), sizeof(out->name) - 1));
	return true;
}

/* A condition's terms are NAME, NAME=TEXT, and either with ! before it. This cuts one up in place. */
static const char *term_name(char *term, const char **wanted)
{
	char *equals = strchr(term, '=');

	*wanted = equals ? equals + 1 : NULL;
	if (equals)
		*equals = '\0';
	return term + (*term == '!');
}

static bool is_condition(const cJSON *item)
{
	return item && item->string && atl_starts_with(item->string, CONDITION);
}

/* In a list, an optional part is an object whose only key is a condition, and holds a list. */
static bool is_optional_part(const cJSON *item)
{
	return cJSON_IsObject(item) && is_condition(item->child) && !item->child->next && cJSON_IsArray(item->child);
}

static void names_in(struct atl_list *out, const char *text, bool condition)
{
	atl_autofree char *terms = condition ? atl_strdup(text + strlen(CONDITION)) : NULL;
	const char *wanted;

	for (char *rest = terms, *term; (term = atl_split(&rest, ' '));)
		atl_list_add(out, term_name(term, &wanted));
	for (struct slot slot; !condition && next_slot(&slot, text); text = slot.end)
		atl_list_take(out, slot.filter < 0 ? atl_strndup(slot.start, (size_t)(slot.end - slot.start))
						   : atl_strdup(slot.name));
}

static void names_of(struct atl_list *out, const cJSON *item)
{
	if (item->string)
		names_in(out, item->string, is_condition(item));
	if (cJSON_IsString(item))
		names_in(out, item->valuestring, false);
}

bool atl_template_check(const cJSON *template, struct atl_error *err)
{
	ATL_AUTO(atl_list) used = { 0 };

	names_of(&used, template);
	atl_each (name, &used) {
		if (atl_name_index(*name, names, ATL_COUNT(names)) < 0) {
			atl_error_set(err, ATL_E_INPUT, "line %d: a template has no value \"%s\"",
				      atl_json_line(template), *name);
			return atl_next(err,
					"docs/agents.md lists the values, and the filters json, shell and spaces.");
		}
	}
	bool may_hold_list = is_optional_part(template) && !template->string;

	atl_json_each (item, template) {
		if (is_condition(item) && !cJSON_IsObject(item) && !may_hold_list)
			return atl_fail(err, ATL_E_INPUT,
					"line %d: \"%s\" must hold an object, or stand alone in a list and hold a list",
					atl_json_line(item), item->string);
		if (!atl_template_check(item, err))
			return false;
	}
	return true;
}

bool atl_template_uses(const cJSON *template, const char *name)
{
	ATL_AUTO(atl_list) used = { 0 };

	atl_json_each (item, template) {
		names_of(&used, item);
		if (atl_template_uses(item, name))
			return true;
	}
	return atl_list_has(&used, name);
}

/* An option is there whether or not its value is joined to it. */
static bool is_word(const char *text, const char *wanted)
{
	return atl_starts_with(text, wanted) && (!text[strlen(wanted)] || text[strlen(wanted)] == '=');
}

static bool has(const cJSON *value, const char *wanted)
{
	if (cJSON_IsString(value))
		return wanted ? is_word(value->valuestring, wanted) : *value->valuestring != '\0';
	atl_json_each (item, value)
		if (!wanted || has(item, wanted))
			return true;
	return !wanted && cJSON_IsTrue(value);
}

static bool holds(const cJSON *condition, const cJSON *values)
{
	atl_autofree char *terms = atl_strdup(condition->string + strlen(CONDITION));

	for (char *rest = terms, *term; (term = atl_split(&rest, ' '));) {
		const char *wanted, *name = term_name(term, &wanted);

		if (has(atl_json_get(values, name), wanted) == (*term == '!'))
			return false;
	}
	return true;
}

static void add_filtered(struct atl_buf *out, const cJSON *value, int filter)
{
	const char *text = value && cJSON_IsString(value) ? value->valuestring : "";

	if (filter == JSON && value) {
		atl_json_print(out, value);
	} else if (filter == JSON) {
		atl_buf_adds(out, "null");
	} else if (filter == SHELL) {
		atl_buf_add_shell_word(out, text);
	} else {
		for (; *text; text++) {
			if (filter == SPACES && *text == ' ')
				atl_buf_addc(out, '\\');
			atl_buf_addc(out, *text);
		}
	}
}

/* `element` stands in for `list`, which may be NULL. */
static char *fill_text(const char *text, const cJSON *values, const cJSON *list, const cJSON *element)
{
	ATL_AUTO(atl_buf) out = { 0 };

	for (struct slot slot; next_slot(&slot, text); text = slot.end) {
		const cJSON *value = atl_json_get(values, slot.name);

		atl_buf_add(&out, text, (size_t)(slot.start - text));
		add_filtered(&out, value == list ? element : value, slot.filter);
	}
	atl_buf_adds(&out, text);
	return atl_buf_detach(&out);
}

static const cJSON *list_named_in(const cJSON *item, const cJSON *values)
{
	const char *text = cJSON_IsString(item) ? item->valuestring : "";

	for (struct slot slot; next_slot(&slot, text); text = slot.end)
		if (slot.filter != JSON && cJSON_IsArray(atl_json_get(values, slot.name)))
			return atl_json_get(values, slot.name);
	return NULL;
}

/* A text that names a list is repeated for each of its elements. */
static void fill_list(cJSON *out, const cJSON *template, const cJSON *values)
{
	atl_json_each (item, template) {
		const cJSON *list = list_named_in(item, values);

		atl_json_each (element, list) {
			atl_autofree char *text = fill_text(item->valuestring, values, list, element);

			atl_json_put_text(out, NULL, text);
		}
		if (!list && !is_optional_part(item))
			atl_json_put(out, NULL, atl_template_fill(item, values));
		else if (!list && holds(item->child, values))
			fill_list(out, item->child, values);
	}
}

/* Objects under the same key are merged, so that an optional part can add to any depth. */
static void fill_object(cJSON *out, const cJSON *template, const cJSON *values)
{
	atl_json_each (item, template) {
		atl_autofree char *key = fill_text(item->string, values, NULL, NULL);
		cJSON *earlier = cJSON_GetObjectItemCaseSensitive(out, key);

		if (is_condition(item) && cJSON_IsObject(item) && holds(item, values))
			fill_object(out, item, values);
		else if (cJSON_IsObject(earlier) && cJSON_IsObject(item))
			fill_object(earlier, item, values);
		else if (!is_condition(item))
			atl_json_put(out, key, atl_template_fill(item, values));
	}
}

/* The list or object that a text stands for, if it is nothing but that name. */
static const cJSON *whole_value(const char *text, const cJSON *values)
{
	struct slot slot;
	const cJSON *value = next_slot(&slot, text) && slot.start == text && !*slot.end && slot.filter == PLAIN
				     ? atl_json_get(values, slot.name)
				     : NULL;

	return cJSON_IsArray(value) || cJSON_IsObject(value) ? value : NULL;
}

cJSON *atl_template_fill(const cJSON *template, const cJSON *values)
{
	atl_autojson *holder = atl_json_array();
	const cJSON *whole = cJSON_IsString(template) ? whole_value(template->valuestring, values) : template;
	atl_autofree char *text = whole || !template ? NULL : fill_text(template->valuestring, values, NULL, NULL);

	if (!template || cJSON_IsObject(template))
		fill_object(atl_json_put(holder, NULL, atl_json_object()), template, values);
	else if (cJSON_IsArray(template))
		fill_list(atl_json_put(holder, NULL, atl_json_array()), template, values);
	else if (whole)
		atl_json_put_copy(holder, NULL, whole);
	else
		atl_json_put_text(holder, NULL, text);
	return cJSON_DetachItemFromArray(holder, 0);
}

void atl_template_words(struct atl_list *out, const cJSON *template, const cJSON *values)
{
	atl_autojson *words = atl_template_fill(template, values);

	atl_json_each (word, words)
		if (cJSON_IsString(word))
			atl_list_add(out, word->valuestring);
}
