/*
 * Manifests that are programs: Gemfiles and their kin, Package.swift, setup.py and Gradle's scripts. Nothing is run, so
 * only what they spell out is seen.
 */
#include <ctype.h>

#include "declared.h"

enum type { END, WORD, STRING, SIGN };
enum { MAX_ARGUMENTS = 200, LONGEST_STRING = 1000, MARGIN = 4 };

struct token {
	enum type type;
	char *text;
	int64_t line;
};

/* Ends stand at both sides, so that a token's neighbours can always be looked at. */
struct tokens {
	struct token *at;
	size_t len, cap;
};

static void tokens_release(struct tokens *tokens)
{
	atl_each (token, tokens)
		free(token->text);
	free(tokens->at);
}

static void add_token(struct tokens *out, enum type type, const char *text, size_t len, int64_t line)
{
	*atl_push(out) = (struct token){ type, atl_strndup(text, len), line };
}

static size_t word_length(const char *at)
{
	size_t len = 0;

	while (isalnum((unsigned char)at[len]) || at[len] == '_' || (unsigned char)at[len] >= 0x80)
		len++;
	return len;
}

/* What follows the comment that starts here; `at` if there is none, and NULL if it never ends. */
static const char *past_comment(const char *at, bool hash_comments)
{
	if (hash_comments ? *at == '#' : atl_starts_with(at, "//"))
		return at + strcspn(at, "\n");
	if (hash_comments || !atl_starts_with(at, "/*"))
		return at;
	const char *end = strstr(at + 2, "*/");

	return end ? end + 2 : NULL;
}

/* The closing quote. A lone quote, as in a here-document or a regular expression, has none on its line. */
static const char *string_end(const char *at, size_t quotes)
{
	for (const char *end = at + quotes; *end && (quotes > 1 || (*end != '\n' && end - at < LONGEST_STRING));
	     end += 1 + (*end == '\\' && end[1]))
		if (*end == *at && strncmp(end, at, quotes) == 0)
			return end;
	return NULL;
}

static bool tokenise(struct tokens *out, const char *text, bool hash_comments)
{
	int64_t line = 1, depth = 0;

	for (int i = 0; i < MARGIN; i++)
		add_token(out, END, "", 0, 0);
	for (const char *at = text, *next; *at; at = next) {
		size_t quotes = !strchr("\"'", *at) ? 0 : at[1] == *at && at[2] == *at ? 3 : 1, word = word_length(at);
		const char *end = quotes ? string_end(at, quotes) : NULL;

		next = past_comment(at, hash_comments);
		if (!next || (quotes > 1 && !end))
			return false;
		if (end) {
			add_token(out, STRING, at + quotes, (size_t)(end - at) - quotes, line);
			next = end + quotes;
		} else if (next == at) {
			next += word ? word : atl_starts_with(at, "=>") || atl_starts_with(at, "\\\n") ? 2 : 1;
			if (!isspace((unsigned char)next[-1]))
				add_token(out, word ? WORD : SIGN, at, (size_t)(next - at), line);
			depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
		}
		for (; at < next; at++)
			line += *at == '\n';
	}
	for (int i = 0; i < MARGIN; i++)
		add_token(out, END, "", 0, 0);
	return !depth;
}

static bool is_sign(const struct token *t, const char *signs)
{
	return t->type == SIGN && strchr(signs, t->text[0]);
}

static bool is_word(const struct token *t, const char *word)
{
	return t->type == WORD && atl_streq(t->text, word);
}

static bool is_among(const struct token *t, const struct atl_list *words)
{
	return t->type == WORD && atl_list_has(words, t->text);
}

/* Past the arguments that start at t: up to a closing bracket of the caller's, or the end of the statement. */
static const struct token *arguments_end(const struct token *t)
{
	const struct token *first = t;

	for (int depth = 0; t->type != END && t - first < MAX_ARGUMENTS; t++) {
		bool goes_on = t == first || is_sign(first - 1, "(") || t->line == t[-1].line || is_sign(t - 1, ",:=+");

		if (!depth && (!goes_on || is_sign(t, ")]};")))
			break;
		depth += is_sign(t, "([{") - is_sign(t, ")]}");
	}
	return t;
}

/* The value of `label: value`, `label = value` or `:label => value`, or NULL. */
static const struct token *labelled(const struct token *t)
{
	return t->type != SIGN && is_sign(t + 1, ":=") ? t + 2 : NULL;
}

static bool is_literal(const struct token *t)
{
	return t->type == STRING && !strstr(t->text, "#{") && !strstr(t->text, "\\(") && !is_sign(t + 1, "+%");
}

