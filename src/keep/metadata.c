/* Owners, ACLs and extended attributes, which a replaced or restored file keeps. */
#include "private.h"

static bool capture(struct atl_metadata *out, int root, const struct atl_delta *step, struct atl_error *err)
{
	const char *name = atl_path_base(step->path);
	atl_autoclose int dir = atl_open_parent(root, step->path);
	atl_autoclose int fd = -1;
	struct stat st;

	out->path = atl_strdup(step->path);
	if (dir < 0 || fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot look at %s", step->path);
	out->uid = st.st_uid;
	out->gid = st.st_gid;
	out->special = st.st_mode & 07000;
	if (S_ISLNK(st.st_mode))
		return true;
	fd = S_ISDIR(st.st_mode) ? atl_open_dir(dir, name) : atl_open_file(&st, dir, name);
	return (fd >= 0 && atl_os_attributes_get(&out->attributes, fd) == 0) ||
	       atl_fail_errno(err, ATL_E_IO, "cannot read the attributes of %s", step->path);
}

bool atl_metadata_capture(struct atl_metadata_set *out, int root, const struct atl_change *steps, struct atl_error *err)
{
	atl_each (half, &steps->deltas) {
		struct atl_delta step = atl_step_joined(steps, half);

		if (step.old.type != ATL_ABSENT && !atl_side_equal(&step.old, &step.new) &&
		    !capture(atl_push(out), root, &step, err))
			return false;
	}
	return true;
}

bool atl_metadata_save(const struct atl_metadata_set *set, int dir, const char *name, struct atl_error *err)
{
	atl_autojson *stored = atl_json_array();

	atl_each (metadata, set) {
		cJSON *item = atl_json_put(stored, NULL, atl_json_object());

		atl_json_put_path(item, "path", metadata->path);
		atl_json_put_int(item, "uid", metadata->uid);
		atl_json_put_int(item, "gid", metadata->gid);
		atl_json_put_int(item, "special", metadata->special);
		atl_json_put_text(item, "attributes", atl_buf_text(&metadata->attributes));
	}
	return atl_json_save(dir, name, stored, err);
}

bool atl_metadata_load(struct atl_metadata_set *set, const struct atl_change *steps, int dir, const char *name,
		       struct atl_error *err)
{
	atl_autojson *stored = NULL;
	size_t captured = set->len;

	if (!atl_json_load(&stored, dir, name, err))
		return false;
	atl_json_each (item, stored) {
		atl_autofree char *path = atl_json_path(item, "path");
		const struct atl_delta *half = atl_change_find(steps, path);

		/* What Keep renamed gets its former name back. */
		if (half && half->twin && atl_step_joined(steps, half).old.type != half->old.type) {
			half = atl_change_find(steps, half->twin);
			atl_replace(&path, atl_strdup(half->path));
		}
		struct atl_delta step = half ? atl_step_joined(steps, half) : (struct atl_delta){ 0 };
		struct atl_metadata *metadata =
			atl_search(&((struct atl_metadata_set){ set->at, captured, 0 }), &path, atl_by_text);

		if (metadata && half && step.old.type == step.new.type) {
			bool same_owner = metadata->uid == atl_json_int(item, "uid") &&
					  metadata->gid == atl_json_int(item, "gid");

			metadata->special = same_owner ? (mode_t)atl_json_int(item, "special") : 0;
			continue;
		}
		metadata = metadata ? metadata : atl_push(set);
		atl_replace(&metadata->path, atl_take(&path));
		metadata->uid = (uid_t)atl_json_int(item, "uid");
		metadata->gid = (gid_t)atl_json_int(item, "gid");
		metadata->special = (mode_t)atl_json_int(item, "special");
		atl_buf_cut(&metadata->attributes, 0);
		atl_buf_adds(&metadata->attributes, atl_json_text(item, "attributes"));
		metadata->restored = true;
	}
	atl_sort(set, atl_by_text);
	return true;
}

void atl_metadata_set_release(struct atl_metadata_set *set)
{
	atl_each (metadata, set) {
		free(metadata->path);
		atl_buf_release(&metadata->attributes);
	}
	free(set->at);
	*set = (struct atl_metadata_set){ 0 };
}
