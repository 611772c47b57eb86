/* Writes a frozen change over a fresh copy, so that a shell can look at the tree as the job left it. */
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

/* The user may have removed a folder since, and one that stays may be read-only. */
static bool open_way(int *out, int tree, const char *path, struct atl_owner owner, struct atl_error *err)
{
	atl_autofree char *parts = atl_path_parent(path);
	struct stat st;

	*out = atl_open_dir(tree, "");
	for (char *rest = parts, *part; (part = atl_split(&rest, '/'));) {
		atl_autoclose int above = atl_take_fd(out);

		if (!atl_disk_folder(out, above, part, err) ||
		    (owner.uid != geteuid() && !atl_disk_chown(above, part, owner.uid, owner.gid, err)) ||
		    (fstat(*out, &st) == 0 && !atl_disk_chmod(*out, (st.st_mode & 0777) | 0700, err)))
			return false;
	}
	return true;
}

static bool overlay(int tree, const struct atl_change *change, const struct atl_delta *delta, struct atl_owner owner,
		    struct atl_error *err)
{
	const char *name = atl_path_base(delta->path);
	atl_autoclose int dir = delta->new.type == ATL_ABSENT ? atl_open_parent(tree, delta->path) : -1;
	struct stat st;

	if (dir < 0 && delta->new.type == ATL_ABSENT)
		return true;
	atl_close(&dir);
	if (!open_way(&dir, tree, delta->path, owner, err))
		return false;
	bool stays =
		delta->new.type == ATL_DIR &&fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode);

	if (!stays && !atl_disk_remove_tree(dir, name, err))
		return false;
	return delta->new.type == ATL_ABSENT ||
	       (put(dir, name, change, &delta->new, err) &&
		(owner.uid == geteuid() || atl_disk_chown(dir, name, owner.uid, owner.gid, err)));
}

static bool overlay_all(int tree, const struct atl_change *change, bool deletions, struct atl_owner owner,
			struct atl_error *err)
{
	atl_each (delta, &change->deltas)
		if ((delta->new.type == ATL_ABSENT) == deletions && !overlay(tree, change, delta, owner, err))
			return atl_while(err, "cannot lay the job's %s over the project as it is now", delta->path);
	return true;
}

/* Deletions come first: on a volume that ignores case, a later one could take away what was just added. */
bool atl_copy_overlay(int tree, const struct atl_change *change, struct atl_owner owner, struct atl_error *err)
{
	return overlay_all(tree, change, true, owner, err) && overlay_all(tree, change, false, owner, err);
}