static void note_computed(struct atl_declared *d, const struct token *t)
{
	if (!d->computed_at)
		d->computed_at = t->line;
}

static void read_call(struct atl_declared *d, const struct token *call, const struct atl_list *origin)
{
	ATL_AUTO(atl_buf) source = { 0 };
	const struct token *first = call + 1 + is_sign(call + 1, "("), *end = arguments_end(first);
	const struct token *name = first + is_sign(first, ":");
	bool has_name = (name > first || is_literal(name)) && name->type != END;

	for (const struct token *t = first; t < end; t++) {
		const struct token *value = atl_list_has(origin, t->text) ? labelled(t) : NULL;

		if (value && !is_literal(value))
			note_computed(d, call);
		else if (value)
			atl_buf_addf(&source, "%s%s", source.len ? " " : "", value->text);
	}
	if (has_name || source.len)
		atl_declare(d, has_name ? name->text : NULL, source.data, call->line);
	if ((!has_name && !source.len) || end - first == MAX_ARGUMENTS)
		note_computed(d, call);
}

/* Not a label, a symbol, a variable or a method without arguments. */
static bool is_ruby_call(const struct token *t)
{
	bool has_arguments = is_sign(t + 1, "(") || (t[1].line == t->line && t[1].type != SIGN) ||
			     (t[1].type == STRING && t[1].line == t->line + 1) || is_sign(t + 1, "%*@");
	bool is_keyword = is_word(t + 1, "do") || is_word(t + 1, "if") || is_word(t + 1, "unless");
	bool on_receiver = is_sign(t - 1, ".") && !strstr(t->text, "dependency");

	return has_arguments && !is_keyword && !on_receiver && !is_sign(t - 1, ":") && !is_word(t - 1, "def");
}

static bool is_swift_call(const struct token *t)
{
	return is_sign(t - 1, ".") && is_sign(t + 1, "(");
}

static bool read_calls(struct atl_declared *d, const char *text, bool is_ruby)
{
	ATL_AUTO(tokens) tokens = { 0 };
	ATL_AUTO(atl_list) calls = { 0 };
	ATL_AUTO(atl_list) origin = { 0 };

	if (!tokenise(&tokens, text, is_ruby))
		return false;
	atl_rule_words(&calls, d, "calls");
	atl_rule_words(&origin, d, "origin");
	atl_each (t, &tokens)
		if (is_among(t, &calls) && (is_ruby ? is_ruby_call(t) : is_swift_call(t)))
			read_call(d, t, &origin);
	return true;
}

bool atl_declared_in_ruby(struct atl_declared *d, const char *text)
{
	return read_calls(d, text, true);
}

bool atl_declared_in_swift(struct atl_declared *d, const char *text)
{
	return read_calls(d, text, false);
}

/* A text, or lists and dictionaries of texts. Gives where the value ends, or where it stops being that. */
static const struct token *read_python_value(struct atl_declared *d, const struct token *t)
{
	const struct token *first = t;

	for (int depth = 0; t == first || depth > 0; t++) {
		bool is_key = t->type == STRING && is_sign(t + 1, ":");

		depth += is_sign(t, "([{") - is_sign(t, ")]}");
		if (t->type != STRING ? !is_sign(t, "()[]{},:")
				      : !is_key && (t[1].type == STRING || strchr(t->text, '\n') ||
						    !atl_declare_requirement(d, t->text, t->line))) {
			note_computed(d, t->line ? t : first - 1);
			return t;
		}
	}
	if (t->type != END && !is_sign(t, ",)}") && (t->line == t[-1].line || t->type == SIGN))
		note_computed(d, t);
	return t;
}

bool atl_declared_in_python(struct atl_declared *d, const char *text)
{
	ATL_AUTO(tokens) tokens = { 0 };
	ATL_AUTO(atl_list) keys = { 0 };

	if (!tokenise(&tokens, text, true))
		return false;
	atl_rule_words(&keys, d, "requirements");
	for (const struct token *t = tokens.at + MARGIN; t->type != END;) {
		if (!atl_list_has(&keys, t->text))
			t++;
		else if (labelled(t))
			t = read_python_value(d, labelled(t));
		else
			note_computed(d, t++);
	}
	return true;
}

/* Reads a name such as libs.okhttp.core, and gives its last part. */
static const struct token *read_dotted(struct atl_buf *out, const struct token *t)
{
	for (atl_buf_adds(out, t->text); is_sign(t + 1, ".") && t[2].type == WORD; t += 2)
		atl_buf_addf(out, ".%s", t[2].text);
	return t;
}

