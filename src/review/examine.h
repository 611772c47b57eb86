/* The checks that run nothing. Each settles its check. */
#ifndef ATL_REVIEW_EXAMINE_H
#define ATL_REVIEW_EXAMINE_H

#include "atl/review.h"

enum { ATL_MAX_SEARCHED = 64000000 };

/* lookup.c */

enum atl_finding {
	ATL_FOUND,
	ATL_NOT_THERE,
	ATL_LEADS_OUT, /* through a link, which may also be a loop */
	ATL_TWO_SPELLINGS,
	ATL_CANNOT_LOOK,
};

struct atl_spot {
	char *path; /* as the tree spells it, with no link in it */
	mode_t mode;
};

/* Looks for a path in any Unicode form. Links are followed by their text, as long as they stay in the tree. */
enum atl_finding atl_tree_find(struct atl_spot *out, int tree, const char *path);
void atl_spot_release(struct atl_spot *spot);

/* files.c */
void atl_examine_exists(cJSON *check, const char *path, int tree);
/* The verb is the item's contains, lacks or matches. */
void atl_examine_text(cJSON *check, const char *path, const cJSON *verb, int tree);
/* The number of the line in which `at` lies. */
int64_t atl_line_at(const char *text, const char *at);

/* never.c */
void atl_examine_deletes(cJSON *check, const char *pattern, const struct atl_change *change);
bool atl_examine_adds(cJSON *check, const char *expression, const struct atl_change *change, struct atl_error *err);

/* dependencies.c */
bool atl_examine_dependencies(cJSON *check, const struct atl_change *change, struct atl_error *err);

#endif
