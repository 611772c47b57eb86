/* What the fence's portable files need to know of macOS. */
#include <libproc.h>
#include <mach-o/dyld.h>
#include <sys/mount.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "seatbelt.h"

const struct atl_system atl_system = {
	.profile = ATL_MACOS_PROFILE, .descriptors = "/dev/fd", .nobody = (uid_t)-2, .file_clock = CLOCK_REALTIME
};

struct atl_tiers atl_tiers_here(void)
{
	return (struct atl_tiers){ ATL_SEATBELT, ATL_SEATBELT };
}

const struct atl_backend *atl_backend_of(enum atl_tier tier)
{
	(void)tier;
	return &atl_seatbelt_backend;
}

/* Libraries that are loaded later, such as libgit2, are not needed inside the fence. */
static uint32_t images_at_start;

__attribute__((constructor)) static void count_images(void)
{
	images_at_start = _dyld_image_count();
}

/* The system's own libraries are no files, but parts of one cache. */
void atl_system_own_files(struct atl_list *out)
{
	char program[PROC_PIDPATHINFO_MAXSIZE];

	if (proc_pidpath(getpid(), program, sizeof(program)) <= 0)
		return;
	atl_list_add(out, program);
	for (uint32_t i = 0; i < images_at_start; i++) {
		const char *image = _dyld_get_image_name(i);

		if (image && image[0] == '/' && !atl_path_below(image, "/usr/lib") &&
		    !atl_path_below(image, "/System/Library"))
			atl_list_add_once(out, image);
	}
}

void atl_system_describe(cJSON *kernel)
{
	char version[64] = "";

	sysctlbyname("kern.osproductversion", version, &(size_t){ sizeof(version) - 1 }, NULL, 0);
	atl_json_put_text(kernel, "macos", version);
}

void atl_system_remote_mounts(struct atl_list *out)
{
	struct statfs *mounts = NULL;
	int count = getmntinfo(&mounts, MNT_NOWAIT);

	for (int i = 0; i < count; i++)
		if (!(mounts[i].f_flags & MNT_LOCAL))
			atl_list_add(out, mounts[i].f_mntonname);
}

bool atl_port_is_served(uint16_t port)
{
	struct atl_error why = { 0 };

	return !atl_seatbelt_check_ports(&(struct atl_ports){ { port }, 1 }, &why) && !why.errnum;
}

bool atl_fence_apparmor(struct atl_buf *out, struct atl_error *err)
{
	(void)out;
	atl_error_set(err, ATL_E_UNSUPPORTED, "AppArmor exists only on Linux");
	return atl_next(err, "A Mac needs no such set-up. `atl profile` prints a job's Seatbelt profile.");
}
