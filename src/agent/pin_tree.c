/* Stamps, hashes and copies a program, which is one file or a whole tree. */
#include <errno.h>
#include <inttypes.h>

#include "pin_private.h"

enum { MOST_ENTRIES = 200000 };

struct pass {
	bool (*step)(struct pass *pass, const struct atl_walk_item *item, struct atl_error *err);
	const char *root;
	int into;	  /* or -1 */
	const char *name; /* of the root there */
	bool is_copy, may_link;
	size_t entries;
	struct atl_buf lines;
	struct atl_hash last; /* of the latest file */
};

static void pass_release(struct pass *pass)
{
	atl_buf_release(&pass->lines);
}

static enum atl_walk_step visit(void *context, const struct atl_walk_item *item, struct atl_error *err)
{
	struct pass *pass = context;

	if (++pass->entries > MOST_ENTRIES) {
		atl_error_set(err, ATL_E_INPUT, "it has more than %d files", MOST_ENTRIES);
		return ATL_WALK_STOP;
	}
	return !pass->step(pass, item, err) ? ATL_WALK_STOP : S_ISDIR(item->st.st_mode) ? ATL_WALK_INTO : ATL_WALK_ON;
}

/* The root comes first, with an empty path. */
static bool traverse(struct pass *pass, struct atl_error *err)
{
	atl_autofree char *parent = atl_path_parent(pass->root);
	atl_autoclose int above = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct atl_walk_item top = { .dir = above, .name = atl_path_base(pass->root), .path = "" };

	if (above < 0 || fstatat(above, top.name, &top.st, AT_SYMLINK_NOFOLLOW) < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot read %s", pass->root);
	atl_autoclose int dir = S_ISDIR(top.st.st_mode) ? atl_open_dir(above, top.name) : -1;

	return (pass->step(pass, &top, err) &&
		(!S_ISDIR(top.st.st_mode) ||
		 atl_walk(&(struct atl_walk){ .visit = visit, .context = pass }, dir, "", err))) ||
	       atl_while(err, "%s", pass->root);
}

static void end_line(struct pass *pass, const char *path)
{
	atl_buf_addc(&pass->lines, ' ');
	atl_buf_add_percent(&pass->lines, path);
	atl_buf_addc(&pass->lines, '\n');
}

static bool stamp_one(struct pass *pass, const struct atl_walk_item *item, struct atl_error *err)
{
	const struct stat *st = &item->st;
	const struct timespec written = atl_os_mtime(st), changed = atl_os_ctime(st);

	(void)err;
	atl_buf_addf(&pass->lines, "%o %jd %jd.%ld", (unsigned)st->st_mode, (intmax_t)st->st_size,
		     (intmax_t)written.tv_sec, written.tv_nsec);
	if (!pass->is_copy)
		atl_buf_addf(&pass->lines, " %ju %jd.%ld", (uintmax_t)st->st_ino, (intmax_t)changed.tv_sec,
			     changed.tv_nsec);
	end_line(pass, item->path);
	return true;
}

bool atl_pin_stamp(struct atl_hex *out, const char *root, bool is_copy, struct atl_error *err)
{
	ATL_AUTO(pass) pass = { .step = stamp_one, .root = root, .is_copy = is_copy };

	end_line(&pass, is_copy ? "" : root);
	if (!traverse(&pass, err))
		return false;
	*out = atl_sha256_hex(pass.lines.data, pass.lines.len);
	return true;
}

/* Opens the folder in which an item's twin belongs. */
static bool find_place(int *dir, const char **name, const struct pass *pass, const struct atl_walk_item *item,
		       struct atl_error *err)
{
	atl_autofree char *path = *item->path ? atl_path_join(pass->name, item->path) : atl_strdup(pass->name);

	*name = *item->path ? item->name : pass->name;
	*dir = atl_open_parent(pass->into, path);
	return *dir >= 0 || atl_fail_errno(err, ATL_E_IO, "cannot open the folder of %s", path);
}

/* Root's job is another user. What keeps everyone else out is the folder above. */
static bool make_folder(int dir, const char *name, struct atl_error *err)
{
	return atl_disk_mkdir(dir, name, 0700, err) && atl_disk_chmod_at(dir, name, 0755, err);
}

static mode_t sealed_mode(const struct stat *st)
{
	return st->st_mode & 0111 ? 0555 : 0444;
}

/* The link's target, spelt so that it stays within the tree wherever that lies. NULL for one that leads out. */
static char *inner_target(const struct pass *pass, const char *path)
{
	ATL_AUTO(atl_buf) target = { 0 };
	atl_autofree char *link = atl_path_join(pass->root, path);
	atl_autofree char *real = atl_path_resolve(link);
	const char *below = real ? atl_path_below(real, pass->root) : NULL;

	if (!below)
		return NULL;
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
		atl_buf_adds(&target, "../");
	atl_buf_adds(&target, *below ? below : ".");
	return atl_buf_detach(&target);
}

/* It is the copy's bytes that are hashed, so a file that changes meanwhile cannot slip through. */
static bool read_file(struct pass *pass, const struct atl_walk_item *item, int dir, const char *name,
		      struct atl_error *err)
{
	struct atl_content content;
	struct stat st;
	atl_autoclose int from = atl_open_file(&st, item->dir, item->name), clone = -1, to = -1;

	if (from < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot read %s", item->name);
	if (dir >= 0 && !(atl_disk_clone(&clone, from, dir, name, err) &&
			  (clone >= 0 || atl_disk_create(&to, dir, name, 0600, err))))
		return false;
	int made = clone >= 0 ? clone : to;

	if (!atl_hash_file(&content, ATL_SHA256, clone >= 0 ? clone : from, to, err))
		return false;
	pass->last = content.hash;
	atl_buf_addf(&pass->lines, "file %o %s", (unsigned)sealed_mode(&st), atl_hash_hex(&content.hash).text);
	end_line(pass, item->path);
	return made < 0 || (atl_disk_chmod(made, sealed_mode(&st), err) && atl_disk_write_out(made, err));
}

static bool read_one(struct pass *pass, const struct atl_walk_item *item, struct atl_error *err)
{
	atl_autofree char *target = S_ISLNK(item->st.st_mode) ? inner_target(pass, item->path) : NULL;
	atl_autoclose int dir = -1;
	const char *name = NULL;

	if (pass->into >= 0 && !find_place(&dir, &name, pass, item, err))
		return false;
	if (S_ISREG(item->st.st_mode))
		return read_file(pass, item, dir, name, err);
	if (!target && !S_ISDIR(item->st.st_mode))
		return true;
	atl_buf_adds(&pass->lines, target ? "link " : "dir");
	atl_buf_add_percent(&pass->lines, target ? target : "");
	end_line(pass, item->path);
	return dir < 0 || (target ? atl_disk_symlink(target, dir, name, err) : make_folder(dir, name, err));
}

bool atl_pin_read(struct atl_hex *out, const struct atl_pin *pin, int into, struct atl_error *err)
{
	ATL_AUTO(pass) pass = { .step = read_one, .root = pin->root, .into = into, .name = ATL_PIN_CONTENT };

	atl_buf_adds(&pass.lines, "atl.pin/1");
	end_line(&pass, pin->entry);
	if (!traverse(&pass, err))
		return false;
	*out = pin->is_tree ? atl_sha256_hex(pass.lines.data, pass.lines.len) : atl_hash_hex(&pass.last);
	return true;
}

static bool mirror_file(const struct pass *pass, const struct atl_walk_item *item, int dir, const char *name,
			struct atl_error *err)
{
	struct stat st;

	if (pass->may_link && atl_disk_link(item->dir, item->name, dir, name))
		return true;
	atl_autoclose int from = atl_open_file(&st, item->dir, item->name), to = -1;

	if (from < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot read %s", item->name);
	return atl_disk_clone(&to, from, dir, name, err) &&
	       (to >= 0 || (atl_disk_create(&to, dir, name, 0600, err) && atl_disk_copy(to, from, err))) &&
	       atl_disk_chmod(to, sealed_mode(&st), err);
}

static bool mirror_one(struct pass *pass, const struct atl_walk_item *item, struct atl_error *err)
{
	atl_autofree char *target = S_ISLNK(item->st.st_mode) ? atl_read_link(item->dir, item->name) : NULL;
	atl_autoclose int dir = -1;
	const char *name;

	if (!find_place(&dir, &name, pass, item, err))
		return false;
	if (S_ISDIR(item->st.st_mode))
		return make_folder(dir, name, err);
	return target ? atl_disk_symlink(target, dir, name, err) : mirror_file(pass, item, dir, name, err);
}

bool atl_pin_mirror(const char *copy, int into, const char *name, bool may_link, struct atl_error *err)
{
	ATL_AUTO(pass) pass = { .step = mirror_one, .root = copy, .into = into, .name = name, .may_link = may_link };

	return traverse(&pass, err);
}
