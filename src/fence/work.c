/* The folder that holds a job's copy and private home. */
#include <errno.h>
#include <unistd.h>

#include "private.h"

/* A socket's path has room for 107 bytes, and programs add some 30 to TMPDIR. */
enum { NOBODY = 65534, LONGEST_STATE_PATH = 52 };

struct atl_owner atl_fence_owner(void)
{
	return geteuid() ? (struct atl_owner){ geteuid(), getegid() } : (struct atl_owner){ NOBODY, NOBODY };
}

char *atl_open_work_base(void)
{
	atl_autofree char *shared = atl_path_real(access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp");

	return atl_format("%s/atl-%u", shared, (unsigned)geteuid());
}

/* With no mounts, the job uses its folders where they lie. Root's job could not get into the state. */
char *atl_work_path(enum atl_tier tier, const struct atl_store *store, const char *id)
{
	bool in_state = tier == ATL_NAMESPACES || (geteuid() && strlen(store->path) <= LONGEST_STATE_PATH);
	atl_autofree char *base = in_state ? atl_path_join(store->path, "work") : atl_open_work_base();

	return atl_path_join(base, id);
}

/* Opens a folder of atl's own that the job's user may pass through. */
static bool open_passage(int *out, int dir, const char *name, struct atl_error *err)
{
	struct atl_owner owner = atl_fence_owner();
	struct stat st;

	if (!atl_disk_folder(out, dir, name, err))
		return false;
	if (fstat(*out, &st) < 0 || st.st_uid != geteuid() || (st.st_mode & 022)) {
		atl_error_set(err, ATL_E_STATE, "the folder %s, where atl keeps its copies, is open to another user",
			      name);
		return atl_next(err, "Remove it.");
	}
	return owner.uid == geteuid() || (st.st_gid == owner.gid && (st.st_mode & 010)) ||
	       (atl_disk_chown(dir, name, st.st_uid, owner.gid, err) && atl_disk_chmod(*out, 0710, err));
}

static bool open_base(int *out, const char *path, struct atl_error *err)
{
	atl_autofree char *base = atl_path_parent(path);
	atl_autofree char *above = atl_path_parent(base);
	atl_autoclose int dir = open(above, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot open %s", above);
	return open_passage(out, dir, atl_path_base(base), err) || atl_while(err, "in %s", above);
}

static bool make_own(int dir, const char *name, struct atl_error *err)
{
	struct atl_owner owner = atl_fence_owner();

	return atl_disk_mkdir(dir, name, 0700, err) &&
	       (owner.uid == geteuid() || atl_disk_chown(dir, name, owner.uid, owner.gid, err));
}

bool atl_work_create(enum atl_tier tier, const char *path, struct atl_error *err)
{
	atl_autoclose int base = -1, work = -1;

	return open_base(&base, path, err) && atl_disk_mkdir(base, atl_path_base(path), 0700, err) &&
	       open_passage(&work, base, atl_path_base(path), err) && make_own(work, ATL_WORK_HOME, err) &&
	       (tier == ATL_NAMESPACES || (make_own(work, ATL_WORK_TMP, err) && make_own(work, ATL_WORK_SHM, err)));
}

bool atl_place_open(int *place, int *tree, const char *path, bool create, struct atl_error *err)
{
	atl_autoclose int base = -1;
	struct stat st;

	if (!open_base(&base, path, err) || (create && !atl_disk_folder(place, base, atl_path_base(path), err)))
		return false;
	*place = create ? *place : atl_open_dir(base, atl_path_base(path));
	if (create && !atl_exists(*place, ATL_WORK_TREE) && !make_own(*place, ATL_WORK_TREE, err))
		return false;
	if (*place < 0 || fstatat(*place, ATL_WORK_TREE, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return atl_fail_errno(err, ATL_E_STATE, "cannot open the job's copy in %s", path);
	/* A job may have taken its own permissions away. */
	if ((st.st_mode & 0700) != 0700 && !atl_disk_chmod_at(*place, ATL_WORK_TREE, 0700, err))
		return false;
	*tree = atl_open_dir(*place, ATL_WORK_TREE);
	return *tree >= 0 || atl_fail_errno(err, ATL_E_STATE, "cannot open the job's copy in %s", path);
}

bool atl_work_remove(const char *path, struct atl_error *err)
{
	atl_autoclose int base = -1;

	return !atl_exists(AT_FDCWD, path) ||
	       (open_base(&base, path, err) && atl_disk_remove_tree(base, atl_path_base(path), err));
}
