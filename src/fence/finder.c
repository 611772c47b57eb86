/* Follows a path part by part, so as to stop short of mounts that must not be asked. */
#include <errno.h>

#include "private.h"

enum { MOST_LINKS = 16 };

static void list_remote(struct atl_finder *finder)
{
	ATL_AUTO(atl_list) all = { 0 };
	atl_autofree char *home = atl_home();

	finder->ready = true;
	atl_system_remote_mounts(&all);
	atl_each (mount, &all)
		if (!atl_path_below(finder->plan->original, *mount) && !(home && atl_path_below(home, *mount)))
			atl_list_add(&finder->remote, *mount);
}

static char *follow(mode_t *type, const struct atl_finder *finder, const char *from, const char *path, int links_left)
{
	atl_autofree char *parts = atl_strdup(path);
	atl_autofree char *place = atl_strdup(path[0] == '/' ? "/" : from);
	struct stat st = { .st_mode = S_IFDIR };

	for (char *rest = parts, *part; (part = atl_split(&rest, '/'));) {
		if (!*part)
			continue;
		atl_replace(&place, atl_path_absolute(place, part));
		if (atl_list_has(&finder->remote, place))
			return NULL;
		if (lstat(place, &st) < 0) {
			*type = 0;
			return errno == ENOENT && !rest ? atl_take(&place) : NULL;
		}
		if (!S_ISLNK(st.st_mode))
			continue;
		atl_autofree char *target = links_left ? atl_read_link(AT_FDCWD, place) : NULL;
		atl_autofree char *folder = atl_path_absolute(place, "..");
		atl_autofree char *onward = !target ? NULL : rest ? atl_path_join(target, rest) : atl_strdup(target);

		return onward ? follow(type, finder, folder, onward, links_left - 1) : NULL;
	}
	*type = st.st_mode & S_IFMT;
	return atl_take(&place);
}

char *atl_find(mode_t *type, struct atl_finder *finder, const char *from, const char *path)
{
	if (!finder->ready)
		list_remote(finder);
	atl_autofree char *found = follow(type, finder, from, path, MOST_LINKS);

	/* Where letter case does not matter, this gives the spelling on disk. */
	return found && *type ? atl_path_resolve(found) : atl_take(&found);
}

void atl_finder_release(struct atl_finder *finder)
{
	atl_list_release(&finder->remote);
}
