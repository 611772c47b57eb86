/* The files that are hidden now, whether or not git tracks them. No blob of a view may equal one. */
#include "git.h"

struct banner {
	struct atl_git_view *view;
	int original;
	uint64_t largest;
};

/* A hidden link stands for the file that it leads to, wherever that lies. */
static bool leads_to_file(struct stat *out, int dir, const char *name)
{
	return fstatat(dir, name, out, 0) == 0 && S_ISREG(out->st_mode);
}

static void add_target(struct atl_buf *contents, int dir, const char *name)
{
	struct stat st;

	if (!leads_to_file(&st, dir, name))
		return;
	struct atl_stamp stamp = atl_stamp_of(&st);

	atl_buf_add(contents, &stamp, sizeof(stamp));
}

static void add_file(void *context, const struct atl_walk_item *entry)
{
	struct atl_stamp stamp = atl_stamp_of(&entry->st);

	if (S_ISREG(entry->st.st_mode))
		atl_buf_add(context, &stamp, sizeof(stamp));
	if (S_ISLNK(entry->st.st_mode))
		add_target(context, entry->dir, entry->name);
}

bool atl_git_add_unreadable(struct atl_buf *paths, struct atl_buf *contents, const struct atl_copy *copy,
			    const struct atl_manifest *manifest, struct atl_error *err)
{
	atl_autoclose int original = -1;

	atl_each (item, &manifest->items) {
		if (item->presence == ATL_COPIED && !item->aliased && !item->unveiled)
			continue;
		atl_buf_addf(paths, "%d %d %s%c", item->presence, item->sealed, item->path, '\0');
		if (item->presence != ATL_HIDDEN)
			continue;
		if (item->type == ATL_FILE)
			atl_buf_add(contents, &item->original, sizeof(item->original));
		if ((item->sealed || item->type == ATL_LINK) && original < 0 &&
		    !atl_project_open(&original, copy->project, err))
			return false;
		if (item->type == ATL_LINK)
			add_target(contents, original, item->path);
		if (item->sealed && !atl_walk_sealed(original, item->path, add_file, contents, err))
			return false;
	}
	return true;
}

/* An empty file tells nothing, and banning it would take every other empty file out of the history. */
struct atl_git_ban *atl_git_ban(struct atl_git_view *view, const git_oid *id, const git_oid *witness)
{
	if (atl_git_is_empty_blob(id))
		return NULL;
	struct atl_git_ban *ban = atl_git_table_get(&view->banned, id, sizeof(*ban));

	/* The first witness is the newest, and so the last to leave the history. */
	if (witness && !ban->confirmed)
		ban->witness = *witness;
	ban->confirmed = true;
	return ban;
}

static void ban_file(const struct banner *b, int root, const char *path, uint64_t size)
{
	struct atl_error ignored;
	git_oid id;

	if (size > b->largest || !atl_git_id_of_file(&id, root, path, &ignored))
		return;
	struct atl_git_ban *ban = atl_git_ban(b->view, &id, NULL);

	if (ban)
		ban->in_file = true;
}

static void ban_target(const struct banner *b, const char *link)
{
	struct stat st;

	if (!leads_to_file(&st, b->original, link))
		return;
	atl_autofree char *path = atl_path_join(b->view->copy->project->path, link);
	atl_autofree char *real = atl_path_real(path);
	atl_autofree char *folder = atl_path_parent(real);
	atl_autoclose int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	ban_file(b, dir, atl_path_base(real), (uint64_t)st.st_size);
}

static void ban_entry(void *context, const struct atl_walk_item *entry)
{
	const struct banner *b = context;

	if (S_ISREG(entry->st.st_mode))
		ban_file(b, b->original, entry->path, (uint64_t)entry->st.st_size);
	if (S_ISLNK(entry->st.st_mode))
		ban_target(b, entry->path);
}

bool atl_git_ban_hidden(struct atl_git_view *view, uint64_t largest, struct atl_error *err)
{
	struct atl_git_memo *memo = &view->memo;
	bool known = memo->same_hidden && largest <= memo->largest;
	atl_autoclose int original = -1;

	atl_each (record, &view->banned.records)
		((struct atl_git_ban *)*record)->in_file &= known;
	if (known)
		return true;
	if (!atl_project_open(&original, view->copy->project, err))
		return false;
	memo->largest = largest > memo->largest ? largest : memo->largest;
	struct banner b = { view, original, memo->largest };

	atl_each (item, &view->manifest->items) {
		if (item->presence != ATL_HIDDEN)
			continue;
		if (item->type == ATL_FILE)
			ban_file(&b, original, item->path, item->original.size);
		if (item->type == ATL_LINK)
			ban_target(&b, item->path);
		if (item->sealed && !atl_walk_sealed(original, item->path, ban_entry, &b, err))
			return false;
	}
	return true;
}
