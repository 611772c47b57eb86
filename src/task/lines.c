#include "private.h"

bool atl_hard_lines_load(struct atl_task *task, const struct atl_store *store, const struct atl_project *project,
			 struct atl_error *err)
{
	(void)task, (void)store, (void)project, (void)err;
	return true;
}

bool atl_hard_lines_admit(struct atl_task *task, const struct atl_store *store, const struct atl_project *project,
			  struct atl_error *err)
{
	return atl_hard_lines_load(task, store, project, err);
}

char *atl_hard_lines_objection(const struct atl_task *task, const char *kind, const char *what)
{
	(void)task, (void)kind, (void)what;
	return NULL;
}

char *atl_hard_lines_objection_within(const struct atl_task *task, const char *folder)
{
	(void)task, (void)folder;
	return NULL;
}

void atl_hard_lines_release(struct atl_hard_lines *lines)
{
	atl_list_release(&lines->read);
	atl_list_release(&lines->change);
	atl_list_release(&lines->paths);
	atl_list_release(&lines->hosts);
	atl_list_release(&lines->guidance);
	cJSON_Delete(atl_take(&lines->stored));
}

bool atl_job_task(struct atl_task *out, const struct atl_store *store, const struct atl_job *job, struct atl_error *err)
{
	return atl_task_load(out, store, job->fingerprint, err) && atl_hard_lines_load(out, store, &job->project, err);
}
