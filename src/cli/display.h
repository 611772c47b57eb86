/* A picture that is redrawn in place, on the terminal's other screen. */
#ifndef ATL_CLI_DISPLAY_H
#define ATL_CLI_DISPLAY_H

#include <termios.h>

#include "map_text.h"

struct atl_display {
	bool taken;
	struct termios before;
	struct atl_list shown;
};

/* Standard output's terminal as it is now. */
struct atl_canvas atl_canvas_here(void);
/* False while another process group has the terminal. */
bool atl_display_is_ours(void);
/* Takes the terminal if need be, and writes only the lines that differ. */
void atl_display_show(struct atl_display *display, const struct atl_list *lines);
/* Makes the next picture be drawn whole. */
void atl_display_forget(struct atl_display *display);
/* Gives the terminal back as it was. It can be taken again. */
void atl_display_release(struct atl_display *display);

#endif
