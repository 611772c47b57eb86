/* No edit of a task can take out what a yes added, so a grant that cannot stand lapses, and the job goes on without. */
#include "lines_private.h"

char *atl_outside_grant_flaw(const struct atl_task *task, const char *what)
{
	char *objection = atl_hard_lines_objection(task, "read", what);

	if (objection)
		return objection;
	atl_autofree char *path = atl_path_absolute("/", what), *real = atl_path_resolve(path);
	struct stat st;

	if (!real || lstat(path, &st) < 0)
		return atl_strdup("it is gone");
	if (!atl_streq(real, path))
		return atl_format("it now leads to %s", real);
	if (atl_ends_with(what, "/"))
		return S_ISDIR(st.st_mode) ? NULL : atl_strdup("it is no longer a folder");
	return S_ISREG(st.st_mode) ? NULL : atl_strdup("it is no longer a file");
}

void atl_tell_lapse(const struct atl_observer *observer, const char *kind, const char *what, const char *why)
{
	if (observer)
		atl_tell(observer, ATL_EVENT_WARNING, "the job does not get your yes to %s %s: %s", kind, what, why);
}

static void narrow_list(struct atl_list *list, const char *kind, const struct atl_task *task,
			const struct atl_observer *observer)
{
	ATL_AUTO(atl_list) all = *list;

	*list = (struct atl_list){ 0 };
	atl_each (what, &all) {
		atl_autofree char *why = NULL;

		if (atl_streq(kind, "read"))
			why = atl_outside_grant_flaw(task, *what);
		else if (atl_list_has(&task->granted_hosts, *what))
			why = atl_hard_lines_objection(task, kind, *what);
		if (why)
			atl_tell_lapse(observer, kind, *what, why);
		else
			atl_list_add(list, *what);
	}
}

static void narrow_ports(struct atl_task *task, const struct atl_observer *observer)
{
	struct atl_ports all = task->ports;

	task->ports.len = 0;
	for (size_t i = 0; i < all.len; i++) {
		atl_autofree char *port = atl_format("%u", (unsigned)all.at[i]);
		atl_autofree char *why = atl_ports_have(&task->granted_ports, all.at[i])
						 ? atl_hard_lines_objection(task, "port", port)
						 : NULL;

		if (why)
			atl_tell_lapse(observer, "port", port, why);
		else
			task->ports.at[task->ports.len++] = all.at[i];
	}
}

void atl_grants_narrow(struct atl_task *task, const struct atl_observer *observer)
{
	narrow_list(&task->granted_outside, "read", task, observer);
	if (task->granted_hosts.len)
		narrow_list(&task->hosts, "host", task, observer);
	narrow_ports(task, observer);
}
