/* Would the fence, or Keep, refuse this use of a path? The judge only explains; it opens nothing to the job. */
#ifndef ATL_AGENT_JUDGE_H
#define ATL_AGENT_JUDGE_H

#include "atl/agent/channel.h"

enum atl_use_kind { ATL_USE_READ, ATL_USE_WRITE, ATL_USE_REMOVE };

struct atl_use {
	enum atl_use_kind kind;
	bool shell; /* from a command line, which also makes build output */
};

struct atl_ruling {
	const char *kind; /* of the refusal; NULL if there is none */
	char *what, *reason;
};

struct atl_judge {
	const struct atl_task *task;
	const struct atl_plan *plan;
	const struct atl_copy_report *copy;
	struct atl_rules rules;
	ATL_VEC(struct atl_hidden {
		char *folded;
		const char *path;
	}) hidden; /* sorted */
	int tree, original;
};

#define ATL_JUDGE_ADVICE "If the task needs it, say so in your output. Do not work around it."

/* Gives true, for `return atl_refuse(...)`. */
ATL_PRINTF(4, 5) bool atl_refuse(struct atl_ruling *out, const char *kind, const char *what, const char *format, ...);
void atl_ruling_release(struct atl_ruling *ruling);
const char *atl_use_refusal_kind(struct atl_use use);

/* Each is true if it refuses. */

/* For an absolute path with no "." or ".." in it, as the job sees it. */
bool atl_judge_path(struct atl_ruling *out, const struct atl_judge *judge, struct atl_use use, const char *path);
/* For a path from the project's root. */
bool atl_judge_in_copy(struct atl_ruling *out, const struct atl_judge *judge, struct atl_use use, const char *path);

struct atl_judge *atl_judge_new(const struct atl_channel *channel);
void atl_judge_free(struct atl_judge *judge);

#endif
