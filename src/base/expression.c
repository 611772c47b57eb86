/* Compiles an expression to Thompson's automaton, and follows all its paths at once. */
#include "atl/base/expression.h"

#include <ctype.h>
#include <utf8proc.h>

#include "atl/base/text.h"

enum { MAX_REPEAT = 1000, MAX_CODE = 10000, MAX_NESTING = 50, MAX_STEPS = 1000000000, NO_CHAR = -1, ENDLESS = -1 };

/* Those up to NOT_IN_SET take a character. */
enum op { CHAR, ANY, IN_SET, NOT_IN_SET, FORK, JUMP, START, END, EDGE, NO_EDGE, WORD_START, WORD_END, MATCH };

/* CHAR has its character in a. A set has b members from a. Jumps are relative, so that code can be moved and copied. */
struct atl_instruction {
	enum op op;
	int32_t a, b;
};

enum kind { ALPHA, DIGIT, ALNUM, UPPER, LOWER, SPACE, BLANK, PUNCT, CNTRL, GRAPH, PRINT, XDIGIT, WORD, RANGE };

static const char *const class_names[] = { "alpha", "digit", "alnum", "upper", "lower", "space",
					   "blank", "punct", "cntrl", "graph", "print", "xdigit" };

struct atl_member {
	enum kind kind;
	int32_t low, high;
};

static bool in_class(enum kind kind, int32_t c)
{
	utf8proc_category_t category = utf8proc_category(c);
	bool digit = c >= '0' && c <= '9';
	bool alpha = !digit && category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL;
	bool blank = c == '\t' || category == UTF8PROC_CATEGORY_ZS;
	bool space = blank || (c >= '\n' && c <= '\r') || c == 0x2028 || c == 0x2029;
	bool control = category == UTF8PROC_CATEGORY_CC;
	const bool answers[] = {
		[ALPHA] = alpha,
		[DIGIT] = digit,
		[ALNUM] = alpha || digit,
		[UPPER] = category == UTF8PROC_CATEGORY_LU,
		[LOWER] = category == UTF8PROC_CATEGORY_LL,
		[SPACE] = space,
		[BLANK] = blank,
		[PUNCT] = category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_SO,
		[CNTRL] = control,
		[GRAPH] = !control && !space,
		[PRINT] = !control,
		[XDIGIT] = c >= 0 && c < 0x80 && isxdigit(c),
		[WORD] = alpha || digit || c == '_',
		[RANGE] = false,
	};

	return answers[kind];
}

struct parser {
	struct atl_expression *out;
	const char *at, *flaw;
	int nesting;
};

static bool refuse(struct parser *p, const char *flaw)
{
	p->flaw = flaw;
	return false;
}

static bool accept_text(struct parser *p, const char *text)
{
	bool found = atl_starts_with(p->at, text);

	p->at += found ? strlen(text) : 0;
	return found;
}

static int32_t take_char(struct parser *p)
{
	int32_t c = 0;

	if (*p->at)
		p->at += atl_utf8_next(&c, p->at, strnlen(p->at, 4));
	return c;
}

static bool emit(struct parser *p, enum op op, int32_t a, int32_t b)
{
	*atl_push(&p->out->code) = (struct atl_instruction){ op, a, b };
	return p->out->code.len <= MAX_CODE || refuse(p, "it is too long once its repeats are spelt out");
}

static int32_t here(const struct parser *p)
{
	return (int32_t)p->out->code.len;
}

static bool read_class(struct parser *p)
{
	const char *end = strstr(p->at, ":]");
	atl_autofree char *name = atl_strndup(p->at, end ? (size_t)(end - p->at) : 0);
	int kind = atl_name_index(name, class_names, ATL_COUNT(class_names));

	if (!end || kind < 0)
		return refuse(p, "it names no known class; there are [:alpha:], [:digit:], [:space:] and the like");
	atl_push(&p->out->members)->kind = (enum kind)kind;
	p->at = end + 2;
	return true;
}

