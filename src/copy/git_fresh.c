/* Fills a view with one commit of the copy's files, for a repository whose history cannot be used. */
#include <inttypes.h>

#include "git.h"

static void add_entry(struct atl_git_view *view, const struct atl_item *item, uint32_t mode, const git_oid *id)
{
	*atl_push(&view->index) = (struct atl_git_entry){
		.path = atl_strdup(atl_path_below(item->path, view->head.root)), .id = *id, .mode = mode
	};
}

static bool add_file(struct atl_git_view *view, const struct atl_item *item, struct atl_error *err)
{
	git_oid id;

	if (!atl_git_id_of_file(&id, view->copy->tree, item->path, err))
		return false;
	if (atl_git_table_find(&view->banned, &id))
		return true;
	atl_git_view_want(view, &id, GIT_OBJECT_BLOB, ATL_GIT_TIP)->file = item->path;
	add_entry(view, item, item->mode & 0100 ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB, &id);
	return true;
}

static bool add_link(struct atl_git_view *view, const struct atl_item *item, struct atl_error *err)
{
	atl_autoclose int dir = atl_open_parent(view->copy->tree, item->path);
	atl_autofree char *target = dir < 0 ? NULL : atl_read_link(dir, atl_path_base(item->path));

	if (!target)
		return atl_fail_errno(err, ATL_E_IO, "cannot read the link %s", item->path);
	git_oid id =
		atl_git_view_make(view, GIT_OBJECT_BLOB, &(struct atl_buf){ target, strlen(target), 0 }, ATL_GIT_TIP);

	add_entry(view, item, GIT_FILEMODE_LINK, &id);
	return true;
}

/* The outermost other repository that is at this path or holds it. */
static const struct atl_git_head *inner_at(const struct atl_git_view *view, const char *path)
{
	atl_each_reverse (head, view->inner)
		if (atl_path_below(head->root, view->head.root) && atl_path_below(path, head->root))
			return head;
	return NULL;
}

/* The rules that ignore a path may lie above the project, where the job's git does not see them. */
static void exclude(struct atl_git_view *view, const char *path)
{
	if (strchr(path, '\n'))
		return;
	atl_buf_addc(&view->excludes, '/');
	atl_buf_add_literal_pattern(&view->excludes, atl_path_below(path, view->head.root));
	atl_buf_addc(&view->excludes, '\n');
}

static bool add_item(struct atl_git_view *view, const struct atl_item *item, struct atl_error *err)
{
	const struct atl_git_head *inner = inner_at(view, item->path);
	size_t ignored = atl_ignore_untracked(&view->manifest->ignore, item->path, item->type == ATL_DIR);

	/* A repository that lies in an ignored folder is not bound by that. */
	ignored = ignored > strlen(view->head.root) ? ignored : 0;
	if (ignored == strlen(item->path))
		exclude(view, item->path);
	if (!ignored && inner && atl_streq(inner->root, item->path) && !atl_git2()->oid_is_zero(&inner->shown))
		add_entry(view, item, GIT_FILEMODE_COMMIT, &inner->shown);
	if (ignored || inner || item->type == ATL_DIR)
		return true;
	return item->type == ATL_FILE ? add_file(view, item, err) : add_link(view, item, err);
}

/* Makes the tree of the entries from *next on that share the first `shared` bytes of its path. */
static git_oid make_tree(struct atl_git_view *view, size_t *next, size_t shared)
{
	ATL_AUTO(atl_buf) tree = { 0 };
	const char *first = *next < view->index.len ? view->index.at[*next].path : "";

	while (*next < view->index.len && strncmp(view->index.at[*next].path, first, shared) == 0) {
		struct atl_git_entry entry = view->index.at[*next];
		const char *name = entry.path + shared;
		size_t len = strcspn(name, "/");

		if (name[len])
			entry.id = make_tree(view, next, shared + len + 1);
		else
			++*next;
		atl_buf_addf(&tree, "%o %.*s%c", name[len] ? GIT_FILEMODE_TREE : entry.mode, (int)len, name, '\0');
		atl_buf_add(&tree, entry.id.id, ATL_GIT_ID_LEN);
	}
	return atl_git_view_make(view, GIT_OBJECT_TREE, &tree, ATL_GIT_TIP);
}

static git_oid make_commit(struct atl_git_view *view)
{
	ATL_AUTO(atl_buf) text = { 0 };
	atl_autofree char *who = atl_format("atl <atl@localhost> %" PRId64 " +0000", atl_now_ms() / 1000);
	git_oid tree = make_tree(view, &(size_t){ 0 }, 0);

	atl_buf_addf(&text, "tree %s\nauthor %s\ncommitter %s\n\nThe project at the start of the job\n",
		     atl_git_hex(&tree).text, who, who);
	return atl_git_view_make(view, GIT_OBJECT_COMMIT, &text, ATL_GIT_PASSING);
}

static void set_head(struct atl_git_view *view)
{
	ATL_AUTO(atl_buf) head = { 0 };
	int valid = 0;

	atl_git_add_text_at(&head, view->source->git_dir, "HEAD");
	const char *branch = atl_starts_with(head.data, "ref: refs/heads/") ? atl_trim(head.data + strlen("ref:")) : "";

	atl_git2()->reference_name_is_valid(&valid, branch);
	atl_git_view_set_head(view, valid ? branch : "refs/heads/main");
}

bool atl_git_fill_afresh(struct atl_git_view *view, struct atl_error *err)
{
	struct atl_range range = atl_range_below(&view->manifest->items, view->head.root);
	const struct atl_item *items = view->manifest->items.at;
	uint64_t largest = 0;

	for (size_t i = range.first; i < range.end; i++)
		if (items[i].presence == ATL_COPIED && items[i].original.size > largest)
			largest = items[i].original.size;
	if (!atl_git_ban_hidden(view, largest, err))
		return false;
	for (size_t i = range.first; i < range.end; i++)
		if (items[i].presence == ATL_COPIED && !add_item(view, &items[i], err))
			return false;
	view->head.shown = make_commit(view);
	set_head(view);
	return true;
}
