/* Collects a view's objects, and writes it out as a git folder with as few files as git allows. */
#include "git.h"

struct atl_git_object *atl_git_view_want(struct atl_git_view *view, const git_oid *id, git_object_t type,
					 enum atl_git_span span)
{
	struct atl_git_object *object = atl_git_table_get(&view->objects, id, sizeof(*object));

	object->type = object->type ? object->type : type;
	object->span = span > object->span ? span : object->span;
	return object;
}

git_oid atl_git_view_make(struct atl_git_view *view, git_object_t type, const struct atl_buf *content,
			  enum atl_git_span span)
{
	git_oid id = atl_git_id_of(type, content->data, content->len);
	struct atl_git_object *object = atl_git_view_want(view, &id, type, span);

	if (!object->made.data)
		atl_buf_add(&object->made, atl_buf_text(content), content->len);
	return id;
}

bool atl_git_view_read(struct atl_buf *out, const struct atl_git_view *view, const git_oid *id, git_object_t type)
{
	git_odb_object *object = NULL;
	bool found = atl_git2()->odb_read(&object, view->odb, id) == 0 && atl_git2()->odb_object_type(object) == type;

	if (found)
		atl_buf_add(out, atl_git2()->odb_object_data(object), atl_git2()->odb_object_size(object));
	atl_git2()->odb_object_free(object);
	return found;
}

void atl_git_view_set_head(struct atl_git_view *view, const char *branch)
{
	struct atl_hex commit = atl_git_hex(&view->head.shown);

	atl_buf_addf(&view->head_file, "%s%s\n", branch ? "ref: " : "", branch ? branch : commit.text);
	if (branch && !atl_git2()->oid_is_zero(&view->head.shown))
		atl_buf_addf(&view->refs, "%s %s\n", commit.text, branch);
}

/* Adds section.name from the original's settings, or else `otherwise` unless that is NULL. */
static void print_setting(struct atl_buf *out, const struct atl_git_view *view, const char *key, const char *otherwise)
{
	const char *value = atl_json_text(view->source->settings, key);

	value = *value ? value : otherwise;
	if (!value)
		return;
	atl_buf_addf(out, "\t%s = \"", strchr(key, '.') + 1);
	for (const char *c = value; *c; c++)
		atl_buf_addf(out, "%s%c", strchr("\"\\\n", *c) ? "\\" : "", *c == '\n' ? 'n' : *c);
	atl_buf_adds(out, "\"\n");
}

static void print_config(struct atl_buf *out, const struct atl_git_view *view)
{
	static const char *const core[] = { "core.autocrlf", "core.eol",	"core.filemode",
					    "core.symlinks", "core.ignorecase", "core.precomposeunicode" };
	bool has_submodules = false;

	atl_buf_adds(out, "[core]\n\trepositoryformatversion = 0\n\tbare = false\n");
	for (size_t i = 0; i < ATL_COUNT(core); i++)
		print_setting(out, view, core[i], NULL);
	atl_buf_adds(out, "[user]\n");
	print_setting(out, view, "user.name", "atl");
	print_setting(out, view, "user.email", "atl@localhost");
	atl_each (entry, &view->index)
		has_submodules |= entry->mode == GIT_FILEMODE_COMMIT;
	if (has_submodules)
		atl_buf_adds(out, "[submodule]\n\tactive = .\n");
}

/*
 * Leaves alone a file that is right already, and makes none with nothing to say. The mirror tells versions apart by
 * their times, so those come from a finer clock than the file system's.
 */
static bool put(int dir, const char *name, const struct atl_buf *content, struct atl_error *err)
{
	ATL_AUTO(atl_buf) old = { 0 };
	struct timespec now;

	if (strspn(atl_buf_text(content), "\n") == content->len)
		return atl_disk_remove(dir, name, err);
	if (atl_read_file(&old, dir, name, content->len, err) && old.len == content->len &&
	    memcmp(old.data, content->data, old.len) == 0)
		return true;
	clock_gettime(CLOCK_REALTIME, &now);
	return atl_disk_remove(dir, name, err) && atl_disk_put(dir, name, content->data, content->len, 0600, err) &&
	       atl_disk_set_mtime(dir, name, now, err);
}

static bool write_info(struct atl_git_view *view, int dir, struct atl_error *err)
{
	ATL_AUTO(atl_buf) attributes = { 0 };
	atl_autoclose int info = -1;

	atl_git_add_text_at(&attributes, view->source->common, "info/attributes");
	return atl_disk_folder(&info, dir, "info", err) && put(info, "exclude", &view->excludes, err) &&
	       put(info, "attributes", &attributes, err) && atl_disk_sync(info, err);
}

bool atl_git_view_write(struct atl_git_view *view, int dir, struct atl_error *err)
{
	ATL_AUTO(atl_buf) config = { 0 };
	ATL_AUTO(atl_buf) index = { 0 };
	atl_autoclose int objects = -1, packs = -1, refs = -1;

	print_config(&config, view);
	atl_git_index_print(&index, &view->index);
	return atl_disk_folder(&objects, dir, "objects", err) && atl_disk_folder(&packs, objects, "pack", err) &&
	       atl_disk_folder(&refs, dir, "refs", err) && atl_git_pack(view, packs, err) &&
	       write_info(view, dir, err) && put(dir, "config", &config, err) && put(dir, "index", &index, err) &&
	       put(dir, "packed-refs", &view->refs, err) && put(dir, "shallow", &view->shallow, err) &&
	       put(dir, "HEAD", &view->head_file, err) && atl_disk_sync(dir, err);
}

void atl_git_view_release(struct atl_git_view *view)
{
	atl_each (object, &view->objects.records)
		atl_buf_release(&((struct atl_git_object *)*object)->made);
	atl_git_table_release(&view->objects);
	atl_git_table_release(&view->banned);
	atl_git_memo_release(&view->memo);
	atl_git_index_release(&view->index);
	atl_buf_release(&view->head_file);
	atl_buf_release(&view->refs);
	atl_buf_release(&view->shallow);
	atl_buf_release(&view->excludes);
	atl_git2()->odb_free(view->odb);
	atl_git2()->repository_free(view->repository);
}
