/* A changed .gitignore that lets git see a hidden file would put that file into the user's next commit. */
#include "private.h"

/* One way for git to read the rules: to the letter, or as on a volume that ignores case. */
struct guarded {
	struct atl_ignore *ignore;
	char *(*spell)(const char *);
	struct atl_list paths; /* hidden files that git ignored at the start */
};

static bool is_rules_file(const struct atl_delta *delta, const struct guarded *guarded)
{
	atl_autofree char *name = guarded->spell(atl_path_base(delta->path));

	return atl_streq(name, ".gitignore");
}

static char *folder_of(const struct atl_delta *delta, const struct guarded *guarded)
{
	atl_autofree char *dir = atl_path_parent(delta->path);

	return guarded->spell(dir);
}

static void guard(struct guarded *guarded, const char *path)
{
	atl_autofree char *spelt = guarded->spell(path);

	if (atl_ignore_untracked(guarded->ignore, spelt, false))
		atl_list_add(&guarded->paths, path);
}

static void guard_entry(void *context, const struct atl_walk_item *item)
{
	if (!S_ISDIR(item->st.st_mode))
		guard(context, item->path);
}

static bool list_guarded(struct guarded *out, const struct atl_manifest *manifest, const struct atl_copy *copy,
			 struct atl_error *err)
{
	struct atl_error ignored;
	atl_autoclose int original = -1;

	atl_project_open(&original, copy->project, &ignored);
	atl_each (item, &manifest->items) {
		if (item->presence == ATL_COPIED || item->presence == ATL_REPOSITORY)
			continue;
		if (item->type != ATL_DIR)
			guard(out, item->path);
		else if (item->sealed && original >= 0 && !atl_walk_sealed(original, item->path, guard_entry, out, err))
			return false;
	}
	return true;
}

static bool use_side(const struct guarded *guarded, const struct atl_change *change, const struct atl_delta *delta,
		     const struct atl_side *side, struct atl_error *err)
{
	ATL_AUTO(atl_buf) text = { 0 };
	atl_autofree char *dir = folder_of(delta, guarded);
	atl_autofree char *place = atl_ignore_place(guarded->ignore, dir);

	if (side->type == ATL_FILE && !atl_blobs_read(&text, change->blobs, &side->hash, err))
		return false;
	atl_autofree char *rules = guarded->spell(atl_buf_text(&text));

	atl_ignore_set_rules(guarded->ignore, place, rules);
	return true;
}

static void flag_if_exposing(struct atl_delta *delta, const struct guarded *guarded)
{
	atl_autofree char *dir = folder_of(delta, guarded);

	atl_each (path, &guarded->paths) {
		atl_autofree char *spelt = guarded->spell(*path);

		if (!delta->risky && atl_path_below(spelt, dir) && !atl_ignore_match(guarded->ignore, spelt, false))
			delta->risky = atl_format("git would no longer ignore the hidden %s", *path);
	}
}

/* Each changed file is tried alone, since it can be kept alone, and then all of them together. */
static bool try_rules(struct atl_change *change, const struct guarded *guarded, struct atl_error *err)
{
	atl_each (delta, &change->deltas) {
		if (!is_rules_file(delta, guarded) || delta->ignored)
			continue;
		if (!use_side(guarded, change, delta, &delta->new, err))
			return false;
		flag_if_exposing(delta, guarded);
		if (!use_side(guarded, change, delta, &delta->old, err))
			return false;
	}
	atl_each (delta, &change->deltas)
		if (is_rules_file(delta, guarded) && !delta->risky &&
		    !use_side(guarded, change, delta, &delta->new, err))
			return false;
	atl_each (delta, &change->deltas)
		if (is_rules_file(delta, guarded))
			flag_if_exposing(delta, guarded);
	return true;
}

static void fold_rules(struct atl_ignore *out, const struct atl_ignore *ignore)
{
	out->prefix = ignore->prefix ? atl_text_fold(ignore->prefix) : NULL;
	atl_each (entry, &ignore->dirs) {
		atl_autofree char *dir = atl_text_fold(entry->dir);
		atl_autofree char *text = entry->text ? atl_text_fold(entry->text) : NULL;
		atl_autofree char *excludes = entry->excludes ? atl_text_fold(entry->excludes) : NULL;

		if (text)
			atl_ignore_set_rules(out, dir, text);
		if (excludes)
			atl_ignore_set_excludes(out, dir, excludes);
	}
	atl_each (path, &ignore->tracked)
		atl_list_take(&out->tracked, atl_text_fold(*path));
	atl_sort(&out->tracked, atl_by_text);
}

bool atl_flag_unignoring(struct atl_change *change, struct atl_manifest *manifest, const struct atl_copy *copy,
			 struct atl_error *err)
{
	ATL_AUTO(atl_ignore) folded = { 0 };
	struct guarded exact = { .ignore = &manifest->ignore, .spell = atl_strdup };
	struct guarded loose = { .ignore = &folded, .spell = atl_text_fold };
	bool any = false;

	atl_each (delta, &change->deltas)
		any = any || is_rules_file(delta, &loose);
	if (!any)
		return true;
	fold_rules(&folded, &manifest->ignore);
	bool ok = list_guarded(&exact, manifest, copy, err) && list_guarded(&loose, manifest, copy, err) &&
		  (!exact.paths.len || try_rules(change, &exact, err)) &&
		  (!loose.paths.len || try_rules(change, &loose, err));

	atl_list_release(&exact.paths);
	atl_list_release(&loose.paths);
	return ok;
}
