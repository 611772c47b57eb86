/* Following the ledger as it grows. */
#ifndef ATL_LEDGER_FOLLOW_H
#define ATL_LEDGER_FOLLOW_H

#include "atl/ledger.h"

/*
 * Adds to an array the entries about a job that lie after *bookmark, and moves that past them. It takes no lock, so it
 * never holds up a writer, and it does not check the chain: what it gives is for display only.
 */
bool atl_ledger_follow(cJSON *entries, int64_t *bookmark, const struct atl_ledger *ledger, const char *job,
		       struct atl_error *err);

#endif
