/* Where each dialect's replies tell of tokens and of tool calls. */
#include <inttypes.h>

#include "meter.h"

/* Keeps sums far from overflow, whatever a provider says. */
#define MOST_TOKENS INT64_C(1000000000)

enum { MOST_CALLS = 2000 };

static int64_t count(const cJSON *object, const char *key)
{
	int64_t value = atl_json_int(object, key);

	return value < 0 ? 0 : ATL_MIN(value, MOST_TOKENS);
}

static bool has_count(const cJSON *object, const char *key)
{
	return cJSON_IsNumber(atl_json_get(object, key));
}

static void lift(int64_t *count_so_far, int64_t value)
{
	if (value > *count_so_far)
		*count_so_far = value;
}

/* Streams report running totals. */
static void note_tokens(struct atl_reckoning *r, struct atl_tokens now)
{
	lift(&r->tokens.input, now.input);
	lift(&r->tokens.output, now.output);
	lift(&r->tokens.cache_read, now.cache_read);
	lift(&r->tokens.cache_write, now.cache_write);
	lift(&r->tokens.cache_write_hour, now.cache_write_hour);
}

static void note_written(struct atl_reckoning *r, const cJSON *value)
{
	if (value && cJSON_IsString(value) && !(value->string && atl_streq(value->string, "type")))
		r->written += (int64_t)strlen(value->valuestring);
	atl_json_each (part, value)
		note_written(r, part);
}

static void add_anthropic_usage(struct atl_tokens *sum, const cJSON *usage)
{
	int64_t read = count(usage, "cache_read_input_tokens"), written = count(usage, "cache_creation_input_tokens");

	sum->input += count(usage, "input_tokens") + read + written;
	sum->output += count(usage, "output_tokens");
	sum->cache_read += read;
	sum->cache_write += written;
	sum->cache_write_hour += count(atl_json_get(usage, "cache_creation"), "ephemeral_1h_input_tokens");
}

static void read_anthropic(struct atl_reckoning *r, const cJSON *event)
{
	bool opening = atl_streq(atl_json_text(event, "type"), "message_start");
	const cJSON *message = opening ? atl_json_get(event, "message") : event,
		    *usage = atl_json_get(message, "usage");
	struct atl_tokens stated = { 0 }, rounds = { 0 };

	add_anthropic_usage(&stated, usage);
	/* The totals leave out a round that compacts the conversation. */
	atl_json_each (round, atl_json_get(usage, "iterations"))
		add_anthropic_usage(&rounds, round);
	note_tokens(r, stated);
	note_tokens(r, rounds);
	r->counted |= !opening && has_count(usage, "output_tokens");
	r->steps += atl_streq(atl_json_text(atl_json_get(event, "content_block"), "type"), "tool_use");
	atl_json_each (block, atl_json_get(message, "content"))
		r->steps += atl_streq(atl_json_text(block, "type"), "tool_use");
	note_written(r, atl_json_get(event, "delta"));
	note_written(r, atl_json_get(message, "content"));
}

/* Some servers count reasoning in the total alone. */
static bool note_openai_usage(struct atl_reckoning *r, const cJSON *usage, const char *input, const char *output,
			      const char *details)
{
	struct atl_tokens now = { .input = count(usage, input),
				  .output = count(usage, output),
				  .cache_read = count(atl_json_get(usage, details), "cached_tokens"),
				  .cache_write = count(atl_json_get(usage, details), "cache_write_tokens") };

	lift(&now.output, count(usage, "total_tokens") - now.input);
	note_tokens(r, now);
	return has_count(usage, input) && has_count(usage, output);
}

/* A call that the agent is to carry out, and not one that the provider has. */
static bool is_call(const cJSON *item)
{
	static const char *const hosted[] = { "web_search_call", "file_search_call", "code_interpreter_call",
					      "image_generation_call", "mcp_call" };
	const char *type = atl_json_text(item, "type");

	return atl_ends_with(type, "_call") && atl_name_index(type, hosted, ATL_COUNT(hosted)) < 0;
}

