/* Writes SBPL, the language of Seatbelt profiles, within the limits of its compiler. */
#ifndef ATL_FENCE_SBPL_H
#define ATL_FENCE_SBPL_H

#include "atl/base.h"

/* The first failure is kept in err, and makes the text useless. */
struct atl_sbpl {
	struct atl_buf *out;
	struct atl_error *err;
	bool failed;
	const char *head;  /* of the rule in hand */
	size_t rule_start; /* 0 while it has no filter */
};

/* Why a path cannot be written as a string, or NULL. */
const char *atl_sbpl_flaw(const char *path);
/* Adds `(KIND "path")` to a filter in the making. */
void atl_sbpl_add_path(struct atl_sbpl *s, struct atl_buf *filter, const char *kind, const char *path);

void atl_sbpl_comment(struct atl_sbpl *s, const char *text);
/* Starts a rule such as "allow file-read*". One that gets no filter is left out, since it would match everything. */
void atl_sbpl_rule(struct atl_sbpl *s, const char *head);
void atl_sbpl_filter(struct atl_sbpl *s, const char *filter);
void atl_sbpl_path(struct atl_sbpl *s, const char *kind, const char *path);
void atl_sbpl_end_rule(struct atl_sbpl *s);

#endif
