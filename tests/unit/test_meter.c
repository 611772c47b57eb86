/* Reading a model's requests and replies, and pricing them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../../src/net/meter.h"

/* The examples are written with ' for ". */
static char *quoted(const char *text)
{
	char *copy = atl_strdup(text);

	for (char *c = copy; (c = strchr(c, '\''));)
		*c = '"';
	return copy;
}

static cJSON *parsed(const char *text)
{
	cJSON *value = NULL;
	struct atl_error err;

	if (!atl_json_parse(&value, text, strlen(text), ATL_JSON_WIRE, &err))
		fail_msg("%s: %s", text, err.message);
	return value;
}

static void run(struct atl_buf *out, struct atl_meter *meter, const char *text, size_t step)
{
	for (size_t at = 0, len = strlen(text); at < len; at += step) {
		atl_meter_feed(meter, text + at, ATL_MIN(step, len - at));
		while (atl_meter_next(out, meter, at + step >= len))
			;
	}
}

static void replies_are_counted_however_they_are_cut(void **state)
{
	static const struct {
		enum atl_model_dialect dialect;
		const char *text;
		struct atl_tokens tokens;
		int64_t steps;
	} examples[] = {
		{ ATL_ANTHROPIC,
		  "event: message_start\r\ndata: {'type':'message_start','message':{'usage':{'input_tokens':5,\r\n"
		  "data: 'output_tokens':1,'cache_read_input_tokens':70,'cache_creation_input_tokens':25,"
		  "'cache_creation':{'ephemeral_1h_input_tokens':20}}}}\r\n\r\n: ping\r\n\r\n"
		  "data:{'content_block':{'type':'tool_use'}}\r\rdata:{'content_block':{'type':'server_tool_use'}}\n\n"
		  "data: {'delta':{'text':'\\u0000 \\ud83d'},'usage':{'output_tokens':9}}\n\n",
		  { 100, 9, 70, 25, 20 },
		  1 },
		{ ATL_ANTHROPIC,
		  " {'content':[{'type':'tool_use'},{'type':'tool_use'}],\n\n'usage':{'input_tokens':1,'output_tokens':"
		  "2,"
		  "'iterations':[{'input_tokens':50,'output_tokens':5},{'input_tokens':1,'output_tokens':2}]}}",
		  { 51, 7, 0, 0, 0 },
		  2 },
		{ ATL_RESPONSES,
		  "data: {'type':'response.output_item.added','item':{'type':'function_call'}}\n\n"
		  "data: {'type':'response.output_item.done','item':{'type':'function_call'}}\n\n"
		  "data: "
		  "{'type':'response.incomplete','response':{'temperature':0.5,'output':[{'type':'function_call'},"
		  "{'type':'web_search_call'}],'usage':{'input_tokens':100,'input_tokens_details':{'cached_tokens':60},"
		  "'output_tokens':30,'output_tokens_details':{'reasoning_tokens':20},'total_tokens':130}}}",
		  { 100, 30, 60, 0, 0 },
		  1 },
		{ ATL_CHAT,
		  "data: {'choices':[{'delta':{'tool_calls':[{'index':0,'id':'a','function':{'name':'f'}}]}}]}\n\n"
		  "data: {'choices':[{'delta':{'tool_calls':[{'index':0,'function':{'arguments':'{}'}}]}}]}\n\n"
		  "data: {'choices':[{'delta':{'tool_calls':[{'index':0,'id':'b','function':{'name':'f'}},"
		  "{'index':1}]}}],'usage':null}\n\n"
		  "data: {'choices':[],'usage':{'prompt_tokens':10,'completion_tokens':3,'total_tokens':20,"
		  "'prompt_tokens_details':{'cached_tokens':4}}}\n\ndata: [DONE]\n\n",
		  { 10, 10, 4, 0, 0 },
		  3 },
		{ ATL_GEMINI,
		  "[{'candidates':[{'content':{'parts':[{'functionCall':{'name':'f'}}]}}],"
		  "'usageMetadata':{'promptTokenCount':10}},{'candidates':[{'finishReason':'STOP'}],'usageMetadata':"
		  "{'promptTokenCount':10,'candidatesTokenCount':2,'thoughtsTokenCount':5,'cachedContentTokenCount':8}}"
		  "]",
		  { 10, 7, 8, 0, 0 },
		  1 },
		{ ATL_CHAT, "{'usage':{'prompt_tokens':-5,'completion_tokens':1e14}}", { 0, 1000000000, 0, 0, 0 }, 0 },
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(examples); i++) {
		atl_autofree char *text = quoted(examples[i].text);

		for (size_t step = 1; step <= strlen(text); step++) {
			ATL_AUTO(atl_buf) out = { 0 };
			ATL_AUTO(atl_meter) meter = { .order = &(struct atl_order){ .dialect = examples[i].dialect } };

			run(&out, &meter, text, step);
			struct atl_tokens tokens = atl_meter_tokens(&meter);

			assert_string_equal(out.data, text);
			assert_true(meter.seen.counted && !meter.flaw);
			assert_memory_equal(&tokens, &examples[i].tokens, sizeof(tokens));
			assert_int_equal(meter.seen.steps, examples[i].steps);
		}
	}
}

