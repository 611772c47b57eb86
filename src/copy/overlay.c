/* Writes a frozen change over a fresh copy: for checks, a shell, or another round. */
#include <unistd.h>

#include "overlay.h"

static bool put(int dir, const char *name, struct atl_blobs *blobs, const struct atl_side *side, struct atl_error *err)
{
	ATL_AUTO(atl_buf) target = { 0 };
	atl_autoclose int fd = -1;

	if (side->type == ATL_LINK)
		return atl_blobs_read(&target, blobs, &side->hash, err) &&
		       atl_disk_symlink(target.data, dir, name, err);
	if (side->type == ATL_DIR)
		return atl_disk_folder(&fd, dir, name, err) && atl_disk_chmod(fd, side->mode | 0700, err);
	return atl_disk_create(&fd, dir, name, 0600, err) && atl_blobs_write_to(fd, blobs, &side->hash, err) &&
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

bool atl_lay(const struct atl_layering *l, const char *path, const struct atl_side *side, const struct timespec *mtime,
	     struct atl_error *err)
{
	const char *name = atl_path_base(path);
	atl_autoclose int dir = side->type == ATL_ABSENT ? atl_open_parent(l->tree, path) : -1;
	struct stat st;

	if (dir < 0 && side->type == ATL_ABSENT)
		return true;
	atl_close(&dir);
	if (!open_way(&dir, l->tree, path, l->owner, err))
		return false;
	bool stays = side->type == ATL_DIR && fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode);

	if (!stays && !atl_disk_remove_tree(dir, name, err))
		return false;
	return side->type == ATL_ABSENT ||
	       (put(dir, name, l->blobs, side, err) &&
		(l->owner.uid == geteuid() || atl_disk_chown(dir, name, l->owner.uid, l->owner.gid, err)) &&
		(!mtime || atl_disk_set_mtime(dir, name, *mtime, err)));
}

/* A folder that only goes with what is in it stays for whatever of that is held. */
static bool is_laid(const struct atl_change *change, const struct atl_delta *delta, enum atl_layer layer)
{
	if (delta->barred || (layer == ATL_KEEPABLE && !delta->implied && !atl_delta_is_keepable(delta)))
		return false;
	if (!delta->implied)
		return true;
	struct atl_range below = atl_range_below(&change->deltas, delta->path);
	bool any = false, all = true;

	for (size_t i = below.first; i < below.end; i++) {
		const struct atl_delta *inner = &change->deltas.at[i];

		if (inner->implied)
			continue;
		bool laid = is_laid(change, inner, layer);

		any |= laid;
		all &= laid;
	}
	return delta->new.type == ATL_DIR ? any : all;
}

/* Deletions come first: on a volume that ignores case, a later one could take away what was just added. */
bool atl_copy_overlay(int tree, const struct atl_change *change, enum atl_layer layer, time_t built,
		      struct atl_owner owner, struct atl_error *err)
{
	const struct atl_layering l = { tree, change->blobs, owner };
	const struct timespec then = { .tv_sec = built };

	for (int deletions = 1; deletions >= 0; deletions--)
		atl_each (delta, &change->deltas)
			if ((delta->new.type == ATL_ABSENT) == deletions && is_laid(change, delta, layer) &&
			    !atl_lay(&l, delta->path, &delta->new, delta->ignored ? &then : NULL, err))
				return atl_while(err, "cannot lay the job's %s over the project as it is now",
						 delta->path);
	return true;
}
