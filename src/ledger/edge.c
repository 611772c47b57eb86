#include "private.h"

#define EDGE_FILE "edge"

/* The file is the struct's own bytes. It is never trusted: the checkpoint's root must follow from it. */
bool atl_edge_load(struct atl_cursor *out, int dir)
{
	ATL_AUTO(atl_buf) bytes = { 0 };
	struct atl_error ignored;

	if (!atl_read_file(&bytes, dir, EDGE_FILE, sizeof(*out), &ignored) || bytes.len != sizeof(*out))
		return false;
	memcpy(out, bytes.data, sizeof(*out));
	return true;
}

void atl_edge_save(int dir, const struct atl_cursor *cursor)
{
	struct atl_error ignored;

	atl_disk_overwrite(dir, EDGE_FILE, cursor, sizeof(*cursor), &ignored);
}
