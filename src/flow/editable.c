/* A package installed for editing is a line with the project's own path. Where the copy lies elsewhere, Python is told.
 */
#include "private.h"

enum { LARGEST_FILE = 64 << 10, MOST_FOLDERS = 64 };

static void read_paths(struct atl_list *out, const struct atl_plan *plan, int site, const char *name)
{
	ATL_AUTO(atl_buf) text = { 0 };
	struct atl_error ignored;
	struct stat st;
	atl_autoclose int fd = atl_open_file(&st, site, name);

	if (fd < 0 || !atl_read_fd(&text, fd, LARGEST_FILE, name, &ignored))
		return;
	for (char *rest = text.data, *line; out->len < MOST_FOLDERS && (line = atl_split(&rest, '\n'));) {
		atl_autofree char *path = line[0] == '/' ? atl_path_absolute("/", atl_trim(line)) : NULL;
		const char *inside = path ? atl_path_below(path, plan->original) : NULL;
		atl_autofree char *moved = inside ? atl_path_join(plan->tree, inside) : NULL;

		if (moved && !strchr(moved, ':'))
			atl_list_add_once(out, moved);
	}
}

static void read_virtualenv(struct atl_list *out, const struct atl_plan *plan, int tree, const char *virtualenv)
{
	ATL_AUTO(atl_list) versions = { 0 };
	atl_autofree char *path = atl_path_join(virtualenv, "lib");
	atl_autoclose int lib = atl_open_dir(tree, path);
	struct atl_error ignored;

	if (lib < 0 || !atl_read_names(&versions, lib, &ignored))
		return;
	atl_each (version, &versions) {
		ATL_AUTO(atl_list) names = { 0 };
		atl_autofree char *folder = atl_path_join(*version, "site-packages");
		atl_autoclose int site = atl_open_dir(lib, folder);

		if (site < 0 || !atl_read_names(&names, site, &ignored))
			continue;
		atl_each (name, &names)
			if (atl_ends_with(*name, ".pth"))
				read_paths(out, plan, site, *name);
	}
}

void atl_editable_follow(struct atl_plan *plan, const struct atl_list *virtualenvs)
{
	ATL_AUTO(atl_list) folders = { 0 };
	ATL_AUTO(atl_buf) joined = { 0 };

	if (!virtualenvs->len || atl_streq(plan->tree, plan->original))
		return;
	atl_autoclose int tree = open(plan->tree, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	atl_each (virtualenv, virtualenvs)
		read_virtualenv(&folders, plan, tree, *virtualenv);
	atl_each (folder, &folders)
		atl_buf_addf(&joined, "%s%s", joined.len ? ":" : "", *folder);
	if (joined.len)
		atl_variable_set(&plan->env, "PYTHONPATH", joined.data);
}
