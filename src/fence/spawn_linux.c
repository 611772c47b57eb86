/* Starts the keeper, and waits until the fence stands. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "linux.h"

const char atl_system_profile[] = "profiles/linux";

void atl_plan_place(struct atl_plan *plan)
{
	bool mounted = plan->tier == ATL_NAMESPACES;
	const char *project = plan->original ? plan->original : "/atl/project";

	plan->place = atl_strdup(plan->work);
	plan->budget = atl_default_budget(plan->work);
	plan->tree = mounted ? atl_strdup(project) : atl_path_join(plan->work, ATL_WORK_TREE);
	plan->home = atl_path_join(mounted ? "/atl" : plan->work, ATL_WORK_HOME);
	plan->notice = atl_path_join(mounted ? "/atl" : plan->work, ATL_WORK_NOTICE);
	plan->tmp = atl_path_join(mounted ? "/" : plan->work, ATL_WORK_TMP);
	plan->shm = atl_path_join(mounted ? "/dev" : plan->work, ATL_WORK_SHM);
}

void atl_plan_set_place(struct atl_plan *plan, const char *place)
{
	atl_replace(&plan->place, atl_strdup(place));
	if (plan->tier == ATL_LANDLOCK)
		atl_replace(&plan->tree, atl_path_join(place, ATL_WORK_TREE));
}

static void atl_launch_release(struct atl_launch *launch)
{
	for (size_t i = 0; i < launch->plan->mounts.len; i++)
		atl_close(&launch->mount_trees[i]);
	atl_free_at(&launch->mount_trees);
	atl_close(&launch->control);
}

static bool spawn(struct atl_fenced *out, const struct atl_plan *plan, const struct atl_streams *streams, int alive,
		  struct atl_error *err)
{
	ATL_AUTO(atl_launch)
	launch = { .plan = plan, .streams = *streams, .control = -1, .alive = alive, .terminal = -1 };
	bool shared = plan->tier == ATL_LANDLOCK;
	int ends[2];

	launch.mount_trees = atl_alloc(plan->mounts.len * sizeof(int));
	for (size_t i = 0; i < plan->mounts.len; i++)
		launch.mount_trees[i] = -1;
	if (!geteuid() && !shared)
		atl_view_lend(launch.mount_trees, plan);
	atl_landmarks_note(launch.landmarks, plan);
	if (!atl_policy_require(plan, err) ||
	    !ATL_STEP(err, socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0, "make a socket pair"))
		return false;
	out->control = ends[0];
	launch.control = ends[1];
	/* An inherited "ignore" would make the keeper's end impossible to wait for. */
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	if (shared ? !ATL_STEP(err, (out->keeper = fork()) >= 0, "start a process")
		   : !atl_namespaces_fork(&out->keeper, err))
		return false;
	if (!out->keeper)
		atl_keeper_main(&launch);
	atl_close(&launch.control);
	if (!shared && !atl_namespaces_map(out->keeper, plan->owner, err))
		return false;
	atl_fence_start(out);
	return atl_await_ready(out, err);
}

bool atl_fence_spawn(struct atl_fenced *out, const struct atl_plan *plan, const struct atl_streams *streams, int alive,
		     struct atl_error *err)
{
	if (spawn(out, plan, streams, alive, err))
		return true;
	bool forbidden =
		err->errnum == EPERM || err->errnum == EACCES || err->errnum == ENOSPC || err->errnum == ENOSYS;

	if (plan->tier == ATL_NAMESPACES && err->code == ATL_E_FENCE && forbidden && !err->next[0])
		atl_error_set_next(err,
				   "User namespaces seem to be restricted here. The landlock tier needs none. On "
				   "Ubuntu, `atl doctor --apparmor` prints a profile that allows them for atl alone.");
	return false;
}
