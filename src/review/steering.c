/* Finds the changed files that a reviewer's command would run or be told by. What a script opens cannot be seen. */
#include "atl/review/reviewer.h"

#define BLANKS " \t\r<>="
#define BREAKS ";&|()`\n"

enum { MOST_LINKS = 40, DEEPEST_QUOTE = 4 };

struct search {
	struct atl_steering *steering;
	struct atl_list folders; /* absolute: where the command may stand */
};

static void search_release(struct search *search)
{
	atl_list_release(&search->folders);
}

enum reach { ITSELF, ALL_BELOW, PROGRAMS_IN };

/* Names are folded, since the volume may take one for another. */
static void look_for_change(struct atl_steering *steering, const char *path, enum reach reach)
{
	atl_autofree char *wanted = atl_text_fold(path);

	atl_each (delta, &steering->change->deltas) {
		if (steering->changed || !atl_delta_is_keepable(delta) ||
		    (!atl_side_has_content(&delta->old) && !atl_side_has_content(&delta->new)))
			continue;
		atl_autofree char *folded = atl_text_fold(delta->path);
		const char *below = *wanted ? atl_path_below(folded, wanted) : folded;
		bool runs = delta->new.type == ATL_LINK || ((delta->old.mode | delta->new.mode) & 0111);

		if (below && (reach == PROGRAMS_IN ? runs && !strchr(below, '/') : reach == ALL_BELOW || !*below))
			steering->changed = atl_strdup(delta->path);
	}
}

/*
 * Goes along a path part by part, as the kernel would in the tree, and looks for a change at each. It gives the
 * absolute path at which it ends, as if the tree lay at the project's place.
 */
static char *follow(struct atl_steering *steering, const char *from, const char *path)
{
	atl_autofree char *ahead = atl_strdup(path);
	char *here = atl_strdup(*path == '/' ? "/" : from);
	int links = 0;

	for (char *rest = ahead, *part; (part = atl_split(&rest, '/'));) {
		atl_autofree char *next = atl_path_absolute(here, *part ? part : ".");
		const char *inside = atl_path_below(next, steering->project);
		atl_autoclose int dir = inside && *inside ? atl_open_parent(steering->tree, inside) : -1;
		atl_autofree char *target = !inside    ? atl_read_link(AT_FDCWD, next)
					    : dir >= 0 ? atl_read_link(dir, atl_path_base(inside))
						       : NULL;

		if (inside && *inside)
			look_for_change(steering, inside, ITSELF);
		if (!target || ++links > MOST_LINKS) {
			atl_replace(&here, atl_take(&next));
			continue;
		}
		if (*target == '/')
			atl_replace(&here, atl_strdup("/"));
		atl_replace(&ahead, atl_format("%s/%s", target, rest ? rest : ""));
		rest = ahead;
	}
	return here;
}

static bool is_script(int dir, const char *name)
{
	static const char *const endings[] = {
		".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php"
	};
	const char *ending = strrchr(name, '.');
	struct stat st;

	return fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(st.st_mode) &&
	       ((st.st_mode & 0111) || (ending && atl_name_index(ending, endings, ATL_COUNT(endings)) >= 0));
}

/* A script loads what lies beside it. In the root that is the whole project, which cannot be ruled out. */
static void look_at_file(struct atl_steering *steering, const char *from, const char *word)
{
	atl_autofree char *path = follow(steering, from, word);
	const char *inside = atl_path_below(path, steering->project);

	if (!inside && is_script(AT_FDCWD, path)) {
		atl_autofree char *named = atl_path_absolute(from, word);

		atl_list_add_once(&steering->scripts, atl_path_below(named, steering->project) ? path : named);
	}
	if (!inside || !strchr(inside, '/'))
		return;
	atl_autofree char *folder = atl_path_parent(inside);
	atl_autoclose int dir = atl_open_dir(steering->tree, folder);

	if (dir >= 0 && is_script(dir, atl_path_base(inside))) {
		steering->has_folder = true;
		look_for_change(steering, folder, ALL_BELOW);
	}
}