/* One character, perhaps as [.c.] or [=c=]. */
static bool read_set_char(int32_t *out, struct parser *p)
{
	const char *close = accept_text(p, "[.") ? ".]" : accept_text(p, "[=") ? "=]" : "";

	if (!*p->at)
		return refuse(p, "its [ is never closed");
	/* POSIX reads these as two characters, and nearly everything else as one. */
	if (p->at[0] == '\\' && p->at[-1] != '\\' && p->at[1] && strchr("wWdDsStnrxu", p->at[1]))
		return refuse(p, "a backslash escapes nothing within [ ]; write a class, as in [[:alnum:]_]");
	*out = take_char(p);
	return accept_text(p, close) || refuse(p, "[. .] and [= =] take one character");
}

static bool read_range(struct parser *p)
{
	struct atl_member range = { .kind = RANGE };

	if (!read_set_char(&range.low, p))
		return false;
	range.high = range.low;
	if (!atl_starts_with(p->at, "-]") && accept_text(p, "-") && !read_set_char(&range.high, p))
		return false;
	*atl_push(&p->out->members) = range;
	return range.low <= range.high || refuse(p, "a range in [ ] runs backwards");
}

static bool read_set(struct parser *p)
{
	int32_t first = (int32_t)p->out->members.len;
	bool negated = accept_text(p, "^");
	const char *start = p->at;

	do {
		if (!(accept_text(p, "[:") ? read_class(p) : read_range(p)))
			return false;
	} while (!accept_text(p, "]"));
	if (p->at - start > 4 && start[0] == ':' && p->at[-2] == ':')
		return refuse(p, "a class needs two pairs of brackets, as in [[:digit:]]");
	return emit(p, negated ? NOT_IN_SET : IN_SET, first, (int32_t)p->out->members.len - first);
}

static bool read_escape(struct parser *p)
{
	static const char edges[] = "bB<>";
	int32_t c = take_char(p);

	if (!c)
		return refuse(p, "it ends in a backslash");
	if (c >= 0x80)
		return emit(p, CHAR, c, 0);
	if (strchr(edges, c))
		return emit(p, (enum op)(EDGE + (strchr(edges, c) - edges)), 0, 0);
	if (strchr("wWdDsS", c)) {
		atl_push(&p->out->members)->kind = tolower(c) == 'w' ? WORD : tolower(c) == 'd' ? DIGIT : SPACE;
		return emit(p, isupper(c) ? NOT_IN_SET : IN_SET, (int32_t)p->out->members.len - 1, 1);
	}
	if (isdigit(c))
		return refuse(p, "it has a back-reference, whose time cannot be bounded");
	if (c == 'n' || c == 'r')
		return refuse(p, "it is tried on one line at a time, so it cannot hold a line end");
	if (isalpha(c) && c != 't')
		return refuse(p, "the only letters that may follow a backslash are b, d, s, w, their capitals, and t");
	return emit(p, CHAR, c == 't' ? '\t' : c, 0);
}

static bool at_repeat(const char *at)
{
	return (*at && strchr("*+?", *at)) || (*at == '{' && isdigit((unsigned char)at[1 + (at[1] == ',')]));
}

static bool read_choice(struct parser *p);

static bool read_atom(struct parser *p)
{
	if (at_repeat(p->at))
		return refuse(p, "a *, +, ? or { } has nothing before it to repeat; .* stands for any text");
	int32_t c = take_char(p);

	switch (c) {
	case '(':
		if (*p->at == '?')
			return refuse(p, "POSIX has no (? groups; for either letter case, write [Tt]");
		if (++p->nesting > MAX_NESTING)
			return refuse(p, "its groups are nested too deeply");
		if (!read_choice(p))
			return false;
		p->nesting--;
		return accept_text(p, ")") || refuse(p, "its ( is never closed");
	case '[':
		return read_set(p);
	case '\\':
		return read_escape(p);
	default:
		return emit(p, c == '.' ? ANY : c == '^' ? START : c == '$' ? END : CHAR, c, 0);
	}
}

static int32_t read_count(struct parser *p, int32_t otherwise)
{
	int32_t count = isdigit((unsigned char)*p->at) ? 0 : otherwise;

	for (; isdigit((unsigned char)*p->at); p->at++)
		count = ATL_MIN(count * 10 + (*p->at - '0'), MAX_REPEAT + 1);
	return count;
}

