/* What the fence's portable files need to know of Linux. */
#include <mntent.h>

#include "linux.h"
#include "seatbelt.h"

const struct atl_system atl_system = { .profile = "profiles/linux",
				       .descriptors = "/proc/self/fd",
				       .nobody = 65534,
				       .file_clock = CLOCK_REALTIME_COARSE };

#ifndef ATL_TESTING
const struct atl_seatbelt_host *atl_seatbelt_host(void)
{
	return NULL;
}
#endif

struct atl_tiers atl_tiers_here(void)
{
	return atl_seatbelt_host() ? (struct atl_tiers){ ATL_SEATBELT, ATL_SEATBELT }
				   : (struct atl_tiers){ ATL_NAMESPACES, ATL_LANDLOCK };
}

const struct atl_backend *atl_backend_of(enum atl_tier tier)
{
	return tier == ATL_SEATBELT ? &atl_seatbelt_backend : &atl_linux_backend;
}

void atl_system_own_files(struct atl_list *out)
{
	char *program = atl_path_resolve("/proc/self/exe");

	if (program)
		atl_list_take(out, program);
}

void atl_system_describe(cJSON *kernel)
{
	atl_json_put_int(kernel, "landlock_abi", atl_landlock_abi());
}

void atl_system_remote_mounts(struct atl_list *out)
{
	ATL_AUTO(atl_list) remote = { 0 };
	FILE *table = setmntent("/proc/self/mounts", "re");

	if (!table)
		return;
	atl_profile_section(&remote, atl_system.profile, "remote");
	for (const struct mntent *mount; (mount = getmntent(table));)
		atl_each (type, &remote)
			if (atl_starts_with(mount->mnt_type, *type))
				atl_list_add(out, mount->mnt_dir);
	endmntent(table);
}

bool atl_port_is_served(uint16_t port)
{
	return atl_port_listeners(NULL, port) != 0;
}
