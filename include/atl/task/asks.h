/* Asks: refusals that a grant could cure, kept with their job. */
#ifndef ATL_TASK_ASKS_H
#define ATL_TASK_ASKS_H

#include "atl/task/lines.h"

/*
 * A job's asks, oldest first, as scripts see them: id, job, kind, what, state ("open", "granted" or "declined"),
 * seen_by, asked and answered (UTC), and barred, which says why no yes can grant it, or is null.
 */
bool atl_asks_of(cJSON **out, const struct atl_store *store, const struct atl_job *job, struct atl_error *err);

#endif
