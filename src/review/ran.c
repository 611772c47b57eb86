/* Finds, in what a failed command printed, the place that it complains of. */
#include <ctype.h>

#include "examine.h"

enum { PATIENCE_MS = 5000, MAX_WALKED = 20000, LONGEST_PLACE = 1024, MAX_DIGITS = 9 };

struct finder {
	int tree;
	const char *seen_at;
	int64_t deadline; /* both the output and the tree may be made to be slow */
	bool has_walked;
	struct atl_spot spot;
	int64_t line;
};

struct namesakes {
	const char *name;
	struct atl_list paths;
	int left;
};

static enum atl_walk_step note_namesake(void *context, const struct atl_walk_item *item, struct atl_error *err)
{
	struct namesakes *found = context;

	if (--found->left < 0) {
		atl_error_set(err, ATL_E_INPUT, "the tree is too large");
		return ATL_WALK_STOP;
	}
	if (S_ISREG(item->st.st_mode) && atl_streq(item->name, found->name))
		atl_list_add(&found->paths, item->path);
	return S_ISDIR(item->st.st_mode) && item->name[0] != '.' ? ATL_WALK_INTO : ATL_WALK_ON;
}

/* `go test` names a file without its folder. */
static bool find_by_name(struct finder *f, const char *name)
{
	struct namesakes found = { .name = name, .left = MAX_WALKED };
	struct atl_walk walk = { .visit = note_namesake, .unreadable = atl_walk_pass_over, .context = &found };
	struct atl_error ignored;
	bool is_one = atl_walk(&walk, f->tree, "", &ignored) && found.paths.len == 1;

	f->has_walked = true;
	if (is_one)
		atl_replace(&f->spot.path, atl_strdup(found.paths.at[0]));
	atl_list_release(&found.paths);
	return is_one;
}

static bool names_file(struct finder *f, const char *text, size_t len)
{
	atl_autofree char *typed = atl_strndup(text, len);
	char *path = typed;

	if (atl_starts_with(path, "file://") && atl_unpercent(path))
		path += strlen("file://");
	const char *below = path[0] != '/' ? path : f->seen_at ? atl_path_below(path, f->seen_at) : NULL;

	if (!below || !*below || atl_ticks_ms() > f->deadline)
		return false;
	if (atl_tree_find(&f->spot, f->tree, below) == ATL_FOUND)
		return S_ISREG(f->spot.mode);
	return !f->has_walked && atl_ends_with(path, "_test.go") && !strpbrk(path, "/ \t") && find_by_name(f, path);
}

/* A path may hold spaces, so each word before the number is tried as its start. */
static bool ends_in_file(struct finder *f, const char *line, const char *end)
{
	for (const char *at = end - ATL_MIN(end - line, LONGEST_PLACE); at < end; at++)
		if ((at == line || strchr(" \t\"'`([<=", at[-1])) && *at != ' ' &&
		    names_file(f, at, (size_t)(end - at)))
			return true;
	return false;
}

/* The number in `path:12`, `path(12,5)` or `"path", line 12`, where the path ends at `at`; or 0. */
static int64_t number_after(const char *at)
{
	static const char *const joints[] = { ":", "(", "\", line " };

	for (size_t i = 0; i < ATL_COUNT(joints); i++) {
		if (!atl_starts_with(at, joints[i]))
			continue;
		const char *number = at + strlen(joints[i]);
		size_t digits = strspn(number, "0123456789");

		if (digits && digits <= MAX_DIGITS && !isalpha((unsigned char)number[digits]))
			return strtol(number, NULL, 10);
	}
	return 0;
}

static bool line_names_place(struct finder *f, const char *line)
{
	for (const char *at = line; atl_ticks_ms() <= f->deadline && (at = strpbrk(at, ":(\"")); at++) {
		/* A time of day, or a column. */
		const char *word = at;

		while (word > line && at - word <= MAX_DIGITS && isdigit((unsigned char)word[-1]))
			word--;
		if (word == line || strchr(": [", word[-1]))
			continue;
		f->line = number_after(at);
		if (f->line && ends_in_file(f, line, at))
			return true;
	}
	return false;
}

/* Without colours, and with one kind of line end. */
static char *plain_text(const struct atl_buf *output)
{
	const char *text = atl_buf_text(output);
	struct atl_buf plain = { 0 };

	for (size_t at = 0; at < output->len; at++) {
		if (text[at] == '\033' && text[at + 1] == '[')
			at += 2 + strspn(text + at + 2, "0123456789;?");
		else if (text[at] && text[at] != '\r')
			atl_buf_addc(&plain, text[at]);
		else
			atl_buf_addc(&plain, '\n');
	}
	return atl_buf_detach(&plain);
}

/* cargo gives a warning's place on the line below it. */
static bool is_aside(const char *line, const char *previous)
{
	return strstr(line, ": warning") || strstr(line, "Warning: ") || strstr(line, ": note: ") ||
	       strstr(line, "included from ") || strstr(line, "node_modules/") || strstr(line, "site-packages/") ||
	       atl_starts_with(previous, "warning");
}

static bool find_place(struct finder *f, const struct atl_buf *output, bool in_asides)
{
	atl_autofree char *text = plain_text(output);
	const char *previous = "";

	for (char *rest = text, *line; (line = atl_split(&rest, '\n')); previous = line)
		if (is_aside(line, previous) == in_asides && line_names_place(f, line))
			return true;
	return false;
}

void atl_check_ran(cJSON *check, const char *failure, const struct atl_buf *output, int tree, const char *seen_at)
{
	struct finder f = { .tree = tree, .seen_at = seen_at, .deadline = atl_ticks_ms() + PATIENCE_MS };
	bool found = failure && output && (find_place(&f, output, false) || find_place(&f, output, true));

	atl_check_settle(check, failure ? ATL_MISSED : ATL_MET, found ? f.spot.path : NULL, found ? f.line : 0,
			 failure);
	atl_spot_release(&f.spot);
}
