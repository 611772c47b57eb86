/* Reads ignore rules, tracked files and hook folders from the original's repositories. It never runs git. */
#include <git2.h>

#include "private.h"

enum { MAX_RULES = 16 << 20 };

/* As in git, a rules file that cannot be read has no rules. */
static void add_rules_file(struct atl_buf *out, int dir, const char *name)
{
	struct atl_error ignored;
	struct stat st;
	atl_autoclose int fd = atl_open_file(&st, dir, name);

	if (fd >= 0)
		atl_read_fd(out, fd, MAX_RULES, name, &ignored);
	atl_buf_addc(out, '\n');
}

static void add_rules_at(struct atl_buf *out, const char *dir, const char *name)
{
	atl_autofree char *path = atl_path_absolute(dir, name);
	atl_autofree char *real = atl_path_real(path);

	add_rules_file(out, AT_FDCWD, real);
}

/* Where a file such as .git or commondir points, or NULL. */
static char *follow_pointer(const char *dir, const char *name, const char *label)
{
	ATL_AUTO(atl_buf) text = { 0 };

	add_rules_at(&text, dir, name);
	if (!atl_starts_with(text.data, label) || !*atl_trim(text.data + strlen(label)))
		return NULL;
	atl_autofree char *path = atl_path_absolute(dir, atl_trim(text.data + strlen(label)));

	return atl_path_real(path);
}

static char *config_path(git_config *config, const char *key)
{
	git_buf value = { 0 };
	char *path = config && git_config_get_path(&value, config, key) == 0 ? atl_strdup(value.ptr) : NULL;

	git_buf_dispose(&value);
	return path;
}

static void note_config(struct atl_scan_state *scan, const char *root, const char *place, const char *common)
{
	ATL_AUTO(atl_buf) excludes = { 0 };
	atl_autofree char *local = atl_path_join(common, "config");
	atl_autofree char *home = atl_home();
	const char *xdg = getenv("XDG_CONFIG_HOME");
	git_config *config = NULL;

	if (git_config_open_default(&config) == 0)
		git_config_add_file_ondisk(config, local, GIT_CONFIG_LEVEL_LOCAL, NULL, 0);
	atl_autofree char *global = config_path(config, "core.excludesFile");
	atl_autofree char *hooks = config_path(config, "core.hooksPath");

	git_config_free(config);
	if (global)
		add_rules_at(&excludes, root, global);
	else if (xdg && xdg[0] == '/')
		add_rules_at(&excludes, xdg, "git/ignore");
	else if (home)
		add_rules_at(&excludes, home, ".config/git/ignore");
	add_rules_at(&excludes, common, "info/exclude");
	atl_ignore_set_excludes(&scan->manifest->ignore, place, excludes.data);
	if (hooks)
		atl_replace(&hooks, atl_path_absolute(root, hooks));
	const char *inside = hooks ? atl_path_below(hooks, scan->copy->project->path) : NULL;

	if (inside && *inside)
		atl_list_add_once(&scan->manifest->hook_dirs, inside);
}

static void note_tracked(struct atl_scan_state *scan, const char *root, const char *git_dir)
{
	const char *project = scan->copy->project->path;
	atl_autofree char *file = atl_path_join(git_dir, "index");
	git_index *index = NULL;

	if (git_index_open(&index, file) < 0) {
		atl_tell(scan->copy->store->observer, ATL_EVENT_NOTE,
			 "cannot list the tracked files of %s (%s), so every file that is there now counts as tracked",
			 root, atl_libgit2_error());
		atl_list_add(&scan->untold, atl_path_below(root, project) ? atl_path_below(root, project) : "");
		return;
	}
	for (size_t i = 0, count = git_index_entrycount(index); i < count; i++) {
		atl_autofree char *path = atl_path_join(root, git_index_get_byindex(index, i)->path);

		if (atl_path_below(path, project))
			atl_list_add(&scan->manifest->ignore.tracked, atl_path_below(path, project));
	}
	git_index_free(index);
}

/* root is absolute; place is the same folder from the root of the outermost repository. */
static bool note_repository(struct atl_scan_state *scan, const char *root, const char *place, struct atl_error *err)
{
	atl_autofree char *own = atl_path_join(root, ".git");
	atl_autofree char *git_dir = follow_pointer(root, ".git", "gitdir:");

	if (!git_dir)
		git_dir = atl_path_real(own);
	atl_autofree char *common = follow_pointer(git_dir, "commondir", "");

	atl_list_add_once(&scan->report->git_dirs, git_dir);
	if (common)
		atl_list_add_once(&scan->report->git_dirs, common);
	if (!atl_libgit2_start(err))
		return false;
	note_config(scan, root, place, common ? common : git_dir);
	note_tracked(scan, root, git_dir);
	return true;
}

bool atl_repository_note_folder(struct atl_scan_state *scan, int dir, const char *path, const struct atl_list *names,
				struct atl_error *err)
{
	struct atl_ignore *ignore = &scan->manifest->ignore;
	bool has_rules = atl_list_has(names, ".gitignore"), has_git = atl_list_has(names, ".git");

	if ((!has_rules && !has_git) || atl_ignore_match(ignore, path, true))
		return true;
	atl_autofree char *place = atl_ignore_place(ignore, path);
	atl_autofree char *root = atl_path_join(scan->copy->project->path, path);

	if (has_rules) {
		ATL_AUTO(atl_buf) text = { 0 };

		add_rules_file(&text, dir, ".gitignore");
		atl_ignore_set_rules(ignore, place, text.data);
	}
	return !has_git || note_repository(scan, root, place, err);
}

bool atl_repository_note_enclosing(struct atl_scan_state *scan, struct atl_error *err)
{
	const char *project = scan->copy->project->path;
	atl_autofree char *root = atl_work_tree_of(project);
	atl_autofree char *dir = atl_strdup(project);

	if (!root || atl_streq(root, project))
		return true;
	scan->manifest->ignore.prefix = atl_strdup(atl_path_below(project, root));
	while (!atl_streq(dir, root)) {
		ATL_AUTO(atl_buf) text = { 0 };

		atl_replace(&dir, atl_path_parent(dir));
		add_rules_at(&text, dir, ".gitignore");
		atl_ignore_set_rules(&scan->manifest->ignore, atl_path_below(dir, root), text.data);
	}
	return note_repository(scan, root, "", err);
}

void atl_repository_finish(struct atl_scan_state *scan)
{
	struct atl_list *tracked = &scan->manifest->ignore.tracked;

	atl_each (root, &scan->untold)
		atl_each (item, &scan->manifest->items)
			if (item->type != ATL_DIR && atl_path_below(item->path, *root))
				atl_list_add(tracked, item->path);
	atl_list_release(&scan->untold);
	atl_sort(tracked, atl_by_text);
}