static void an_unfinished_reply_is_estimated_and_an_unreadable_one_is_flagged(void **state)
{
	ATL_AUTO(atl_buf) out = { 0 };
	const struct atl_order order = { .dialect = ATL_RESPONSES, .size = 399 };
	ATL_AUTO(atl_meter) meter = { .order = &order }, huge = { .order = &order };
	atl_autofree char *filler = memset(atl_alloc(ATL_MAX_MODEL_MESSAGE), 'x', ATL_MAX_MODEL_MESSAGE);

	(void)state;
	run(&out, &meter, "data: {\"delta\":\"twelve bytes\"}\n\n", 7);
	assert_false(meter.seen.counted || meter.flaw);
	assert_int_equal(atl_meter_tokens(&meter).input, 100);
	assert_int_equal(atl_meter_tokens(&meter).output, 3);
	run(&out, &meter, "data: {\"usage\":1,\"usage\":2}\n\n", 7);
	assert_non_null(meter.flaw);

	atl_meter_feed(&huge, "{", 1);
	assert_false(atl_meter_next(&out, &huge, false));
	atl_meter_feed(&huge, filler, ATL_MAX_MODEL_MESSAGE);
	assert_true(atl_meter_next(&out, &huge, false));
	assert_non_null(huge.flaw);
}

static void a_chat_stream_is_made_to_tell_its_usage(void **state)
{
	static const char *const examples[][2] = {
		{ "{'stream':true, 'a':'\\u0000'} ",
		  "{'stream':true, 'a':'\\u0000','stream_options':{'include_usage':true}}" },
		{ "{'stream':true,'stream_options':null}", "{'stream':true,'stream_options':{'include_usage':true}}" },
		{ "{'stream':true,'stream_options':{'include_usage':false}}",
		  "{'stream':true,'stream_options':{'include_usage':true}}" },
		{ "{'stream':true, 'stream_options':{'include_usage':true}}", NULL },
		{ "{'stream':false}", NULL },
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(examples); i++) {
		ATL_AUTO(atl_buf) body = { 0 };
		ATL_AUTO(atl_order) order = { 0 };
		atl_autofree char *text = quoted(examples[i][0]), *wanted = quoted(examples[i][examples[i][1] != NULL]);
		atl_autojson *request = parsed(text);

		atl_buf_adds(&body, text);
		atl_order_read(&order, ATL_CHAT, NULL, request, &body);
		assert_string_equal(body.data, wanted);
		assert_int_equal(order.usage_added, examples[i][1] != NULL);
	}
}

static void a_request_says_what_it_can_spend(void **state)
{
	ATL_AUTO(atl_buf) body = { 0 };
	ATL_AUTO(atl_order) order = { 0 };
	atl_autofree char *text = quoted("{'generationConfig':{'maxOutputTokens':7,'candidate_count':2},'Model':'x',"
					 "'service_tier':'priority','cachedContent':'c','background':false}");
	atl_autojson *request = parsed(text);

	(void)state;
	atl_buf_adds(&body, text);
	atl_order_read(&order, ATL_GEMINI, "m", request, &body);
	assert_int_equal(order.most.output, 7);
	assert_true(order.most.input > 1000000 && order.many && order.ambiguous && !order.background);
	assert_string_equal(order.mode, "priority");
}