static bool read_bounds(int32_t *least, int32_t *most, struct parser *p)
{
	int32_t sign = take_char(p);

	*least = sign == '+';
	*most = sign == '?' ? 1 : ENDLESS;
	if (sign == '{') {
		*least = read_count(p, 0);
		*most = accept_text(p, ",") ? read_count(p, ENDLESS) : *least;
		if (!accept_text(p, "}"))
			return refuse(p, "its { is never closed");
	}
	if (*least > MAX_REPEAT || *most > MAX_REPEAT)
		return refuse(p, "a repeat goes up to 1000 at most");
	if (*most != ENDLESS && *most < *least)
		return refuse(p, "a repeat in { } runs backwards");
	/* POSIX would make the whole repeat optional. */
	return !*least || *p->at != '?' || refuse(p, "POSIX has no lazy repeats; leave out the ? after + or }");
}

static bool emit_all(struct parser *p, const struct atl_instruction *code, int32_t len)
{
	for (int32_t i = 0; i < len; i++)
		if (!emit(p, code[i].op, code[i].a, code[i].b))
			return false;
	return true;
}

/* Takes back the code from `start` on. */
static struct atl_instruction *cut_code(struct parser *p, int32_t start)
{
	struct atl_instruction *code = atl_resize(NULL, (size_t)(here(p) - start) + 1, sizeof(*code));

	for (int32_t i = start; i < here(p); i++)
		code[i - start] = p->out->code.at[i];
	p->out->code.len = (size_t)start;
	return code;
}

static bool read_repeat(struct parser *p, int32_t start)
{
	int32_t len = here(p) - start, least, most;
	atl_autofree struct atl_instruction *body = cut_code(p, start);
	bool ok = read_bounds(&least, &most, p);

	for (int32_t i = 0; ok && i < least; i++)
		ok = emit_all(p, body, len);
	if (most == ENDLESS && least)
		return ok && emit(p, FORK, -len, 0);
	if (most == ENDLESS)
		return ok && emit(p, FORK, len + 2, 0) && emit_all(p, body, len) && emit(p, JUMP, -len - 1, 0);
	for (int32_t i = least; ok && i < most; i++)
		ok = emit(p, FORK, (most - i) * (len + 1), 0) && emit_all(p, body, len);
	return ok;
}

static bool read_sequence(struct parser *p)
{
	const char *first = p->at;

	while (*p->at && !strchr("|)", *p->at)) {
		int32_t start = here(p);

		if (!read_atom(p))
			return false;
		while (at_repeat(p->at))
			if (!read_repeat(p, start))
				return false;
	}
	if (!p->nesting && *p->at == ')')
		return refuse(p, "its ) was never opened");
	return p->nesting || p->at > first || refuse(p, "one side of a | is empty, and would match every line");
}

static bool read_choice(struct parser *p)
{
	ATL_VEC(int32_t) exits = { 0 };
	int32_t start = here(p);
	bool ok = read_sequence(p);

	while (ok && accept_text(p, "|")) {
		int32_t len = here(p) - start;
		atl_autofree struct atl_instruction *body = cut_code(p, start);

		ok = emit(p, FORK, len + 2, 0) && emit_all(p, body, len) && emit(p, JUMP, 0, 0);
		start = here(p);
		*atl_push(&exits) = start - 1;
		ok = ok && read_sequence(p);
	}
	for (size_t i = 0; ok && i < exits.len; i++)
		p->out->code.at[exits.at[i]].a = here(p) - exits.at[i];
	free(exits.at);
	return ok;
}

static bool takes(struct atl_expression *e, const struct atl_instruction *in, int32_t c)
{
	if (in->op == CHAR || in->op == ANY)
		return in->op == ANY || in->a == c;
	e->steps_left -= in->b;
	for (int32_t i = in->a; i < in->a + in->b; i++) {
		const struct atl_member *member = &e->members.at[i];

		if (member->kind == RANGE ? c >= member->low && c <= member->high : in_class(member->kind, c))
			return in->op == IN_SET;
	}
	return in->op == NOT_IN_SET;
}

/* A place between two characters. */
struct place {
	int32_t before, after;
	bool anywhere; /* every anchor holds */
};

