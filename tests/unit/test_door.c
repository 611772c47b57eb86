/* What hard lines cover, and what earlier rounds leave of a budget. Nothing is looked up or contacted. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../../src/net/lines.h"

static void a_line_covers_what_it_names_on_every_port(void **state)
{
	static const struct {
		const char *line, *host;
		bool covered;
	} examples[] = {
		{ "a.test", "A.test.:22", true },
		{ "a.test", "b.a.test:443", false },
		{ "a.test:22", "a.test:22", true },
		{ "a.test:22", "a.test:443", false },
		{ "*.a.test", "c.b.a.test:8080", true },
		{ "*.a.test", "a.test:443", false },
		{ "*.a.test", "ba.test:443", false },
		{ "192.0.2.1", "[::ffff:c000:201]:80", true },
		{ "192.0.2.1", "[64:ff9b::192.0.2.1]:80", true },
		{ "192.0.2.1", "[2002:c000:201::1]:80", true },
		{ "192.0.2.1", "[2002:c000:202::1]:80", false },
		{ "192.0.2.1", "192.0.2.10:80", false },
		{ "[2001:db8::1]", "[2001:DB8:0::1]:80", true },
		{ "not a host", "a.test:443", true },
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(examples); i++) {
		ATL_AUTO(atl_list) lines = { 0 };
		struct atl_host host;

		atl_list_add(&lines, examples[i].line);
		assert_null(atl_host_parse(&host, examples[i].host));
		if (atl_lines_cover(&lines, &host) != examples[i].covered)
			fail_msg("the line %s, and %s", examples[i].line, examples[i].host);
	}
}

static void earlier_rounds_come_off_each_budget(void **state)
{
	const struct atl_spending earlier = { .input_tokens = 60, .output_tokens = 30, .steps = 4, .usd_micros = 700 };
	struct atl_net net = { .allowance = { .input_tokens = 100, .steps = 5, .usd_micros = 1000 } }, open = { 0 };
	struct atl_error err;

	(void)state;
	assert_true(atl_net_deduct(&net, &earlier, &err) && atl_net_deduct(&open, &earlier, &err));
	assert_int_equal(net.allowance.input_tokens, 10);
	assert_int_equal(net.allowance.steps, 1);
	assert_int_equal(net.allowance.usd_micros, 300);
	assert_false(open.allowance.input_tokens || open.allowance.steps || open.allowance.usd_micros);
}

/* An allowance of 0 would be no limit at all. */
static void a_budget_that_is_just_used_up_is_refused(void **state)
{
	static const struct atl_spending spent[] = {
		{ .output_tokens = 100 }, { .steps = 5 }, { .usd_micros = 1000 }, { .unpriced = true }
	};

	(void)state;
	for (size_t i = 0; i < ATL_COUNT(spent); i++) {
		struct atl_net net = { .allowance = { .input_tokens = 100, .steps = 5, .usd_micros = 1000 } };
		struct atl_error err;

		assert_false(atl_net_deduct(&net, &spent[i], &err));
		assert_int_equal(err.code, ATL_E_BUDGET);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_line_covers_what_it_names_on_every_port),
		cmocka_unit_test(earlier_rounds_come_off_each_budget),
		cmocka_unit_test(a_budget_that_is_just_used_up_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
