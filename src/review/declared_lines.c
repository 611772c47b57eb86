/* Manifests that are read line by line: Python's requirements and setup.cfg, and go.mod. */
#include <ctype.h>

#include "declared.h"

#define NAME_CHARS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"
#define BLANKS " \t"

enum { LONGEST_NAME = 256 };

/* A URL or a path, without a marker, a hash or the revision in git+URL@revision. */
static char *python_place(const char *text)
{
	char *place = atl_strndup(text, strcspn(text, "#;"));
	char *option = strstr(place, " --"), *scheme = strstr(place, "://");

	if (option)
		*option = '\0';
	char *path = scheme && memchr(place, '+', (size_t)(scheme - place)) ? strchr(scheme + 3, '/') : NULL;
	char *revision = path ? strrchr(path, '@') : NULL;

	if (revision)
		*revision = '\0';
	atl_replace(&place, atl_strdup(atl_trim(place)));
	return place;
}

/* An extra brings in packages of its own. */
static void declare_extras(struct atl_declared *d, const char *name, const char *extras, int64_t line)
{
	atl_autofree char *list = atl_strndup(extras, strcspn(extras, "]"));

	for (char *rest = list, *extra; (extra = atl_split(&rest, ','));)
		atl_declare(d, name, atl_trim(extra), line);
}

static bool is_archive(const char *name)
{
	return atl_ends_with(name, ".whl") || atl_ends_with(name, ".zip") || atl_ends_with(name, ".tgz") ||
	       strstr(name, ".tar.");
}

bool atl_declare_requirement(struct atl_declared *d, const char *text, int64_t line)
{
	text += strspn(text, BLANKS);
	if (atl_starts_with(text, "-e "))
		text += 3 + strspn(text + 3, BLANKS);
	size_t len = strspn(text, NAME_CHARS);
	atl_autofree char *name = atl_strndup(text, len);
	const char *rest = text + len + strspn(text + len, BLANKS);

	if (text[0] == '.' || (text[len] && strchr("+:/\\$", text[len])) || is_archive(name)) {
		atl_autofree char *place = python_place(text);

		/* "." is the project itself. */
		if (!atl_streq(place, ".") && !atl_starts_with(place, ".["))
			atl_declare(d, NULL, place, line);
		return true;
	}
	const char *extras = *rest == '[' && strchr(rest, ']') ? rest + 1 : NULL;

	if (extras)
		rest = strchr(rest, ']') + 1;
	rest += strspn(rest, BLANKS);
	if (!isalnum((unsigned char)name[0]) || len > LONGEST_NAME || (*rest && !strchr("@<>=!~(;-", *rest)))
		return false;
	atl_autofree char *place = *rest == '@' ? python_place(rest + 1) : NULL;

	atl_declare(d, name, place, line);
	if (extras)
		declare_extras(d, name, extras, line);
	return true;
}

/* Cuts off a comment that starts the line or follows a space. */
static char *without_comment(char *line)
{
	char *at = strchr(line, '#');

	while (at && at > line && !strchr(BLANKS, at[-1]))
		at = strchr(at + 1, '#');
	if (at)
		*at = '\0';
	return atl_trim(line);
}

/* Every option of pip's that takes a place counts, and one that is not known is taken for such. */
static bool read_option(struct atl_declared *d, const char *text, int64_t line)
{
	static const char *const harmless[] = {
		"--hash",	 "--pre",	    "--no-index",	"--no-binary",
		"--only-binary", "--prefer-binary", "--require-hashes", "--use-feature"
	};
	static const char *const includes[] = { "-r", "--requirement", "-c", "--constraint" };
	size_t len = text[1] == '-' ? strcspn(text, BLANKS "=") : strnlen(text, 2);
	atl_autofree char *option = atl_strndup(text, len);
	const char *value = text + len + strspn(text + len, BLANKS "=");

	if (atl_streq(option, "-e") || atl_streq(option, "--editable"))
		return atl_declare_requirement(d, value, line);
	bool is_read_anyway = atl_name_index(option, includes, ATL_COUNT(includes)) >= 0 && value[0] != '/' &&
			      !strpbrk(value, BLANKS ":$") && atl_is_requirements_file(d, value);
	bool goes_on = strstr(text, " -") || strstr(text, "\t-");

	if (!is_read_anyway && (goes_on || atl_name_index(option, harmless, ATL_COUNT(harmless)) < 0))
		atl_declare(d, NULL, *value ? value : option, line);
	return true;
}

/* Python also ends a line at these, so a comment could seem to cover the requirement after one. */
static bool has_odd_line_end(const char *text)
{
	return strpbrk(text, "\v\f\x1c\x1d\x1e") || strstr(text, "\xc2\x85") || strstr(text, "\xe2\x80\xa8") ||
	       strstr(text, "\xe2\x80\xa9");
}

