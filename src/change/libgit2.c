#include <git2.h>

#include "atl/change.h"

bool atl_libgit2_start(struct atl_error *err)
{
	static bool started;

	started = started || git_libgit2_init() >= 0;
	return started || atl_fail(err, ATL_E_IO, "cannot start libgit2: %s", atl_libgit2_error());
}

const char *atl_libgit2_error(void)
{
	const git_error *last = git_error_last();

	return last && last->message ? last->message : "no reason given";
}
