/* Pieces of job_text.c that several commands put together in their own way. */
#ifndef ATL_CLI_JOB_TEXT_H
#define ATL_CLI_JOB_TEXT_H

#include "layout.h"

/* All of atl_job_line() but the title. */
char *atl_job_columns(const struct atl_job *job);
/* The paths that a yes has added, as in "read .env". */
void atl_task_grants(struct atl_list *out, const struct atl_task *task);

#endif
