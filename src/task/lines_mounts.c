/*
 * Finds what has to be closed in a mounted folder, which is lent as it is and so has to be searched: for never-read
 * lines, and in a folder that a yes has opened, for the defaults.
 */
#include "lines_private.h"

/* A file with more than one name. */
struct linked {
	uint64_t device, inode;
	char *path;
};

struct search {
	struct atl_list *found;
	const struct atl_list *closed;
	struct atl_list texts; /* of the patterns */
	struct atl_patterns patterns;
	const struct atl_rules *defaults;		  /* or NULL */
	struct atl_standing standings[ATL_MAX_DEPTH + 1]; /* by the defaults, of the folder that holds each depth */
	char *root;
	char *own; /* the root, as patterns see it */
	/* In step: a folder that a link leads to, and the rest of a pattern whose first parts match the link. */
	struct atl_list places, rests;
	struct atl_list named; /* what a line closes, whose links close more */
	ATL_VEC(struct linked) open, barred;
};

static void search_release(struct search *s)
{
	atl_each (file, &s->open)
		free(file->path);
	free(s->open.at);
	free(s->barred.at);
	free(s->root);
	free(s->own);
	atl_list_release(&s->texts);
	atl_list_release(&s->places);
	atl_list_release(&s->rests);
	atl_list_release(&s->named);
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
static char *named_by(const char *path)
{
	atl_autofree char *real = atl_path_resolve(path);
	const char *below = real ? atl_path_below(path, real) : NULL;

	if (real && !(below && *below) && (!atl_path_below(real, "/dev") || atl_starts_with(real, "/dev/shm/")))
		return atl_take(&real);
	return NULL;
}

static void close_real(struct search *s, const char *path)
{
	atl_autofree char *real = named_by(path);

	if (!real)
		return;
	atl_list_add(s->found, real);
	if (!s->defaults)
		atl_list_add(&s->named, real);
}

static void note_detours(struct search *s, const struct atl_list *patterns, const char *name, const char *link)
{
	ATL_AUTO(atl_list) rests = { 0 };

	atl_each (pattern, patterns)
		atl_line_remainders(&rests, *pattern, name);
	atl_autofree char *real = rests.len ? atl_path_resolve(link) : NULL;

	for (size_t i = 0; real && i < rests.len; i++) {
		bool known = false;

		for (size_t j = 0; j < s->places.len; j++)
			known |= atl_streq(s->places.at[j], real) && atl_streq(s->rests.at[j], rests.at[i]);
		if (known)
			continue;
		atl_list_add(&s->places, real);
		atl_list_add(&s->rests, rests.at[i]);
	}
}

static bool closes_repositories(const struct search *s)
{
	return s->defaults || s->texts.len;
}

static bool is_closed_by_name(struct search *s, const struct atl_walk_item *item, const char *own)
{
	if (s->defaults) {
		s->standings[item->depth + 1] = atl_rules_meet(s->defaults, s->standings[item->depth], own, item);
		return s->standings[item->depth + 1].by_default;
	}
	atl_autofree char *folded = s->texts.len ? atl_text_fold(own) : NULL;

	return folded && atl_patterns_match(&s->patterns, folded, leads_to_folder(item));
}

static enum atl_walk_step visit(void *context, const struct atl_walk_item *item, struct atl_error *err)
{
	struct search *s = context;
	atl_autofree char *path = atl_path_join(s->root, item->path), *own = atl_path_join(s->own, item->path);

	(void)err;
	if (S_ISDIR(item->st.st_mode) && atl_list_has(s->closed, path))
		return ATL_WALK_ON;
	if (is_closed_by_name(s, item, own)) {
		close_real(s, path);
		return ATL_WALK_ON;
	}
	if (closes_repositories(s) && S_ISDIR(item->st.st_mode) &&
	    (atl_name_is_git(item->name) || atl_is_git_dir(item->dir, item->name))) {
		atl_list_add(s->found, path);
		return ATL_WALK_ON;
	}
	if (S_ISLNK(item->st.st_mode) && s->texts.len && leads_to_folder(item))
		note_detours(s, &s->texts, own, path);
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

static bool walk_if_folder(const char *path,
			   enum atl_walk_step (*each)(void *, const struct atl_walk_item *, struct atl_error *),
			   void *context, struct atl_error *err)
{
	const struct atl_walk walk = { .visit = each, .unreadable = atl_walk_pass_over, .context = context };
	atl_autoclose int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return dir < 0 || atl_walk(&walk, dir, "", err);
}

struct detour {
	struct search *search;
	const char *place;
	struct atl_list text;
	struct atl_patterns rest;
	size_t deepest;
};

static enum atl_walk_step visit_detour(void *context, const struct atl_walk_item *item, struct atl_error *err)
{
	struct detour *d = context;
	atl_autofree char *path = atl_path_join(d->place, item->path), *folded = atl_text_fold(item->path);

	(void)err;
	if (atl_list_has(d->search->closed, path))
		return ATL_WALK_ON;
	if (atl_patterns_match(&d->rest, folded, leads_to_folder(item))) {
		close_real(d->search, path);
		return ATL_WALK_ON;
	}
	if (S_ISLNK(item->st.st_mode) && leads_to_folder(item))
		note_detours(d->search, &d->text, item->path, path);
	return (size_t)item->depth < d->deepest ? ATL_WALK_INTO : ATL_WALK_ON;
}

/* With hr -> real, the line hr/files/ holds real/files. The lists grow on the way. */
static bool take_detours(struct search *s, struct atl_error *err)
{
	for (size_t i = 0; i < s->places.len; i++) {
		char *rest = s->rests.at[i];
		struct detour d = { .search = s, .place = s->places.at[i], .text = { .at = &rest, .len = 1 } };

		for (const char *c = rest + 1; *c; c++)
			d.deepest += *c == '/' && c[1];
		d.deepest = strstr(rest, "**") ? SIZE_MAX : d.deepest;
		atl_patterns_init(&d.rest, ATL_PATTERN_DENIAL, &d.text);
		bool ok = walk_if_folder(d.place, visit_detour, &d, err);

		atl_patterns_release(&d.rest);
		if (!ok)
			return false;
	}
	return true;
}

struct closed_folder {
	struct search *search;
	const char *path;
};

/* As in the project, such a link counts only within: a virtualenv there must not close the system's Python. */
static enum atl_walk_step visit_closed(void *context, const struct atl_walk_item *item, struct atl_error *err)
{
	const struct closed_folder *folder = context;
	struct search *s = folder->search;

	(void)err;
	if (!S_ISLNK(item->st.st_mode))
		return ATL_WALK_INTO;
	atl_autofree char *path = atl_path_join(folder->path, item->path), *real = named_by(path);

	if (!real || !atl_path_below(real, s->root))
		return ATL_WALK_ON;
	atl_each (named, &s->named)
		if (atl_path_below(real, *named))
			return ATL_WALK_ON;
	close_real(s, real);
	return ATL_WALK_ON;
}

static bool follow_closed_links(struct search *s, struct atl_error *err)
{
	for (size_t i = 0; i < s->named.len; i++) {
		struct closed_folder folder = { s, s->named.at[i] };

		if (atl_path_below(folder.path, s->root) && !walk_if_folder(folder.path, visit_closed, &folder, err))
			return false;
	}
	return true;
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
	struct stat st;

	if (stat(path, &st) == 0)
		mark(s, &st);
	return walk_if_folder(path, mark_entry, &m, err);
}

static bool mark_lines(struct search *s, const struct atl_task *task, struct atl_error *err)
{
	ATL_AUTO(atl_patterns) in_project = { 0 };
	atl_autofree char *project = atl_json_path(task->lines.stored, "project");

	atl_patterns_init(&in_project, ATL_PATTERN_DENIAL, &task->lines.read);
	if (task->lines.read.len && !mark_all(s, project, &in_project, err))
		return false;
	atl_each (path, &task->lines.paths)
		if (!mark_all(s, *path, NULL, err))
			return false;
	return true;
}

static bool close_other_names(struct search *s, struct atl_error *err)
{
	atl_each (path, s->found)
		if (!mark_all(s, *path, NULL, err))
			return false;
	atl_sort(&s->barred, by_identity);
	atl_each (file, &s->open)
		if (atl_search(&s->barred, file, by_identity) && !atl_list_has(s->closed, file->path))
			atl_list_add(s->found, file->path);
	return true;
}

static bool lies_in_repository(const char *path)
{
	for (atl_autofree char *at = atl_strdup(path); at[1]; atl_replace(&at, atl_path_parent(at)))
		if (atl_name_is_git(atl_path_base(at)) || atl_is_git_dir(AT_FDCWD, at))
			return true;
	return false;
}

static bool search_mount(struct search *s, const char *mount, struct atl_error *err)
{
	const struct atl_walk walk = { .visit = visit, .unreadable = unreadable, .context = s };
	struct stat st;

	s->root = atl_path_resolve(mount);
	if (!s->root || stat(s->root, &st) < 0)
		return atl_fail_errno(err, ATL_E_INPUT, "cannot mount %s", mount);
	s->own = atl_lines_own_part(s->root);
	if (closes_repositories(s) && lies_in_repository(s->root)) {
		atl_list_add(s->found, s->root);
		return true;
	}
	if (is_linked(&st))
		*atl_push(&s->open) = (struct linked){ (uint64_t)st.st_dev, st.st_ino, atl_strdup(s->root) };
	if (!S_ISDIR(st.st_mode))
		return true;
	atl_autoclose int dir = open(s->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0)
		return atl_fail_errno(err, ATL_E_HARD_LINE, "cannot search the mount %s for what stays closed", mount);
	return atl_walk(&walk, dir, "", err);
}

bool atl_hard_lines_find_closed(struct atl_list *out, const struct atl_task *task, const char *mount,
				const struct atl_list *closed, struct atl_error *err)
{
	if (!task->lines.read.len && !task->lines.paths.len)
		return true;
	ATL_AUTO(search) s = { .found = out, .closed = closed };
	atl_autofree char *as_given = atl_lines_own_part(mount);

	atl_json_each (line, atl_json_get(task->lines.stored, "lines"))
		if (atl_line_kind_of(line) == ATL_NEVER_READ && !atl_line_is_path(line))
			atl_list_take(&s.texts, atl_line_pattern(line));
	atl_patterns_init(&s.patterns, ATL_PATTERN_DENIAL, &s.texts);
	atl_list_extend(&s.named, &task->lines.paths);
	if (!search_mount(&s, mount, err))
		return false;
	if (!atl_streq(mount, s.root))
		note_detours(&s, &s.texts, as_given, mount);
	return take_detours(&s, err) && follow_closed_links(&s, err) &&
	       (!s.open.len || (mark_lines(&s, task, err) && close_other_names(&s, err)));
}

bool atl_defaults_find_closed(struct atl_list *out, const struct atl_task *task, const char *mount,
			      const struct atl_list *closed, struct atl_error *err)
{
	ATL_AUTO(atl_rules) rules;
	ATL_AUTO(search) s = { .found = out, .closed = closed, .defaults = &rules };
	/* The task's own patterns speak of the project. The lists are only borrowed. */
	struct atl_task defaults = { 0 };

	for (size_t i = ATL_DEFAULT_HIDE; i < ATL_TASK_LISTS; i++)
		defaults.lists[i] = task->lists[i];
	atl_rules_init(&rules, &defaults);
	return search_mount(&s, mount, err) && (!s.open.len || close_other_names(&s, err));
}
