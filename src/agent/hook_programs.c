/* Tells which words of a simple command are paths, for the programs in profiles/hooks-shell.json. */
#include <ctype.h>
#include <fnmatch.h>

#include "hook_step.h"

enum { MOST_WRAPPERS = 8 };

struct operand {
	const struct atl_word *word;
	bool doubtful; /* it may be the value of an option that is not listed */
};

struct call {
	struct atl_step *step;
	const cJSON *program;
	const char *form;
	const struct atl_word *at, *end;
	ATL_VEC(struct operand) operands;
	int64_t leading; /* how many operands are still to come that are no paths */
	bool in_place, script, opaque;
};

static bool lists(const cJSON *program, const char *key, const char *word)
{
	size_t len = strlen(word);

	for (const char *at = atl_json_text(program, key); *at; at += strspn(at, " ")) {
		size_t run = strcspn(at, " ");

		if (run == len && memcmp(at, word, len) == 0)
			return true;
		at += run;
	}
	return false;
}

static void use_matches(struct atl_step *step, const char *use, const char *pattern)
{
	ATL_AUTO(atl_list) names = { 0 };
	atl_autofree char *parent = atl_path_parent(pattern);
	atl_autofree char *folder = atl_step_locate(step, *parent ? parent : ".", true);
	atl_autoclose int dir = folder ? atl_open_listed(&names, folder) : -1;

	for (size_t i = 0; dir >= 0 && i < names.len; i++) {
		atl_autofree char *path = atl_path_join(folder, names.at[i]);

		if (fnmatch(atl_path_base(pattern), names.at[i], FNM_PERIOD) == 0)
			atl_step_path(step, use, path);
	}
}

void atl_step_word(struct atl_step *step, const char *use, const struct atl_word *word)
{
	if (atl_streq(word->text, "-") || strstr(word->text, "://"))
		return;
	if (word->whole) {
		atl_step_path(step, use, word->text);
		return;
	}
	atl_step_stem(step, word->text, word->known);
	/* All that a wildcard finds can be read. */
	if (word->wildcard && !atl_streq(use, "read") && !strchr(word->text + word->known, '/'))
		use_matches(step, use, word->text);
}

/* `joined` is a value in the option's own word, or NULL. True if the option takes a value. */
static bool take_option(struct call *c, const char *option, const struct atl_word *word, const char *joined)
{
	const char *use = lists(c->program, "reads", option)	? "read"
			  : lists(c->program, "writes", option) ? "write"
								: NULL;
	bool supplies = lists(c->program, "supplies", option);

	c->opaque |= lists(c->program, "opaque", option);
	c->script |= lists(c->program, "script", option);
	if (lists(c->program, "in_place", option)) {
		c->in_place = true;
		/* BSD's sed has the backup's ending, mostly an empty one, in a word of its own. */
		c->at += !joined && c->at < c->end && c->at->whole && !*c->at->text;
		return true;
	}
	if (!use && !supplies && !lists(c->program, "values", option))
		return false;
	c->leading = supplies ? 0 : c->leading;
	if (joined && use && word->whole)
		atl_step_path(c->step, use, joined);
	if (!joined && c->at < c->end && use)
		atl_step_word(c->step, use, c->at);
	c->at += !joined && c->at < c->end;
	return true;
}

/* True if the next word may be its value. */
static bool take_options(struct call *c, const struct atl_word *word)
{
	const char *text = word->text, *equals = strchr(text, '=');

	if (text[1] == '-') {
		atl_autofree char *option = atl_strndup(text, strcspn(text, "="));

		return !take_option(c, option, word, equals ? equals + 1 : NULL) && !equals;
	}
	for (text++; *text; text++)
		if (take_option(c, (const char[]){ '-', *text, '\0' }, word, text[1] ? text + 1 : NULL))
			break;
	return false;
}

/* For a program that runs another, it stops at the first operand, where its own options end. */
static void sort_words(struct call *c, bool first_only)
{
	bool options = true, doubtful = false;

	while (c->at < c->end && !c->opaque && !(first_only && c->operands.len)) {
		const struct atl_word *word = c->at++;

		if (options && atl_streq(word->text, "--")) {
			options = doubtful = false;
		} else if (options && word->known && word->text[0] == '-' && word->text[1]) {
			doubtful = take_options(c, word);
		} else {
			/* A word that is not known might be options, after which the next is the first operand. */
			doubtful |= c->leading && !word->known && !word->whole && c->end - c->at > 1;
			if (c->leading && !doubtful)
				c->leading--;
			else
				*atl_push(&c->operands) = (struct operand){ word, doubtful };
			doubtful = false;
		}
	}
}

