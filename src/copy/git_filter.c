/*
 * Takes what the job may not read out of trees and the index. A survey first bans every blob that stands at an
 * unreadable path; filtering then drops those blobs wherever they stand, and whatever a partial clone lacks.
 */
#include "git.h"

/* A path that some tree has, judged once. */
struct atl_git_place {
	git_oid key;
	char *path; /* in the project */
	struct atl_standing standing;
	int depth;
	bool closed;   /* with all below it */
	bool readable; /* a folder that is not may still hold something that is */
};

/* An object at a place. */
struct visit {
	git_oid key, shown;
	bool surveyed, filtered, dropped;
};

struct blob {
	git_oid id;
	size_t size;
	bool looked_up, present;
};

struct tree_entry {
	const char *start, *name;
	uint32_t mode;
	git_oid id;
};

static bool next_entry(struct tree_entry *entry, const struct atl_buf *tree)
{
	const char *start = entry->name ? entry->name + strlen(entry->name) + 1 + ATL_GIT_ID_LEN : tree->data;
	char *space;

	if (!tree->len || start >= tree->data + tree->len)
		return false;
	uint32_t mode = (uint32_t)strtoul(start, &space, 8);
	size_t id_at = (size_t)(space - tree->data) + strlen(space) + 1;

	if (*space != ' ' || id_at + ATL_GIT_ID_LEN > tree->len)
		return false;
	*entry = (struct tree_entry){ start, space + 1, mode, atl_git_id_at(tree->data + id_at) };
	return true;
}

static bool is_blob(uint32_t mode)
{
	return mode != GIT_FILEMODE_TREE && mode != GIT_FILEMODE_COMMIT;
}

/* Each tree entry needs one, so the hash is a fast one. The root's key is random, so no name can be made to collide. */
static git_oid key_of(const struct atl_git_place *place, uint8_t kind, const void *data, size_t len)
{
	git_oid secret = place->key, key = { 0 };

	secret.id[0] ^= kind;
	crypto_shorthash_siphashx24(key.id, data, len, secret.id);
	return key;
}

static void judge(struct atl_git_place *place, const struct atl_git_filter *f, bool is_dir)
{
	const struct atl_item *item = atl_manifest_find(f->view->manifest, place->path);
	bool withheld = item && item->presence != ATL_COPIED;
	bool on_the_way = is_dir && item && item->presence == ATL_COPIED && item->type == ATL_DIR;

	/* What only the history has of a folder with a hidden second name is hidden with it. */
	place->standing.hidden |= item && item->aliased;
	place->closed = (place->standing.hidden && !(place->standing.way && on_the_way)) ||
			place->depth > ATL_MAX_DEPTH || (withheld && (item->sealed || item->presence != ATL_UNGRANTED));
	/* A yes is for a hidden file as it is now, not for what it once held. */
	place->standing.unveiled |= item && item->unveiled;
	place->readable = !place->closed && !withheld && !place->standing.unveiled &&
			  (on_the_way || (place->standing.readable && !atl_standing_is_hidden(place->standing)));
}

static struct atl_git_place *enter(struct atl_git_filter *f, struct atl_git_place *parent, const char *name,
				   uint32_t mode)
{
	if (parent->closed)
		return parent;
	git_oid key = key_of(parent, is_blob(mode) ? 'f' : 'd', name, strlen(name));
	struct atl_git_place *place = atl_git_table_get(&f->places, &key, sizeof(*place));

	if (!place->path) {
		place->path = atl_path_join(parent->path, name);
		place->depth = parent->depth + 1;
		place->standing = atl_rules_step(&f->rules, parent->standing, place->path, !is_blob(mode));
		judge(place, f, !is_blob(mode));
	}
	return place;
}

static struct atl_git_place *enter_path(struct atl_git_filter *f, const char *path, uint32_t mode)
{
	atl_autofree char *parts = atl_strdup(path);
	struct atl_git_place *place = f->root;
	char *name = parts;

	for (char *slash; (slash = strchr(name, '/')); name = slash + 1) {
		*slash = '\0';
		place = enter(f, place, name, GIT_FILEMODE_TREE);
	}
	return enter(f, place, name, mode);
}

static struct visit *visit_of(struct atl_git_filter *f, const struct atl_git_place *place, const git_oid *id)
{
	git_oid key = key_of(place, 'v', id->id, ATL_GIT_ID_LEN);

	return atl_git_table_get(&f->visits, &key, sizeof(struct visit));
}

