/* Splits a shell script into simple commands and redirections. What only running it could tell is left unknown. */
#include <ctype.h>

#include "hook_step.h"

enum { MOST_DEPTH = 16, MOST_WORDS = 2000, MOST_DOCUMENTS = 16 };

struct document {
	char *end;
	bool indented, is_patch;
};

struct reader {
	struct atl_step *step;
	const char *at;
	ATL_VEC(struct document) documents; /* here-documents that begin on the next line */
	unsigned assigned;		    /* a bit for each of `variables` that the script sets */
};

struct draft {
	struct atl_buf text;
	size_t known;
	bool vague, expands, quoted;
};

struct command {
	ATL_VEC(struct atl_word) words;
	size_t first_document;
	bool testing; /* within [[ ]], where < and > compare */
};

static const char *const variables[] = { "HOME", "PWD", "TMPDIR" };

static void read_list(struct reader *r, bool nested);

static void lose_track(struct draft *d, bool expands)
{
	d->known = d->vague ? d->known : d->text.len;
	d->vague = true;
	d->expands |= expands;
}

/* Passes over a bracket and all up to its partner. */
static void skip_brackets(struct reader *r, char open, char close)
{
	for (size_t depth = 0; *r->at;) {
		char c = *r->at++;

		r->at += c == '\\' && *r->at;
		depth += c == open;
		if (c == close && !--depth)
			return;
	}
}

/* After an opening parenthesis. A cd within does not outlast it. */
static void read_subshell(struct reader *r)
{
	char *cwd = atl_strdup(r->step->cwd);

	if (++r->step->depth > MOST_DEPTH)
		r->at += strlen(r->at);
	else
		read_list(r, true);
	r->step->depth--;
	atl_replace(&r->step->cwd, cwd);
}

static size_t name_length(const char *text)
{
	size_t len = 0;

	while (isalnum((unsigned char)text[len]) || text[len] == '_')
		len++;
	return len;
}

static int variable_index(const char *text, size_t len)
{
	atl_autofree char *name = atl_strndup(text, len);

	return atl_name_index(name, variables, ATL_COUNT(variables));
}

static void add_variable(struct draft *d, const struct reader *r, const char *name, size_t len)
{
	int i = variable_index(name, len);
	const char *value = NULL;

	if (i >= 0 && !(r->assigned & 1U << i))
		value = atl_streq(variables[i], "PWD") ? r->step->cwd : getenv(variables[i]);
	if (value)
		atl_buf_adds(&d->text, value);
	else
		lose_track(d, true);
}

static void read_dollar(struct draft *d, struct reader *r, bool in_quotes)
{
	const char *start = ++r->at;
	size_t len = name_length(start);

	if (len) {
		r->at += len;
		add_variable(d, r, start, len);
		return;
	}
	if (*start == '{') {
		skip_brackets(r, '{', '}');
		len = name_length(start + 1);
		add_variable(d, r, start + 1, start[len + 1] == '}' ? len : 0);
		return;
	}
	lose_track(d, true);
	if (atl_starts_with(start, "((")) {
		skip_brackets(r, '(', ')');
	} else if (*start == '(') {
		r->at++;
		read_subshell(r);
	} else if (*start == '\'' && !in_quotes) {
		for (r->at++; *r->at && *r->at != '\''; r->at++)
			r->at += *r->at == '\\' && r->at[1];
		r->at += *r->at != '\0';
	}
}

/* The text up to a closing mark, which is passed too. */
static char *take_until(struct reader *r, const char *mark)
{
	size_t len = strcspn(++r->at, mark);
	char *text = atl_strndup(r->at, len);

	r->at += len + (r->at[len] != '\0');
	return text;
}

/* What means the same within double quotes and outside. */
static void read_piece(struct draft *d, struct reader *r, bool in_quotes)
{
	if (*r->at == '$') {
		read_dollar(d, r, in_quotes);
	} else if (*r->at == '`') {
		atl_autofree char *script = take_until(r, "`");

		lose_track(d, true);
		atl_step_shell(r->step, script);
	} else if (*r->at == '\\' && r->at[1] && (!in_quotes || strchr("$`\"\\\n", r->at[1]))) {
		atl_buf_add(&d->text, r->at + 1, r->at[1] != '\n');
		r->at += 2;
	} else {
		atl_buf_addc(&d->text, *r->at++);
	}
}

static bool ends_word(char c)
{
	return !c || strchr(" \t\n;&|<>()", c);
}

static void read_quoted(struct draft *d, struct reader *r)
{
	d->quoted = true;
	if (*r->at == '\'') {
		atl_autofree char *text = take_until(r, "'");

		atl_buf_adds(&d->text, text);
		return;
	}
	for (r->at++; *r->at && *r->at != '"';)
		read_piece(d, r, true);
	r->at += *r->at != '\0';
}

static struct atl_word read_word(struct reader *r)
{
	struct draft d = { 0 };
	const char *start = r->at;
	size_t name = name_length(start);

