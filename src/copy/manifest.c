/* The manifest is lines of words. Text in it is percent-escaped and starts with "=", so that no word is empty. */
#include <inttypes.h>

#include "private.h"

#define MANIFEST_FILE "start"
#define HEADER "atl.start/1"

enum { SEALED = 1, STORED = 2, ITEM_NUMBERS = 12 };

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

struct atl_stamp atl_stamp_of(const struct stat *st)
{
	return (struct atl_stamp){ st->st_ino, (uint64_t)st->st_size, nanoseconds(atl_os_mtime(st)),
				   nanoseconds(atl_os_ctime(st)) };
}

bool atl_stamp_equal(const struct atl_stamp *a, const struct atl_stamp *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static void add_text(struct atl_buf *out, const char *text)
{
	atl_buf_adds(out, " =");
	atl_buf_add_percent(out, text);
}

static void add_line(struct atl_buf *out, const char *kind, const char *first, const char *second)
{
	atl_buf_adds(out, kind);
	add_text(out, first);
	if (second)
		add_text(out, second);
	atl_buf_addc(out, '\n');
}

static void add_stamp(struct atl_buf *out, const struct atl_stamp *stamp)
{
	atl_buf_addf(out, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64, stamp->inode, stamp->size, stamp->mtime_ns,
		     stamp->ctime_ns);
}

static void add_item(struct atl_buf *out, const struct atl_item *item)
{
	atl_buf_adds(out, "item");
	add_text(out, item->path);
	atl_buf_addf(out, " %s %d %d %u %d", atl_hash_hex(&item->hash).text, item->type, item->presence, item->mode,
		     (item->sealed ? SEALED : 0) | (item->stored ? STORED : 0));
	add_stamp(out, &item->original);
	add_stamp(out, &item->copy);
	atl_buf_addc(out, '\n');
}

bool atl_manifest_save(struct atl_manifest *manifest, int job_dir, struct atl_error *err)
{
	ATL_AUTO(atl_buf) text = { 0 };

	atl_sort(&manifest->items, atl_by_text);
	atl_buf_addf(&text, HEADER " %" PRIu64 "\n", manifest->settled_ns);
	if (manifest->ignore.prefix)
		add_line(&text, "prefix", manifest->ignore.prefix, NULL);
	atl_each (entry, &manifest->ignore.dirs) {
		if (entry->text)
			add_line(&text, "rules", entry->dir, entry->text);
		if (entry->excludes)
			add_line(&text, "excludes", entry->dir, entry->excludes);
	}
	atl_each (path, &manifest->ignore.tracked)
		add_line(&text, "tracked", *path, NULL);
	atl_each (path, &manifest->hook_dirs)
		add_line(&text, "hooks", *path, NULL);
	atl_each (item, &manifest->items)
		if (item->presence != ATL_VANISHED)
			add_item(&text, item);
	return atl_disk_replace(job_dir, MANIFEST_FILE, text.data, text.len, ATL_DURABLE, err);
}

static const char *take_text(char **rest)
{
	char *word = atl_split(rest, ' ');

	return word && word[0] == '=' && atl_unpercent(word) ? word + 1 : NULL;
}

static bool parse_item(struct atl_item *item, const char *path, char *rest)
{
	const char *hash = atl_split(&rest, ' ');
	uint64_t n[ITEM_NUMBERS];

	item->path = atl_strdup(path);
	for (size_t i = 0; i < ITEM_NUMBERS; i++)
		if (!atl_parse_number(&n[i], atl_split(&rest, ' '), 10))
			return false;
	item->type = (enum atl_type)n[0];
	item->presence = (enum atl_presence)n[1];
	item->mode = (unsigned)n[2];
	item->sealed = n[3] & SEALED;
	item->stored = n[3] & STORED;
	item->original = (struct atl_stamp){ n[4], n[5], n[6], n[7] };
	item->copy = (struct atl_stamp){ n[8], n[9], n[10], n[11] };
	return n[0] <= ATL_OTHER && n[1] < ATL_VANISHED && atl_hash_parse(&item->hash, hash);
}

static bool parse_line(struct atl_manifest *manifest, char *rest)
{
	const char *kind = atl_split(&rest, ' '), *first = take_text(&rest);

	if (!first)
		return false;
	if (atl_streq(kind, "item"))
		return parse_item(atl_push(&manifest->items), first, rest);
	const char *second = take_text(&rest);

	if (atl_streq(kind, "tracked"))
		atl_list_add(&manifest->ignore.tracked, first);
	else if (atl_streq(kind, "hooks"))
		atl_list_add(&manifest->hook_dirs, first);
	else if (atl_streq(kind, "prefix"))
		atl_replace(&manifest->ignore.prefix, atl_strdup(first));
	else if (atl_streq(kind, "rules") && second)
		atl_ignore_set_rules(&manifest->ignore, first, second);
	else if (atl_streq(kind, "excludes") && second)
		atl_ignore_set_excludes(&manifest->ignore, first, second);
	else
		return false;
	return true;
}

bool atl_manifest_load(struct atl_manifest *out, int job_dir, struct atl_error *err)
{
	ATL_AUTO(atl_buf) text = { 0 };

	if (!atl_read_file(&text, job_dir, MANIFEST_FILE, SIZE_MAX, err))
		return false;
	char *rest = text.data;
	bool ok = atl_streq(atl_split(&rest, ' '), HEADER) &&
		  atl_parse_number(&out->settled_ns, atl_split(&rest, '\n'), 10);

	for (char *line; ok && (line = atl_split(&rest, '\n'));)
		ok = parse_line(out, line);
	return ok || atl_fail(err, ATL_E_STATE, "the list of the copy's starting files is damaged");
}

bool atl_copy_forget(int job_dir, struct atl_error *err)
{
	return atl_disk_remove(job_dir, MANIFEST_FILE, err);
}

struct atl_item *atl_manifest_find(const struct atl_manifest *manifest, const char *path)
{
	return atl_search(&manifest->items, &path, atl_by_text);
}

bool atl_manifest_withholds(const struct atl_manifest *manifest, const struct atl_item *item)
{
	if (item->type != ATL_DIR)
		return false;
	struct atl_range below = atl_range_below(&manifest->items, item->path);

	for (size_t i = below.first; i < below.end; i++)
		if (manifest->items.at[i].presence != ATL_COPIED)
			return true;
	return false;
}

void atl_manifest_release(struct atl_manifest *manifest)
{
	atl_each (item, &manifest->items)
		free(item->path);
	free(manifest->items.at);
	atl_ignore_release(&manifest->ignore);
	atl_list_release(&manifest->hook_dirs);
	*manifest = (struct atl_manifest){ 0 };
}

bool atl_start_content_open(struct atl_blobs **out, const struct atl_copy *copy, struct atl_error *err)
{
	atl_autoclose int area = -1;

	return atl_project_area(&area, copy->store, copy->project, "start", err) &&
	       atl_blobs_open(out, area, "content", ATL_BLAKE2B, err);
}
