/* Before a job starts. stage.h has the review itself. */
#ifndef ATL_FLOW_REVIEWER_H
#define ATL_FLOW_REVIEWER_H

#include "private.h"

/* Refuses a reviewer that names no agent, which would otherwise show only once the work is done. It may be NULL. */
bool atl_reviewer_admit(const struct atl_store *store, const cJSON *reviewer, struct atl_error *err);

#endif
