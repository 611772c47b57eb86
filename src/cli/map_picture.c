/* A job's map as one picture that fits a terminal. */
#include "asks.h"
#include "map_text.h"

enum { WIDEST = 100, ROOMY = 60, GUTTER = 10, TOOLS_SHOWN = 5, ASKS_THAT_MATTER = 3 };

/* When there are too many lines, the lowest rank goes first, and within it the oldest. */
enum rank {
	OLD_ROUTINE,
	PAST_TOOL,
	PENDING,
	OLD,
	ROUTINE,
	TOOL,
	MORE_ASKS,
	SPACING,
	DETAIL,
	NEWS,
	ASK,
	FOOT,
	FRAME,
	RANKS
};

struct line {
	struct atl_row row;
	const char *label; /* for the gutter, where it differs from that of the line above; NULL for a whole line */
	enum rank rank;
	bool is_step, gone;
};

struct picture {
	const struct atl_canvas *canvas;
	const cJSON *map;
	size_t width, gutter;
	bool agent_is_at_work;
	ATL_VEC(struct line) lines;
};

static const struct mark {
	const char *state, *glyph, *ascii;
	enum atl_style style;
} marks[] = {
	{ "done", "✓", "+", ATL_GREEN },  { "met", "✓", "+", ATL_GREEN },      { "missed", "✗", "x", ATL_RED },
	{ "failed", "✗", "x", ATL_RED },  { "open", "?", "?", ATL_YELLOW },    { "running", "●", "*", ATL_CYAN },
	{ "back", "↺", "<", ATL_YELLOW }, { "waiting", "◆", "!", ATL_YELLOW }, { "pending", "○", "-", ATL_DIM },
};

static void picture_release(struct picture *p)
{
	atl_each (line, &p->lines)
		atl_row_release(&line->row);
	free(p->lines.at);
}

static const struct mark *mark_of(const char *state)
{
	size_t i = 0;

	while (i + 1 < ATL_COUNT(marks) && !atl_streq(marks[i].state, state))
		i++;
	return &marks[i];
}

static void put_mark(const struct picture *p, struct atl_row *row, const char *state)
{
	const struct mark *mark = mark_of(state);

	atl_row_addf(row, mark->style, "%s ", p->canvas->unicode ? mark->glyph : mark->ascii);
}

/* Where the terminal does not take UTF-8, its bytes could be controls. */
static void put(const struct picture *p, struct atl_row *row, enum atl_style style, const char *text)
{
	for (size_t at = 0, len = strlen(text), used; at < len; at += used ? used : 1) {
		int32_t c = 0;

		used = atl_utf8_next(&c, text + at, len - at);
		if (c == '\t' || c == '\n')
			atl_row_add(row, style, " ", 1);
		else if (used > 1 && !p->canvas->unicode)
			atl_row_addf(row, style, "\\u{%x}", (unsigned)c);
		else
			atl_row_add(row, style, text + at, used ? used : 1);
	}
}

static void clip(const struct picture *p, struct atl_row *row, size_t width)
{
	atl_row_clip(row, width, p->canvas->unicode ? "…" : "...");
}

/* Puts a short ASCII text at the right edge, and cuts what is in its way. */
static void put_right(const struct picture *p, struct atl_row *row, size_t width, const char *text)
{
	if (!*text || strlen(text) * 2 > width)
		return;
	clip(p, row, width - strlen(text) - 2);
	atl_row_pad(row, width - strlen(text));
	put(p, row, ATL_DIM, text);
}

static struct atl_row *add_line(struct picture *p, const char *label, enum rank rank)
{
	struct line *line = atl_push(&p->lines);

	*line = (struct line){ .label = label, .rank = rank };
	return &line->row;
}

/* Breaks the newest line into at most so many. */
static void wrap(struct picture *p, size_t hang, size_t most)
{
	for (size_t room = p->width - p->gutter; most > 1 && hang < room; most--) {
		struct line *line = &p->lines.at[p->lines.len - 1];
		struct atl_row rest = { 0 };

		if (!atl_row_break(&line->row, &rest, room, hang))
			return;
		*add_line(p, line->label, line->rank) = rest;
	}
}

/* A clock that runs shows whole seconds. */
static struct atl_short time_text(const cJSON *item)
{
	struct atl_short text = { "" };
	int64_t ms = atl_json_int(item, "elapsed_ms");

	if (!cJSON_IsNumber(atl_json_get(item, "elapsed_ms")))
		return text;
	if (ms >= 10000 || !atl_streq(atl_json_text(item, "state"), "running"))
		return atl_duration_text(ms);
	snprintf(text.text, sizeof(text.text), "%d s", (int)(ms / 1000));
	return text;
}