void atl_git_filter_init(struct atl_git_filter *f, struct atl_git_view *view)
{
	const char *root = view->head.root;
	git_oid key = { 0 };

	atl_git_id_parse(&key, atl_random_hex(ATL_GIT_HEX_LEN).text);
	*f = (struct atl_git_filter){ .view = view };
	atl_rules_init(&f->rules, view->copy->task);
	f->root = atl_git_table_get(&f->places, &key, sizeof(*f->root));
	f->root->path = atl_strdup(root);
	f->root->standing = *root ? atl_rules_judge(&f->rules, root, true) : atl_rules_root(&f->rules);
}

void atl_git_filter_release(struct atl_git_filter *f)
{
	atl_each (place, &f->places.records)
		free(((struct atl_git_place *)*place)->path);
	atl_git_table_release(&f->places);
	atl_git_table_release(&f->visits);
	atl_git_table_release(&f->blobs);
	atl_rules_release(&f->rules);
}

static const struct blob *blob_of(struct atl_git_filter *f, const git_oid *id)
{
	struct blob *blob = atl_git_table_get(&f->blobs, id, sizeof(*blob));
	git_object_t type;

	if (!blob->looked_up)
		blob->present = atl_git_is_empty_blob(id) ||
				(atl_git2()->odb_read_header(&blob->size, &type, f->view->odb, id) == 0 &&
				 type == GIT_OBJECT_BLOB);
	blob->looked_up = true;
	f->view->memo.lacking |= !blob->present;
	return blob;
}

static bool holds_secret(struct atl_git_filter *f, const struct atl_git_place *place, const git_oid *id)
{
	ATL_AUTO(atl_buf) content = { 0 };
	struct visit *visit = visit_of(f, place, id);

	if (!visit->surveyed)
		visit->dropped = atl_git_view_read(&content, f->view, id, GIT_OBJECT_BLOB) &&
				 atl_content_is_secret(atl_path_base(place->path), &content);
	visit->surveyed = true;
	return visit->dropped;
}

static void survey(struct atl_git_filter *f, struct atl_git_place *place, uint32_t mode, const git_oid *id)
{
	ATL_AUTO(atl_buf) tree = { 0 };

	if (is_blob(mode) && (!place->readable || (place->standing.if_secret && holds_secret(f, place, id))))
		atl_git_ban(f->view, id, f->commit);
	else if (is_blob(mode))
		blob_of(f, id);
	struct visit *visit = mode == GIT_FILEMODE_TREE ? visit_of(f, place, id) : NULL;

	if (!visit || visit->surveyed)
		return;
	visit->surveyed = true;
	f->view->memo.lacking |= !atl_git_view_read(&tree, f->view, id, GIT_OBJECT_TREE);
	for (struct tree_entry entry = { 0 }; next_entry(&entry, &tree);)
		survey(f, enter(f, place, entry.name, entry.mode), entry.mode, &entry.id);
}

void atl_git_survey_commit(struct atl_git_filter *f, const git_oid *commit, const git_oid *tree)
{
	f->commit = commit;
	survey(f, f->root, GIT_FILEMODE_TREE, tree);
	f->commit = NULL;
}

void atl_git_survey_index(struct atl_git_filter *f, const struct atl_git_index *index)
{
	atl_each (entry, index)
		survey(f, enter_path(f, entry->path, entry->mode), entry->mode, &entry->id);
}

bool atl_git_survey_end(struct atl_git_filter *f, struct atl_error *err)
{
	uint64_t largest = 0;

	atl_each (record, &f->blobs.records) {
		const struct blob *blob = *record;

		largest = blob->size > largest ? blob->size : largest;
	}
	return atl_git_ban_hidden(f->view, largest, err);
}

/* A submodule's commit has another id in its view if something was left out of that. */
static git_oid shown_commit(const struct atl_git_view *view, const struct atl_git_place *place, const git_oid *id)
{
	atl_each (head, view->inner)
		if (atl_streq(head->root, place->path) && atl_git2()->oid_equal(&head->real, id))
			return head->shown;
	return *id;
}

static bool use_ban(struct atl_git_filter *f, const git_oid *id)
{
	struct atl_git_ban *ban = atl_git_table_find(&f->view->banned, id);

	if (ban)
		ban->used = true;
	return ban;
}

static bool filter(git_oid *id, struct atl_git_filter *f, struct atl_git_place *place, uint32_t mode,
		   enum atl_git_span span);

