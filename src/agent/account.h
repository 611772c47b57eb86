/* Reads a headless agent's events, by its profile's rules: what it did, and whether it says that it finished. */
#ifndef ATL_AGENT_ACCOUNT_H
#define ATL_AGENT_ACCOUNT_H

#include "atl/base.h"

enum atl_last_word { ATL_UNFINISHED, ATL_FINISHED, ATL_GAVE_UP };

struct atl_account {
	const cJSON *rules;
	struct atl_buf *words; /* if set, it gets what was said since the last step */
	struct atl_buf line;
	bool skipping; /* the rest of a line that is too long */
	bool midline;  /* what was shown last has no line end yet */
	bool unauthorized;
	enum atl_last_word verdict;
	int64_t steps;
};

/* Adds to `shown` a text for people, which cannot drive a terminal. */
void atl_account_read(struct atl_buf *shown, struct atl_account *account, const char *bytes, size_t len);
/* Takes a last event that has no line end. */
void atl_account_close(struct atl_account *account);
void atl_account_release(struct atl_account *account);

#endif