static bool is_coordinates(const char *text)
{
	const char *colon = strchr(text, ':');

	return colon && colon > text && colon[1] && !strpbrk(text, " /");
}

static void declare_coordinates(struct atl_declared *d, const struct token *t)
{
	atl_autofree char *name = atl_strdup(t->text);

	atl_declare(d, atl_cut_coordinates(name), NULL, t->line);
}

/* What starts at t within dependencies { }. Gives the last token that it took. */
static const struct token *read_gradle_dependency(struct atl_declared *d, const struct token *t)
{
	ATL_AUTO(atl_buf) name = { 0 };
	bool is_argument = is_sign(t - 1, "(,") || (t[-1].type == WORD && t[-1].line == t->line);

	if (is_word(t, "exclude") || is_word(t, "because") || is_word(t, "if") || is_word(t, "project"))
		return is_sign(t + 1, "(")    ? arguments_end(t + 2) - 1
		       : t[1].line == t->line ? arguments_end(t + 1) - 1
					      : t;
	if (is_word(t, "group") && labelled(t) && is_sign(t + 3, ",") && is_word(t + 4, "name") && labelled(t + 4)) {
		atl_buf_addf(&name, "%s:%s", t[2].text, t[6].text);
		atl_declare(d, name.data, NULL, t->line);
		return t + 5;
	}
	if ((is_word(t, "group") || is_word(t, "name")) && labelled(t))
		atl_declare(d, t[2].text, NULL, t->line);
	else if (t->type == STRING && is_coordinates(t->text))
		declare_coordinates(d, t);
	else if (t->type == STRING && is_argument && !isdigit((unsigned char)t->text[0]) && t->text[0] != '$')
		atl_declare(d, t->text, NULL, t->line);
	if (t->type != WORD || !is_argument || labelled(t) || is_word(t - 1, "def") || is_word(t - 1, "val"))
		return t;
	const struct token *last = read_dotted(&name, t);

	if (!is_sign(last + 1, "(") && !atl_starts_with(name.data, "libs.versions."))
		atl_declare(d, name.data, NULL, t->line);
	return last;
}

struct gradle_words {
	struct atl_list calls, places, repositories;
};

/* Outside dependencies { }: plugins, repositories, and coordinates that are kept in a variable. */
static void read_gradle_setting(struct atl_declared *d, const struct token *t, const struct gradle_words *words)
{
	ATL_AUTO(atl_buf) name = { 0 };
	const struct token *value = t + 1 + is_sign(t + 1, "(:=");
	const char *colon = strchr(t->text, ':');

	if (is_word(value, "uri") && is_sign(value + 1, "("))
		value += 2;
	if (t->type == STRING && colon && is_coordinates(t->text) && memchr(t->text, '.', (size_t)(colon - t->text)) &&
	    strchr(colon + 1, ':')) {
		declare_coordinates(d, t);
	} else if (is_among(t, &words->calls) && value->type == STRING && !is_sign(t + 1, "=")) {
		atl_declare(d, value->text, NULL, t->line);
	} else if (is_among(t, &words->places) && value->type == STRING && strstr(value->text, "://")) {
		atl_declare(d, NULL, value->text, t->line);
	} else if (is_among(t, &words->repositories) && is_sign(t + 1, "({")) {
		atl_declare(d, NULL, t->text, t->line);
	} else if (is_word(t, "alias") && value->type == WORD && is_sign(t + 1, "(")) {
		read_dotted(&name, value);
		atl_declare(d, name.data, NULL, t->line);
	}
}

bool atl_declared_in_gradle(struct atl_declared *d, const char *text)
{
	ATL_AUTO(tokens) tokens = { 0 };
	struct gradle_words words = { 0 };
	int64_t depth = 0; /* of braces, within dependencies { } */

	if (!tokenise(&tokens, text, false))
		return false;
	atl_rule_words(&words.calls, d, "calls");
	atl_rule_words(&words.places, d, "places");
	atl_rule_words(&words.repositories, d, "repositories");
	for (const struct token *t = tokens.at + MARGIN; t->type != END; t++) {
		if (is_sign(t, "{}") && (depth || (is_sign(t, "{") && is_word(t - 1, "dependencies"))))
			depth += is_sign(t, "{") ? 1 : -1;
		else if (depth)
			t = read_gradle_dependency(d, t);
		else
			read_gradle_setting(d, t, &words);
	}
	atl_list_release(&words.calls);
	atl_list_release(&words.places);
	atl_list_release(&words.repositories);
	return true;
}
