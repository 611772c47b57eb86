/* A change can move after it was first frozen. Keep takes only the one that was shown last. */
#include "private.h"

#define SHOWN "shown"

void atl_note_shown(const struct atl_store *store, const struct atl_job *job)
{
	atl_autoclose int dir = -1;
	struct atl_error ignored;

	/* Most jobs that change nothing are never looked at again. */
	if (job->digest && (job->state != ATL_EMPTY || job->edition) && atl_job_open(&dir, store, job, &ignored))
		atl_disk_replace(dir, SHOWN, job->digest, strlen(job->digest), ATL_REBUILDABLE, &ignored);
}

bool atl_require_shown(const struct atl_job *job, int job_dir, struct atl_error *err)
{
	ATL_AUTO(atl_buf) shown = { 0 };

	if (!atl_exists(job_dir, SHOWN) ||
	    (atl_read_file(&shown, job_dir, SHOWN, ATL_HEX_SIZE, err) && atl_streq(atl_buf_text(&shown), job->digest)))
		return true;
	atl_error_set(err, ATL_E_DIGEST, "nothing was kept: the change of job %s is not the one that was last shown",
		      job->id.text);
	return atl_next(err, "Read `atl diff %s`, then keep it.", job->id.text);
}
