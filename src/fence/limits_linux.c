/* Says what holds each limit on Linux, from the same policy that builds the fence. */
#include <unistd.h>

#include "linux.h"

static void add_held(cJSON *limits, const char *limit, bool brokered)
{
	atl_limit_add(limits, limit, ATL_BY_KERNEL, brokered ? "with atl's broker making those calls" : NULL);
}

/* Namespaces hold it. Without them, `gap` is what happens. */
static void add_gap(cJSON *limits, const char *limit, bool open, const char *gap)
{
	atl_limit_add(limits, limit, open ? ATL_NOT_HELD : ATL_BY_KERNEL, open ? gap : NULL);
}

void atl_linux_add_limits(cJSON *limits, const struct atl_plan *plan, const struct atl_fenced *fenced)
{
	struct atl_policy policy = atl_policy_of(plan);
	bool shared = policy.shared;

	(void)fenced;
	add_held(limits, "write", shared);
	add_held(limits, "read", false);
	add_held(limits, "hidden", false);
	add_held(limits, "network", shared);
	add_held(limits, "sockets", policy.broker_sockets);
	add_held(limits, "processes", policy.broker_signals);
	add_held(limits, "environment", false);
	add_held(limits, "terminal", false);
	add_held(limits, "life", false);
	add_gap(limits, "metadata", shared, "it can ask for sizes, times and attributes");
	add_gap(limits, "process_list", shared, "it can read their command lines");
	add_gap(limits, "inbound", shared, "programs on this machine can connect to them");
	add_gap(limits, "survivors", shared, "its processes then live on, still fenced");
	if (plan->owner.uid != geteuid())
		add_gap(limits, "job_user", shared, "other processes of its user can use it");
}
