/* What the job finds waiting for it: the notice, and a home in which ~/NAME still leads to a mount. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "outfit.h"

static void add_section(struct atl_buf *out, const char *title, const struct atl_list *items)
{
	if (items->len)
		atl_buf_addf(out, "\n%s\n", title);
	atl_each (item, items) {
		atl_buf_adds(out, "- ");
		atl_buf_add_safe(out, *item, strlen(*item));
		atl_buf_addc(out, '\n');
	}
}

static void add_ports(struct atl_buf *out, const char *title, const struct atl_ports *ports)
{
	atl_autofree char *text = atl_ports_text(ports);

	if (ports->len)
		atl_buf_addf(out, "\n%s: %s.\n", title, text);
}

static void add_network(struct atl_buf *out, const struct atl_plan *plan)
{
	atl_autofree char *ports = atl_ports_text(&plan->listen);

	if (plan->tier != ATL_SEATBELT)
		atl_buf_adds(out, "There is no network but the job's own loopback.\n");
	else if (plan->listen.len)
		atl_buf_addf(out, "There is no network but your own servers, at 127.0.0.1 on these TCP ports: %s.\n",
			     ports);
	else
		atl_buf_adds(out, "There is no network, not even loopback. Unix sockets in your own folders work.\n");
	if (plan->tier == ATL_SEATBELT)
		atl_buf_adds(out,
			     "A server on any other port, or on port 0, is refused. The owner can grant a port with "
			     "`atl run --listen PORT`.\n");
}

static void write_notice(struct atl_buf *out, const struct atl_plan *plan, const struct atl_task *task,
			 const struct atl_copy_report *copy)
{
	atl_buf_adds(out, "You are working inside an atl job, on a copy of the project at\n");
	atl_buf_add_safe(out, plan->tree, strlen(plan->tree));
	atl_buf_adds(
		out,
		"\nIts owner reviews your changes afterwards, and decides what to keep.\n"
		"You can write in the copy, $HOME and $TMPDIR; only the copy and package caches outlast the job.\n");
	add_network(out, plan);
	atl_buf_adds(out, "Any .git is a private one: your files can be kept, but your commits cannot.\n"
			  "If you need something that is closed, say so in your output. Do not work around it.\n");
	if (task->goal)
		atl_buf_addf(out, "\nThe goal:\n%s\n", task->goal);
	add_section(out, "Steps:", &task->lists[ATL_STEPS]);
	add_section(out, "The copy holds only:", &task->lists[ATL_READ]);
	add_section(out, "Changes can be kept only in:", &task->lists[ATL_CHANGE]);
	add_section(out, "Changes cannot be kept in:", &task->lists[ATL_PROTECT]);
	add_section(out, "You can also read:", &plan->named);
	add_section(out, "You can also reach these hosts, through the proxy in $HTTPS_PROXY:", &task->hosts);
	add_section(out,
		    "For each NAME=URL here, send requests to $NAME_URL with $NAME as the key; git does so by itself:",
		    &task->lists[ATL_SECRETS]);
	add_section(out, "Your model's provider may run these tools for you:", &task->tools);
	add_ports(out, "You can also reach the owner's servers on these ports of 127.0.0.1", &plan->ports);
	add_ports(out, "The owner can reach your servers on these ports of 127.0.0.1", &plan->publish);
	if (copy->hidden.len)
		atl_buf_adds(
			out,
			"\nSome of the project's files are hidden from you. Do not create your own in their place.\n");
	if (plan->seconds)
		atl_buf_addf(out, "\nThe job ends after %" PRId64 " seconds.\n", plan->seconds);
}

/* The link takes the place of what a cache has there. It is left out where another link, or a cache, bars the way. */
static bool link_into_home(int home, const char *path, const char *target, struct atl_error *err)
{
	const char *name = atl_path_base(path);
	atl_autoclose int dir = -1;

	return (atl_home_make_way(&dir, home, path, err) && atl_disk_remove_tree(dir, name, err) &&
		atl_disk_symlink(target, dir, name, err)) ||
	       err->errnum == ELOOP || err->errnum == ENOTDIR || err->errnum == EACCES;
}

static bool furnish_shims(int work, const struct atl_plan *plan, struct atl_error *err)
{
	atl_autoclose int shims = -1;

	return atl_disk_mkdir(work, ATL_WORK_SHIMS, 0755, err) && atl_disk_folder(&shims, work, ATL_WORK_SHIMS, err) &&
	       atl_disk_chmod(shims, 0755, err) && (!plan->door || atl_lend_self(shims, plan, err)) &&
	       (plan->tier != ATL_SEATBELT || atl_mac_write_shims(shims, plan, err));
}

bool atl_furnish(const struct atl_plan *plan, const struct atl_task *task, const struct atl_copy_report *copy,
		 struct atl_error *err)
{
	ATL_AUTO(atl_buf) notice = { 0 };
	ATL_AUTO(atl_list) mounts = { 0 };
	atl_autofree char *real_home = atl_home();
	atl_autoclose int work = open(plan->work, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	atl_autoclose int home = work < 0 ? -1 : atl_open_dir(work, ATL_WORK_HOME);

	if (home < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot open the job's home");
	atl_list_extend(&mounts, &task->lists[ATL_MOUNT]);
	atl_toolchains_in_home(&mounts, plan, real_home);
	atl_sort(&mounts, atl_by_text);
	atl_each (mount, &mounts) {
		const char *name = real_home ? atl_path_below(*mount, real_home) : NULL;

		if (name && *name && !link_into_home(home, name, *mount, err))
			return false;
	}
	if (plan->shims && !furnish_shims(work, plan, err))
		return false;
	atl_mac_seed_xcrun(plan);
	write_notice(&notice, plan, task, copy);
	return atl_disk_overwrite(work, ATL_WORK_NOTICE, notice.data, notice.len, err) &&
	       atl_disk_chmod_at(work, ATL_WORK_NOTICE, 0444, err);
}
