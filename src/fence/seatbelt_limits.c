/* Says what holds each limit on the seatbelt tier. */
#include <unistd.h>

#include "seatbelt.h"

void atl_seatbelt_add_limits(cJSON *limits, const struct atl_plan *plan, const struct atl_fenced *fenced)
{
	static const char *const held[] = { "write",	 "read",	"hidden",   "network", "sockets",
					    "processes", "environment", "terminal", "apps" };

	for (size_t i = 0; i < ATL_COUNT(held); i++)
		atl_limit_add(limits, held[i], ATL_BY_KERNEL,
			      plan->listen.len && atl_streq(held[i], "network")
				      ? "but for the ports of --listen; see the row on its servers"
				      : NULL);
	if (fenced->blind)
		atl_limit_add(limits, "life", ATL_NOT_HELD,
			      "this macOS does not say which processes are the job's; one that detaches lives on, "
			      "still fenced");
	else
		atl_limit_add(limits, "life", ATL_BY_WATCHING,
			      "one that keeps forking and detaching can live on, still fenced");
	atl_limit_add(limits, "metadata", ATL_NOT_HELD, "it can tell whether a path exists");
	atl_limit_add(limits, "process_list", ATL_NOT_HELD, "it can ask for their names");
	if (plan->listen.len)
		atl_limit_add(limits, "inbound", ATL_NOT_HELD,
			      "others can connect to its ports, and it can reach a server of yours that starts on one "
			      "of them later");
	else
		atl_limit_add(limits, "inbound", ATL_BY_KERNEL, NULL);
	atl_limit_add(limits, "survivors", ATL_NOT_HELD,
		      "its processes then live on, still fenced, until the next atl command");
	atl_limit_add(limits, "named_memory", ATL_NOT_HELD,
		      "it can open your programs' semaphores, and Python's shared memory, if it knows their names");
	if (plan->owner.uid != geteuid())
		atl_limit_add(limits, "job_user", ATL_NOT_HELD, "other processes of its user can use it");
}
