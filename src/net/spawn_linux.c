/* Starting the porter on Linux. */
#include <spawn.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "line.h"

const short atl_porter_spawn_flags = POSIX_SPAWN_SETSID;

/* This leads to the running program even after an upgrade has replaced its file. */
char *atl_porter_program(void)
{
	return atl_strdup("/proc/self/exe");
}

bool atl_porter_seclude(void)
{
	ATL_AUTO(atl_list) names = { 0 };
	uint64_t fd;

	/* The listing's own descriptor is among those that it names. */
	if (atl_open_listed(&names, "/proc/self/fd") < 0)
		return false;
	atl_each (name, &names)
		if (atl_parse_number(&fd, *name, 10) && fd > STDERR_FILENO)
			close((int)fd);
	prctl(PR_SET_NAME, "atl-porter");
	return prctl(PR_SET_DUMPABLE, 0) == 0;
}
