/*
 * Gives a job atl itself, for hooks and asks. On Linux the program's own place may be closed, so jobs share one copy
 * by hard links, in a folder that none of them can write.
 */
#include <inttypes.h>
#include <unistd.h>

#include "outfit.h"

#define SHELF "program"
#define NAME "atl"

enum { MODE = 0555 };

/* A link cannot leave its volume, so the copy for work folders outside the state lies beside them. */
static bool open_shelf(int *out, const struct atl_plan *plan, struct atl_error *err)
{
	atl_autofree char *path =
		atl_path_below(plan->work, plan->state) ? atl_strdup(plan->state) : atl_path_parent(plan->work);
	atl_autoclose int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return atl_disk_folder(out, dir, SHELF, err);
}

/* Any change to the program gives another name. */
static char *name_for(const struct stat *st)
{
	struct timespec changed = atl_os_ctime(st);

	return atl_format("%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%lx", (uint64_t)st->st_dev, (uint64_t)st->st_ino,
			  (uint64_t)changed.tv_sec, (unsigned long)changed.tv_nsec);
}

static bool is_intact(int shelf, const char *name, const struct stat *original)
{
	struct stat st;

	return fstatat(shelf, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_mode == (S_IFREG | MODE) &&
	       st.st_uid == geteuid() && st.st_size == original->st_size;
}

/* Running jobs keep theirs. If this fails, the next job makes a copy of its own too. */
static void shelve(int shims, int shelf, const char *name)
{
	ATL_AUTO(atl_list) older = { 0 };
	struct atl_error ignored;

	atl_read_names(&older, shelf, &ignored);
	atl_each (one, &older)
		atl_disk_remove(shelf, *one, &ignored);
	atl_disk_link(shims, NAME, shelf, name);
}

bool atl_lend_self(int shims, const struct atl_plan *plan, struct atl_error *err)
{
	atl_autofree char *program = atl_own_program();
	atl_autoclose int from = program ? open(program, O_RDONLY | O_CLOEXEC) : -1, shelf = -1, to = -1;
	struct stat st;

	if (from < 0 || fstat(from, &st) < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot read atl's own program, which every job gets");
	/* The profile lets the job run it where it lies. */
	if (plan->tier == ATL_SEATBELT)
		return atl_disk_symlink(program, shims, NAME, err);
	atl_autofree char *name = name_for(&st);

	if (!open_shelf(&shelf, plan, err))
		return false;
	if (is_intact(shelf, name, &st) && atl_disk_link(shelf, name, shims, NAME))
		return true;
	if (!atl_disk_create(&to, shims, NAME, 0500, err) || !atl_disk_copy(to, from, err) ||
	    !atl_disk_chmod(to, MODE, err) || !atl_disk_sync(to, err))
		return false;
	/* Nobody can run a file that is open for writing. */
	atl_close(&to);
	shelve(shims, shelf, name);
	return true;
}
