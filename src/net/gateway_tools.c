/*
 * Finds what a request would have the provider run or fetch, which would be a way round the job's grants. A tool that
 * is not known to run in the agent counts as the provider's.
 */
#include <ctype.h>
#include <strings.h>

#include "meter.h"

enum { MAX_NAME = 64, MOST_NAMES = 100 };

struct search {
	struct atl_list *found;
	enum atl_model_dialect dialect;
};

static const char *const harmless[] = {
	"function",    "custom",      "namespace",    "function_declarations",	"bash",
	"text_editor", "computer",    "computer_use", "computer_use_preview",	"memory",
	"local_shell", "apply_patch", "tool_search",  "tool_search_tool_regex", "tool_search_tool_bm25",
};

struct alias {
	const char *name, *grant;
};

/* One grant covers the same tool in every dialect. */
static const struct alias tool_aliases[] = {
	{ "web_search_preview", "web_search" },
	{ "google_search", "web_search" },
	{ "google_search_retrieval", "web_search" },
	{ "url_context", "web_fetch" },
	{ "mcp_toolset", "mcp" },
	{ "mcp_servers", "mcp" },
	{ "code_interpreter", "code_execution" },
	{ "shell", "code_execution" },
};

/* Keys of the request itself that turn a tool on. A stored prompt brings its own tools. */
static const struct alias switches[] = {
	{ "mcp_servers", "mcp" },
	{ "web_search_options", "web_search" },
	{ "search_parameters", "web_search" },
	{ "enable_search", "web_search" },
	{ "plugins", "plugins" },
	{ "data_sources", "data_sources" },
	{ "prompt", "stored_prompt" },
};

/* Schemas, and a tool's arguments and results, may hold any keys, and providers fetch nothing from them. */
static const char *const opaque[] = {
	"input_schema", "input_examples",  "output_schema",	   "parameters", "parameters_json_schema",
	"schema",	"response_schema", "response_json_schema", "response",	 "args",
	"arguments",	"metadata"
};

static const char *const links[] = { "image_url", "file_url", "video_url", "audio_url", "file_uri" };

static bool is_any_of(const cJSON *member, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (atl_field_is(member, names[i]))
			return true;
	return false;
}

static void add(const struct search *s, const char *name)
{
	/* More than a task can grant, so one of them is refused. */
	if (s->found->len < MOST_NAMES)
		atl_list_add_once(s->found, name);
}

/* googleSearch becomes google_search, and web_search_20250305 becomes web_search. */
static char *plain_name(const char *type)
{
	struct atl_buf name = { 0 };

	for (const char *c = type; *c && name.len < MAX_NAME; c++) {
		if (isupper((unsigned char)*c) && c > type)
			atl_buf_addc(&name, '_');
		atl_buf_addc(&name, (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_'));
	}
	for (size_t i = 0; i < name.len; i++)
		if (atl_starts_with(name.data + i, "_20") && !name.data[i + strspn(name.data + i, "_0123456789")])
			atl_buf_cut(&name, i);
	if (!name.len)
		atl_buf_adds(&name, "unknown");
	return atl_buf_detach(&name);
}

static void add_type(const struct search *s, const char *type)
{
	atl_autofree char *name = plain_name(type);
	const char *grant = name;

	for (size_t i = 0; i < ATL_COUNT(tool_aliases); i++)
		if (atl_streq(name, tool_aliases[i].name))
			grant = tool_aliases[i].grant;
	if (atl_name_index(name, harmless, ATL_COUNT(harmless)) < 0)
		add(s, grant);
}

static bool has_type(const cJSON *object, const char *type)
{
	atl_json_each (member, object)
		if (atl_field_is(member, "type") && cJSON_IsString(member) && !strcasecmp(member->valuestring, type))
			return true;
	return false;
}

static bool is_local_shell(const cJSON *tool)
{
	return atl_streq(atl_json_text(tool, "type"), "shell") &&
	       atl_streq(atl_json_text(atl_json_get(tool, "environment"), "type"), "local");
}

/* Gemini names a tool by its key, and the others by its type. */
static void look_at_tool(const struct search *s, const cJSON *tool)
{
	if (!cJSON_IsObject(tool)) {
		if (!cJSON_IsNull(tool))
			add(s, "unknown");
		return;
	}
	atl_json_each (member, tool) {
		if (cJSON_IsNull(member))
			continue;
		if (s->dialect == ATL_GEMINI || atl_field_is(member, "google_search") ||
		    atl_field_is(member, "url_context"))
			add_type(s, member->string);
		else if (atl_field_is(member, "type") && !(is_local_shell(tool) && atl_streq(member->string, "type")))
			add_type(s, cJSON_IsString(member) ? member->valuestring : "");
	}
}

static bool is_link(const cJSON *value)
{
	if (cJSON_IsString(value))
		return *value->valuestring && strncasecmp(value->valuestring, "data:", 5) != 0;
	atl_json_each (member, value)
		if ((!member->string || atl_field_is(member, "url")) && is_link(member))
			return true;
	return false;
}

static bool is_fetched(const cJSON *member)
{
	if (atl_field_is(member, "source"))
		return has_type(member, "url");
	/* Base64 has no colon. */
	if (atl_field_is(member, "file_data"))
		return cJSON_IsString(member) && is_link(member) && strchr(member->valuestring, ':');
	return is_any_of(member, links, ATL_COUNT(links)) && is_link(member);
}

/* Tools may be declared anywhere: Codex puts them in the conversation. */
static void look_through(const struct search *s, const cJSON *value)
{
	atl_json_each (member, value) {
		bool arguments = s->dialect == ATL_ANTHROPIC && atl_field_is(member, "input");

		if (arguments || is_any_of(member, opaque, ATL_COUNT(opaque)))
			continue;
		if (atl_field_is(member, "tools") && !cJSON_IsArray(member))
			look_at_tool(s, member);
		else if (atl_field_is(member, "tools"))
			atl_json_each (tool, member)
				look_at_tool(s, tool);
		if (is_fetched(member))
			add(s, "url");
		look_through(s, member);
	}
}

static bool searches_by_itself(const char *model)
{
	static const char *const marks[] = { "-search", "deep-research", ":online", "sonar", "compound" };

	for (size_t i = 0; i < ATL_COUNT(marks); i++)
		if (strstr(model, marks[i]))
			return true;
	return false;
}

void atl_provider_tools(struct atl_list *out, enum atl_model_dialect dialect, const char *model, const cJSON *request)
{
	const struct search s = { out, dialect };

	atl_json_each (member, request) {
		bool off = cJSON_IsNull(member) || cJSON_IsFalse(member) || (cJSON_IsArray(member) && !member->child);

		for (size_t i = 0; !off && i < ATL_COUNT(switches); i++)
			if (atl_field_is(member, switches[i].name))
				add(&s, switches[i].grant);
	}
	if (searches_by_itself(model))
		add(&s, "web_search");
	look_through(&s, request);
}
