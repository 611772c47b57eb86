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

/* Whether a yes that names an item lets it out of a rule that reaches it by another name. */
enum reach { SPARE_NAMED, SPARE_UNVEILED, SPARE_NONE };

static bool is_spared(const struct atl_item *item, enum atl_presence presence, enum reach reach)
{
	if (presence == ATL_COPIED)
		return item->granted_change;
	return presence == ATL_HIDDEN && reach != SPARE_NONE &&
	       (item->named || (reach == SPARE_UNVEILED && item->unveiled));
}

/* Gives each item that is in the set, and all below it, that presence. ATL_COPIED protects it instead. */
static void apply(struct atl_manifest *manifest, struct identities *set, enum reach reach)
{
	const struct identity *above[ATL_MAX_DEPTH + 2] = { NULL }; /* the rule for the folder that holds each depth */

	if (!set->len)
		return;
	atl_sort(set, by_identity);
	atl_each (item, &manifest->items) {
		struct identity own = { .device = (uint64_t)item->device, .inode = item->original.inode };
		const struct identity *rule =
			above[item->depth] ? above[item->depth] : atl_search(set, &own, by_identity);

		if (rule && is_spared(item, rule->presence, reach))
			rule = NULL;
		above[item->depth + 1] = rule;
		if (!rule || item->presence == ATL_REPOSITORY)
			continue;
		item->protect |= rule->presence == ATL_COPIED;
		item->aliased |= rule->presence != ATL_COPIED;
		item->presence = rule->presence == ATL_COPIED ? item->presence : rule->presence;
	}
}

static void add_item(struct identities *set, const struct atl_item *item)
{
	*atl_push(set) = (struct identity){ (uint64_t)item->device, item->original.inode, ATL_HIDDEN };
}

static void note_linked(void *set, const struct atl_walk_item *item)
{
	if (S_ISREG(item->st.st_mode) && item->st.st_nlink > 1)
		add_status(set, &item->st, ATL_HIDDEN);
}

/* What a hard line closes outside the project is walked only if some file of the project has a second name. */
static bool add_closed(struct identities *set, const struct atl_manifest *manifest, const struct atl_list *paths,
		       struct atl_error *err)
{
	bool any = false;

	atl_each (item, &manifest->items)
		any |= item->linked;
	for (size_t i = 0; any && i < paths->len; i++) {
		atl_autoclose int dir = open(paths->at[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (dir < 0)
			add_target(set, AT_FDCWD, paths->at[i], ATL_HIDDEN);
		else if (!atl_walk_sealed(dir, "", note_linked, set, err))
			return false;
	}
	return true;
}

bool atl_hide_aliases(struct atl_manifest *manifest, struct atl_copy_report *report, const struct atl_task *task,
		      int original, struct atl_error *err)
{
	struct found found = { 0 };
	struct identities own = { 0 }, guarded = { 0 }, unveiled = { 0 };
	bool ok = add_closed(&found.linked, manifest, &task->lines.paths, err);

	atl_hasher_start(&found.names, ATL_BLAKE2B);
	add_target(&own, AT_FDCWD, getenv(ATL_KEY_VARIABLE), ATL_HIDDEN);
	atl_each (git_dir, &report->git_dirs)
		add_target(&own, AT_FDCWD, *git_dir, ATL_REPOSITORY);
	atl_each (item, &manifest->items) {
		if (item->type == ATL_LINK && (item->presence == ATL_HIDDEN || item->unveiled))
			add_link_target(item->presence == ATL_HIDDEN ? &found.targets : &unveiled, original, item->path,
					ATL_HIDDEN);
		else if (item->type == ATL_LINK && item->protect)
			add_link_target(&guarded, original, item->path, ATL_COPIED);
		else if (item->sealed && item->presence == ATL_HIDDEN)
			ok = ok && atl_walk_sealed(original, item->path, note_sealed_entry, &found, err);
		else if (item->linked && item->unveiled)
			add_item(&unveiled, item);
	}
	apply(manifest, &own, SPARE_NONE);
	apply(manifest, &found.targets, SPARE_NAMED);
	atl_each (item, &manifest->items)
		if (item->presence == ATL_HIDDEN && item->linked)
			add_item(&found.linked, item);
	apply(manifest, &found.linked, SPARE_NONE);
	/* A yes opens one name. The others stay as hidden as they were. */
	apply(manifest, &unveiled, SPARE_UNVEILED);
	apply(manifest, &guarded, SPARE_NAMED);
	atl_each (item, &manifest->items)
		if (item->presence == ATL_HIDDEN || item->presence == ATL_UNGRANTED)
			atl_hasher_add(&found.names, item->path, strlen(item->path) + 1);
	report->withheld = atl_hasher_end(&found.names);
	free(found.targets.at);
	free(found.linked.at);
	free(own.at);
	free(guarded.at);
	free(unveiled.at);
	return ok;
}
