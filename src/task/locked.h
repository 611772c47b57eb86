#ifndef ATL_TASK_LOCKED_H
#define ATL_TASK_LOCKED_H

#include "private.h"

bool atl_version_read(cJSON **out, const struct atl_store *store, const char *fingerprint, struct atl_error *err);
/* The fingerprint of the version that locking made, to which each yes since has added. */
const char *atl_version_base(const cJSON *task, const char *fingerprint);
/* Of all that locking would write, but for the id and the lineage. */
struct atl_hex atl_draft_digest(const struct atl_task *draft);
/* Writes the version after `previous`, which is empty for a new task. */
bool atl_version_write(struct atl_task *out, const struct atl_task *draft, const struct atl_task *previous,
		       int64_t version, const struct atl_store *store, struct atl_error *err);
/* The same for a locked task to which a grant has been added in memory. */
bool atl_version_write_wider(struct atl_task *out, const struct atl_task *wider, int64_t version,
			     const struct atl_store *store, struct atl_error *err);

#endif
