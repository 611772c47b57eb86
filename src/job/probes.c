#include "lookout.h"

#define PROFILE "profiles/probes"

/* Most short jobs never need them. */
static void load(struct atl_probes *probes)
{
	static const char *const sections[ATL_PROBE_SETS] = { "machine", "project", "home", "logins", "above" };

	if (probes->ready)
		return;
	probes->ready = true;
	for (size_t i = 0; i < ATL_PROBE_SETS; i++) {
		ATL_AUTO(atl_list) lines = { 0 };

		atl_profile_section(&lines, PROFILE, sections[i]);
		atl_patterns_init(&probes->sets[i], ATL_PATTERN_GIT, &lines);
	}
	atl_profile_section(&probes->plain, PROFILE, "plain");
	atl_profile_section(&probes->secrets, "profiles/home", "secrets");
}

bool atl_probes_cover(struct atl_probes *probes, enum atl_probe_set set, const char *path)
{
	load(probes);
	return *path && atl_patterns_cover(&probes->sets[set], path, false);
}

bool atl_probes_plain(struct atl_probes *probes, const char *program)
{
	load(probes);
	return atl_list_has(&probes->plain, program);
}

bool atl_probes_secret(struct atl_probes *probes, const char *path)
{
	load(probes);
	atl_each (secret, &probes->secrets)
		if (atl_path_below(path, *secret))
			return true;
	return false;
}

void atl_probes_release(struct atl_probes *probes)
{
	for (size_t i = 0; i < ATL_PROBE_SETS; i++)
		atl_patterns_release(&probes->sets[i]);
	atl_list_release(&probes->plain);
	atl_list_release(&probes->secrets);
}
