/* Copies what the scan admitted, and stores the starting content. */
#include <errno.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "private.h"

enum { UNSTORED_ABOVE = 64 << 20, READ_ATTEMPTS = 5, SPARE_BYTES = 4 << 20 };

struct level {
	int from, to;
	const struct atl_item *folder;
};

struct maker {
	const struct atl_copy *copy;
	struct atl_copy_report *report;
	struct atl_manifest manifest;
	struct atl_blobs *content;
	struct atl_owner owner;
	struct level levels[ATL_MAX_DEPTH + 1]; /* the open folders, from the root down */
	int depth;
	bool cloning;
};

static void maker_release(struct maker *m)
{
	for (; m->depth > 0; m->depth--) {
		atl_close(&m->levels[m->depth].from);
		atl_close(&m->levels[m->depth].to);
	}
	atl_manifest_release(&m->manifest);
	atl_blobs_free_at(&m->content);
}

/* Build tools go by modification times, so the copy keeps them. */
static bool dress(const struct maker *m, int dir, const char *name, struct timespec mtime, struct atl_error *err)
{
	return (m->owner.uid == geteuid() || atl_disk_chown(dir, name, m->owner.uid, m->owner.gid, err)) &&
	       atl_disk_set_mtime(dir, name, mtime, err);
}

static void lose(struct maker *m, struct atl_item *item, int errnum)
{
	if (errnum == ENOENT)
		item->presence = ATL_VANISHED;
	else
		atl_note_unreadable(m->report, item, strerror(errnum));
}

static bool transfer(int *dst, struct maker *m, int src, int dir, const char *name, struct atl_error *err)
{
	if (m->cloning && !atl_disk_clone(dst, src, dir, name, err))
		return false;
	m->cloning = *dst >= 0;
	return m->cloning || (atl_disk_create(dst, dir, name, 0600, err) && atl_disk_copy(*dst, src, err));
}

/* The starting content is taken from the copy, so the two agree whatever happens to the original. */
static bool settle_file(struct maker *m, struct atl_item *item, int dst, const struct stat *from, struct atl_error *err)
{
	int dir = m->levels[m->depth].to;
	struct atl_content content = { 0 };
	struct stat st;

	item->mode = from->st_mode & 0777;
	item->original = atl_stamp_of(from);
	item->stored = from->st_size <= UNSTORED_ABOVE || !atl_ignore_untracked(&m->manifest.ignore, item->path, false);
	if ((item->stored && !atl_blobs_put_file(&content, m->content, dst, err)) ||
	    !atl_disk_chmod(dst, item->mode, err) || !dress(m, dir, atl_path_base(item->path), atl_os_mtime(from), err))
		return false;
	if (fstat(dst, &st) < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot look at the copy");
	item->hash = content.hash;
	item->copy = atl_stamp_of(&st);
	m->report->files++;
	m->report->bytes += item->copy.size;
	return true;
}

static bool copy_file(struct maker *m, struct atl_item *item, struct atl_error *err)
{
	const struct level *level = &m->levels[m->depth];
	const char *name = atl_path_base(item->path);

	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		struct stat before, after;
		atl_autoclose int dst = -1;
		atl_autoclose int src = atl_open_file(&before, level->from, name);

		if (src < 0) {
			lose(m, item, errno);
			return true;
		}
		if (!transfer(&dst, m, src, level->to, name, err))
			return false;
		if (fstat(src, &after) < 0)
			return atl_fail_errno(err, ATL_E_IO, "cannot look at it");
		struct atl_stamp first = atl_stamp_of(&before), second = atl_stamp_of(&after);

		if (atl_stamp_equal(&first, &second))
			return settle_file(m, item, dst, &before, err);
		if (!atl_disk_remove(level->to, name, err))
			return false;
	}
	atl_note_unreadable(m->report, item, "it kept changing while it was read");
	return true;
}

static struct timespec mtime_of(const struct atl_item *item)
{
	return (struct timespec){ (time_t)(item->original.mtime_ns / 1000000000),
				  (long)(item->original.mtime_ns % 1000000000) };
}

static bool copy_link(struct maker *m, struct atl_item *item, struct atl_error *err)
{
	const struct level *level = &m->levels[m->depth];
	const char *name = atl_path_base(item->path);
	atl_autofree char *target = atl_read_link(level->from, name);
	struct atl_content content;

	if (!target) {
		lose(m, item, errno);
		return true;
	}
	if (!atl_blobs_put(&content, m->content, target, strlen(target), err))
		return false;
	item->hash = content.hash;
	item->stored = true;
	m->report->files++;
	return atl_disk_symlink(target, level->to, name, err) && dress(m, level->to, name, mtime_of(item), err);
}

