/* Where the links on a path lead. */
#include "atl/base/file.h"
#include "atl/base/path.h"

enum { MOST_LINKS = 16 };

char *atl_path_locate(const char *path)
{
	atl_autofree char *parent = atl_path_parent(path);
	atl_autofree char *real_parent = atl_path_real(parent);

	return atl_path_absolute(real_parent, atl_path_base(path));
}

char *atl_path_link_target(const char *path)
{
	atl_autofree char *target = atl_read_link(AT_FDCWD, path);
	atl_autofree char *parent = atl_path_parent(path);

	return !target || target[0] == '/' ? atl_take(&target) : atl_path_join(parent, target);
}

static bool leads_through(const char *folder, const char *path, int *links_left)
{
	for (atl_autofree char *head = atl_strdup(path); head[1]; atl_replace(&head, atl_path_parent(head))) {
		atl_autofree char *place = atl_path_locate(head);
		atl_autofree char *target = atl_path_link_target(place);

		if (atl_path_below(place, folder) ||
		    (target && (--*links_left < 0 || leads_through(folder, target, links_left))))
			return true;
	}
	return false;
}

bool atl_path_leads_through(const char *folder, const char *path)
{
	int links_left = MOST_LINKS;

	return leads_through(folder, path, &links_left);
}
