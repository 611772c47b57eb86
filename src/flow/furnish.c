/* What the job finds waiting for it: the notice, and a home in which ~/NAME still leads to a mount. */
#include <errno.h>
#include <unistd.h>

#include "outfit.h"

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
	ATL_AUTO(atl_list) mounts = { 0 };
	atl_autofree char *real_home = atl_home();
	atl_autoclose int work = open(plan->work, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	atl_autoclose int home = work < 0 ? -1 : atl_open_dir(work, ATL_WORK_HOME);

	if (home < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot open the job's home");
	atl_list_extend(&mounts, &task->lists[ATL_MOUNT]);
	atl_each (what, &task->granted_outside) {
		atl_autofree char *path = atl_path_absolute("/", *what);

		if (atl_list_has(&plan->named, path))
			atl_list_add_once(&mounts, path);
	}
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
	return plan->door || atl_notice_write(plan, task, copy, false, err);
}
