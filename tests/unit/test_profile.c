/* Of the Seatbelt profile. The rest is judged by the model in tests/seatbelt. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "atl/fence.h"

static void trustd_comes_only_with_hosts(void **state)
{
	ATL_AUTO(atl_plan) plan = { 0 };
	ATL_AUTO(atl_buf) without = { 0 };
	ATL_AUTO(atl_buf) with = { 0 };
	struct atl_error err;

	(void)state;
	atl_plan_init(&plan, ATL_SEATBELT, NULL, "/nonexistent/state", "/nonexistent/work/job");
	assert_true(atl_plan_profile(&without, &plan, &err));
	assert_null(strstr(without.data, "trustd"));
	atl_list_add(&plan.hosts, "example.org");
	assert_true(atl_plan_profile(&with, &plan, &err));
	assert_non_null(strstr(with.data, "(allow mach-lookup\n    (global-name \"com.apple.trustd.agent\"))"));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(trustd_comes_only_with_hosts) };

	return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
