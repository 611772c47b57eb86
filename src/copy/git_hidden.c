/* The files that are hidden now, whether or not git tracks them. No blob of a view may equal one. */
#include "git.h"

struct banner {
	struct atl_git_view *view;
	int original;
	uint64_t largest;
};

static void add_file(void *context, const struct atl_walk_item *entry)
{
	struct atl_stamp stamp = atl_stamp_of(&entry->st);

	if (S_ISREG(entry->st.st_mode))
		atl_buf_add(context, &stamp, sizeof(stamp));
}

bool atl_git_add_unreadable(struct atl_buf *out, const struct atl_copy *copy, const struct atl_manifest *manifest,
			    struct atl_error *err)
{
	atl_autoclose int original = -1;

	atl_each (item, &manifest->items) {
		if (item->presence == ATL_COPIED)
			continue;
		atl_buf_addf(out, "%d %d %s%c", item->presence, item->sealed, item->path, '\0');
		if (item->presence != ATL_HIDDEN)
			continue;
		if (item->type == ATL_FILE)
			atl_buf_add(out, &item->original, sizeof(item->original));
		if (item->sealed && ((original < 0 && !atl_project_open(&original, copy->project, err)) ||
				     !atl_walk_sealed(original, item->path, add_file, out, err)))
			return false;
	}
	return true;
}

/* An empty file tells nothing, and banning it would take every other empty file out of the history. */
void atl_git_ban(struct atl_git_view *view, const git_oid *id)
{
	if (!atl_git_is_empty_blob(id))
		atl_git_table_get(&view->banned, id, sizeof(*id));
}

static void ban_file(const struct banner *b, const char *path, uint64_t size)
{
	struct atl_error ignored;
	git_oid id;

	if (size <= b->largest && atl_git_id_of_file(&id, b->original, path, &ignored))
		atl_git_ban(b->view, &id);
}

static void ban_entry(void *context, const struct atl_walk_item *entry)
{
	if (S_ISREG(entry->st.st_mode))
		ban_file(context, entry->path, (uint64_t)entry->st.st_size);
}

bool atl_git_ban_hidden(struct atl_git_view *view, uint64_t largest, struct atl_error *err)
{
	atl_autoclose int original = -1;

	if (!atl_project_open(&original, view->copy->project, err))
		return false;
	struct banner b = { view, original, largest };

	atl_each (item, &view->manifest->items) {
		if (item->presence != ATL_HIDDEN)
			continue;
		if (item->type == ATL_FILE)
			ban_file(&b, item->path, item->original.size);
		if (item->sealed && !atl_walk_sealed(original, item->path, ban_entry, &b, err))
			return false;
	}
	return true;
}
