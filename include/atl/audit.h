/* audit: the ledger as people read it, and as it leaves the machine. */
#ifndef ATL_AUDIT_H
#define ATL_AUDIT_H

#include "atl/store.h"

/* What an entry says, in a few words. The text is raw. */
char *atl_entry_summary(const cJSON *entry);
/* The same for the body of a job.finished, or anything with its fields. */
char *atl_ending_summary(const cJSON *body);

/* Writes the whole ledger, up to a fresh checkpoint, into a new or empty folder. All of it appears, or nothing. */
bool atl_export(struct atl_checkpoint *out, const struct atl_store *store, const char *path, struct atl_error *err);

#endif
