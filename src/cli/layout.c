#include "layout.h"

#include <inttypes.h>
#include <utf8proc.h>

enum { TAB_STOP = 8, EMOJI_STYLE = 0xfe0f };

void atl_row_add(struct atl_row *row, enum atl_style style, const char *text, size_t len)
{
	atl_buf_add_safe(&row->text, text, len);
	while (row->styles.len < row->text.len)
		atl_buf_addc(&row->styles, (char)style);
}

void atl_row_addf(struct atl_row *row, enum atl_style style, const char *format, ...)
{
	ATL_AUTO(atl_buf) text = { 0 };
	va_list args;

	va_start(args, format);
	atl_buf_addv(&text, format, args);
	va_end(args);
	atl_row_add(row, style, text.data, text.len);
}

static void add_from(struct atl_row *row, const struct atl_row *more, size_t from)
{
	atl_buf_add(&row->text, atl_buf_text(&more->text) + from, more->text.len - from);
	atl_buf_add(&row->styles, atl_buf_text(&more->styles) + from, more->text.len - from);
}

void atl_row_join(struct atl_row *row, const struct atl_row *more)
{
	add_from(row, more, 0);
}

static void cut(struct atl_row *row, size_t len)
{
	atl_buf_cut(&row->text, len);
	atl_buf_cut(&row->styles, len);
}

/* Moves *column past the character at a byte, and gives the next one's byte. */
static size_t advance(size_t *column, const struct atl_row *row, size_t at)
{
	int32_t c = 0;
	size_t used = atl_utf8_next(&c, row->text.data + at, row->text.len - at);

	/* Many terminals widen the character before that selector. */
	*column += c == '\t' ? TAB_STOP - *column % TAB_STOP : c == EMOJI_STYLE ? 1 : (size_t)utf8proc_charwidth(c);
	return at + (used ? used : 1);
}

static size_t width_up_to(const struct atl_row *row, size_t end)
{
	size_t column = 0;

	for (size_t at = 0; at < end;)
		at = advance(&column, row, at);
	return column;
}

/* How many of its bytes fit. */
static size_t fitting(const struct atl_row *row, size_t width)
{
	size_t at = 0;

	for (size_t column = 0, next; at < row->text.len; at = next) {
		next = advance(&column, row, at);
		if (column > width)
			break;
	}
	return at;
}

size_t atl_row_width(const struct atl_row *row)
{
	return width_up_to(row, row->text.len);
}

void atl_row_pad(struct atl_row *row, size_t column)
{
	for (size_t at = atl_row_width(row); at < column; at++)
		atl_row_add(row, ATL_PLAIN, " ", 1);
}

void atl_row_clip(struct atl_row *row, size_t width, const char *mark)
{
	ATL_AUTO(atl_row) end = { 0 };

	if (fitting(row, width) == row->text.len)
		return;
	atl_row_add(&end, ATL_DIM, mark, strlen(mark));
	bool marked = atl_row_width(&end) <= width;

	cut(row, fitting(row, marked ? width - atl_row_width(&end) : width));
	if (marked)
		atl_row_join(row, &end);
}

/* Where the quotation that holds this byte begins, if it would fit a line of its own; or else the byte itself. */
static size_t before_quotation(const struct atl_row *row, size_t at, size_t room)
{
	const char *text = row->text.data, *open = NULL, *close = strchr(text + at, '`');

	for (const char *c = text; c < text + at; c++)
		if (*c == '`')
			open = open ? NULL : c;
	if (!open || !close || (size_t)(close - open) + strcspn(close, " ") > room)
		return at;
	return (size_t)(open - text);
}

static size_t space_before(const struct atl_row *row, size_t at, size_t first)
{
	while (at > first && row->text.data[at] != ' ')
		at--;
	return at;
}

bool atl_row_break(struct atl_row *row, struct atl_row *rest, size_t width, size_t hang)
{
	const char *text = atl_buf_text(&row->text);
	size_t end = fitting(row, width), first = fitting(row, hang);

	if (end == row->text.len)
		return false;
	first += strspn(text + first, " ");
	end = space_before(row, end, first);
	size_t whole = space_before(row, before_quotation(row, end, width - hang), first);

	end = whole > first ? whole : end > first ? end : first + strcspn(text + first, " ");
	size_t next = end + strspn(text + end, " ");

	while (end > first && text[end - 1] == ' ')
		end--;
	bool more = next < row->text.len;

	if (more) {
		atl_row_pad(rest, hang);
		add_from(rest, row, next);
	}
	cut(row, end);
	return more;
}

void atl_row_render(struct atl_buf *out, const struct atl_row *row, bool colour)
{
	static const int codes[] = {
		[ATL_BOLD] = 1, [ATL_DIM] = 2, [ATL_RED] = 31, [ATL_GREEN] = 32, [ATL_YELLOW] = 33, [ATL_CYAN] = 36
	};

	for (size_t at = 0, end = 0; at < row->text.len; at = end) {
		int code = colour ? codes[(unsigned char)row->styles.data[at]] : 0;

		while (end < row->text.len && row->styles.data[end] == row->styles.data[at])
			end++;
		if (code)
			atl_buf_addf(out, "\033[%dm", code);
		atl_buf_add(out, row->text.data + at, end - at);
		atl_buf_adds(out, code ? "\033[0m" : "");
	}
}

void atl_row_release(struct atl_row *row)
{
	atl_buf_release(&row->text);
	atl_buf_release(&row->styles);
}

struct atl_short atl_duration_text(int64_t ms)
{
	struct atl_short out;
	int64_t seconds = ms / 1000;

	if (ms < 100)
		snprintf(out.text, sizeof(out.text), "%d ms", (int)ms);
	else if (seconds < 10)
		snprintf(out.text, sizeof(out.text), "%d.%d s", (int)seconds, (int)(ms % 1000 / 100));
	else if (seconds < 60)
		snprintf(out.text, sizeof(out.text), "%d s", (int)seconds);
	else if (seconds < 3600)
		snprintf(out.text, sizeof(out.text), "%dm %02ds", (int)(seconds / 60), (int)(seconds % 60));
	else
		snprintf(out.text, sizeof(out.text), "%" PRId64 "h %02dm", seconds / 3600, (int)(seconds / 60 % 60));
	return out;
}
