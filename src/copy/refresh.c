/* Brings a kept copy back to a known state. All in it is hostile until its stamp shows that no job touched it. */
#include <errno.h>

#include "private.h"

struct sweeper {
	struct atl_manifest *old;
	size_t hint;
};

void atl_mark_parent_dirty(const struct atl_manifest *manifest, const char *path)
{
	atl_autofree char *parent = atl_path_parent(path);
	struct atl_item *folder = atl_manifest_find(manifest, parent);

	if (folder)
		folder->dirty = true;
}

/* A folder that a job has touched stays, but loses its attributes, and is opened for the work that follows. */
static bool reclaim_folder(struct atl_item *item, const struct atl_walk_item *entry, bool untouched,
			   struct atl_error *err)
{
	item->dirty = !untouched || (entry->st.st_mode & 0700) != 0700;
	if (!item->dirty)
		return true;
	if (!atl_disk_chmod_at(entry->dir, entry->name, 0700, err))
		return false;
	atl_autoclose int fd = atl_open_dir(entry->dir, entry->name);

	atl_os_attributes_clear(fd);
	return true;
}

static enum atl_walk_step sweep_entry(void *context, const struct atl_walk_item *entry, struct atl_error *err)
{
	struct sweeper *s = context;
	struct atl_item *item = atl_manifest_find_next(s->old, &s->hint, entry->path);
	struct atl_stamp now = atl_stamp_of(&entry->st);

	/* The git view sees to these. */
	if (item && item->presence == ATL_REPOSITORY) {
		item->seen = true;
		return ATL_WALK_ON;
	}
	bool listed = item && item->presence == ATL_COPIED && item->type == atl_type_of(entry->st.st_mode);
	bool untouched = listed && atl_stamp_equal(&now, &item->copy) && now.ctime_ns < s->old->settled_ns;

	if (listed && item->type == ATL_DIR) {
		item->seen = true;
		return reclaim_folder(item, entry, untouched, err) ? ATL_WALK_INTO : ATL_WALK_STOP;
	}
	if (untouched) {
		item->seen = true;
		return ATL_WALK_ON;
	}
	atl_mark_parent_dirty(s->old, entry->path);
	return atl_disk_remove_tree(entry->dir, entry->name, err) ? ATL_WALK_ON : ATL_WALK_STOP;
}

bool atl_sweep_copy(struct atl_manifest *old, const struct atl_copy *copy, struct atl_error *err)
{
	struct sweeper sweeper = { old, 0 };
	const struct atl_walk walk = { .visit = sweep_entry, .context = &sweeper };

	/* The copy is never synced, so after a restart of the machine it is not trusted. */
	if (!atl_manifest_load(old, copy->place, ATL_ONLY_ITEMS, err) || !old->same_boot)
		atl_manifest_release(old);
	atl_os_attributes_clear(copy->tree);
	return atl_walk(&walk, copy->tree, "", err) || atl_while(err, "cannot refresh the kept copy");
}

static bool can_stay(const struct atl_manifest *manifest, const struct atl_item *item, const struct atl_item *old)
{
	if (!old->seen || old->presence != item->presence || old->type != item->type)
		return false;
	if (item->presence != ATL_COPIED || item->type == ATL_DIR)
		return true;
	return !old->racy && atl_stamp_equal(&old->original, &item->original) &&
	       (old->stored || atl_ignore_untracked(&manifest->ignore, item->path, false));
}

static bool take_over(struct atl_item *item, struct atl_item *old)
{
	item->seen = true;
	item->hash = old->hash;
	item->stored = old->stored;
	item->copy = old->copy;
	item->racy = false;
	item->dirty = item->presence == ATL_COPIED && item->type == ATL_DIR &&
		      (old->dirty || old->mode != item->mode || old->original.mtime_ns != item->original.mtime_ns);
	old->seen = false;
	return !item->dirty;
}

static bool remove_stale(const struct atl_manifest *manifest, const struct atl_item *old, int tree,
			 struct atl_error *err)
{
	atl_autoclose int dir = atl_open_parent(tree, old->path);

	atl_mark_parent_dirty(manifest, old->path);
	if (dir < 0)
		return errno == ENOENT ||
		       atl_fail_errno(err, ATL_E_IO, "cannot refresh %s in the kept copy", old->path);
	return atl_disk_remove_tree(dir, atl_path_base(old->path), err);
}

bool atl_reuse_copy(bool *changed, struct atl_manifest *manifest, struct atl_manifest *old, int tree,
		    struct atl_error *err)
{
	struct atl_hash rules = atl_manifest_rules_hash(manifest);
	size_t hint = 0;

	*changed = manifest->items.len != old->items.len || !atl_hash_equal(&rules, &old->rules);
	atl_each (item, &manifest->items) {
		struct atl_item *before = atl_manifest_find_next(old, &hint, item->path);

		*changed |= before && before->protect != item->protect;
		if (before && can_stay(manifest, item, before))
			*changed |= !take_over(item, before);
		else
			*changed |= !before || item->presence == ATL_COPIED || item->presence != before->presence ||
				    item->type != before->type || item->sealed != before->sealed;
	}
	atl_each (item, &old->items)
		if (item->seen && !remove_stale(manifest, item, tree, err))
			return false;
	return true;
}

/* Whatever this misses, the next sweep finds. */
void atl_copy_shed(int tree, const struct atl_change *change)
{
	struct atl_error ignored;

	atl_each (delta, &change->deltas) {
		bool made =
			atl_side_has_content(&delta->new) || (delta->new.type == ATL_DIR && delta->old.type != ATL_DIR);
		atl_autoclose int dir = made ? atl_open_parent(tree, delta->path) : -1;

		if (dir >= 0)
			atl_disk_remove_tree(dir, atl_path_base(delta->path), &ignored);
	}
}
