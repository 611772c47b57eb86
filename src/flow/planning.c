#include <pwd.h>
#include <unistd.h>

#include "private.h"

static void set_variable(struct atl_list *env, const char *name, const char *value)
{
	atl_autofree char *prefix = atl_format("%s=", name);
	char *setting = atl_format("%s%s", prefix, value);

	atl_each (earlier, env) {
		if (atl_starts_with(*earlier, prefix)) {
			atl_replace(earlier, setting);
			return;
		}
	}
	atl_list_take(env, setting);
}

static void pass_variable(struct atl_list *env, const char *name)
{
	const char *value = getenv(name);

	if (value)
		set_variable(env, name, value);
}

/*
 * Sorts the user's PATH into what the job can use, with the project's own folders moved to the copy, and what is closed
 * to it. A shell that found a program in a closed folder would stop there.
 */
static void sort_path(struct atl_buf *usable, struct atl_list *closed, const struct atl_plan *plan)
{
	atl_autofree char *path = atl_strdup(getenv("PATH"));

	for (char *rest = path, *folder; (folder = atl_split(&rest, ':'));) {
		atl_autofree char *real = folder[0] == '/' ? atl_path_real(folder) : NULL;
		const char *inside = real ? atl_path_below(real, plan->original) : NULL;
		atl_autofree char *place = inside ? atl_path_join(plan->tree, inside) : atl_strdup(folder);
		atl_autofree char *pretty = atl_path_pretty(folder);

		if (inside || !real || atl_plan_reads(plan, real))
			atl_buf_addf(usable, "%s%s", usable->len ? ":" : "", place);
		else if (atl_exists(AT_FDCWD, real))
			atl_list_add_once(closed, pretty);
	}
}

static void build_environment(struct atl_plan *plan, const struct atl_job *job, const struct atl_task *task)
{
	ATL_AUTO(atl_list) allowed = { 0 };
	ATL_AUTO(atl_list) closed = { 0 };
	ATL_AUTO(atl_buf) path = { 0 };
	struct atl_list *env = &plan->env;

	atl_profile_section(&allowed, "profiles/home", "variables");
	atl_each (name, &allowed)
		pass_variable(env, *name);
	sort_path(&path, &closed, plan);
	set_variable(env, "PATH", path.len ? path.data : "/usr/local/bin:/usr/bin:/bin");
	if (plan->owner.uid != geteuid()) {
		const struct passwd *user = getpwuid(plan->owner.uid);

		set_variable(env, "USER", user ? user->pw_name : "nobody");
		set_variable(env, "LOGNAME", user ? user->pw_name : "nobody");
	}
	atl_each (variable, &task->lists[ATL_ENV]) {
		size_t len = strcspn(*variable, "=");
		atl_autofree char *name = atl_strndup(*variable, len);

		if ((*variable)[len])
			set_variable(env, name, *variable + len + 1);
		else
			pass_variable(env, name);
	}
	set_variable(env, "HOME", plan->home);
	set_variable(env, "TMPDIR", plan->tmp);
	set_variable(env, "PWD", plan->cwd);
	set_variable(env, "ATL_JOB", job->id.text);
	set_variable(env, "ATL_NOTICE", plan->notice);
}

bool atl_plan_for(struct atl_plan *out, enum atl_tier tier, const struct atl_store *store, const struct atl_job *job,
		  const struct atl_task *task, const struct atl_copy_report *copy, struct atl_error *err)
{
	atl_plan_init(out, tier, job->project.path, store->path, job->work);
	atl_plan_set_place(out, job->place ? job->place : job->work);
	atl_each (git_dir, &copy->git_dirs)
		if (!atl_path_below(*git_dir, job->project.path))
			atl_plan_forbid(out, *git_dir);
	atl_each (mount, &task->lists[ATL_MOUNT])
		if (!atl_plan_mount(out, *mount, err))
			return false;
	atl_replace(&out->cwd, atl_path_join(out->tree, job->project.subfolder));
	atl_list_extend(&out->protect, &copy->protect);
	atl_list_extend(&out->argv, &task->lists[ATL_COMMAND]);
	out->seconds = task->seconds;
	build_environment(out, job, task);
	return true;
}

/* A program of the same name further down PATH would otherwise run in its place, unnoticed. */
static void review_path(const struct atl_plan *plan, const struct atl_observer *observer)
{
	ATL_AUTO(atl_list) lost = { 0 };
	ATL_AUTO(atl_buf) usable = { 0 };

	sort_path(&usable, &lost, plan);
	atl_autofree char *names = atl_list_brief(&lost, 2);

	if (lost.len)
		atl_tell(observer, ATL_EVENT_NOTE, "on PATH but closed (see --mount): %s", names);
}

void atl_plan_review(const struct atl_plan *plan, const struct atl_task *task, const struct atl_copy_report *copy,
		     const struct atl_observer *observer)
{
	atl_each (variable, &task->lists[ATL_ENV])
		if (!strchr(*variable, '=') && !getenv(*variable))
			atl_tell(observer, ATL_EVENT_WARNING, "%s is not set here, so the job does not get it",
				 *variable);
	review_path(plan, observer);
	if (copy->virtualenvs.len && !atl_streq(plan->tree, plan->original))
		atl_tell(observer, ATL_EVENT_NOTE,
			 "the copy lies at a path of its own, so the scripts, `activate` and editable installs of %s "
			 "point "
			 "at the closed original and fail; `%s/bin/python -m NAME` works",
			 copy->virtualenvs.at[0], copy->virtualenvs.at[0]);
}
