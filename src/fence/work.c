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

bool atl_work_create(const char *path, struct atl_error *err)
{
	static const char *const folders[] = { ATL_WORK_TREE, ATL_WORK_HOME, ATL_WORK_TMP, ATL_WORK_SHM };
	struct atl_owner owner = atl_fence_owner();
	atl_autoclose int base = -1, work = -1;

	if (!open_base(&base, path, err) || !open_passage(&work, base, atl_path_base(path), err))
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
