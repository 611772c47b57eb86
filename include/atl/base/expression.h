/*
 * POSIX extended expressions over UTF-8. The C library's depend on the locale, differ between systems, and cannot be
 * stopped on a hostile line. These take time in proportion to the line, and count it.
 */
#ifndef ATL_BASE_EXPRESSION_H
#define ATL_BASE_EXPRESSION_H

#include "atl/base/buf.h"

struct atl_expression {
	ATL_VEC(struct atl_instruction) code;
	ATL_VEC(struct atl_member) members; /* of the sets in [ ] */
	bool starts[256];		    /* the bytes with which a match can start */
	uint32_t *lists;		    /* room for a search */
	uint64_t *seen, round;
	int64_t steps_left; /* for all searches together */
};

/* Gives why the text is no expression, or NULL. The text is taken in its composed Unicode form. */
const char *atl_expression_compile(struct atl_expression *out, const char *text);
/* True if it matches anywhere in one line. False means nothing once steps_left is negative. */
bool atl_expression_finds(struct atl_expression *expression, const char *line, size_t len);
void atl_expression_release(struct atl_expression *expression);

#endif
