/* Finds what never-read lines close in a mounted folder, which is lent as it is and so has to be searched. */
#include "lines_private.h"

/* A file with more than one name. */
struct linked {
	uint64_t device, inode;
	char *path;
};

struct search {
	struct atl_list *found;
	const struct atl_list *closed;
	struct atl_patterns patterns;
	const char *root;
	char *own; /* the root, as patterns see it */
	ATL_VEC(struct linked) open, barred;
};

static void search_release(struct search *s)
{
	atl_each (file, &s->open)
		free(file->path);
	free(s->open.at);
	free(s->barred.at);
	free(s->own);
	atl_patterns_release(&s->patterns);
}

static int by_identity(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct linked, path));
}

static bool is_linked(const struct stat *st)
{
	return S_ISREG(st->st_mode) && st->st_nlink > 1;
}

static bool leads_to_folder(const struct atl_walk_item *item)
{
	struct stat st = item->st;

	return (!S_ISLNK(st.st_mode) || fstatat(item->dir, item->name, &st, 0) == 0) && S_ISDIR(st.st_mode);
}

/* A link that leads back up, or to a device, is no name for what lies there. */
static void close_real(struct search *s, const char *path)
{
	atl_autofree char *real = atl_path_resolve(path);
	const char *below = real ? atl_path_below(path, real) : NULL;

	if (real && !(below && *below) && (!atl_path_below(real, "/dev") || atl_starts_with(real, "/dev/shm/")))
		atl_list_take(s->found, atl_take(&real));
}

static enum atl_walk_step visit(void *context, const struct atl_walk_item *item, struct atl_error *err)
{
	struct search *s = context;
	atl_autofree char *path = atl_path_join(s->root, item->path);

	(void)err;
	if (S_ISDIR(item->st.st_mode) && atl_list_has(s->closed, path))
		return ATL_WALK_ON;
	if (s->patterns.list.len) {
		atl_autofree char *own = atl_path_join(s->own, item->path), *folded = atl_text_fold(own);

		if (atl_patterns_match(&s->patterns, folded, leads_to_folder(item)) ||
		    (S_ISDIR(item->st.st_mode) && atl_name_is_git(item->name))) {
			close_real(s, path);
			return ATL_WALK_ON;
		}
	}
	if (is_linked(&item->st))
		*atl_push(&s->open) = (struct linked){ (uint64_t)item->st.st_dev, item->st.st_ino, atl_take(&path) };
	return ATL_WALK_INTO;
}

/* A folder that cannot be listed may still let through one who knows a name in it. */
static void unreadable(void *context, const char *path, int errnum)
{
	struct search *s = context;

	(void)errnum;
	atl_list_take(s->found, atl_path_join(s->root, path));
}

struct marking {
	struct search *search;
	const struct atl_patterns *only; /* or NULL for all */
};

static void mark(struct search *s, const struct stat *st)
{
	if (is_linked(st))
		*atl_push(&s->barred) = (struct linked){ (uint64_t)st->st_dev, st->st_ino, NULL };
}

static enum atl_walk_step mark_entry(void *context, const struct atl_walk_item *item, struct atl_error *err)
{
	const struct marking *m = context;

	(void)err;
	if (is_linked(&item->st) && (!m->only || atl_patterns_cover(m->only, item->path, false)))
		mark(m->search, &item->st);
	return atl_name_is_git(item->name) ? ATL_WALK_ON : ATL_WALK_INTO;
}

static bool mark_all(struct search *s, const char *path, const struct atl_patterns *only, struct atl_error *err)
{
	struct marking m = { s, only };
	const struct atl_walk walk = { .visit = mark_entry, .unreadable = atl_walk_pass_over, .context = &m };
	atl_autoclose int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat st;

	if (dir < 0 && stat(path, &st) == 0)
		mark(s, &st);
	return dir < 0 || atl_walk(&walk, dir, "", err);
}

static bool close_other_names(struct search *s, const struct atl_task *task, struct atl_error *err)
{
	ATL_AUTO(atl_patterns) in_project = { 0 };
	atl_autofree char *project = atl_json_path(task->lines.stored, "project");

	atl_patterns_init(&in_project, ATL_PATTERN_DENIAL, &task->lines.read);
	if (task->lines.read.len && !mark_all(s, project, &in_project, err))
		return false;
	atl_each (path, &task->lines.paths)
		if (!mark_all(s, *path, NULL, err))
			return false;
	atl_each (path, s->found)
		if (!mark_all(s, *path, NULL, err))
			return false;
	atl_sort(&s->barred, by_identity);
	atl_each (file, &s->open)
		if (atl_search(&s->barred, file, by_identity) && !atl_list_has(s->closed, file->path))
			atl_list_add(s->found, file->path);
	return true;
}

bool atl_hard_lines_find_closed(struct atl_list *out, const struct atl_task *task, const char *mount,
				const struct atl_list *closed, struct atl_error *err)
{
	ATL_AUTO(search) s = { .found = out, .closed = closed, .root = mount };
	ATL_AUTO(atl_list) texts = { 0 };
	const struct atl_walk walk = { .visit = visit, .unreadable = unreadable, .context = &s };
	struct stat st;

	if (!task->lines.read.len && !task->lines.paths.len)
		return true;
	atl_json_each (line, atl_json_get(task->lines.stored, "lines"))
		if (atl_line_kind_of(line) == ATL_NEVER_READ && !atl_line_is_path(line))
			atl_list_take(&texts, atl_line_pattern(line));
	atl_patterns_init(&s.patterns, ATL_PATTERN_DENIAL, &texts);
	s.own = atl_lines_own_part(mount);
	if (stat(mount, &st) < 0)
		return atl_fail_errno(err, ATL_E_INPUT, "cannot mount %s", mount);
	if (is_linked(&st))
		*atl_push(&s.open) = (struct linked){ (uint64_t)st.st_dev, st.st_ino, atl_strdup(mount) };
	atl_autoclose int dir = S_ISDIR(st.st_mode) ? open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (S_ISDIR(st.st_mode) && dir < 0)
		return atl_fail_errno(err, ATL_E_HARD_LINE, "cannot search the mount %s for what hard lines close",
				      mount);
	return (dir < 0 || atl_walk(&walk, dir, "", err)) && (!s.open.len || close_other_names(&s, task, err));
}
