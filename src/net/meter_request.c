/* What a request can spend at most, and the one change that it may need before its reply can be metered. */
#include <ctype.h>

#include "meter.h"

/* For a request that sets no limit, and for one whose input is partly kept by the provider. */
enum { LONGEST_OUTPUT = 128000, LONGEST_INPUT = 1000000 };

bool atl_field_is(const cJSON *member, const char *name)
{
	const char *key = member->string ? member->string : "";

	for (;; key++, name++) {
		key += strspn(key, "_");
		name += strspn(name, "_");
		if (tolower((unsigned char)*key) != *name)
			return false;
		if (!*key)
			return true;
	}
}

static bool is_set(const cJSON *value)
{
	return !cJSON_IsNull(value) && !cJSON_IsFalse(value);
}

static void read_mode(struct atl_order *order, const cJSON *member)
{
	/* None of these costs more than the plain service. */
	static const char *const plain[] = { "auto", "default", "standard", "standard_only", "flex" };

	if (cJSON_IsString(member) && atl_name_index(member->valuestring, plain, ATL_COUNT(plain)) < 0)
		atl_replace(&order->mode, atl_strdup(member->valuestring));
}

static void read_settings(struct atl_order *order, const cJSON *settings)
{
	atl_json_each (member, settings) {
		double number = cJSON_IsNumber(member) ? member->valuedouble : 0;

		if (atl_field_is(member, "max_tokens") || atl_field_is(member, "max_output_tokens") ||
		    atl_field_is(member, "max_completion_tokens"))
			order->most.output += number >= 1 && number <= LONGEST_INPUT ? (int64_t)number : LONGEST_OUTPUT;
		else if (atl_field_is(member, "n") || atl_field_is(member, "candidate_count"))
			order->many |= is_set(member) && number != 1;
		else if (atl_field_is(member, "model") || atl_field_is(member, "models"))
			order->ambiguous |= !atl_streq(member->string, "model");
		else if (atl_field_is(member, "background"))
			order->background |= is_set(member);
		else if (atl_field_is(member, "service_tier") || atl_field_is(member, "speed"))
			read_mode(order, member);
		else if (atl_field_is(member, "previous_response_id") || atl_field_is(member, "conversation") ||
			 atl_field_is(member, "cached_content"))
			order->most.input += is_set(member) ? LONGEST_INPUT : 0;
		else if (atl_field_is(member, "generation_config"))
			read_settings(order, member);
	}
}

/* The client's own bytes are kept wherever that is possible. */
static bool ask_for_usage(cJSON *request, struct atl_buf *body)
{
	cJSON *options = cJSON_GetObjectItemCaseSensitive(request, "stream_options");

	if (!atl_json_bool(request, "stream") || atl_json_bool(options, "include_usage"))
		return false;
	if (!options) {
		atl_buf_cut(body, (size_t)(strrchr(body->data, '}') - body->data));
		atl_buf_adds(body, ",\"stream_options\":{\"include_usage\":true}}");
		return true;
	}
	if (!cJSON_IsObject(options))
		options = atl_json_put(request, "stream_options", atl_json_object());
	atl_json_put_bool(options, "include_usage", true);
	atl_buf_cut(body, 0);
	atl_json_print(body, request);
	return true;
}

void atl_order_read(struct atl_order *out, enum atl_model_dialect dialect, const char *model, cJSON *request,
		    struct atl_buf *body)
{
	/* No token is shorter than a byte. */
	*out = (struct atl_order){ .dialect = dialect,
				   .model = atl_strdup(model ? model : atl_json_text(request, "model")),
				   .mode = atl_strdup(""),
				   .most.input = (int64_t)body->len,
				   .size = (int64_t)body->len };
	read_settings(out, request);
	if (!out->most.output)
		out->most.output = LONGEST_OUTPUT;
	out->usage_added = dialect == ATL_CHAT && ask_for_usage(request, body);
}

void atl_order_release(struct atl_order *order)
{
	free(order->model);
	free(order->mode);
	*order = (struct atl_order){ 0 };
}