static void a_providers_tools_are_found(void **state)
{
	static const struct {
		enum atl_model_dialect dialect;
		const char *request, *found;
	} examples[] = {
		{ ATL_ANTHROPIC,
		  "{'tools':[{'name':'web_search','input_schema':{'properties':{'tools':{'type':'array'}}}},"
		  "{'type':'bash_20250124'}],'mcp_servers':[],'messages':[{'content':[{'input':{'image_url':'x'}},"
		  "{'source':{'type':'base64'}}]}]}",
		  "" },
		{ ATL_ANTHROPIC, "{'tools':[{'type':'web_fetch_20250910'},{'type':'New-Thing'}]}",
		  "web_fetch, new__thing" },
		{ ATL_ANTHROPIC, "{'mcp_servers':[{}]}", "mcp" },
		{ ATL_ANTHROPIC, "{'messages':[{'content':[{'content':[{'source':{'type':'url'}}]}]}]}", "url" },
		{ ATL_RESPONSES,
		  "{'tools':[{'type':'shell','environment':{'type':'local'}},{'type':'custom'}],"
		  "'input':[{'content':[{'image_url':'data:image/png;base64,AA'}]}]}",
		  "" },
		{ ATL_RESPONSES, "{'tools':[{'type':'shell','environment':{'type':'container_auto'}}]}",
		  "code_execution" },
		{ ATL_RESPONSES, "{'input':[{'tools':[{'type':'namespace','tools':[{'type':'mcp'}]}]}]}", "mcp" },
		{ ATL_RESPONSES, "{'Tools':[{'type':'function','TYPE':'web_search_preview_2025_03_11'}]}",
		  "web_search" },
		{ ATL_RESPONSES, "{'t\\u006fols':[{'type':['web_search']}],'prompt':{'id':'p'}}",
		  "stored_prompt, unknown" },
		{ ATL_RESPONSES, "{'input':[{'output':[{'file_url':'https://a.invalid'}]}]}", "url" },
		{ ATL_CHAT, "{'messages':[{'content':[{'image_url':{'url':'//a.invalid'}}]}]}", "url" },
		{ ATL_RESPONSES, "{'type':'mcp_list_tools','tools':[{'type':'web_search'}]}", "web_search" },
		{ ATL_CHAT, "{'web_search_options':{}}", "web_search" },
		{ ATL_CHAT, "{'model':'gpt-4o-search-preview'}", "web_search" },
		{ ATL_GEMINI, "{'tools':[{'functionDeclarations':[{'parameters':{'fileUri':'x'}}]}]}", "" },
		{ ATL_GEMINI, "{'tools':{'google_search':{},'urlContext':{},'googleMaps':{}}}",
		  "web_search, web_fetch, google_maps" },
		{ ATL_GEMINI, "{'contents':[{'parts':[{'file_data':{'file_uri':'https://a.invalid'}}]}]}", "url" },
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(examples); i++) {
		ATL_AUTO(atl_list) found = { 0 };
		atl_autofree char *text = quoted(examples[i].request);
		atl_autojson *request = parsed(text);

		atl_provider_tools(&found, examples[i].dialect, atl_json_text(request, "model"), request);
		atl_autofree char *names = atl_list_brief(&found, found.len);

		assert_string_equal(names, examples[i].found);
	}
}

static bool add_prices(cJSON *prices, const char *table)
{
	atl_autofree char *text = quoted(table);
	struct atl_error err;

	return atl_prices_add(prices, text, strlen(text), &err);
}

static void tokens_are_priced_by_kind(void **state)
{
	static const char *const bad[] = { "[]",
					   "{'m':3}",
					   "{'m':{'input':1}}",
					   "{'m':{'input':-1,'output':1}}",
					   "{'m':{'input':'1','output':1}}",
					   "{'m':{'input':1,'output':1,'long':{'input':1,'output':1}}}" };
	atl_autojson *prices = atl_json_object();
	const struct atl_tokens cached = { 1000, 10, 600, 300, 100 }, longer = { 1001, 10, 1, 0, 0 };

	(void)state;
	assert_true(add_prices(prices, atl_embedded_text("profiles/prices")));
	assert_true(add_prices(prices, "{'gpt-5':{'input':4,'output':20,'cache_read':0.25,'cache_write':5,"
				       "'modes':{'fast':2},'long':{'above':1000,'input':8,'output':30}}}"));
	assert_int_equal(atl_price(prices, "gpt-5", "", &cached), 400 + 200 + 150 + 1000 + 800);
	assert_int_equal(atl_price(prices, "gpt-5-2025-08-07", "fast", &cached), 2 * 2550);
	assert_int_equal(atl_price(prices, "gpt-5-20250807", "", &longer), 8008 + 300);
	assert_true(atl_price(prices, "gpt-5", "priority", &cached) < 0);
	assert_true(atl_price(prices, "gpt-5-dearer", "", &cached) < 0);
	for (size_t i = 0; i < ATL_COUNT(bad); i++)
		assert_false(add_prices(prices, bad[i]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(replies_are_counted_however_they_are_cut),
		cmocka_unit_test(an_unfinished_reply_is_estimated_and_an_unreadable_one_is_flagged),
		cmocka_unit_test(a_chat_stream_is_made_to_tell_its_usage),
		cmocka_unit_test(a_request_says_what_it_can_spend),
		cmocka_unit_test(a_providers_tools_are_found),
		cmocka_unit_test(tokens_are_priced_by_kind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
