/* Finds a path in a tree that a job wrote. The kernel is never asked to follow a link. */
#include <errno.h>

#include "examine.h"

/* Names in a path and in the links on its way, all together. */
enum { MOST_NAMES = 2 * ATL_MAX_DEPTH };

void atl_spot_release(struct atl_spot *spot)
{
	atl_free_at(&spot->path);
}

static bool is_ascii(const char *text)
{
	while (*text && (unsigned char)*text < 0x80)
		text++;
	return !*text;
}

/* With two spellings side by side, a clean decoy could answer for the real file. */
static enum atl_finding spell(char **out, int dir, const char *name)
{
	ATL_AUTO(atl_list) names = { 0 };
	atl_autofree char *wanted = atl_text_normal(name);
	struct atl_error ignored;

	if (!is_ascii(name) && !atl_read_names(&names, dir, &ignored))
		return ATL_CANNOT_LOOK;
	atl_each (listed, &names) {
		atl_autofree char *normal = atl_text_normal(*listed);

		if (!atl_streq(normal, wanted))
			continue;
		if (*out)
			return ATL_TWO_SPELLINGS;
		*out = atl_strdup(*listed);
	}
	if (!*out)
		*out = atl_strdup(name);
	return ATL_FOUND;
}

/* Moves the spot down by one name, or gives the target if that is a link's. */
static enum atl_finding descend(struct atl_spot *spot, char **target, int tree, const char *part)
{
	atl_autoclose int dir = atl_open_dir(tree, spot->path);
	atl_autofree char *name = NULL;
	enum atl_finding finding = dir < 0 ? ATL_CANNOT_LOOK : spell(&name, dir, part);
	struct stat st;

	if (finding != ATL_FOUND)
		return finding;
	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT || errno == ENAMETOOLONG ? ATL_NOT_THERE : ATL_CANNOT_LOOK;
	if (S_ISLNK(st.st_mode)) {
		*target = atl_read_link(dir, name);
		return *target ? ATL_FOUND : ATL_CANNOT_LOOK;
	}
	atl_replace(&spot->path, atl_path_join(spot->path, name));
	spot->mode = st.st_mode;
	return ATL_FOUND;
}

static enum atl_finding follow(struct atl_spot *spot, int tree, const char *path, int *names_left)
{
	atl_autofree char *parts = atl_strdup(path);
	enum atl_finding finding = path[0] == '/' ? ATL_LEADS_OUT : ATL_FOUND;

	for (char *rest = parts, *part; finding == ATL_FOUND && (part = atl_split(&rest, '/'));) {
		atl_autofree char *target = NULL;

		if (!S_ISDIR(spot->mode))
			return ATL_NOT_THERE;
		/* Keep leaves the job's git folder behind. */
		if (atl_name_is_git(part) || (atl_streq(part, "..") && !*spot->path) || --*names_left < 0)
			return ATL_LEADS_OUT;
		if (atl_streq(part, ".."))
			atl_replace(&spot->path, atl_path_parent(spot->path));
		else if (*part && !atl_streq(part, "."))
			finding = descend(spot, &target, tree, part);
		if (target)
			finding = follow(spot, tree, target, names_left);
	}
	return finding;
}

enum atl_finding atl_tree_find(struct atl_spot *out, int tree, const char *path)
{
	int names_left = MOST_NAMES;

	atl_replace(&out->path, atl_strdup(""));
	out->mode = S_IFDIR;
	return follow(out, tree, path, &names_left);
}
