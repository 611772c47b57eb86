/* Hard lines: the owner's rules over all tasks. */
#ifndef ATL_TASK_LINES_H
#define ATL_TASK_LINES_H

#include "atl/task.h"

/* Fills task->lines from the state as it is now, which narrows a broad task. */
bool atl_hard_lines_load(struct atl_task *task, const struct atl_store *store, const struct atl_project *project,
			 struct atl_error *err);
/* The same, and refuses a task or draft that names a path or host across one. */
bool atl_hard_lines_admit(struct atl_task *task, const struct atl_store *store, const struct atl_project *project,
			  struct atl_error *err);
/*
 * Why a loaded line forbids granting this, with the line's id and reason; or NULL. `kind` and `what` are as in an
 * atl_refusal.
 */
char *atl_hard_lines_objection(const struct atl_task *task, const char *kind, const char *what);
/* The same for removing or renaming a folder of the project, by what is in it now. */
char *atl_hard_lines_objection_within(const struct atl_task *task, const char *folder);
void atl_hard_lines_release(struct atl_hard_lines *lines);

/* The job's version of its task, with the lines loaded. */
bool atl_job_task(struct atl_task *out, const struct atl_store *store, const struct atl_job *job,
		  struct atl_error *err);

#endif
