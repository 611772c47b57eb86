/*
 * Works out what a line on paths comes to in one project: patterns within it, and paths outside it. A line reaches
 * through symbolic links, so that all who ask the rules get the same answer for a file under each of its names.
 */
#include <dirent.h>
#include <unistd.h>

#include "lines_private.h"

enum { MOST_LINKS = 40 };

#define EVERYTHING "/**"

struct reach {
	const char *project;
	const struct atl_list *links; /* in the project */
	struct atl_list patterns, paths;
};

static void reach_release(struct reach *r)
{
	atl_list_release(&r->patterns);
	atl_list_release(&r->paths);
}

bool atl_is_git_dir(int above, const char *name)
{
	static const char *const parts[] = { "HEAD", "objects", "refs" };

	for (size_t i = 0; i < ATL_COUNT(parts); i++) {
		atl_autofree char *part = atl_path_join(name, parts[i]);

		if (!atl_exists(above, part))
			return false;
	}
	return true;
}

/* By the folder's own listing, with no look at each file: this is done whenever the lines are loaded. */
static void list_links(struct atl_list *out, struct atl_list *git_dirs, int above, const char *name, const char *path,
		       int depth)
{
	int dir = depth > ATL_MAX_DEPTH ? -1 : openat(above, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *listing = dir < 0 ? NULL : fdopendir(dir);
	struct stat st;

	if (!listing) {
		atl_close(&dir);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(listing));) {
		const char *own = entry->d_name;
		bool is_dir = entry->d_type == DT_DIR, is_link = entry->d_type == DT_LNK;

		if (entry->d_type == DT_UNKNOWN && fstatat(dir, own, &st, AT_SYMLINK_NOFOLLOW) == 0) {
			is_dir = S_ISDIR(st.st_mode);
			is_link = S_ISLNK(st.st_mode);
		}
		if ((!is_dir && !is_link) || atl_streq(own, ".") || atl_streq(own, "..") || atl_streq(own, ".git"))
			continue;
		atl_autofree char *inner = atl_path_join(path, own);

		if (atl_streq(own, "objects") && atl_is_git_dir(dir, "."))
			atl_list_add(git_dirs, path);
		if (is_link)
			atl_list_take(out, atl_take(&inner));
		else
			list_links(out, git_dirs, dir, own, inner, depth + 1);
	}
	closedir(listing);
}

/* `rest` is a pattern for what lies below the place, or NULL. */
static void add_inside(struct reach *r, const char *place, const char *rest)
{
	ATL_AUTO(atl_buf) pattern = { 0 };

	if (*place)
		atl_buf_addc(&pattern, '/');
	atl_buf_add_literal_pattern(&pattern, place);
	if (rest)
		atl_buf_addf(&pattern, "/%s", rest);
	atl_list_add_once(&r->patterns, pattern.len ? pattern.data : EVERYTHING);
}

static void add_place(struct reach *r, const char *path)
{
	if (!r->project) {
		atl_list_add_once(&r->paths, path);
		return;
	}
	atl_autofree char *folded = atl_text_fold(path), *project = atl_text_fold(r->project);
	const char *inside = atl_path_below(folded, project);

	if (inside)
		add_inside(r, inside, NULL);
	else if (atl_path_below(project, folded))
		add_inside(r, "", NULL);
	/* Where a volume tells spellings apart, what is inside by its folded name may lie outside. */
	if (!atl_path_below(path, r->project) && !atl_path_below(r->project, path))
		atl_list_add_once(&r->paths, path);
}

/* Each link of a chain counts, since changing any of them changes what the name stands for. */
static void add_chain(struct reach *r, const char *path, bool only_inside)
{
	atl_autofree char *next = atl_strdup(path);

	for (int links = 0; next && links < MOST_LINKS; links++) {
		atl_autofree char *place = atl_path_locate(next);
		const char *inside = r->project ? atl_path_below(place, r->project) : NULL;

		atl_replace(&next, atl_path_link_target(place));
		/* A link that leads back up is no name for all that lies there. */
		if (links && atl_path_below(path, place))
			return;
		if (inside || (!next && !only_inside && (!links || !atl_path_below(place, "/dev"))))
			add_place(r, place);
	}
}