static void add_title(struct picture *p)
{
	struct atl_row *row = add_line(p, NULL, FOOT);

	atl_row_addf(row, ATL_BOLD, "job %s  ", atl_json_text(p->map, "job"));
	put(p, row, ATL_PLAIN, atl_json_text(p->map, "title"));
}

static void add_stations(struct picture *p)
{
	const cJSON *stations = atl_json_get(p->map, "stations");
	struct atl_row way = { 0 }, below = { 0 };
	size_t cell = p->width >= ROOMY ? (p->width - 10) / 3 : 0, start = 0;
	size_t track = p->width >= 40 ? 2 : 0;

	atl_json_each (station, stations) {
		const char *state = atl_json_text(station, "state");
		struct atl_short time = time_text(station);
		bool here = atl_streq(state, "running") || atl_streq(state, "waiting");

		put_mark(p, &way, state);
		put(p, &way,
		    here			  ? ATL_BOLD
		    : atl_streq(state, "pending") ? ATL_DIM
						  : ATL_PLAIN,
		    atl_json_text(station, "name"));
		if (*atl_json_text(station, "text"))
			atl_row_pad(&below, start + 2);
		put(p, &below, ATL_DIM, atl_json_text(station, "text"));
		if (*time.text && atl_row_width(&below) + strlen(time.text) + 2 <= start + cell)
			atl_row_addf(&below, ATL_DIM, ", %s", time.text);
		if (!station->next)
			break;
		start = cell ? start + cell : atl_row_width(&way) + (track ? track + 2 : 1);
		put(p, &way, ATL_PLAIN, " ");
		while (atl_row_width(&way) + 1 < start)
			put(p, &way, ATL_DIM, p->canvas->unicode ? "─" : "-");
		atl_row_pad(&way, start);
	}
	*add_line(p, NULL, FRAME) = way;
	if (cell)
		*add_line(p, NULL, SPACING) = below;
	else
		atl_row_release(&below);
}

static bool is_kind(const cJSON *step, const char *kind)
{
	return atl_streq(atl_json_text(step, "kind"), kind);
}

static enum rank rank_of(const struct picture *p, const cJSON *step)
{
	const char *state = atl_json_text(step, "state");
	bool routine = mark_of(state)->style == ATL_GREEN;

	if (is_kind(step, "tool"))
		return !routine ? DETAIL : p->agent_is_at_work ? TOOL : PAST_TOOL;
	if (atl_streq(state, "pending"))
		return PENDING;
	if (atl_json_int(step, "round") < atl_json_int(p->map, "round"))
		return routine && !is_kind(step, "agent") ? OLD_ROUTINE : OLD;
	return routine && !is_kind(step, "agent") ? ROUTINE : NEWS;
}

static bool is_among_latest(const cJSON *tool)
{
	for (int i = 0; i < TOOLS_SHOWN && tool; i++)
		tool = tool->next;
	return !is_kind(tool, "tool");
}

static void add_step(struct picture *p, const cJSON *step)
{
	const char *station = atl_json_text(step, "station"), *state = atl_json_text(step, "state");
	enum rank rank = rank_of(p, step);
	struct atl_row *row = add_line(p, station, rank);
	bool faint = rank == PENDING || rank == TOOL || rank == PAST_TOOL;

	p->lines.at[p->lines.len - 1].is_step = true;
	if (is_kind(step, "agent"))
		p->agent_is_at_work = atl_streq(state, "running");
	if (is_kind(step, "tool"))
		atl_row_addf(row, ATL_DIM, "  %d ", (int)atl_json_int(step, "number"));
	else
		put_mark(p, row, state);
	put(p, row, faint ? ATL_DIM : ATL_PLAIN, atl_json_text(step, "text"));
	put_right(p, row, p->width - p->gutter, time_text(step).text);
	if (!*atl_json_text(step, "detail"))
		return;
	row = add_line(p, station, rank == NEWS ? DETAIL : OLD_ROUTINE);
	atl_row_pad(row, 2);
	put(p, row, ATL_DIM, atl_json_text(step, "detail"));
	wrap(p, 2, 2);
}