static void use_operands(const struct call *c, const char *use, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!c->operands.at[i].doubtful)
			atl_step_word(c->step, use, c->operands.at[i].word);
}

static bool is_folder(struct atl_step *step, const char *path)
{
	atl_autofree char *place = atl_step_locate(step, path, true);
	struct stat st;

	return place && stat(place, &st) == 0 && S_ISDIR(st.st_mode);
}

static void transfer(const struct call *c, const char *use_of_sources)
{
	if (c->operands.len < 2)
		return;
	const struct operand *last = &c->operands.at[c->operands.len - 1];

	if (last->doubtful)
		return;
	if (use_of_sources)
		use_operands(c, use_of_sources, c->operands.len - 1);
	if (!last->word->whole || !is_folder(c->step, last->word->text)) {
		atl_step_word(c->step, last->word->whole ? "write" : "read", last->word);
		return;
	}
	for (const struct operand *source = c->operands.at; source < last; source++) {
		atl_autofree char *path = atl_path_join(last->word->text, atl_path_base(source->word->text));

		/* Of a folder that is merged into another, it is not known which files change. */
		if (source->word->whole && !source->doubtful && !is_folder(c->step, path))
			atl_step_path(c->step, "write", path);
	}
}

static void enter(const struct call *c)
{
	const struct atl_word *word = c->operands.len ? c->operands.at[0].word : NULL;
	bool known = c->operands.len && word->whole && !strchr("-+", word->text[0]);

	use_operands(c, "read", c->operands.len);
	atl_replace(&c->step->cwd, known ? atl_step_locate(c->step, word->text, true) : NULL);
}

static void make_folders(const struct call *c)
{
	atl_each (operand, &c->operands)
		if (!operand->doubtful && operand->word->whole && !is_folder(c->step, operand->word->text))
			atl_step_word(c->step, "write", operand->word);
}

static void act(const struct call *c)
{
	const char *form = c->form;
	const struct atl_word *first = c->operands.len ? c->operands.at[0].word : NULL;

	if (atl_streq(form, "read") || atl_streq(form, "write") || atl_streq(form, "remove"))
		use_operands(c, c->in_place ? "write" : form, c->operands.len);
	else if (atl_streq(form, "copy"))
		transfer(c, "read");
	else if (atl_streq(form, "move"))
		transfer(c, "remove");
	else if (atl_streq(form, "enter"))
		enter(c);
	else if (atl_streq(form, "make"))
		make_folders(c);
	else if (atl_streq(form, "run") && !c->script)
		use_operands(c, "read", c->operands.len);
	else if (atl_streq(form, "run") && c->operands.len && first->whole)
		atl_step_shell(c->step, first->text);
	else if (atl_streq(form, "patch") && c->operands.len)
		atl_step_patch(c->step, first->text);
}

static bool is_assignment(const char *text)
{
	const char *at = text;

	while (isalnum((unsigned char)*at) || *at == '_')
		at++;
	return at > text && (*at == '=' || atl_starts_with(at, "+="));
}

static const cJSON *find_program(const struct atl_step *step, const struct atl_word *word)
{
	atl_json_each (program, step->programs)
		if (word->whole && lists(program, "names", atl_path_base(word->text)))
			return program;
	return NULL;
}

bool atl_step_command(struct atl_step *step, const struct atl_word *words, size_t count)
{
	const struct atl_word *at = words, *end = words + count;

	for (int wrappers = 0; wrappers < MOST_WRAPPERS; wrappers++) {
		while (at < end && is_assignment(at->text))
			at++;
		if (at == end)
			break;
		if (at->whole && strchr(at->text, '/'))
			atl_step_word(step, "read", at);
		const cJSON *program = find_program(step, at);
		struct call c = { step,	  program, atl_json_text(program, "operands"),
				  at + 1, end,	   .leading = atl_json_int(program, "leading") };
		bool wraps = atl_streq(c.form, "command");

		if (atl_streq(c.form, "roots"))
			for (; c.at < end && !strchr("-(!", c.at->text[0]); c.at++)
				atl_step_word(step, "read", c.at);
		else if (program)
			sort_words(&c, wraps || atl_streq(c.form, "run"));
		if (!c.opaque)
			act(&c);
		wraps = wraps && !c.opaque && c.operands.len && !c.operands.at[0].doubtful;
		at = wraps ? c.operands.at[0].word : end;
		free(c.operands.at);
		if (!wraps)
			return atl_streq(c.form, "patch");
	}
	return false;
}
