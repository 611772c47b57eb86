/* A hidden file stays hidden under another name: a hard link to it, or what a hidden link leads to. */
#include "private.h"

struct identity {
	uint64_t device, inode;
	enum atl_presence presence;
};

struct identities {
	struct identity *at;
	size_t len, cap;
};

static int by_identity(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct identity, presence));
}

static void add_status(struct identities *set, const struct stat *st, enum atl_presence presence)
{
	*atl_push(set) = (struct identity){ (uint64_t)st->st_dev, st->st_ino, presence };
}

static void add_target(struct identities *set, int dir, const char *path, enum atl_presence presence)
{
	struct stat st;

	if (path && fstatat(dir, path, &st, 0) == 0)
		add_status(set, &st, presence);
}

struct sealed_walk {
	void (*visit)(void *, const struct atl_walk_item *);
	void *context;
};

static enum atl_walk_step visit_sealed(void *context, const struct atl_walk_item *item, struct atl_error *err)
{
	const struct sealed_walk *walk = context;

	(void)err;
	walk->visit(walk->context, item);
	return ATL_WALK_INTO;
}

static void pass_over(void *context, const char *path, int errnum)
{
	(void)context, (void)path, (void)errnum;
}

bool atl_walk_sealed(int original, const char *path, void (*visit)(void *, const struct atl_walk_item *), void *context,
		     struct atl_error *err)
{
	struct sealed_walk inner = { visit, context };
	const struct atl_walk walk = { .visit = visit_sealed, .unreadable = pass_over, .context = &inner };
	atl_autoclose int dir = atl_open_dir(original, path);

	return dir < 0 || atl_walk(&walk, dir, path, err);
}

static void add_if_linked(void *context, const struct atl_walk_item *item)
{
	if (S_ISREG(item->st.st_mode) && item->st.st_nlink > 1)
		add_status(context, &item->st, ATL_HIDDEN);
}

static void leave_out(struct atl_manifest *manifest, struct identities *set)
{
	const struct atl_item *folder = NULL;

	atl_sort(set, by_identity);
	atl_each (item, &manifest->items) {
		struct identity own = { .device = (uint64_t)item->device, .inode = item->original.inode };
		const struct identity *known = atl_search(set, &own, by_identity);

		if (folder && item->depth <= folder->depth)
			folder = NULL;
		if ((!folder && !known) || item->presence == ATL_REPOSITORY)
			continue;
		item->presence = folder ? folder->presence : known->presence;
		folder = folder ? folder : item;
	}
}

static bool add_hard_links(struct identities *set, const struct atl_manifest *manifest, int original,
			   struct atl_error *err)
{
	bool needed = false;

	atl_each (item, &manifest->items)
		needed |= item->presence == ATL_COPIED && item->linked;
	atl_each (item, &manifest->items) {
		if (!needed || item->presence != ATL_HIDDEN)
			continue;
		if (item->linked)
			*atl_push(set) = (struct identity){ (uint64_t)item->device, item->original.inode, ATL_HIDDEN };
		if (item->sealed && !atl_walk_sealed(original, item->path, add_if_linked, set, err))
			return false;
	}
	return true;
}

bool atl_hide_aliases(struct atl_manifest *manifest, const struct atl_copy_report *report, int original,
		      struct atl_error *err)
{
	struct identities set = { 0 };

	add_target(&set, AT_FDCWD, getenv(ATL_KEY_VARIABLE), ATL_HIDDEN);
	atl_each (git_dir, &report->git_dirs)
		add_target(&set, AT_FDCWD, *git_dir, ATL_REPOSITORY);
	atl_each (item, &manifest->items)
		if (item->presence == ATL_HIDDEN && item->type == ATL_LINK)
			add_target(&set, original, item->path, ATL_HIDDEN);
	leave_out(manifest, &set);
	set.len = 0;
	bool ok = add_hard_links(&set, manifest, original, err);

	if (ok && set.len)
		leave_out(manifest, &set);
	free(set.at);
	return ok;
}
