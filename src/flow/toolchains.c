/* Opens to the job what the user's PATH and the project's virtualenvs need, and no more. */
#include <glob.h>
#include <unistd.h>

#include "private.h"

enum { MOST_LINKS = 16, LONGEST_CONFIG = 16384 };

struct root {
	char *path, *real;
	const char *variable, *sign; /* or NULL */
	bool tried;
};

struct search {
	struct atl_plan *plan;
	char *home;
	struct atl_list lines, folders, installations, link_farms, secrets;
	ATL_VEC(struct root) roots; /* those that exist */
};

static void search_release(struct search *s)
{
	struct atl_list *lists[] = { &s->lines, &s->folders, &s->installations, &s->link_farms, &s->secrets };

	for (size_t i = 0; i < ATL_COUNT(lists); i++)
		atl_list_release(lists[i]);
	atl_each (root, &s->roots) {
		free(root->path);
		free(root->real);
	}
	free(s->roots.at);
	free(s->home);
}

static char *expand(const char *home, const char *place)
{
	return atl_starts_with(place, "~/") ? atl_path_join(home ? home : "/nonexistent", place + 2)
					    : atl_strdup(place);
}

static bool is_users_own(const struct search *s, const char *path, const char *real)
{
	return atl_streq(path, real) ? !atl_path_below(real, s->plan->original)
				     : !atl_path_leads_through(s->plan->original, path);
}

static void close_secrets(struct search *s, const char *folder)
{
	atl_each (secret, &s->secrets) {
		ATL_AUTO(atl_buf) pattern = { 0 };
		glob_t found = { 0 };

		atl_buf_add_literal_pattern(&pattern, folder);
		atl_buf_addf(&pattern, "/%s", *secret);
		if (glob(pattern.data, 0, NULL, &found) == 0)
			for (size_t i = 0; i < found.gl_pathc; i++)
				atl_plan_forbid(s->plan, found.gl_pathv[i]);
		globfree(&found);
	}
}

static bool open_place(struct search *s, const char *path, const char *real)
{
	bool was_open = atl_plan_reads(s->plan, real);

	if (!is_users_own(s, path, real) || !atl_plan_toolchain(s->plan, path, real))
		return false;
	if (!was_open)
		close_secrets(s, real);
	return true;
}

static void name_as_closed(struct search *s, const char *path)
{
	atl_autofree char *pretty = atl_path_pretty(path);

	atl_list_add_once(&s->plan->out_of_reach, pretty);
}

static void open_root(struct search *s, struct root *root)
{
	if (root->tried)
		return;
	root->tried = true;
	if (!open_place(s, root->path, root->real))
		name_as_closed(s, root->path);
	else if (root->variable)
		atl_variable_set(&s->plan->env, root->variable, root->path);
}

/* True if a listed root holds the path, whether or not it could be opened. */
static bool open_root_around(struct search *s, const char *real)
{
	atl_each (root, &s->roots) {
		if (atl_path_below(real, root->real)) {
			open_root(s, root);
			return true;
		}
	}
	return false;
}

/* Opens the listed roots on the way to a program. Gives its real path if the whole way is open, or else NULL. */
static char *follow(struct search *s, const char *program)
{
	atl_autofree char *next = atl_strdup(program);

	for (int links = 0; links < MOST_LINKS; links++) {
		atl_autofree char *place = atl_path_locate(next);

		open_root_around(s, place);
		if (!atl_plan_reads(s->plan, place) && !atl_path_below(place, s->plan->original))
			return NULL;
		atl_replace(&next, atl_path_link_target(place));
		if (!next)
			return atl_take(&place);
	}
	return NULL;
}