static bool anchor_holds(enum op op, struct place place)
{
	if (op == START || op == END)
		return (op == START ? place.before : place.after) == NO_CHAR;
	bool before = place.before != NO_CHAR && in_class(WORD, place.before);
	bool after = place.after != NO_CHAR && in_class(WORD, place.after);

	if (op == NO_EDGE)
		return before == after;
	return before != after && (op == EDGE || after == (op == WORD_START));
}

/*
 * From the `count` instructions at the start of e->lists, and from the first one, finds all that wait for a character.
 * Gives true if the match is complete instead.
 */
static bool spread(uint32_t *waiting, size_t *found, struct atl_expression *e, size_t count, struct place place)
{
	uint32_t *stack = e->lists;

	*found = 0;
	e->round++;
	stack[count++] = 0;
	while (count) {
		for (uint32_t at = stack[--count]; e->seen[at] != e->round;) {
			const struct atl_instruction *in = &e->code.at[at];

			e->seen[at] = e->round;
			e->steps_left--;
			if (in->op == MATCH)
				return true;
			if (in->op <= NOT_IN_SET)
				waiting[(*found)++] = at;
			else if (in->op == FORK)
				stack[count++] = at++ + (uint32_t)in->a;
			else if (in->op == JUMP)
				at += (uint32_t)in->a;
			else if (place.anywhere || anchor_holds(in->op, place))
				at++;
		}
	}
	return false;
}

static uint32_t *waiting_list(const struct atl_expression *e)
{
	return e->lists + 2 * e->code.len;
}

static void note_starts(struct atl_expression *e)
{
	uint32_t *waiting = waiting_list(e);
	size_t count;
	bool may_be_empty = spread(waiting, &count, e, 0, (struct place){ .anywhere = true });

	for (int32_t c = 0; c < 256; c++) {
		e->starts[c] = may_be_empty || c >= 0x80;
		for (size_t i = 0; i < count && !e->starts[c]; i++)
			e->starts[c] = takes(e, &e->code.at[waiting[i]], c);
	}
}

const char *atl_expression_compile(struct atl_expression *out, const char *text)
{
	atl_autofree char *normal = atl_text_normal(text);
	struct parser p = { .out = out, .at = normal };

	if (!*text || !atl_utf8_valid(text, strlen(text)))
		return *text ? "it is not UTF-8" : "it is empty";
	if (strpbrk(text, "\r\n"))
		return "it is tried on one line at a time, so it cannot hold a line end";
	if (strchr(text, '\b'))
		return "it holds a backspace; in JSON, the edge of a word is written \\\\b";
	if (!read_choice(&p) || !emit(&p, MATCH, 0, 0))
		return p.flaw;
	out->lists = atl_alloc(3 * out->code.len * sizeof(*out->lists));
	out->seen = atl_alloc(out->code.len * sizeof(*out->seen));
	note_starts(out);
	out->steps_left = MAX_STEPS;
	return NULL;
}

bool atl_expression_finds(struct atl_expression *e, const char *line, size_t len)
{
	uint32_t *waiting = waiting_list(e);
	struct place place = { .before = NO_CHAR };
	size_t alive = 0, count;

	for (size_t at = 0, used = 1; e->steps_left >= 0; at += used ? used : 1) {
		while (!alive && at < len && !e->starts[(unsigned char)line[at]])
			place.before = (unsigned char)line[at++];
		place.after = at < len ? (unsigned char)line[at] : NO_CHAR;
		used = place.after < 0x80 ? 1 : atl_utf8_next(&place.after, line + at, len - at);
		if (!used)
			place.after = 0xfffd;
		if (spread(waiting, &count, e, alive, place))
			return true;
		if (at >= len)
			break;
		alive = 0;
		for (size_t i = 0; i < count; i++)
			if (takes(e, &e->code.at[waiting[i]], place.after))
				e->lists[alive++] = waiting[i] + 1;
		place.before = place.after;
	}
	return false;
}

void atl_expression_release(struct atl_expression *expression)
{
	free(expression->code.at);
	free(expression->members.at);
	free(expression->lists);
	free(expression->seen);
	*expression = (struct atl_expression){ 0 };
}