/* Follows every spelling of an absolute path that its folders list, and the one that was typed. */
static void add_spellings(struct reach *r, const char *folder, const char *rest)
{
	ATL_AUTO(atl_list) names = { 0 };
	size_t len = strcspn(rest, "/");
	atl_autofree char *typed = atl_strndup(rest, len), *wanted = atl_text_fold(typed);
	atl_autoclose int dir = atl_open_listed(&names, folder);

	atl_list_add_once(&names, typed);
	atl_each (name, &names) {
		atl_autofree char *folded = atl_text_fold(*name);
		atl_autofree char *path = atl_streq(folded, wanted) ? atl_path_join(folder, *name) : NULL;

		if (!path)
			continue;
		/* Within the project the path is kept as it was typed too, since a job could replace a link on it. */
		bool inside = r->project && atl_path_below(path, r->project);

		if (!inside && rest[len])
			atl_replace(&path, atl_path_real(path));
		if (rest[len]) {
			add_spellings(r, path, rest + len + 1);
			continue;
		}
		if (inside)
			add_place(r, path);
		add_chain(r, path, false);
	}
}

char *atl_line_pattern(const cJSON *line)
{
	const char *what = atl_json_text(line, "what"), *slash = strchr(what, '/');

	return atl_format("%s%s", slash && slash[1] && !atl_starts_with(what, "**/") ? "**/" : "", what);
}

char *atl_lines_own_part(const char *path)
{
	atl_autofree char *home = atl_home();
	const char *below = home && home[1] ? atl_path_below(path, home) : NULL;

	if (below)
		return atl_strdup(below);
	below = strchr(path + 1, '/');
	return atl_strdup(below ? below + 1 : "");
}

static bool names_folder(char *pattern, const char *folder, bool or_above)
{
	ATL_AUTO(atl_patterns) set = { 0 };
	atl_autofree char *folded = atl_text_fold(folder);

	atl_patterns_init(&set, ATL_PATTERN_DENIAL, &(struct atl_list){ .at = &pattern, .len = 1 });
	return *folder &&
	       (or_above ? atl_patterns_cover(&set, folder, true) : !!atl_patterns_match(&set, folded, true));
}

void atl_line_remainders(struct atl_list *out, const char *pattern, const char *name)
{
	const char *parts = pattern + (atl_starts_with(pattern, "**/") ? strlen("**/") : *pattern == '/');

	if (atl_starts_with(pattern, "/**/"))
		atl_list_add_once(out, pattern);
	for (const char *slash = parts; (slash = strchr(slash, '/')) && slash[1]; slash++) {
		atl_autofree char *head = atl_strndup(pattern, (size_t)(slash - pattern));

		if (names_folder(head, name, atl_starts_with(slash, "/**/")))
			atl_list_add_once(out, slash);
	}
}

/* Where a pattern's first parts match the name `known_as`, the others hold below the place that goes by it. */
static void add_remainders(struct reach *r, const char *pattern, const char *known_as, const char *place)
{
	ATL_AUTO(atl_list) rests = { 0 };

	atl_line_remainders(&rests, pattern, known_as);
	atl_each (rest, &rests)
		add_inside(r, place, *rest + 1);
}

/* They hold below each link of the chain too, and below its end even if that is not there yet. */
static void add_remainders_behind(struct reach *r, const char *pattern, const char *link)
{
	ATL_AUTO(atl_list) rests = { 0 };
	atl_autofree char *place = atl_path_join(r->project, link);

	atl_line_remainders(&rests, pattern, link);
	for (int links = 0; rests.len && links < MOST_LINKS; links++) {
		atl_autofree char *target = atl_path_link_target(place);

		if (!target)
			return;
		atl_autofree char *real = atl_path_real(target);

		atl_replace(&place, atl_path_locate(target));
		atl_each (rest, &rests) {
			if (atl_path_below(place, r->project))
				add_inside(r, atl_path_below(place, r->project), *rest + 1);
			if (atl_path_below(real, r->project))
				add_inside(r, atl_path_below(real, r->project), *rest + 1);
		}
	}
}

/*
 * Starting in a folder is no way round its name. For never-change only the repository around the project counts, or
 * `src/` would stop all work in ~/src.
 */