bool atl_declared_in_requirements(struct atl_declared *d, const char *text)
{
	ATL_AUTO(atl_buf) joined = { 0 };
	atl_autofree char *lines = atl_format("%s\n\n", text);
	int64_t number = 0, first = 0;

	if (has_odd_line_end(text))
		return false;
	for (char *rest = lines, *line; (line = atl_split(&rest, '\n'));) {
		bool is_comment = line[strspn(line, BLANKS)] == '#', goes_on = !is_comment && atl_ends_with(line, "\\");

		number++;
		first = joined.len ? first : number;
		atl_buf_add(&joined, line, is_comment ? 0 : strlen(line) - goes_on);
		if (goes_on)
			continue;
		const char *whole = without_comment(joined.data);

		if (*whole && !(*whole == '-' ? read_option : atl_declare_requirement)(d, whole, first))
			return false;
		atl_buf_cut(&joined, 0);
	}
	return true;
}

/* On the key's own line, a semicolon may part requirements as well as start a marker. */
static bool read_ini_value(struct atl_declared *d, char *value, int64_t line)
{
	for (char *rest = value, *part; (part = atl_split(&rest, ';'));) {
		bool is_marker = part > value && strpbrk(part, "\"'");

		part = atl_trim(part);
		if (*part && !is_marker && !atl_declare_requirement(d, part, line))
			return false;
	}
	return true;
}

bool atl_declared_in_ini(struct atl_declared *d, const char *text)
{
	ATL_AUTO(atl_list) wanted = { 0 };
	atl_autofree char *lines = atl_strdup(text);
	const char *section = "";
	size_t key_indent = SIZE_MAX;
	bool inside = false;
	int64_t number = 0;

	atl_rule_words(&wanted, d, "requirements");
	for (char *rest = lines, *line; (line = atl_split(&rest, '\n'));) {
		size_t indent = strspn(line, BLANKS);
		char *value = without_comment(line);

		number++;
		if (!*value || *value == ';')
			continue;
		if (indent <= key_indent && *value == '[') {
			value[strcspn(value, "]")] = '\0';
			section = strlen(value) <= LONGEST_NAME ? value + 1 : "";
			key_indent = SIZE_MAX;
			continue;
		}
		if (indent <= key_indent) {
			char *key = value;

			value += strcspn(value, "=:");
			if (!*value)
				return false;
			*value++ = '\0';
			for (char *at = key; *at; at++)
				*at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
			atl_autofree char *path = atl_format("%s/%s", section, atl_trim(key));
			atl_autofree char *any = atl_format("%s/*", section);

			inside = atl_list_has(&wanted, path) || atl_list_has(&wanted, any);
			key_indent = indent;
		}
		if (inside && strstr(value, "%("))
			d->computed_at = number;
		else if (inside && !read_ini_value(d, value, number))
			return false;
	}
	return !has_odd_line_end(text);
}

/* A module's path without quotes, and without the /v2 of a later major version. */
static char *go_module(const char *text)
{
	text += strspn(text, BLANKS "\"`");
	char *path = atl_strndup(text, strcspn(text, BLANKS "\"`")), *last = strrchr(path, '/');

	if (last && last[1] == 'v' && last[2] && !last[2 + strspn(last + 2, "0123456789")] &&
	    strchr(path, '/') != last && path[0] != '.' && path[0] != '/')
		*last = '\0';
	return path;
}

static bool read_go_directive(struct atl_declared *d, const char *verb, const char *text, int64_t line)
{
	static const char *const others[] = { "module",	 "go",	    "toolchain", "godebug",
					      "exclude", "retract", "tool",	 "ignore" };
	const char *arrow = strstr(text, "=>");
	atl_autofree char *name = go_module(text);
	atl_autofree char *source = arrow ? go_module(arrow + 2) : NULL;

	if (!atl_streq(verb, "require") && !atl_streq(verb, "replace"))
		return atl_name_index(verb, others, ATL_COUNT(others)) >= 0;
	atl_declare(d, name, source && !atl_streq(source, name) ? source : NULL, line);
	return *name && (arrow != NULL) == atl_streq(verb, "replace");
}

bool atl_declared_in_go(struct atl_declared *d, const char *text)
{
	atl_autofree char *lines = atl_strdup(text);
	atl_autofree char *verb = NULL;
	bool in_block = false;
	int64_t number = 0;

	for (char *rest = lines, *line; (line = atl_split(&rest, '\n'));) {
		char *comment = strstr(line, "//");

		number++;
		if (comment)
			*comment = '\0';
		line = atl_trim(line);
		if (!*line)
			continue;
		if (!in_block) {
			atl_replace(&verb, atl_strndup(line, strcspn(line, BLANKS "(\"")));
			line = atl_trim(line + strlen(verb));
		}
		if (*line == '(' || *line == ')')
			in_block = atl_streq(line, "(");
		else if (!read_go_directive(d, verb, line, number))
			return false;
	}
	return !in_block;
}
