/* Writes a frozen change over a fresh copy, so that a shell can look at the tree as the job left it. */
#include <errno.h>
#include <unistd.h>

#include "private.h"

static bool put(int dir, const char *name, const struct atl_change *change, const struct atl_side *side,
		struct atl_error *err)
{
	ATL_AUTO(atl_buf) target = { 0 };
	atl_autoclose int fd = -1;

	if (side->type == ATL_LINK)
		return atl_blobs_read(&target, change->blobs, &side->hash, err) &&
		       atl_disk_symlink(target.data, dir, name, err);
	if (side->type == ATL_DIR)
		return atl_disk_folder(&fd, dir, name, err) && atl_disk_chmod(fd, side->mode | 0700, err);
	return atl_disk_create(&fd, dir, name, 0600, err) && atl_blobs_write_to(fd, change->blobs, &side->hash, err) &&
	       atl_disk_chmod(fd, side->mode, err);
}

static bool overlay(int tree, const struct atl_change *change, const struct atl_delta *delta, struct atl_owner owner,
		    struct atl_error *err)
{
	const char *name = atl_path_base(delta->path);
	atl_autoclose int dir = atl_open_parent(tree, delta->path);
	struct stat st;

	if (dir < 0)
		return delta->new.type == ATL_ABSENT || atl_fail_errno(err, ATL_E_JOB_STATE, "cannot open its folder");
	bool stays =
		delta->new.type == ATL_DIR &&fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode);

	if (!stays && !atl_disk_remove_tree(dir, name, err))
		return false;
	return delta->new.type == ATL_ABSENT ||
	       (put(dir, name, change, &delta->new, err) &&
		(owner.uid == geteuid() || atl_disk_chown(dir, name, owner.uid, owner.gid, err)));
}

bool atl_copy_overlay(int tree, const struct atl_change *change, struct atl_owner owner, struct atl_error *err)
{
	atl_each (delta, &change->deltas)
		if (!overlay(tree, change, delta, owner, err))
			return atl_while(err, "cannot lay the job's %s over the project as it is now", delta->path);
	return true;
}