/* A folder that loses all its entries goes too. */
static void filter_entries(struct visit *visit, struct atl_git_filter *f, struct atl_git_place *place,
			   const git_oid *id, enum atl_git_span span)
{
	ATL_AUTO(atl_buf) tree = { 0 };
	ATL_AUTO(atl_buf) kept = { 0 };
	bool present = atl_git_view_read(&tree, f->view, id, GIT_OBJECT_TREE);

	for (struct tree_entry entry = { 0 }; next_entry(&entry, &tree);) {
		if (!filter(&entry.id, f, enter(f, place, entry.name, entry.mode), entry.mode, span))
			continue;
		atl_buf_add(&kept, entry.start, strlen(entry.start) + 1);
		atl_buf_add(&kept, entry.id.id, ATL_GIT_ID_LEN);
	}
	visit->filtered = true;
	visit->dropped = !kept.len && (tree.len || !present || !place->readable) && place != f->root;
	if (kept.len && kept.len == tree.len && memcmp(kept.data, tree.data, kept.len) == 0)
		visit->shown = atl_git_view_want(f->view, id, GIT_OBJECT_TREE, span)->id;
	else if (!visit->dropped)
		visit->shown = atl_git_view_make(f->view, GIT_OBJECT_TREE, &kept, span);
}

/* False if the entry is left out. Otherwise *id becomes what the view has in its place. */
static bool filter(git_oid *id, struct atl_git_filter *f, struct atl_git_place *place, uint32_t mode,
		   enum atl_git_span span)
{
	if (mode == GIT_FILEMODE_TREE && !place->closed) {
		struct visit *visit = visit_of(f, place, id);

		if (!visit->filtered)
			filter_entries(visit, f, place, id, span);
		*id = visit->shown;
		return !visit->dropped;
	}
	if (!place->readable || (is_blob(mode) && (use_ban(f, id) || !blob_of(f, id)->present)))
		return false;
	if (!is_blob(mode))
		*id = shown_commit(f->view, place, id);
	else if (atl_git_is_empty_blob(id))
		atl_git_view_make(f->view, GIT_OBJECT_BLOB, &(struct atl_buf){ 0 }, span);
	else
		atl_git_view_want(f->view, id, GIT_OBJECT_BLOB, span);
	return true;
}

git_oid atl_git_filter_tree(struct atl_git_filter *f, const git_oid *tree, enum atl_git_span span)
{
	git_oid shown = *tree;

	filter(&shown, f, f->root, GIT_FILEMODE_TREE, span);
	return shown;
}

/* True if the file was checked out as the content that its blob points to. */
static bool is_lfs_file(struct atl_git_filter *f, const struct atl_git_entry *entry)
{
	ATL_AUTO(atl_buf) content = { 0 };
	size_t size = is_blob(entry->mode) ? blob_of(f, &entry->id)->size : 0;

	if (!size || size > ATL_MAX_LFS_POINTER)
		return false;
	atl_autofree char *path = atl_path_join(f->view->head.root, entry->path);
	const struct atl_item *item = atl_manifest_find(f->view->manifest, path);

	return item && item->original.size != size &&
	       atl_git_view_read(&content, f->view, &entry->id, GIT_OBJECT_BLOB) &&
	       atl_starts_with(content.data, ATL_LFS_POINTER);
}

static void filter_index_entry(struct atl_git_filter *f, struct atl_git_place *place, struct atl_git_entry entry);

/* A sparse index has one entry for a folder that is not checked out. The view lists its files. */
static void expand_folder(struct atl_git_filter *f, struct atl_git_place *place, const struct atl_git_entry *folder)
{
	ATL_AUTO(atl_buf) tree = { 0 };

	if (place->closed || !atl_git_view_read(&tree, f->view, &folder->id, GIT_OBJECT_TREE))
		return;
	for (struct tree_entry entry = { 0 }; next_entry(&entry, &tree);) {
		atl_autofree char *path = atl_path_join(folder->path, entry.name);

		filter_index_entry(f, enter(f, place, entry.name, entry.mode),
				   (struct atl_git_entry){ path, entry.id, entry.mode, 0, ATL_GIT_SKIP_WORKTREE });
	}
}

static void filter_index_entry(struct atl_git_filter *f, struct atl_git_place *place, struct atl_git_entry entry)
{
	if (entry.mode == GIT_FILEMODE_TREE) {
		expand_folder(f, place, &entry);
	} else if (filter(&entry.id, f, place, entry.mode, ATL_GIT_PASSING)) {
		/* The job's git has no filter that would turn the file back into its pointer, so it has to leave it
		 * alone. */
		entry.more_flags |= is_lfs_file(f, &entry) ? ATL_GIT_SKIP_WORKTREE : 0;
		entry.path = atl_strdup(entry.path);
		*atl_push(&f->view->index) = entry;
	}
}

void atl_git_filter_index(struct atl_git_filter *f, const struct atl_git_index *index)
{
	atl_each (entry, index)
		filter_index_entry(f, enter_path(f, entry->path, entry->mode), *entry);
}