static char *name_from_outside(const char *project, enum atl_line_kind kind)
{
	atl_autofree char *root = kind == ATL_NEVER_CHANGE ? atl_work_tree_of(project) : NULL;

	if (kind == ATL_NEVER_READ)
		return atl_lines_own_part(project);
	return atl_strdup(root ? atl_path_below(project, root) : "");
}

static void add_pattern(struct reach *r, const cJSON *line)
{
	atl_autofree char *pattern = atl_line_pattern(line);
	atl_autofree char *outer = name_from_outside(r->project, atl_line_kind_of(line));

	atl_list_add(&r->patterns, pattern);
	if (names_folder(pattern, outer, true))
		add_inside(r, "", NULL);
	add_remainders(r, pattern, outer, "");
	for (size_t i = 0; atl_starts_with(pattern, "**/") && i < r->links->len; i++)
		add_remainders_behind(r, pattern, r->links->at[i]);
}

/*
 * A link that a line names stands for its target, wherever that is. One that merely lies in a closed folder counts only
 * within the project: a virtualenv there must not close the system's Python.
 */
static void follow_links(struct reach *r)
{
	atl_autofree bool *followed = atl_alloc(r->links->len + 1);

	for (size_t known = 0; known < r->patterns.len && !atl_list_has(&r->patterns, EVERYTHING);) {
		ATL_AUTO(atl_patterns) set = { 0 };

		atl_patterns_init(&set, ATL_PATTERN_DENIAL,
				  &(struct atl_list){ .at = r->patterns.at + known, .len = r->patterns.len - known });
		known = r->patterns.len;
		for (size_t i = 0; i < r->links->len; i++) {
			if (followed[i] || !atl_patterns_cover(&set, r->links->at[i], true))
				continue;
			atl_autofree char *link = atl_path_join(r->project, r->links->at[i]);
			atl_autofree char *folder = atl_path_parent(r->links->at[i]);
			struct stat st;
			bool is_dir = stat(link, &st) < 0 || S_ISDIR(st.st_mode);

			followed[i] = atl_patterns_cover(&set, r->links->at[i], is_dir);
			if (followed[i])
				add_chain(r, link, *folder && atl_patterns_cover(&set, folder, true));
		}
	}
}

static void take_in(struct atl_hard_lines *lines, cJSON *line, const struct reach *r)
{
	atl_json_put_list(line, "patterns", &r->patterns);
	atl_json_put_list(line, "paths", &r->paths);
	atl_json_put_bool(line, "whole", atl_list_has(&r->patterns, EVERYTHING));
	atl_list_extend(&lines->change, &r->patterns);
	/* All outside the project is read-only to a job as it is. */
	if (atl_line_kind_of(line) == ATL_NEVER_READ) {
		atl_list_extend(&lines->read, &r->patterns);
		atl_list_extend(&lines->paths, &r->paths);
	}
}

void atl_lines_reach(struct atl_hard_lines *lines, cJSON *stored, const char *project)
{
	ATL_AUTO(atl_list) links = { 0 };
	ATL_AUTO(atl_list) git_dirs = { 0 };
	bool listed = false;

	for (cJSON *line = stored->child; line; line = line->next) {
		ATL_AUTO(reach) r = { .project = project, .links = &links };
		bool is_path = atl_line_is_path(line);

		if (atl_line_kind_of(line) > ATL_NEVER_CHANGE)
			continue;
		if (is_path)
			add_spellings(&r, "/", atl_json_text(line, "what") + 1);
		if (project && !listed && (r.patterns.len || !is_path)) {
			list_links(&links, &git_dirs, AT_FDCWD, project, "", 0);
			atl_sort(&links, atl_by_text);
			atl_sort(&git_dirs, atl_by_text);
			listed = true;
		}
		if (project && !is_path)
			add_pattern(&r, line);
		/* A bare repository is copied as files, so nothing could be left out of its history. */
		if (atl_line_kind_of(line) == ATL_NEVER_READ && r.patterns.len)
			atl_each (git_dir, &git_dirs)
				add_inside(&r, *git_dir, NULL);
		follow_links(&r);
		take_in(lines, line, &r);
	}
}
