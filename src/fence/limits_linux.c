/* Says what holds each limit, from the same policy that builds the fence. */
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "linux.h"

#define KERNEL "kernel"
#define WATCHED "watched"
#define OPEN "not held"

static void add(cJSON *limits, const char *limit, const char *text, const char *held_by, const char *note)
{
	cJSON *row = atl_json_put(limits, NULL, atl_json_object());

	atl_json_put_text(row, "limit", limit);
	atl_json_put_text(row, "text", text);
	atl_json_put_text(row, "held_by", held_by);
	atl_json_put_text(row, "note", note);
}

static void add_held(cJSON *limits, const char *limit, const char *text, bool brokered)
{
	add(limits, limit, text, KERNEL, brokered ? "with atl's broker making those calls" : NULL);
}

/* Namespaces hold it. Without them, `gap` is what happens. */
static void add_gap(cJSON *limits, const char *limit, const char *text, bool open, const char *gap)
{
	add(limits, limit, text, open ? OPEN : KERNEL, open ? gap : NULL);
}

static void add_budget(cJSON *limits, const char *limit, const char *what, uint64_t bytes, const char *held_by)
{
	atl_autofree char *text = atl_format("%s stays within %s", what, atl_size_text(bytes).text);

	add(limits, limit, text, held_by, NULL);
}

cJSON *atl_plan_limits(const struct atl_plan *plan)
{
	cJSON *limits = atl_json_array();
	struct atl_policy policy = atl_policy_of(plan);
	bool shared = policy.shared;
	atl_autofree char *processes =
		atl_format("runs at most %" PRIu64 " processes and threads", plan->budget.processes);

	add_held(limits, "write", "writes only the copy, a private home and TMPDIR", shared);
	add_held(limits, "read", "cannot read the original, your home or atl's state", false);
	add_held(limits, "hidden", "hidden files are absent", false);
	add_held(limits, "network", "reaches no server but its own", shared);
	add_held(limits, "sockets", "cannot reach your sockets", policy.broker_sockets);
	add_held(limits, "processes", "cannot signal, read or adjust other processes", policy.broker_signals);
	add_held(limits, "environment", "gets only the listed variables", false);
	add_held(limits, "terminal", "has a private terminal", false);
	add_held(limits, "life", "ends whole, even if atl is killed", false);
	add_gap(limits, "metadata", "learns nothing about closed files", shared,
		"it can ask for sizes, times and attributes");
	add_gap(limits, "process_list", "cannot list other processes", shared, "it can read their command lines");
	add_gap(limits, "inbound", "its servers are its own", shared, "programs on this machine can connect to them");
	add_gap(limits, "survivors", "ends even if atl and its keeper are both killed", shared,
		"its processes then live on, still fenced");
	if (plan->owner.uid != geteuid())
		add_gap(limits, "job_user", "its copy is closed to others", shared,
			"other processes of its user can use it");
	add(limits, "protect", "protected paths stay as they are", "check",
	    shared ? NULL : "those that exist at the start are read-only too");
	add(limits, "change", "changes stay within the task", "check", NULL);
	add_budget(limits, "file_size", "the size of each file", plan->budget.file, KERNEL);
	add(limits, "process_count", processes, shared ? WATCHED : KERNEL, NULL);
	add_budget(limits, "memory", "its memory", plan->budget.memory, WATCHED);
	add_budget(limits, "disk", "what it writes", plan->budget.disk, WATCHED);
	add(limits, "refusals", "which attempts were refused", "not evaluated", NULL);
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
