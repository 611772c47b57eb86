/*
 * Makes a .git in the copy equal to its view. What an earlier job left there is hostile: if any of it was touched,
 * the folder is set aside and made anew, and only what is provably untouched is moved back.
 */
#include <unistd.h>

#include "git.h"

/* One folder of the view, the same folder as the earlier job left it (or -1), and the new one. */
struct folders {
	int view, old, to;
};

static bool is_untouched(const struct atl_git_mirror *m, int view_dir, const char *view_name, int dir,
			 const char *name);

static bool holds_the_same(const struct atl_git_mirror *m, int view, int dir)
{
	ATL_AUTO(atl_list) wanted = { 0 };
	ATL_AUTO(atl_list) found = { 0 };
	struct atl_error ignored;

	if (view < 0 || dir < 0 || !atl_read_names(&wanted, view, &ignored) || !atl_read_names(&found, dir, &ignored) ||
	    wanted.len != found.len)
		return false;
	atl_each (name, &wanted)
		if (!is_untouched(m, view, *name, dir, *name))
			return false;
	return true;
}

static bool is_untouched(const struct atl_git_mirror *m, int view_dir, const char *view_name, int dir, const char *name)
{
	struct stat wanted, found;

	if (dir < 0 || fstatat(dir, name, &found, AT_SYMLINK_NOFOLLOW) < 0 ||
	    atl_stamp_of(&found).ctime_ns >= m->untouched_before_ns || found.st_uid != m->owner.uid ||
	    fstatat(view_dir, view_name, &wanted, AT_SYMLINK_NOFOLLOW) < 0 ||
	    (wanted.st_mode & S_IFMT) != (found.st_mode & S_IFMT))
		return false;
	if (!S_ISDIR(found.st_mode))
		return found.st_size == wanted.st_size &&
		       atl_stamp_of(&found).mtime_ns == atl_stamp_of(&wanted).mtime_ns;
	atl_autoclose int view = atl_open_dir(view_dir, view_name);
	atl_autoclose int sub = atl_open_dir(dir, name);

	return holds_the_same(m, view, sub);
}

static bool give_away(const struct atl_git_mirror *m, int dir, const char *name, struct atl_error *err)
{
	return m->owner.uid == geteuid() || atl_disk_chown(dir, name, m->owner.uid, m->owner.gid, err);
}

static bool copy_file(const struct atl_git_mirror *m, struct folders at, const char *name, struct atl_error *err)
{
	struct stat st;
	atl_autoclose int src = atl_open_file(&st, at.view, name);
	atl_autoclose int dst = -1;

	if (src < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot read %s", name);
	return atl_disk_clone(&dst, src, at.to, name, err) &&
	       (dst >= 0 || (atl_disk_create(&dst, at.to, name, 0600, err) && atl_disk_copy(dst, src, err))) &&
	       give_away(m, at.to, name, err) && atl_disk_set_mtime(at.to, name, atl_os_mtime(&st), err);
}

static bool make_folder(const struct atl_git_mirror *m, int view, int old, int dir, const char *name,
			struct atl_error *err);

static bool place(const struct atl_git_mirror *m, struct folders at, const char *name, struct atl_error *err)
{
	if (is_untouched(m, at.view, name, at.old, name) &&
	    atl_disk_rename(at.old, name, at.to, name, ATL_RENAME_OVER, err))
		return true;
	atl_autoclose int view = atl_open_dir(at.view, name);
	atl_autoclose int old = view < 0 || at.old < 0 ? -1 : atl_open_dir(at.old, name);

	return view < 0 ? copy_file(m, at, name, err) : make_folder(m, view, old, at.to, name, err);
}

static bool make_folder(const struct atl_git_mirror *m, int view, int old, int dir, const char *name,
			struct atl_error *err)
{
	ATL_AUTO(atl_list) names = { 0 };

	if (!atl_read_names(&names, view, err) || !atl_disk_mkdir(dir, name, 0700, err))
		return false;
	atl_autoclose int to = atl_open_dir(dir, name);

	if (to < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot open the folder %s", name);
	atl_each (child, &names)
		if (!place(m, (struct folders){ view, old, to }, *child, err))
			return false;
	return give_away(m, dir, name, err);
}

static bool replace(const struct atl_git_mirror *m, int view, int dir, const char *name, struct atl_error *err)
{
	struct atl_hex aside = atl_random_hex(16);
	atl_autoclose int old = view >= 0 && m->untouched_before_ns ? atl_open_dir(dir, name) : -1;

	if (old < 0)
		return atl_disk_remove_tree(dir, name, err) && (view < 0 || make_folder(m, view, -1, dir, name, err));
	return atl_disk_rename(dir, name, dir, aside.text, ATL_RENAME_OVER, err) &&
	       make_folder(m, view, old, dir, name, err) && atl_disk_remove_tree(dir, aside.text, err);
}

/* The folder that holds the .git is one of the project's, and keeps its mode and time. */
bool atl_git_mirror(const struct atl_git_mirror *m, int view, const char *path, struct atl_error *err)
{
	const char *name = atl_path_base(path);
	atl_autoclose int dir = atl_open_parent(m->tree, path);
	struct stat st;

	if (dir < 0 || fstat(dir, &st) < 0)
		return view < 0 || atl_fail_errno(err, ATL_E_IO, "cannot open the folder that holds %s", path);
	if (view < 0 ? !atl_exists(dir, name) : is_untouched(m, view, ".", dir, name))
		return true;
	bool writable = (st.st_mode & 0700) == 0700;

	return (writable || atl_disk_chmod(dir, 0700, err)) && replace(m, view, dir, name, err) &&
	       atl_disk_set_mtime(dir, ".", atl_os_mtime(&st), err) &&
	       (writable || atl_disk_chmod(dir, st.st_mode & 07777, err));
}
