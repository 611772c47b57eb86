/* A job's map as people read it. */
#ifndef ATL_CLI_MAP_TEXT_H
#define ATL_CLI_MAP_TEXT_H

#include "layout.h"

/* map_picture.c */

struct atl_canvas {
	size_t columns, rows;
	bool colour, unicode;
	const char *hint; /* for the corner; may be NULL */
};

/* Adds lines that are ready for the terminal. They fit the canvas: what matters least gives way first. */
void atl_map_draw(struct atl_list *out, const cJSON *map, const struct atl_canvas *canvas);

/* map_lines.c */

/* What has been printed of a map. */
struct atl_told {
	cJSON *states; /* of the steps and asks, by id */
	int64_t round, tool;
};

/* Prints a plain line for whatever is new. `last` adds the cost and what comes next. */
void atl_map_tell(struct atl_cli *cli, struct atl_told *told, const cJSON *map, bool last);
void atl_told_release(struct atl_told *told);
/* The agent's, and the reviewer's if one has run. */
char *atl_map_cost(const cJSON *map);

#endif
