/* One name in several spellings. Text can only say which might be one; the volume says which are. */
#include <errno.h>

#include "atl/change.h"

struct folded {
	char *text;
	const void *of;
};

struct folded_list {
	struct folded *at;
	size_t len, cap;
};

struct atl_spelt_folder {
	char *given, *listed;
	struct atl_list names;
	struct folded_list folded; /* of names; made when it is first needed */
	int errnum;
};

static void folded_list_release(struct folded_list *list)
{
	atl_each (entry, list)
		free(entry->text);
	free(list->at);
}

static void leave_folder(struct atl_speller *speller)
{
	struct atl_spelt_folder *folder = &speller->way.at[--speller->way.len];

	free(folder->given);
	free(folder->listed);
	atl_list_release(&folder->names);
	folded_list_release(&folder->folded);
}

void atl_speller_release(struct atl_speller *speller)
{
	while (speller->way.len)
		leave_folder(speller);
	free(speller->way.at);
}

static struct atl_spelt_folder *enter_folder(struct atl_speller *speller, const char *path)
{
	while (speller->way.len && !atl_path_below(path, speller->way.at[speller->way.len - 1].given))
		leave_folder(speller);
	if (speller->way.len && atl_streq(path, speller->way.at[speller->way.len - 1].given))
		return &speller->way.at[speller->way.len - 1];
	struct atl_spelt_folder folder = { .given = atl_strdup(path) };
	struct atl_error err;

	folder.listed = *path ? atl_spell(speller, path, &folder.errnum) : atl_strdup("");
	atl_autoclose int dir = folder.errnum ? -1 : atl_open_dir(speller->root, path);

	if (!folder.errnum)
		folder.errnum = dir < 0 ? errno : atl_read_names(&folder.names, dir, &err) ? 0 : err.errnum;
	*atl_push(&speller->way) = folder;
	return &speller->way.at[speller->way.len - 1];
}

static bool is_file(int dir, const char *name, const struct stat *wanted)
{
	struct stat st;

	return fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_ino == wanted->st_ino;
}

/* The entry that the volume found for a name that it does not list. Some volumes number each spelling afresh. */
static const char *find_entry(struct atl_spelt_folder *folder, int dir, const char *name, const struct stat *found)
{
	atl_autofree char *text = atl_text_fold(name);
	struct folded_list *folded = &folder->folded;

	if (!folded->len) {
		atl_each (listed, &folder->names)
			*atl_push(folded) = (struct folded){ atl_text_fold(*listed), *listed };
		atl_sort(folded, atl_by_text);
	}
	size_t first = atl_lower_bound(folded, text), end = first;

	for (; end < folded->len && atl_streq(folded->at[end].text, text); end++)
		if (is_file(dir, folded->at[end].of, found))
			return folded->at[end].of;
	atl_each (listed, &folder->names)
		if (is_file(dir, *listed, found))
			return *listed;
	return end == first + 1 ? folded->at[first].of : NULL;
}

char *atl_spell(struct atl_speller *speller, const char *path, int *errnum)
{
	atl_autofree char *parent = atl_path_parent(path);
	struct atl_spelt_folder *folder = enter_folder(speller, parent);
	const char *name = atl_path_base(path), *listed = name;
	int problem = folder->errnum;

	if (!problem && !atl_search(&folder->names, &name, atl_by_text)) {
		atl_autoclose int dir = atl_open_dir(speller->root, parent);
		struct stat st;

		if (dir < 0 || fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
			problem = errno;
		else if (!(listed = find_entry(folder, dir, name, &st)))
			problem = EEXIST;
	}
	if (errnum)
		*errnum = problem;
	return atl_path_join(folder->listed, listed ? listed : name);
}

static void list_halves(struct folded_list *out, const struct atl_change *change, bool added)
{
	atl_each (delta, &change->deltas)
		if ((added ? delta->old.type : delta->new.type) == ATL_ABSENT)
			*atl_push(out) = (struct folded){ atl_text_fold(delta->path), delta };
	atl_sort(out, atl_by_text);
}

static bool is_folder(const struct atl_delta *delta)
{
	return delta->old.type == ATL_DIR || delta->new.type == ATL_DIR;
}

/* Of several, the one whose own name is the same: then only a folder above was renamed. */
static void find_twins(struct atl_change *change, const struct folded_list *halves, const struct folded_list *others)
{
	atl_each (half, halves) {
		struct atl_delta *delta = &change->deltas.at[(const struct atl_delta *)half->of - change->deltas.at];

		for (size_t i = atl_lower_bound(others, half->text);
		     i < others->len && atl_streq(others->at[i].text, half->text); i++) {
			const struct atl_delta *other = others->at[i].of;

			if (is_folder(other) == is_folder(delta) &&
			    (!delta->twin || atl_streq(atl_path_base(other->path), atl_path_base(delta->path))))
				delta->twin = other->path;
		}
	}
}

void atl_change_pair(struct atl_change *change)
{
	ATL_AUTO(folded_list) deleted = { 0 };
	ATL_AUTO(folded_list) added = { 0 };

	list_halves(&deleted, change, false);
	if (deleted.len)
		list_halves(&added, change, true);
	find_twins(change, &deleted, &added);
	find_twins(change, &added, &deleted);
}

static bool is_changed(const struct atl_change *change, const char *path)
{
	struct atl_range below = atl_range_below(&change->deltas, path);

	return !*path || below.first < below.end || atl_change_find(change, path);
}

/* A keyboard gives composed letters, and many names on a Mac are stored decomposed. Nobody can see which. */
static void add_other_forms(struct atl_list *out, const struct atl_change *change, const char *typed)
{
	atl_autofree char *wanted = atl_text_normal(typed);
	size_t parts = 1;

	for (const char *at = typed; *at; at++)
		parts += *at == '/';
	atl_each (delta, &change->deltas) {
		size_t len = strcspn(delta->path, "/");

		for (size_t i = 1; i < parts && delta->path[len]; i++)
			len += 1 + strcspn(delta->path + len + 1, "/");
		atl_autofree char *head = atl_strndup(delta->path, len);
		atl_autofree char *normal = atl_text_normal(head);

		if (atl_streq(normal, wanted))
			atl_list_add_once(out, head);
	}
}

bool atl_change_has_paths(const struct atl_change *change, struct atl_list *paths, struct atl_error *err)
{
	for (size_t i = 0, count = paths->len; i < count; i++) {
		ATL_AUTO(atl_list) forms = { 0 };

		if (is_changed(change, paths->at[i]))
			continue;
		add_other_forms(&forms, change, paths->at[i]);
		if (!forms.len) {
			atl_error_set(err, ATL_E_INPUT, "the job did not change %s", paths->at[i]);
			return atl_next(err, "`atl show` lists what it changed.");
		}
		atl_list_extend(paths, &forms);
	}
	return true;
}