static void read_responses(struct atl_reckoning *r, const cJSON *event)
{
	const char *type = atl_json_text(event, "type");
	const cJSON *response = atl_json_get(event, "response") ? atl_json_get(event, "response") : event;
	bool early = atl_streq(type, "response.created") || atl_streq(type, "response.in_progress");
	int64_t listed = 0;

	r->counted |= note_openai_usage(r, atl_json_get(response, "usage"), "input_tokens", "output_tokens",
					"input_tokens_details") &&
		      !early;
	r->failed |= atl_streq(type, "response.failed");
	r->begun += atl_streq(type, "response.output_item.added") && is_call(atl_json_get(event, "item"));
	r->ended += atl_streq(type, "response.output_item.done") && is_call(atl_json_get(event, "item"));
	atl_json_each (item, atl_json_get(response, "output"))
		listed += is_call(item);
	lift(&r->steps, r->begun);
	lift(&r->steps, r->ended);
	lift(&r->steps, listed);
	note_written(r, atl_json_get(event, "delta"));
	note_written(r, atl_json_get(event, "output"));
}

static bool is_new(struct atl_reckoning *r, const char *mark)
{
	struct atl_hex digest = atl_sha256_hex(mark, strlen(mark));

	if (atl_list_has(&r->calls, digest.text))
		return false;
	if (r->calls.len < MOST_CALLS)
		atl_list_add(&r->calls, digest.text);
	return true;
}

/* A call comes in pieces that share an index. Some servers give every call the index 0, and an id of its own. */
static bool begins_call(struct atl_reckoning *r, const cJSON *choice, const cJSON *call)
{
	atl_autofree char *place =
		atl_format("%" PRId64 ".%" PRId64, atl_json_int(choice, "index"), atl_json_int(call, "index"));
	atl_autofree char *id = atl_format("id %s", atl_json_text(call, "id"));
	bool new_place = is_new(r, place), new_id = *atl_json_text(call, "id") && is_new(r, id);

	return new_place || (new_id && *atl_json_text(atl_json_get(call, "function"), "name"));
}

static void read_chat(struct atl_reckoning *r, const cJSON *event)
{
	r->counted |= note_openai_usage(r, atl_json_get(event, "usage"), "prompt_tokens", "completion_tokens",
					"prompt_tokens_details");
	atl_json_each (choice, atl_json_get(event, "choices")) {
		const cJSON *delta = atl_json_get(choice, "delta");
		const cJSON *message = delta ? delta : atl_json_get(choice, "message");

		atl_json_each (call, atl_json_get(message, "tool_calls"))
			r->steps += !delta || begins_call(r, choice, call);
		r->steps += *atl_json_text(atl_json_get(message, "function_call"), "name") != '\0';
		note_written(r, message);
	}
}

static void read_gemini(struct atl_reckoning *r, const cJSON *event)
{
	const cJSON *usage = atl_json_get(event, "usageMetadata");

	note_tokens(r, (struct atl_tokens){
			       .input = count(usage, "promptTokenCount") + count(usage, "toolUsePromptTokenCount"),
			       .output = count(usage, "candidatesTokenCount") + count(usage, "thoughtsTokenCount"),
			       .cache_read = count(usage, "cachedContentTokenCount") });
	r->failed |= *atl_json_text(atl_json_get(event, "promptFeedback"), "blockReason") != '\0';
	atl_json_each (candidate, atl_json_get(event, "candidates")) {
		const cJSON *parts = atl_json_get(atl_json_get(candidate, "content"), "parts");

		r->ended += *atl_json_text(candidate, "finishReason") != '\0';
		atl_json_each (part, parts)
			r->steps += *atl_json_text(atl_json_get(part, "functionCall"), "name") != '\0';
		note_written(r, parts);
	}
	r->counted |= (r->ended || r->failed) && has_count(usage, "promptTokenCount");
}

void atl_reckoning_add(struct atl_reckoning *r, enum atl_model_dialect dialect, const cJSON *event)
{
	r->failed |= cJSON_IsObject(atl_json_get(event, "error")) || atl_streq(atl_json_text(event, "type"), "error");
	switch (dialect) {
	case ATL_ANTHROPIC:
		read_anthropic(r, event);
		break;
	case ATL_RESPONSES:
		read_responses(r, event);
		break;
	case ATL_CHAT:
		read_chat(r, event);
		break;
	case ATL_GEMINI:
		read_gemini(r, event);
		break;
	case ATL_NO_DIALECT:
		break;
	}
}