/* The folder that pyvenv.cfg gives for the interpreter, or NULL. */
static char *configured_home(const char *virtualenv)
{
	ATL_AUTO(atl_buf) text = { 0 };
	struct atl_error ignored;
	struct stat st;
	atl_autoclose int dir = open(virtualenv, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	atl_autoclose int fd = dir < 0 ? -1 : atl_open_file(&st, dir, "pyvenv.cfg");

	if (fd < 0 || !atl_read_fd(&text, fd, LONGEST_CONFIG, "pyvenv.cfg", &ignored))
		return NULL;
	for (char *rest = text.data, *line; (line = atl_split(&rest, '\n'));) {
		char *key = atl_split(&line, '=');

		if (key && line && atl_streq(atl_trim(key), "home"))
			return atl_strdup(atl_trim(line));
	}
	return NULL;
}

/* Does nothing for a folder that is no virtualenv. */
static void open_interpreter(struct search *s, const char *virtualenv)
{
	atl_autofree char *home = configured_home(virtualenv);

	if (!home || home[0] != '/')
		return;
	atl_autofree char *real_home = atl_path_real(home);
	atl_autofree char *python = atl_path_join(virtualenv, "bin/python");
	atl_autofree char *interpreter = follow(s, python);

	open_root_around(s, real_home);
	if (!interpreter && access(python, F_OK) == 0)
		name_as_closed(s, python);
}

static char *without_bin(const char *folder)
{
	return atl_ends_with(folder, "/bin") || atl_ends_with(folder, "/sbin") ? atl_path_parent(folder)
									       : atl_strdup(folder);
}

static bool open_installation(struct search *s, const char *folder)
{
	atl_autofree char *around = without_bin(folder);

	atl_each (place, &s->installations) {
		atl_autofree char *path = expand(s->home, *place);
		const char *below = atl_path_below(around, path);

		if (below && *below)
			return open_place(s, around, around);
	}
	return false;
}

static void open_linked_program(struct search *s, const char *link)
{
	atl_autofree char *real = atl_path_resolve(link);

	if (!real)
		return;
	atl_autofree char *folder = atl_path_parent(real);
	atl_autofree char *around = without_bin(folder);

	if (!atl_plan_reads(s->plan, real) && !open_root_around(s, real) && is_users_own(s, link, real))
		open_installation(s, folder);
	atl_autofree char *reached = follow(s, link);

	if (reached)
		open_interpreter(s, around);
	else
		name_as_closed(s, link);
}

static void open_linked_programs(struct search *s, const char *folder)
{
	ATL_AUTO(atl_list) names = { 0 };
	atl_autoclose int dir = atl_open_listed(&names, folder);

	atl_each (name, &names) {
		atl_autofree char *target = atl_read_link(dir, *name);
		atl_autofree char *link = target && strchr(target, '/') ? atl_path_join(folder, *name) : NULL;

		if (link)
			open_linked_program(s, link);
	}
}

static void open_folder(struct search *s, const char *folder)
{
	atl_autofree char *real = atl_path_resolve(folder);

	if (!real || atl_path_below(real, s->plan->original))
		return;
	atl_autofree char *around = without_bin(real);
	bool listed = open_root_around(s, real), was_open = atl_plan_reads(s->plan, real);

	if (!was_open && is_users_own(s, folder, real))
		open_installation(s, real);
	if (!open_place(s, folder, real) && !was_open) {
		if (!listed)
			name_as_closed(s, folder);
		return;
	}
	open_interpreter(s, around);
	if (!was_open || atl_list_has(&s->link_farms, real))
		open_linked_programs(s, real);
}

static bool is_on_path(const struct search *s, const char *sign)
{
	atl_autofree char *wanted = expand(s->home, sign);

	atl_each (folder, &s->folders) {
		atl_autofree char *program = atl_path_join(*folder, sign);
		atl_autofree char *real = wanted[0] == '/' ? atl_path_real(*folder) : NULL;

		if (real ? atl_streq(real, wanted) : access(program, X_OK) == 0)
			return true;
	}
	return false;
}

/* Shims spell their root as $HOME does, which may be by way of a link. */
static void find_root(struct search *s, char *line)
{
	const char *typed = getenv("HOME"), *home = typed && typed[0] == '/' ? typed : s->home;
	const char *place = atl_split(&line, ' '), *column = atl_split(&line, ' ');
	const char *variable = atl_streq(column, "-") ? NULL : column;
	const char *moved = variable ? getenv(variable) : NULL;
	atl_autofree char *spelt = expand(home, moved && moved[0] == '/' ? moved : place);
	atl_autofree char *path = atl_path_absolute("/", spelt);
	atl_autofree char *real = atl_exists(AT_FDCWD, path) ? atl_path_resolve(path) : NULL;

	if (real && !(s->home && atl_path_below(s->home, real)))
		*atl_push(&s->roots) =
			(struct root){ atl_take(&path), atl_take(&real), variable, atl_split(&line, ' '), false };
}

static void start_search(struct search *s)
{
	atl_autofree char *path = atl_strdup(getenv("PATH"));

	for (char *rest = path, *folder; (folder = atl_split(&rest, ':'));) {
		atl_autofree char *tidy = folder[0] == '/' ? atl_path_absolute("/", folder) : NULL;

		if (tidy)
			atl_list_add_once(&s->folders, tidy);
	}
	atl_profile_section(&s->installations, ATL_TOOLCHAINS, "installations");
	atl_profile_section(&s->link_farms, ATL_TOOLCHAINS, "link_farms");
	atl_profile_section(&s->secrets, ATL_TOOLCHAINS, "secrets");
	atl_profile_section(&s->lines, ATL_TOOLCHAINS, "roots");
	atl_each (line, &s->lines)
		find_root(s, *line);
}

static void open_named(struct search *s)
{
	ATL_AUTO(atl_list) variables = { 0 };

	atl_profile_section(&variables, ATL_TOOLCHAINS, "named");
	atl_each (variable, &variables) {
		const char *value = getenv(*variable);
		atl_autofree char *path = value && value[0] == '/' ? atl_path_absolute("/", value) : NULL;
		atl_autofree char *real = path ? atl_path_resolve(path) : NULL;

		if (real && !open_place(s, path, real))
			name_as_closed(s, path);
	}
}

void atl_toolchains_open(struct atl_plan *plan, const struct atl_list *virtualenvs)
{
	ATL_AUTO(search) s = { .plan = plan, .home = atl_home() };

	start_search(&s);
	atl_each (folder, &s.folders)
		open_folder(&s, *folder);
	atl_each (root, &s.roots)
		if (root->sign && is_on_path(&s, root->sign))
			open_root(&s, root);
	open_named(&s);
	atl_each (name, virtualenvs) {
		atl_autofree char *virtualenv = atl_path_join(plan->original, *name);

		open_interpreter(&s, virtualenv);
	}
}

void atl_toolchains_in_home(struct atl_list *out, const struct atl_plan *plan, const char *home)
{
	ATL_AUTO(atl_list) places = { 0 };

	atl_profile_section(&places, ATL_TOOLCHAINS, "in_home");
	atl_each (place, &places) {
		atl_autofree char *path = expand(home, *place);
		atl_autofree char *real = atl_path_resolve(path);

		if (real && atl_plan_reads(plan, real))
			atl_list_add_once(out, path);
	}
}
