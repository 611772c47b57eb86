#include "display.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* The other screen, no cursor, and no wrapping, in case the terminal takes a character for wider than we do. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"

enum { USUAL_COLUMNS = 80, USUAL_ROWS = 24 };

static bool takes_unicode(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < ATL_COUNT(variables); i++) {
		const char *locale = getenv(variables[i]);

		if (locale && *locale)
			return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	}
	return false;
}

struct atl_canvas atl_canvas_here(void)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct atl_canvas){ .columns = size.ws_col ? size.ws_col : USUAL_COLUMNS,
				    .rows = size.ws_row ? size.ws_row : USUAL_ROWS,
				    .colour = atl_has_colour(stdout),
				    .unicode = takes_unicode() };
}

/* A terminal that does not control this process has no foreground to be out of. */
bool atl_display_is_ours(void)
{
	pid_t group = tcgetpgrp(STDOUT_FILENO);

	return group <= 0 || group == getpgrp();
}

static void take(struct atl_buf *bytes, struct atl_display *display)
{
	if (display->taken || tcgetattr(STDOUT_FILENO, &display->before) < 0)
		return;
	struct termios keys = display->before;

	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VMIN] = 1;
	keys.c_cc[VTIME] = 0;
	tcsetattr(STDOUT_FILENO, TCSANOW, &keys);
	display->taken = true;
	atl_buf_adds(bytes, ENTER);
}

void atl_display_show(struct atl_display *display, const struct atl_list *lines)
{
	ATL_AUTO(atl_buf) bytes = { 0 };
	const struct atl_list *shown = &display->shown;

	take(&bytes, display);
	if (!shown->len)
		atl_buf_adds(&bytes, "\033[H\033[J");
	/* Erasing comes first: after a full line, some terminals would erase its last character. */
	for (size_t i = 0; i < lines->len || i < shown->len; i++) {
		const char *line = i < lines->len ? lines->at[i] : "";

		if (!atl_streq(line, i < shown->len ? shown->at[i] : ""))
			atl_buf_addf(&bytes, "\033[%zu;1H\033[K%s", i + 1, line);
	}
	atl_display_forget(display);
	atl_list_extend(&display->shown, lines);
	/* In one write, so that no half of it is seen. */
	fwrite(atl_buf_text(&bytes), 1, bytes.len, stdout);
	fflush(stdout);
}

void atl_display_forget(struct atl_display *display)
{
	atl_list_release(&display->shown);
}

void atl_display_release(struct atl_display *display)
{
	atl_display_forget(display);
	if (!display->taken)
		return;
	display->taken = false;
	fputs(LEAVE, stdout);
	fflush(stdout);
	if (atl_display_is_ours())
		tcsetattr(STDOUT_FILENO, TCSANOW, &display->before);
}
