#include <regex.h>

#include "atl/base/expression.h"
#include "scratch.h"

static bool finds(const char *text, const char *line)
{
	ATL_AUTO(atl_expression) expression = { 0 };
	const char *flaw = atl_expression_compile(&expression, text);

	if (flaw)
		fail_msg("%s: %s", text, flaw);
	return atl_expression_finds(&expression, line, strlen(line));
}

static void it_matches_characters(void **state)
{
	static const char *const rows[][3] = {
		/* The expression, a line that it matches, and one that it does not. */
		{ "^caf.$", "café", "cafés" },
		{ "^cafe\xcc\x81+$", "caféé", "cafe" },
		{ "^[à-ü]{2}$", "éü", "éz" },
		{ "^[^a]$", "日", "日本" },
		{ "^[[:upper:]][[:alpha:]]+$", "Éloïse", "éloïse" },
		{ "\\bcat\\b", "a cat.", "écat" },
		{ "\\<in\\>", "go in", "going" },
		{ "\\d{4}\\s\\w", "1099 é", "109 a" },
		{ "a\\.b\\t", "a.b\t", "axb\t" },
		{ "[]a-]x", "]x", "bx" },
		{ "[\\]", "a\\b", "ab" },
		{ "[[.-.]][[=a=]]", "-a", "a-" },
		{ "f{x}", "f{x}", "fx" },
		{ "^a{,2}$", "aa", "aaa" },
		{ "^$", "", " " },
		{ "^a(b|)c$", "ac", "abbc" },
		{ "^a.b$",
		  "a\xff"
		  "b",
		  "ab" },
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(rows); i++)
		if (!finds(rows[i][0], rows[i][1]) || finds(rows[i][0], rows[i][2]))
			fail_msg("%s", rows[i][0]);
}

static void what_is_malformed_or_unbounded_is_refused(void **state)
{
	static const char *const rows[][2] = {
		{ "", "empty" },
		{ "a|", "every line" },
		{ "(a", "never closed" },
		{ "a)", "never opened" },
		{ "[a", "never closed" },
		{ "[a-", "never closed" },
		{ "[z-a]", "backwards" },
		{ "a{3,1}", "backwards" },
		{ "a{1", "never closed" },
		{ "*.pem", "nothing" },
		{ "(a)\\1", "back-ref" },
		{ "a{99999999999}", "1000" },
		{ "(a{999}){999}", "long" },
		{ "(?i)a", "(?" },
		{ "a+?", "lazy" },
		{ "[\\w]", "backslash" },
		{ "[:digit:]", "two pairs" },
		{ "[[:digits:]]", "class" },
		{ "a\\", "backslash" },
		{ "a\nb", "line end" },
		{ "\bword", "backspace" },
		{ "\\p{L}", "letters" },
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(rows); i++) {
		ATL_AUTO(atl_expression) expression = { 0 };
		const char *flaw = atl_expression_compile(&expression, rows[i][0]);

		if (!flaw || !strstr(flaw, rows[i][1]))
			fail_msg("%s: %s", rows[i][0], flaw ? flaw : "accepted");
	}
}

static void work_is_linear_and_counted(void **state)
{
	enum { LEN = 50000, STEPS = 40 * LEN };
	ATL_AUTO(atl_expression) expression = { 0 };
	atl_autofree char *line = memset(atl_alloc(LEN + 1), 'a', LEN);

	(void)state;
	assert_null(atl_expression_compile(&expression, "(a*)*(a|aa)+b"));
	expression.steps_left = STEPS;
	assert_false(atl_expression_finds(&expression, line, LEN));
	assert_true(expression.steps_left > 0);
	line[LEN - 1] = 'b';
	expression.steps_left = LEN;
	assert_false(atl_expression_finds(&expression, line, LEN));
	assert_true(expression.steps_left < 0);
}

static uint32_t below(uint32_t limit)
{
	static uint32_t seed = 1;

	seed = seed * 1664525 + 1013904223;
	return (seed >> 16) % limit;
}

static void add_random_expression(struct atl_buf *out, int depth)
{
	static const char *const atoms[] = { "a", "b", "c", ".", "[ab]", "[^a]", "[[:digit:]]" };
	static const char *const repeats[] = { "", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,}" };

	for (uint32_t count = 1 + below(3); count; count--) {
		if (depth && !below(3)) {
			atl_buf_addc(out, '(');
			add_random_expression(out, depth - 1);
			atl_buf_addc(out, ')');
		} else {
			atl_buf_adds(out, atoms[below(ATL_COUNT(atoms))]);
		}
		atl_buf_adds(out, repeats[below(ATL_COUNT(repeats))]);
		atl_buf_adds(out, count > 1 && !below(3) ? "|" : "");
	}
}

static void it_agrees_with_the_c_library_on_ascii(void **state)
{
	(void)state;
	for (int i = 0; i < 1000; i++) {
		ATL_AUTO(atl_buf) text = { 0 };
		regex_t theirs;

		atl_buf_adds(&text, below(3) ? "^" : "");
		add_random_expression(&text, 2);
		atl_buf_adds(&text, below(3) ? "$" : "");
		assert_int_equal(regcomp(&theirs, text.data, REG_EXTENDED | REG_NOSUB), 0);
		for (int j = 0; j < 10; j++) {
			char line[8] = "";

			for (uint32_t len = below(sizeof(line)); len; len--)
				line[len - 1] = "abc1"[below(4)];
			if (finds(text.data, line) != !regexec(&theirs, line, 0, NULL, 0))
				fail_msg("%s on \"%s\"", text.data, line);
		}
		regfree(&theirs);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_matches_characters),
		cmocka_unit_test(what_is_malformed_or_unbounded_is_refused),
		cmocka_unit_test(work_is_linear_and_counted),
		cmocka_unit_test(it_agrees_with_the_c_library_on_ascii),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