static void look_at_word(struct search *search, const char *word, const char *before)
{
	static const char *const implied[][2] = {
		{ "make", "Makefile" },	    { "make", "GNUmakefile" }, { "just", "justfile" },
		{ "rake", "Rakefile" },	    { "npm", "package.json" }, { "npm", ".npmrc" },
		{ "npx", "package.json" },  { "npx", ".npmrc" },       { "pnpm", "package.json" },
		{ "yarn", "package.json" },
	};
	const char *from = search->folders.at[search->folders.len - 1];

	if (atl_starts_with(word, "$PWD/") || atl_starts_with(word, "${PWD}/"))
		word = strchr(word, '/') + 1;
	if (atl_streq(before, "cd") || atl_streq(before, "-C"))
		atl_list_take(&search->folders, follow(search->steering, from, word));
	atl_each (folder, &search->folders) {
		atl_autofree char *module = atl_streq(before, "-m") ? atl_format("%s.py", word) : NULL;

		for (char *dot = module; dot && (dot = strchr(dot, '.')) && !atl_streq(dot, ".py");)
			*dot = '/';
		look_at_file(search->steering, *folder, module ? module : word);
		for (size_t i = 0; i < ATL_COUNT(implied); i++)
			if (atl_streq(atl_path_base(word), implied[i][0]))
				look_at_file(search->steering, *folder, implied[i][1]);
	}
}

/* These only test the files that they are given, which is what a reviewer is for. */
static bool only_looks(const struct atl_list *words)
{
	static const char *const keywords[] = { "if", "then", "else", "elif", "while", "until", "do", "!", "{" };
	static const char *const programs[] = { "grep", "test", "[", "wc", "cmp", "echo", "printf" };

	atl_each (word, words)
		if (atl_name_index(*word, keywords, ATL_COUNT(keywords)) < 0)
			return atl_name_index(*word, programs, ATL_COUNT(programs)) >= 0;
	return false;
}

static void look_at_text(struct search *search, const char *text, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): it ends at DEEPEST_QUOTE */
static void look_at_words(struct search *search, const struct atl_list *words, int depth)
{
	bool looks = only_looks(words);

	for (size_t i = 0; i < words->len; i++) {
		const char *word = words->at[i], *inner = looks ? strpbrk(word, "(`") : word;

		if (!looks && *word)
			look_at_word(search, word, i ? words->at[i - 1] : "");
		if (inner && strpbrk(inner, BLANKS BREAKS "'\"") && depth < DEEPEST_QUOTE)
			look_at_text(search, inner, depth + 1);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void look_at_text(struct search *search, const char *text, int depth)
{
	ATL_AUTO(atl_list) words = { 0 };
	ATL_AUTO(atl_buf) word = { 0 };
	char quote = '\0';

	for (const char *c = text;; c++) {
		if (*c == '\\' && c[1] && quote != '\'') {
			atl_buf_addc(&word, *++c);
		} else if (*c && (quote ? *c == quote : *c == '"' || *c == '\'')) {
			quote = (char)(quote ? '\0' : *c);
		} else if (*c && (quote || !strchr(BLANKS BREAKS, *c))) {
			atl_buf_addc(&word, *c);
		} else {
			if (word.len)
				atl_list_take(&words, atl_buf_detach(&word));
			if (!strchr(BREAKS, *c))
				continue;
			look_at_words(search, &words, depth);
			atl_list_release(&words);
			if (!*c)
				return;
		}
	}
}

void atl_steering_of_command(struct atl_steering *steering, const struct atl_list *words)
{
	ATL_AUTO(search) search = { .steering = steering };

	atl_list_add(&search.folders, steering->project);
	look_at_words(&search, words, 0);
}

void atl_steering_of_path(struct atl_steering *steering, const char *path)
{
	atl_autofree char *folders = atl_strdup(path);

	for (char *rest = folders, *folder; (folder = atl_split(&rest, ':'));) {
		atl_autofree char *real = follow(steering, steering->project, folder);
		const char *inside = atl_path_below(real, steering->project);

		if (inside)
			look_for_change(steering, inside, PROGRAMS_IN);
	}
}

void atl_steering_release(struct atl_steering *steering)
{
	atl_free_at(&steering->changed);
	atl_list_release(&steering->scripts);
}
