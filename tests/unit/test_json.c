/* Strict JSON: all that cJSON alone would forgive. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "atl/base.h"

static bool parses(const char *text, size_t len, enum atl_json_dialect dialect)
{
	atl_autojson *value = NULL;
	struct atl_error err;

	return atl_json_parse(&value, text, len, dialect, &err);
}

static cJSON *parse(const char *text, enum atl_json_dialect dialect)
{
	cJSON *value = NULL;
	struct atl_error err;

	if (!atl_json_parse(&value, text, strlen(text), dialect, &err))
		fail_msg("%s: %s", text, err.message);
	return value;
}

static void assert_prints(const cJSON *value, const char *wanted)
{
	ATL_AUTO(atl_buf) text = { 0 };

	atl_json_print(&text, value);
	assert_string_equal(text.data, wanted);
}

static void both_dialects_refuse_what_is_ambiguous(void **state)
{
	static const char *const texts[] = {
		"{\"a\":1,\"a\":2}",
		"[{\"a\":1,\"b\":2,\"\\u0061\":3}]",
		"\"ok.txt\\u0000/../x\"",
		"{\"a\\u0000b\":1}",
		"\"a\\uZZZZb\"",
		"\"\\u12\"",
		"\"\\ud800\"",
		"\"\\udc00\\ud800\"",
		"\"\\ud800\\u0041\"",
		"\"\\x\"",
		"\"\\",
		"\"\xff\"",
		"\"\xc0\xaf\"",
		"\"\xed\xa0\x80\"",
		"\"a\x01\"",
		"\"a\nb\"",
		"[\x01]",
		"01",
		"1.",
		"-.5",
		"+1",
		"-",
		"1e",
		"NaN",
		"\xef\xbb\xbf{}",
		"{\"a\":1}garbage",
		"{}{\"b\":1}",
		"",
		"[",
		"[,]",
		"[1,,2]",
		"{\"a\"}",
		"{a:1}",
		"truefalse",
		"[1] /* open",
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(texts); i++)
		if (parses(texts[i], strlen(texts[i]), ATL_JSON_STORED) ||
		    parses(texts[i], strlen(texts[i]), ATL_JSON_TYPED))
			fail_msg("accepted %s", texts[i]);
	assert_false(parses("\"a\0b\"", 5, ATL_JSON_STORED));
	assert_false(parses("{}\0x", 4, ATL_JSON_TYPED));
}

static void only_typed_text_may_be_loose(void **state)
{
	static const char *const texts[] = {
		"[1,]",	 "{\"a\":1, /* b */ }", "// a\n1",	    "1 # a",	"1.5", "1e3",
		"1e999", "1000000000000000",	"9007199254740991", "\"a\tb\"",
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(texts); i++)
		if (parses(texts[i], strlen(texts[i]), ATL_JSON_STORED) ||
		    !parses(texts[i], strlen(texts[i]), ATL_JSON_TYPED))
			fail_msg("misjudged %s", texts[i]);
}

static void nesting_is_bounded(void **state)
{
	char text[130];

	(void)state;
	memset(text, '[', 65);
	memset(text + 65, ']', 65);
	assert_true(parses(text + 1, 128, ATL_JSON_STORED));
	assert_false(parses(text, 130, ATL_JSON_STORED));
}

static void keys_keep_their_case_and_numbers_their_value(void **state)
{
	const char *text = "{\"PATH\":\"a\",\"path\":\"b\",\"n\":3000000000,\"most\":-999999999999999}";
	atl_autojson *value = parse(text, ATL_JSON_STORED);

	(void)state;
	assert_string_equal(atl_json_text(value, "path"), "b");
	assert_null(atl_json_get(value, "Path"));
	assert_int_equal(atl_json_int(value, "n"), 3000000000);
	assert_int_equal(atl_json_int(value, "path"), 0);
	assert_prints(value, text);
}

static void values_know_their_line(void **state)
{
	atl_autojson *value = parse("/* 1\n2 */ {\n\"a\":\n[\"// #\", // 4\n7,],\n\"b\": 1}", ATL_JSON_TYPED);
	const cJSON *list = atl_json_get(value, "a");

	(void)state;
	assert_int_equal(atl_json_line(value), 2);
	assert_int_equal(atl_json_line(list), 3);
	assert_int_equal(atl_json_line(list->child->next), 5);
	assert_int_equal(atl_json_line(atl_json_get(value, "b")), 6);
	assert_prints(value, "{\"a\":[\"// #\",7],\"b\":1}");
}

static void printing_gives_one_safe_value_for_each_key(void **state)
{
	const char *escaped = "\"\\u001b\\u007f\\u009b\\u202e\\udb40\\udc41 \xc3\xa9\"";
	atl_autojson *text = parse(escaped, ATL_JSON_STORED);
	atl_autojson *object = atl_json_object();

	(void)state;
	assert_prints(text, escaped);
	atl_json_put_int(object, "path", 1);
	atl_json_put_path(object, "path", "x\xff");
	assert_prints(object, "{\"path\":\"x\xef\xbf\xbd\",\"path_hex\":\"78ff\"}");
	atl_autofree char *path = atl_json_path(object, "path");

	assert_string_equal(path, "x\xff");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_dialects_refuse_what_is_ambiguous),
		cmocka_unit_test(only_typed_text_may_be_loose),
		cmocka_unit_test(nesting_is_bounded),
		cmocka_unit_test(keys_keep_their_case_and_numbers_their_value),
		cmocka_unit_test(values_know_their_line),
		cmocka_unit_test(printing_gives_one_safe_value_for_each_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