	if (*start == '~') {
		r->at++;
		add_variable(&d, r, "HOME", *r->at == '/' || ends_word(*r->at) ? strlen("HOME") : 0);
	}
	while (!ends_word(*r->at) || (*r->at == '(' && r->at > start && strchr("=?*+@!", r->at[-1]))) {
		if (*r->at == '\'' || *r->at == '"') {
			read_quoted(&d, r);
		} else if (*r->at == '(') { /* an array, or a pattern */
			lose_track(&d, true);
			skip_brackets(r, '(', ')');
		} else {
			if (strchr("*?[{", *r->at) && !(r->at == start && ends_word(start[1]) && strchr("[{", *start)))
				lose_track(&d, *r->at == '{');
			read_piece(&d, r, false);
		}
	}
	int set = start[name] == '=' ? variable_index(start, name) : -1;
	size_t known = d.vague ? d.known : d.text.len;

	r->assigned |= set < 0 ? 0 : 1U << set;
	return (struct atl_word){ atl_buf_detach(&d.text), known, !d.vague, d.vague && !d.expands && !d.quoted };
}

static void read_redirection(struct reader *r)
{
	size_t len = ATL_MIN(strspn(r->at, "<>"), 3);
	bool writes = r->at[len - 1] == '>', document = len == 2 && atl_starts_with(r->at, "<<");
	bool indented = document && r->at[len] == '-', descriptor = r->at[len] == '&';

	r->at += len + (indented || descriptor || r->at[len] == '|');
	r->at += strspn(r->at, " \t");
	struct atl_word word = read_word(r);

	if (document && r->documents.len == MOST_DOCUMENTS)
		r->at += strlen(r->at);
	else if (document)
		*atl_push(&r->documents) = (struct document){ atl_take(&word.text), indented, false };
	else if (len < 3 && !descriptor)
		atl_step_word(r->step, writes ? "write" : "read", &word);
	free(word.text);
}

static void read_documents(struct reader *r)
{
	atl_each (document, &r->documents) {
		const char *start = r->at;

		for (bool ended = false; *r->at && !ended;) {
			const char *line = r->at + (document->indented ? strspn(r->at, "\t") : 0);
			size_t len = strcspn(line, "\n");

			ended = len == strlen(document->end) && memcmp(line, document->end, len) == 0;
			r->at = line + len + (line[len] != '\0');
		}
		atl_autofree char *patch = document->is_patch ? atl_strndup(start, (size_t)(r->at - start)) : NULL;

		if (patch)
			atl_step_patch(r->step, patch);
		free(document->end);
	}
	r->documents.len = 0;
}

static void end_command(struct reader *r, struct command *c, bool runs)
{
	bool takes_patch = runs && c->words.len && atl_step_command(r->step, c->words.at, c->words.len);

	for (size_t i = c->first_document; takes_patch && i < r->documents.len; i++)
		r->documents.at[i].is_patch = true;
	atl_each (word, &c->words)
		free(word->text);
	c->words.len = 0;
	c->first_document = r->documents.len;
}

static void add_word(struct reader *r, struct command *c)
{
	struct atl_word word = read_word(r);

	c->testing = c->testing ? !atl_streq(word.text, "]]") : atl_streq(word.text, "[[");
	*atl_push(&c->words) = word;
	/* Without its last words a command cannot be understood. */
	if (c->words.len > MOST_WORDS) {
		end_command(r, c, false);
		r->at += strlen(r->at);
	}
}

/* Passes over what means nothing here. False if there is none of that. */
static bool skip_filler(struct reader *r, const struct command *c)
{
	const char *start = r->at;
	size_t digits = strspn(start, "0123456789");

	if (*start == ' ' || *start == '\t' || atl_starts_with(start, "&>") || (c->testing && strchr("<>&|()", *start)))
		r->at++;
	else if (atl_starts_with(start, "\\\n"))
		r->at += 2;
	else if (*start == '#')
		r->at += strcspn(start, "\n");
	else if (atl_starts_with(start, "(("))
		skip_brackets(r, '(', ')');
	else if (start[digits] == '<' || start[digits] == '>')
		r->at += digits;
	return r->at > start;
}

static void read_list(struct reader *r, bool nested)
{
	struct command c = { .first_document = r->documents.len };
	bool closed = false;

	while (*r->at && !closed) {
		if (skip_filler(r, &c))
			continue;
		char next = *r->at;

		if ((next == '<' || next == '>') && r->at[1] == '(') {
			r->at += 2;
			read_subshell(r);
			*atl_push(&c.words) = (struct atl_word){ .text = atl_strdup("") };
		} else if (next == '<' || next == '>') {
			read_redirection(r);
		} else if (!ends_word(next)) {
			add_word(r, &c);
		} else {
			r->at++;
			closed = next == ')' && nested;
			/* Any other closing parenthesis ends a pattern of `case`. */
			end_command(r, &c, next != ')' || nested);
			if (next == '(')
				read_subshell(r);
			if (next == '\n')
				read_documents(r);
			c.first_document = r->documents.len;
		}
	}
	end_command(r, &c, true);
	free(c.words.at);
}

void atl_step_shell(struct atl_step *step, const char *script)
{
	struct reader r = { .step = step, .at = script };
	char *cwd = atl_strdup(step->cwd);

	if (++step->depth <= MOST_DEPTH)
		read_list(&r, false);
	step->depth--;
	atl_replace(&step->cwd, cwd);
	atl_each (document, &r.documents)
		free(document->end);
	free(r.documents.at);
}
