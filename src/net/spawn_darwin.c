/* Starting the porter on macOS. */
#include <spawn.h>
#include <sys/resource.h>

#include "line.h"

const short atl_porter_spawn_flags = POSIX_SPAWN_SETSID | POSIX_SPAWN_CLOEXEC_DEFAULT;

char *atl_porter_program(void)
{
	return atl_own_program();
}

/* It has inherited nothing. A core file would hold the keys. */
bool atl_porter_seclude(void)
{
	return setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) == 0;
}
