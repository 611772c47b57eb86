/* Protected paths while checks run. Not every tier can keep a command from writing them. */
#include "private.h"

/* A folder may gain entries, such as __pycache__, so only its identity counts. */
static struct atl_hash stamp_of(const struct stat *st)
{
	struct atl_stamp stamp = S_ISDIR(st->st_mode) ? (struct atl_stamp){ .inode = st->st_ino } : atl_stamp_of(st);

	return atl_hash_of(ATL_BLAKE2B, &stamp, sizeof(stamp));
}

static bool look(struct stat *st, int tree, const char *path)
{
	atl_autoclose int dir = atl_open_parent(tree, path);

	return dir >= 0 && fstatat(dir, atl_path_base(path), st, AT_SYMLINK_NOFOLLOW) == 0;
}

static void post(struct atl_guard *guard, const char *path, const struct stat *st)
{
	atl_list_add(&guard->paths, path);
	*atl_push(&guard->stamps) = stamp_of(st);
}

/* Python rewrites these by itself. */
static enum atl_walk_step visit(void *guard, const struct atl_walk_item *entry, struct atl_error *err)
{
	(void)err;
	if (atl_streq(entry->name, "__pycache__") || atl_streq(entry->name, ".git"))
		return ATL_WALK_ON;
	post(guard, entry->path, &entry->st);
	return ATL_WALK_INTO;
}

bool atl_guard_post(struct atl_guard *out, int tree, const struct atl_list *roots, struct atl_error *err)
{
	const struct atl_walk walk = { .visit = visit, .unreadable = atl_walk_pass_over, .context = out };

	atl_each (root, roots) {
		atl_autoclose int dir = atl_open_dir(tree, *root);
		struct stat st;

		if (look(&st, tree, *root))
			post(out, *root, &st);
		if (dir >= 0 && !atl_walk(&walk, dir, *root, err))
			return false;
	}
	return true;
}

const char *atl_guard_report(const struct atl_guard *guard, int tree)
{
	for (size_t i = 0; i < guard->paths.len; i++) {
		struct stat st;

		if (!look(&st, tree, guard->paths.at[i]))
			return guard->paths.at[i];
		struct atl_hash now = stamp_of(&st);

		if (!atl_hash_equal(&now, &guard->stamps.at[i]))
			return guard->paths.at[i];
	}
	return NULL;
}

void atl_guard_release(struct atl_guard *guard)
{
	atl_list_release(&guard->paths);
	free(guard->stamps.at);
	*guard = (struct atl_guard){ 0 };
}
