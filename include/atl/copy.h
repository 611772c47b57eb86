/* copy: the job's copy of the project, what it held at the start, and the change that is frozen from it. */
#ifndef ATL_COPY_H
#define ATL_COPY_H

#include "atl/change.h"
#include "atl/task.h"

struct atl_owner {
	uid_t uid;
	gid_t gid;
};

/* What making and freezing a copy both work from. */
struct atl_copy {
	const struct atl_store *store;
	const struct atl_project *project;
	const struct atl_task *task;
	int job_dir;
	int tree; /* the copy's root */
};

struct atl_copy_report {
	const char *method; /* "clone" or "copy" */
	uint64_t files, bytes;
	struct atl_list hidden;	    /* topmost paths; a folder ends in a slash */
	struct atl_list unreadable; /* what could not be copied, each with the reason */
	struct atl_list protect;    /* topmost protected files and folders in the copy */
	struct atl_list virtualenvs;
	struct atl_list git_dirs; /* absolute: where the original's repositories lie */
};

/* Fills the empty tree, giving everything to owner, and stores the starting content and the manifest. */
bool atl_copy_make(struct atl_copy_report *out, const struct atl_copy *copy, struct atl_owner owner,
		   struct atl_error *err);
void atl_copy_report_release(struct atl_copy_report *report);

/* Compares the copy with its start and saves the change. No process of the job may be left. */
bool atl_copy_freeze(struct atl_change *out, const struct atl_copy *copy, struct atl_error *err);
/* Removes the manifest, which a frozen change no longer needs. */
bool atl_copy_forget(int job_dir, struct atl_error *err);

#endif