static void add_ask(struct picture *p, const cJSON *ask, enum rank rank)
{
	struct atl_row *row = add_line(p, "you", rank);
	ATL_AUTO(atl_row) answer = { 0 };
	atl_autofree char *subject = atl_ask_subject(atl_json_text(ask, "kind"), atl_json_text(ask, "what"));

	p->lines.at[p->lines.len - 1].is_step = true;
	put_mark(p, row, "open");
	put(p, row, ATL_BOLD, subject);
	if (*atl_json_text(ask, "yes")) {
		put(p, &answer, ATL_CYAN, atl_json_text(ask, "yes"));
		put(p, &answer, ATL_DIM, " or ");
		put(p, &answer, ATL_CYAN, atl_json_text(ask, "no"));
	} else {
		put(p, &answer, ATL_DIM, "cannot be granted: ");
		put(p, &answer, ATL_DIM, atl_json_text(ask, "barred"));
	}
	size_t room = p->width - p->gutter, len = atl_row_width(&answer);

	if (atl_row_width(row) + 2 + len <= room) {
		atl_row_pad(row, room - len);
	} else {
		row = add_line(p, "you", rank);
		atl_row_pad(row, 2);
	}
	atl_row_join(row, &answer);
	wrap(p, 2, 2);
}

static void add_foot(struct picture *p)
{
	atl_autofree char *cost = atl_map_cost(p->map);
	const cJSON *next = atl_json_get(p->map, "next");
	struct atl_row *row = add_line(p, "cost", FOOT);
	size_t widest = 0;

	put(p, row, ATL_DIM, p->gutter ? "" : "cost ");
	put(p, row, ATL_PLAIN, cost);
	wrap(p, 0, 2);
	atl_json_each (way, next)
		if (strlen(atl_json_text(way, "command")) > widest)
			widest = strlen(atl_json_text(way, "command"));
	atl_json_each (way, next) {
		row = add_line(p, "next", FOOT);
		put(p, row, ATL_CYAN, atl_json_text(way, "command"));
		if (widest + 2 + strlen(atl_json_text(way, "text")) > p->width - p->gutter || !p->gutter)
			continue;
		atl_row_pad(row, widest + 2);
		put(p, row, ATL_DIM, atl_json_text(way, "text"));
	}
}

static void compose(struct picture *p)
{
	size_t asks = 0;

	add_title(p);
	add_line(p, NULL, SPACING);
	add_stations(p);
	add_line(p, NULL, SPACING);
	atl_json_each (step, atl_json_get(p->map, "steps"))
		if (!is_kind(step, "tool") || is_among_latest(step))
			add_step(p, step);
	atl_json_each (ask, atl_json_get(p->map, "asks"))
		add_ask(p, ask, *atl_json_text(ask, "yes") && asks++ < ASKS_THAT_MATTER ? ASK : MORE_ASKS);
	add_line(p, NULL, SPACING);
	add_foot(p);
}

/* A line that only continues a step goes with it. Gives how many steps and asks went. */
static size_t trim(struct picture *p, size_t rows)
{
	size_t left = p->lines.len, steps = 0;

	for (enum rank rank = 0; rank < RANKS; rank++) {
		for (size_t i = 0; i < p->lines.len && left > rows; i++) {
			struct line *line = &p->lines.at[i], *end = p->lines.at + p->lines.len;

			if (line->gone || line->rank != rank)
				continue;
			steps += line->is_step;
			do {
				left -= !line->gone;
				line++->gone = true;
			} while (rank < FOOT && line < end && line[-1].label && line->label && !line->is_step &&
				 line->rank < FOOT);
		}
	}
	return steps;
}

static void finish_line(struct atl_list *out, const struct picture *p, struct atl_row *row)
{
	struct atl_buf text = { 0 };

	clip(p, row, p->width);
	atl_row_render(&text, row, p->canvas->colour);
	atl_list_take(out, atl_buf_detach(&text));
}

void atl_map_draw(struct atl_list *out, const cJSON *map, const struct atl_canvas *canvas)
{
	ATL_AUTO(picture) p = { .canvas = canvas, .map = map, .width = ATL_MIN(canvas->columns, WIDEST) };
	const char *above = NULL;

	p.gutter = p.width >= ROOMY ? GUTTER : 0;
	compose(&p);
	bool footnote = canvas->rows > 2 && (canvas->hint || p.lines.len > canvas->rows);
	size_t left_out = trim(&p, canvas->rows - footnote);

	atl_each (line, &p.lines) {
		ATL_AUTO(atl_row) row = { 0 };

		if (line->gone)
			continue;
		if (line->label && p.gutter)
			atl_row_addf(&row, ATL_DIM, "%-*s", GUTTER, atl_streq(line->label, above) ? "" : line->label);
		above = line->label;
		atl_row_join(&row, &line->row);
		finish_line(out, &p, &row);
	}
	ATL_AUTO(atl_row) row = { 0 };

	if (left_out)
		atl_row_addf(&row, ATL_DIM, "%zu more in `atl watch | cat`", left_out);
	if (canvas->hint)
		put_right(&p, &row, p.width, canvas->hint);
	if (footnote && row.text.len)
		finish_line(out, &p, &row);
}
