/* The folder that holds a job's copy and private home. */
#include <errno.h>
#include <unistd.h>

#include "private.h"

enum { NOBODY = 65534 };

struct atl_owner atl_fence_owner(void)
{
	return geteuid() ? (struct atl_owner){ geteuid(), getegid() } : (struct atl_owner){ NOBODY, NOBODY };
}

char *atl_work_path(enum atl_tier tier, const struct atl_store *store, const char *id)
{
	(void)tier;
	return atl_format("%s/work/%s", store->path, id);
}

static bool open_base(int *out, const char *path, struct atl_error *err)
{
	atl_autofree char *base = atl_path_parent(path);
	atl_autofree char *above = atl_path_parent(base);
	atl_autoclose int dir = open(above, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot open %s", above);
	return atl_disk_folder(out, dir, atl_path_base(base), err);
}

bool atl_work_create(const char *path, struct atl_error *err)
{
	static const char *const folders[] = { ATL_WORK_TREE, ATL_WORK_HOME };
	struct atl_owner owner = atl_fence_owner();
	atl_autoclose int base = -1, work = -1;

	if (!open_base(&base, path, err) || !atl_disk_folder(&work, base, atl_path_base(path), err))
		return false;
	for (size_t i = 0; i < ATL_COUNT(folders); i++)
		if (!atl_disk_mkdir(work, folders[i], 0700, err) ||
		    (owner.uid != geteuid() && !atl_disk_chown(work, folders[i], owner.uid, owner.gid, err)))
			return false;
	return atl_disk_replace(work, ATL_WORK_NOTICE, "", 0, ATL_REBUILDABLE, err);
}

bool atl_work_open_tree(int *out, const char *path, struct atl_error *err)
{
	atl_autoclose int base = -1, work = -1;
	struct stat st;

	if (!open_base(&base, path, err))
		return false;
	work = atl_open_dir(base, atl_path_base(path));
	if (work < 0 || fstatat(work, ATL_WORK_TREE, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return atl_fail_errno(err, ATL_E_STATE, "cannot open the job's copy in %s", path);
	/* The job may have taken its own permissions away. */
	if ((st.st_mode & 0700) != 0700 && !atl_disk_chmod_at(work, ATL_WORK_TREE, 0700, err))
		return false;
	*out = atl_open_dir(work, ATL_WORK_TREE);
	return *out >= 0 || atl_fail_errno(err, ATL_E_STATE, "cannot open the job's copy in %s", path);
}

bool atl_work_remove(const char *path, struct atl_error *err)
{
	atl_autoclose int base = -1;

	return !atl_exists(AT_FDCWD, path) ||
	       (open_base(&base, path, err) && atl_disk_remove_tree(base, atl_path_base(path), err));
}
