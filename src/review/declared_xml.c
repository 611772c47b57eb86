/* Manifests in XML: Maven's and MSBuild's. Names are compared without letter case, as MSBuild does. */
#include <strings.h>

#include "declared.h"

#define SPACES " \t\n"

enum { MAX_NESTING = 64 };

struct field {
	char *name, *value;
};

struct element {
	char *name;
	const char *parent;
	int64_t line;
	struct atl_buf text;
	ATL_VEC(struct field) fields; /* its attributes and children, and "." for its own text */
};

struct reader {
	struct atl_declared *d;
	const char *at;
	int64_t line;
};

static void element_release(struct element *e)
{
	atl_each (field, &e->fields) {
		free(field->name);
		free(field->value);
	}
	free(e->fields.at);
	free(e->name);
	atl_buf_release(&e->text);
}

static void advance(struct reader *r, size_t count)
{
	for (; count; count--)
		r->line += *r->at++ == '\n';
}

static bool take(struct reader *r, const char *mark)
{
	bool there = atl_starts_with(r->at, mark);

	advance(r, there ? strlen(mark) : 0);
	return there;
}

/* Goes past the mark, keeping what came before it if that is wanted. */
static bool read_until(struct atl_buf *out, struct reader *r, const char *mark)
{
	const char *end = strstr(r->at, mark);

	if (!end)
		return false;
	if (out)
		atl_buf_add(out, r->at, (size_t)(end - r->at));
	advance(r, (size_t)(end - r->at) + strlen(mark));
	return true;
}

/* Without its namespace, and with the spaces after it. */
static char *read_name(struct reader *r)
{
	size_t len = strcspn(r->at, SPACES "<>/=");
	const char *colon = memchr(r->at, ':', len), *start = colon ? colon + 1 : r->at;
	char *name = atl_strndup(start, len - (size_t)(start - r->at));

	advance(r, len + strspn(r->at + len, SPACES));
	return name;
}

static void add_field(struct element *e, const char *name, const struct atl_buf *value)
{
	atl_autofree char *copy = atl_strdup(atl_buf_text(value));

	*atl_push(&e->fields) = (struct field){ atl_strdup(name), atl_strdup(atl_trim(copy)) };
}

static bool read_attribute(struct reader *r, struct element *e)
{
	ATL_AUTO(atl_buf) value = { 0 };
	atl_autofree char *name = read_name(r);

	if (!take(r, "="))
		return false;
	advance(r, strspn(r->at, SPACES));
	const char *quote = take(r, "\"") ? "\"" : take(r, "'") ? "'" : NULL;

	if (!quote || !read_until(&value, r, quote))
		return false;
	add_field(e, name, &value);
	advance(r, strspn(r->at, SPACES));
	return true;
}

/* An assembly's version follows a comma, and an SDK's a slash. */
static size_t without_version(const struct field *field)
{
	if (strcasecmp(field->name, "Sdk") == 0 && !strchr(field->value, ';'))
		return strcspn(field->value, "/");
	const char *version = strstr(field->value, ", Version=");

	return version && !strchr(version, ';') ? (size_t)(version - field->value) : strlen(field->value);
}

static void apply_rule(struct atl_declared *d, const struct element *e, const char *rule)
{
	ATL_AUTO(atl_buf) name = { 0 };
	atl_autofree char *words = atl_strdup(rule);
	char *rest = words, *first = atl_split(&rest, ' ');
	atl_autofree char *parent = atl_path_parent(first);

	if (strcasecmp(atl_path_base(first), e->name) != 0 || (*parent && strcasecmp(parent, e->parent) != 0))
		return;
	for (const char *wanted; (wanted = atl_split(&rest, ' '));) {
		atl_each (field, &e->fields) {
			if (strcasecmp(field->name, wanted) == 0) {
				atl_buf_adds(&name, name.len ? ":" : "");
				atl_buf_add(&name, field->value, without_version(field));
			}
		}
	}
	if (name.len)
		atl_declare(d, name.data, NULL, e->line);
}

static bool read_element(struct reader *r, struct element *parent, int nesting);

/* Up to the closing tag, or the end of the text. A DOCTYPE could define anything, and does not pass for an element. */
static bool read_content(struct reader *r, struct element *e, int nesting)
{
	for (bool ok = true; ok;) {
		size_t len = strcspn(r->at, "<");

		atl_buf_add(&e->text, r->at, len);
		advance(r, len);
		if (!*r->at || atl_starts_with(r->at, "</"))
			return true;
		if (take(r, "<!--"))
			ok = read_until(NULL, r, "-->");
		else if (take(r, "<![CDATA["))
			ok = read_until(&e->text, r, "]]>");
		else if (take(r, "<?"))
			ok = read_until(NULL, r, "?>");
		else
			ok = nesting < MAX_NESTING && take(r, "<") && *r->at != '!' && read_element(r, e, nesting + 1);
	}
	return false;
}

static bool read_element(struct reader *r, struct element *parent, int nesting)
{
	ATL_AUTO(element) e = { .parent = parent->name ? parent->name : "", .line = r->line };

	e.name = read_name(r);
	while (*r->at != '>' && *r->at != '/')
		if (!read_attribute(r, &e))
			return false;
	if (!take(r, "/>")) {
		if (!take(r, ">") || !read_content(r, &e, nesting) || !take(r, "</"))
			return false;
		atl_autofree char *closing = read_name(r);

		if (!atl_streq(closing, e.name) || !take(r, ">"))
			return false;
	}
	add_field(&e, ".", &e.text);
	add_field(parent, e.name, &e.text);
	atl_each (rule, &r->d->rules)
		apply_rule(r->d, &e, *rule);
	return true;
}

bool atl_declared_in_xml(struct atl_declared *d, const char *text)
{
	ATL_AUTO(element) document = { 0 };
	struct reader r = { d, text, 1 };

	return read_content(&r, &document, 0) && !*r.at && document.fields.len == 1;
}
