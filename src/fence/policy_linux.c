/* Decides, from the tier and the kernel's Landlock, which layer holds what. The filters and the report both read this.
 */
#include "linux.h"

struct atl_policy atl_policy_of(const struct atl_plan *plan)
{
	int abi = atl_landlock_abi();
	bool shared = plan->tier == ATL_LANDLOCK;
	bool sockets_in_reach = shared || plan->mounts.len;

	return (struct atl_policy){
		.abi = abi,
		.shared = shared,
		.broker_sockets = shared || (sockets_in_reach && abi < ATL_ABI_SOCKET_PATHS),
		.broker_signals = shared && abi < ATL_ABI_SCOPES,
		.no_datagrams = sockets_in_reach && abi < ATL_ABI_SOCKET_PATHS,
	};
}

static bool require_landlock(enum atl_tier tier, struct atl_error *err)
{
	/* Below 2, no file can move between folders. Below 3, only a read-only mount stops truncation. */
	int abi = atl_landlock_abi(), least = tier == ATL_LANDLOCK ? ATL_ABI_TRUNCATE : ATL_ABI_REFER;

	if (abi >= least)
		return true;
	if (abi)
		atl_error_set(err, ATL_E_FENCE, "this kernel's Landlock (ABI %d) is too old", abi);
	else
		atl_error_set(err, ATL_E_FENCE, "this kernel has no Landlock, or it is switched off");
	return atl_next(err, "Use Linux 6.2 or later (5.19 where user namespaces are allowed), with landlock among the "
			     "modules in its lsm= boot setting.");
}

bool atl_calls_are_readable(void)
{
	ATL_AUTO(atl_buf) scope = { 0 };
	struct atl_error ignored;

	return !atl_read_file(&scope, AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", 16, &ignored) ||
	       scope.data[0] < '2';
}

static bool require_readable_calls(struct atl_error *err)
{
	if (atl_calls_are_readable())
		return true;
	atl_error_set(err, ATL_E_FENCE, "kernel.yama.ptrace_scope keeps atl from reading the calls of its own job");
	return atl_next(err, "Allow user namespaces for atl (see `atl doctor`), or set kernel.yama.ptrace_scope to 1.");
}

bool atl_policy_require(const struct atl_plan *plan, struct atl_error *err)
{
	return require_landlock(plan->tier, err) &&
	       (!atl_policy_of(plan).broker_sockets || require_readable_calls(err));
}
