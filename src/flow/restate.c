/* After a yes to changing what was hidden: the job's file replaces the user's, and the diff and undo have to know it.
 */
#include "private.h"

static bool store_present(struct atl_side *out, struct atl_blobs *blobs, int root, const char *path,
			  struct atl_error *err)
{
	const char *name = atl_path_base(path);
	atl_autoclose int dir = atl_open_parent(root, path), fd = -1;
	struct atl_content content;
	struct stat st;

	if (dir < 0 || !atl_side_observe(out, dir, name, err))
		return dir < 0;
	/* Anything else stays a conflict. */
	if (out->type != ATL_FILE) {
		*out = (struct atl_side){ .type = ATL_ABSENT };
		return true;
	}
	fd = atl_open_file(&st, dir, name);
	if (fd < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot read %s", path);
	if (!atl_blobs_put_file(&content, blobs, fd, err))
		return false;
	out->hash = content.hash;
	return true;
}

/* Other additions that are held have nothing in their place, unless the user has made it since. That is a conflict. */
static bool is_blind(const struct atl_delta *delta)
{
	return delta->old.type == ATL_ABSENT && delta->outside && strstr(delta->outside, "could not see");
}

bool atl_restate(const struct atl_store *store, struct atl_job *job, const char *path, struct atl_error *err)
{
	ATL_AUTO(atl_change) change = { 0 };
	atl_autojson *body = atl_json_object();
	atl_autoclose int dir = -1, root = -1;
	bool restated = false;

	if (job->state == ATL_RUNNING || job->state == ATL_DROPPED || job->pruned)
		return true;
	if (!atl_job_open(&dir, store, job, err) || !atl_change_load(&change, dir, job->edition, job->digest, err) ||
	    !atl_project_open(&root, &job->project, err))
		return false;
	atl_each (delta, &change.deltas) {
		if (!is_blind(delta) || delta->new.type != ATL_FILE || !atl_path_below(delta->path, path))
			continue;
		if (!store_present(&delta->old, change.blobs, root, delta->path, err))
			return false;
		restated |= delta->old.type != ATL_ABSENT;
	}
	if (!restated)
		return true;
	if (!atl_change_save(&change, dir, job->edition + 1, err))
		return false;
	atl_json_put_text(body, "previous", job->digest);
	atl_json_put_text(body, "digest", change.digest.text);
	atl_json_put_int(body, "edition", ++job->edition);
	atl_replace(&job->digest, atl_strdup(change.digest.text));
	return atl_job_record(store, job, "job.restated", body, err) && atl_job_save(store, job, err);
}
