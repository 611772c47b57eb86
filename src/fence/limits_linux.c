/* Says what holds each limit, from the same plan and kernel facts that build the fence. */
#include <sys/utsname.h>

#include "linux.h"

static void add(cJSON *limits, const char *limit, const char *text, const char *held_by, const char *note)
{
	cJSON *row = atl_json_put(limits, NULL, atl_json_object());

	atl_json_put_text(row, "limit", limit);
	atl_json_put_text(row, "text", text);
	atl_json_put_text(row, "held_by", held_by);
	atl_json_put_text(row, "note", note);
}

cJSON *atl_plan_limits(const struct atl_plan *plan)
{
	cJSON *limits = atl_json_array();
	bool mounted_sockets = plan->mounts.len && atl_landlock_abi() < ATL_ABI_SOCKET_PATHS;

	add(limits, "write", "writes only the copy, a private home and /tmp", "kernel", NULL);
	add(limits, "read", "cannot read the original, your home or atl's state", "kernel", NULL);
	add(limits, "hidden", "hidden files are absent", "kernel", NULL);
	add(limits, "network", "no network but its own loopback", "kernel", NULL);
	add(limits, "sockets", "cannot reach your sockets", mounted_sockets ? "not held" : "kernel",
	    mounted_sockets ? "sockets inside a mounted folder, before Linux 7.1" : NULL);
	add(limits, "processes", "cannot signal or inspect other processes", "kernel", NULL);
	add(limits, "environment", "gets only the listed variables", "kernel", NULL);
	add(limits, "terminal", "has a private terminal", "kernel", NULL);
	add(limits, "life", "ends whole, even if atl is killed", "kernel", NULL);
	add(limits, "protect", "protected paths stay as they are", "check",
	    "those that exist at the start are read-only too");
	add(limits, "change", "changes stay within the task", "check", NULL);
	add(limits, "resources", "memory, disk and process count are limited", "not held", NULL);
	add(limits, "refusals", "refused attempts are listed", "not evaluated", NULL);
	return limits;
}

cJSON *atl_fence_kernel(void)
{
	cJSON *kernel = atl_json_object();
	struct utsname names = { 0 };

	uname(&names);
	atl_json_put_text(kernel, "name", names.sysname);
	atl_json_put_text(kernel, "release", names.release);
	atl_json_put_text(kernel, "machine", names.machine);
	atl_json_put_int(kernel, "landlock_abi", atl_landlock_abi());
	return kernel;
}
