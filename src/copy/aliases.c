/* A rule holds under another name too: for a hard link to a hidden file, and for what a hidden or protected link leads
 * to. */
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

/* By way of its folder, since the whole path may be longer than the system takes. */
static void add_link_target(struct identities *set, int original, const char *path, enum atl_presence presence)
{
	atl_autoclose int dir = atl_open_parent(original, path);

	if (dir >= 0)
		add_target(set, dir, atl_path_base(path), presence);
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

bool atl_walk_sealed(int original, const char *path, void (*visit)(void *, const struct atl_walk_item *), void *context,
		     struct atl_error *err)
{
	struct sealed_walk inner = { visit, context };
	const struct atl_walk walk = { .visit = visit_sealed, .unreadable = atl_walk_pass_over, .context = &inner };
	atl_autoclose int dir = atl_open_dir(original, path);

	return dir < 0 || atl_walk(&walk, dir, path, err);
}

struct found {
	struct atl_hasher names;
	struct identities targets, linked;
};

static void note_sealed_entry(void *context, const struct atl_walk_item *item)
{
	struct found *found = context;

	atl_hasher_add(&found->names, item->path, strlen(item->path) + 1);
	if (S_ISLNK(item->st.st_mode))
		add_target(&found->targets, item->dir, item->name, ATL_HIDDEN);
	if (S_ISREG(item->st.st_mode) && item->st.st_nlink > 1)
		add_status(&found->linked, &item->st, ATL_HIDDEN);
}

/* Gives each item that is in the set, and all below it, that presence. ATL_COPIED protects it instead. */
static void apply(struct atl_manifest *manifest, struct identities *set)
{
	const struct atl_item *folder = NULL;
	enum atl_presence presence = ATL_COPIED;

	if (!set->len)
		return;
	atl_sort(set, by_identity);
	atl_each (item, &manifest->items) {
		struct identity own = { .device = (uint64_t)item->device, .inode = item->original.inode };
		const struct identity *known = atl_search(set, &own, by_identity);

		if (folder && item->depth <= folder->depth)
			folder = NULL;
		if ((!folder && !known) || item->presence == ATL_REPOSITORY)
			continue;
		presence = folder ? presence : known->presence;
		item->protect |= presence == ATL_COPIED;
		item->presence = presence == ATL_COPIED ? item->presence : presence;
		folder = folder ? folder : item;
	}
}

bool atl_hide_aliases(struct atl_manifest *manifest, struct atl_copy_report *report, int original,
		      struct atl_error *err)
{
	struct found found = { 0 };
	struct identities guarded = { 0 };
	bool ok = true;

	atl_hasher_start(&found.names, ATL_BLAKE2B);
	add_target(&found.targets, AT_FDCWD, getenv(ATL_KEY_VARIABLE), ATL_HIDDEN);
	atl_each (git_dir, &report->git_dirs)
		add_target(&found.targets, AT_FDCWD, *git_dir, ATL_REPOSITORY);
	atl_each (item, &manifest->items) {
		if (item->type == ATL_LINK && item->presence == ATL_HIDDEN)
			add_link_target(&found.targets, original, item->path, ATL_HIDDEN);
		else if (item->type == ATL_LINK && item->protect)
			add_link_target(&guarded, original, item->path, ATL_COPIED);
		else if (item->sealed && item->presence == ATL_HIDDEN)
			ok = ok && atl_walk_sealed(original, item->path, note_sealed_entry, &found, err);
	}
	apply(manifest, &found.targets);
	atl_each (item, &manifest->items)
		if (item->presence == ATL_HIDDEN && item->linked)
			*atl_push(&found.linked) =
				(struct identity){ (uint64_t)item->device, item->original.inode, ATL_HIDDEN };
	apply(manifest, &found.linked);
	apply(manifest, &guarded);
	atl_each (item, &manifest->items)
		if (item->presence == ATL_HIDDEN || item->presence == ATL_UNGRANTED)
			atl_hasher_add(&found.names, item->path, strlen(item->path) + 1);
	report->withheld = atl_hasher_end(&found.names);
	free(found.targets.at);
	free(found.linked.at);
	free(guarded.at);
	return ok;
}
