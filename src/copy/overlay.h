#ifndef ATL_COPY_OVERLAY_H
#define ATL_COPY_OVERLAY_H

#include "private.h"

#define ATL_MANIFEST_FILE "start"

struct atl_layering {
	int tree;
	struct atl_blobs *blobs;
	struct atl_owner owner;
};

/* Makes a path as `side` says, whatever stands there. mtime is NULL for now. */
bool atl_lay(const struct atl_layering *l, const char *path, const struct atl_side *side, const struct timespec *mtime,
	     struct atl_error *err);

#endif