static bool enter_folder(struct maker *m, struct atl_item *item, struct atl_error *err)
{
	const struct level *level = &m->levels[m->depth];
	const char *name = atl_path_base(item->path);
	atl_autoclose int from = atl_open_dir(level->from, name);

	if (from < 0) {
		lose(m, item, errno);
		return true;
	}
	if (!atl_disk_mkdir(level->to, name, 0700, err))
		return false;
	int to = atl_open_dir(level->to, name);

	if (to < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot open the new folder");
	m->levels[++m->depth] = (struct level){ atl_take_fd(&from), to, item };
	return true;
}

/* A folder gets its mode last, since that may forbid writing to it. */
static bool leave_folders(struct maker *m, int depth, struct atl_error *err)
{
	for (; m->depth > depth; m->depth--) {
		struct level *level = &m->levels[m->depth];

		if (!atl_disk_chmod(level->to, level->folder->mode, err) ||
		    !dress(m, level[-1].to, atl_path_base(level->folder->path), mtime_of(level->folder), err))
			return false;
		atl_close(&level->from);
		atl_close(&level->to);
	}
	return true;
}

static bool copy_item(struct maker *m, struct atl_item *item, struct atl_error *err)
{
	if (!leave_folders(m, item->depth, err))
		return false;
	if (item->presence == ATL_COPIED && item->depth > m->depth)
		item->presence = ATL_VANISHED; /* with its folder */
	if (item->presence != ATL_COPIED)
		return true;
	if (item->type == ATL_DIR)
		return enter_folder(m, item, err);
	return item->type == ATL_FILE ? copy_file(m, item, err) : copy_link(m, item, err);
}

static bool can_clone(const struct maker *m, const char *path)
{
	struct atl_hex name = atl_random_hex(16);
	struct atl_error ignored;
	struct stat st;
	atl_autoclose int parent = atl_open_parent(m->levels[0].from, path);
	atl_autoclose int src = parent < 0 ? -1 : atl_open_file(&st, parent, atl_path_base(path));
	atl_autoclose int clone = -1;

	return src >= 0 && atl_disk_clone(&clone, src, m->copy->tree, name.text, &ignored) && clone >= 0 &&
	       atl_disk_remove(m->copy->tree, name.text, &ignored);
}

static bool check_space(const struct maker *m, struct atl_error *err)
{
	const struct atl_item *largest = NULL;
	uint64_t needed = SPARE_BYTES;
	struct statvfs fs;

	atl_each (item, &m->manifest.items) {
		if (item->presence != ATL_COPIED)
			continue;
		bool stored = atl_blobs_is_empty(m->content) && item->allocated <= UNSTORED_ABOVE;

		needed += item->allocated * (stored ? 2 : 1);
		if (item->type == ATL_FILE && (!largest || item->allocated > largest->allocated))
			largest = item;
	}
	if (fstatvfs(m->copy->tree, &fs) < 0 || !fs.f_blocks)
		return true;
	uint64_t spare = (uint64_t)fs.f_bavail * fs.f_frsize;

	if (needed <= spare || (largest && can_clone(m, largest->path)))
		return true;
	atl_error_set(err, ATL_E_IO, "the copy needs %s, and the disk that holds %s has %s free",
		      atl_size_text(needed).text, m->copy->store->path, atl_size_text(spare).text);
	return atl_next(err, "Free some space, --hide large folders, or set ATL_HOME to a folder on another disk.");
}

/* Clocks tick coarsely: a file stamped in the same tick as the root could change again unseen. */
static bool settle(struct maker *m, struct atl_error *err)
{
	struct stat st;

	if (fstat(m->levels[0].from, &st) < 0 || !atl_disk_chmod(m->copy->tree, (st.st_mode & 0777) | 0700, err) ||
	    fstat(m->copy->tree, &st) < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot finish the copy");
	m->manifest.settled_ns = atl_os_trusts_ctime(m->copy->tree) ? atl_stamp_of(&st).ctime_ns : 0;
	return atl_blobs_commit(m->content, err) && atl_manifest_save(&m->manifest, m->copy->job_dir, err);
}

bool atl_copy_make(struct atl_copy_report *out, const struct atl_copy *copy, struct atl_owner owner,
		   struct atl_error *err)
{
	ATL_AUTO(maker) m = { .copy = copy, .report = out, .owner = owner, .cloning = true };
	atl_autoclose int original = -1;
	uint64_t done = 0;

	if (!atl_project_open(&original, copy->project, err))
		return false;
	m.levels[0] = (struct level){ original, copy->tree, NULL };
	if (!atl_copy_scan(&m.manifest, out, copy, original, err) || !atl_start_content_open(&m.content, copy, err) ||
	    !check_space(&m, err))
		return false;
	atl_each (item, &m.manifest.items) {
		if (!copy_item(&m, item, err))
			return atl_while(err, "cannot copy %s", item->path);
		atl_progress(copy->store->observer, "copying", ++done, m.manifest.items.len);
	}
	out->method = m.cloning && out->bytes ? "clone" : "copy";
	return leave_folders(&m, 0, err) && settle(&m, err);
}

void atl_copy_report_release(struct atl_copy_report *report)
{
	atl_list_release(&report->hidden);
	atl_list_release(&report->unreadable);
	atl_list_release(&report->protect);
	atl_list_release(&report->virtualenvs);
	atl_list_release(&report->git_dirs);
	*report = (struct atl_copy_report){ 0 };
}
