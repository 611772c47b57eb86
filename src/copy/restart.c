/* For another round: what the job has changed keeps its old start, so that the user's later edit still conflicts. */
#include "overlay.h"

struct restart {
	struct atl_manifest manifest, added;
	struct atl_blobs *start;
	const struct atl_change *change;
};

static void restart_release(struct restart *r)
{
	atl_manifest_release(&r->manifest);
	atl_manifest_release(&r->added);
	atl_blobs_free_at(&r->start);
}

/* The user has put these where the job has no folder. The job never had them, so it has not deleted them. */
static void forget_below(const struct restart *r, const char *path)
{
	struct atl_range below = atl_range_below(&r->manifest.items, path);

	for (size_t i = below.first; i < below.end; i++) {
		struct atl_item *item = &r->manifest.items.at[i];

		if (item->presence == ATL_COPIED && !atl_change_find(r->change, item->path))
			item->presence = ATL_VANISHED;
	}
}

/* With no stamps, neither the freeze nor the next job takes the file for untouched. */
static bool take_old_side(struct atl_item *item, const struct restart *r, const struct atl_side *old,
			  struct atl_error *err)
{
	struct atl_content content = { 0 };
	bool stored = atl_side_has_content(old) && atl_blobs_size(r->change->blobs, &old->hash) >= 0;

	if (stored && !atl_blobs_put_from(&content, r->start, r->change->blobs, &old->hash, err))
		return false;
	*item = (struct atl_item){ .path = item->path,
				   .hash = content.hash,
				   .type = old->type,
				   .mode = old->mode,
				   .stored = stored,
				   .racy = true,
				   .protect = item->protect };
	return true;
}

static bool restart_path(struct restart *r, const struct atl_delta *delta, struct atl_error *err)
{
	struct atl_item *item = atl_manifest_find(&r->manifest, delta->path);

	if (delta->new.type != ATL_DIR)
		forget_below(r, delta->path);
	if (item && item->presence != ATL_COPIED)
		return true;
	if (delta->old.type == ATL_ABSENT) {
		if (item && (item->type != ATL_DIR || delta->new.type != ATL_DIR))
			item->presence = ATL_VANISHED;
		return true;
	}
	if (!item) {
		item = atl_push(&r->added.items);
		item->path = atl_strdup(delta->path);
	}
	return take_old_side(item, r, &delta->old, err);
}

bool atl_copy_restart(const struct atl_copy *copy, const struct atl_change *change, struct atl_error *err)
{
	ATL_AUTO(restart) r = { .change = change };

	if (!change->deltas.len)
		return true;
	if (!atl_manifest_load(&r.manifest, copy->place, ATL_WHOLE_MANIFEST, err) ||
	    !atl_start_content_open(&r.start, copy, err))
		return false;
	atl_each (delta, &change->deltas)
		if (!delta->barred && !restart_path(&r, delta, err))
			return atl_while(err, "cannot restore the start of %s", delta->path);
	atl_each (item, &r.added.items)
		*atl_push(&r.manifest.items) = *item;
	r.added.items.len = 0;
	atl_manifest_sort(&r.manifest);
	return atl_blobs_commit(r.start, err) && atl_manifest_save(&r.manifest, copy->place, err);
}
