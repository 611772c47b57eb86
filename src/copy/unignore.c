/* A changed .gitignore that lets git see a hidden file would put that file into the user's next commit. */
#include "private.h"

struct guarded {
	const struct atl_ignore *ignore;
	struct atl_list paths; /* hidden files that git ignored at the start */
};

static bool is_rules_file(const struct atl_delta *delta)
{
	return atl_streq(atl_path_base(delta->path), ".gitignore");
}

static void guard(struct guarded *guarded, const char *path)
{
	if (atl_ignore_untracked(guarded->ignore, path, false))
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

static bool use_side(struct atl_ignore *ignore, const struct atl_change *change, const struct atl_delta *delta,
		     const struct atl_side *side, struct atl_error *err)
{
	ATL_AUTO(atl_buf) text = { 0 };
	atl_autofree char *dir = atl_path_parent(delta->path);
	atl_autofree char *place = atl_ignore_place(ignore, dir);

	if (side->type == ATL_FILE && !atl_blobs_read(&text, change->blobs, &side->hash, err))
		return false;
	atl_ignore_set_rules(ignore, place, atl_buf_text(&text));
	return true;
}

static void flag_if_exposing(struct atl_delta *delta, const struct guarded *guarded)
{
	atl_autofree char *dir = atl_path_parent(delta->path);

	atl_each (path, &guarded->paths) {
		if (!delta->risky && atl_path_below(*path, dir) && !atl_ignore_match(guarded->ignore, *path, false))
			delta->risky = atl_format("git would no longer ignore the hidden %s", *path);
	}
}

/* Each changed file is tried alone, since it can be kept alone, and then all of them together. */
static bool try_rules(struct atl_change *change, struct atl_ignore *ignore, const struct guarded *guarded,
		      struct atl_error *err)
{
	atl_each (delta, &change->deltas) {
		if (!is_rules_file(delta) || delta->ignored)
			continue;
		if (!use_side(ignore, change, delta, &delta->new, err))
			return false;
		flag_if_exposing(delta, guarded);
		if (!use_side(ignore, change, delta, &delta->old, err))
			return false;
	}
	atl_each (delta, &change->deltas)
		if (is_rules_file(delta) && !delta->risky && !use_side(ignore, change, delta, &delta->new, err))
			return false;
	atl_each (delta, &change->deltas)
		if (is_rules_file(delta))
			flag_if_exposing(delta, guarded);
	return true;
}

bool atl_flag_unignoring(struct atl_change *change, struct atl_manifest *manifest, const struct atl_copy *copy,
			 struct atl_error *err)
{
	struct guarded guarded = { .ignore = &manifest->ignore };
	bool any = false;

	atl_each (delta, &change->deltas)
		any |= is_rules_file(delta);
	bool ok = !any || (list_guarded(&guarded, manifest, copy, err) &&
			   (!guarded.paths.len || try_rules(change, &manifest->ignore, &guarded, err)));

	atl_list_release(&guarded.paths);
	return ok;
}
