/* Files that are compiled into the program: profiles/ and the verifier. */
#ifndef ATL_BASE_EMBED_H
#define ATL_BASE_EMBED_H

#include "atl/base/buf.h"

struct atl_embedded {
	const char *name;
	const unsigned char *text;
};

/* Made by scripts/embed.sh; ends with an empty row. */
extern const struct atl_embedded atl_embedded[];

/* The file with this name in the source tree. Asking for one that is not there is a bug. */
const char *atl_embedded_text(const char *name) __attribute__((returns_nonnull));
/* Adds the lines under "[section]" of a profile, less blank lines and comments. */
void atl_profile_section(struct atl_list *out, const char *name, const char *section);

#endif
