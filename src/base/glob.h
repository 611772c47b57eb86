/* Wildcard matching as gitignore defines it. */
#ifndef ATL_BASE_GLOB_H
#define ATL_BASE_GLOB_H

#include <stdbool.h>

/* With `utf8`, "?" and "[...]" take a whole character; without, one byte as in git. */
bool atl_glob_match(const char *glob, const char *path, bool utf8);
/* What follows the "[...]" that glob starts with, or NULL if it is malformed. */
const char *atl_glob_class_end(const char *glob);

#endif
