/* askable.c: from what a job named to the one thing that a yes would grant, and why none can. */
#ifndef ATL_FLOW_ASKABLE_H
#define ATL_FLOW_ASKABLE_H

#include "atl/flow/answers.h"
#include "outfit.h"

enum { ATL_MOST_ASKED = sizeof(((struct atl_refusal *)NULL)->what) - 2 };

/* What an ask is judged by. */
struct atl_grounds {
	const struct atl_store *store;
	const struct atl_job *job;
	const struct atl_task *task; /* with its hard lines */
	const struct atl_plan *plan; /* of the running job, or NULL */
};

struct atl_wish {
	const char *kind;
	char *what;	    /* as in an ask */
	const char *barred; /* hard lines apart */
};

/* A path's name has no slash at its end, and is relative if it lies in the project. NULL if it names nothing. */
char *atl_wish_name(const struct atl_grounds *g, const char *kind, const char *given);
/* Judges a name by its text alone, so the job may be told the answer. Hard lines apart. */
const char *atl_name_bar(const struct atl_grounds *g, const char *kind, const char *name);

enum atl_wish_path {
	ATL_PATH_AS_FOUND, /* links are followed, and the disk says whether it is a folder */
	ATL_PATH_OF_FILE,  /* these two are paths in a frozen change, which are literal */
	ATL_PATH_OF_FOLDER
};

/* Looks at the disk, so the job must not learn the result. */
void atl_wish_settle(struct atl_wish *out, const struct atl_grounds *g, const char *kind, const char *name,
		     enum atl_wish_path how);
void atl_wish_release(struct atl_wish *wish);
/* Refuses an ask that cannot be granted now, or that would now grant something else than it says. */
bool atl_ask_is_grantable(const struct atl_grounds *g, const struct atl_ask *ask, struct atl_error *err);

/* True if the running job's copy has something at this path. */
bool atl_copy_has(const struct atl_plan *plan, const char *path);

/* planning.c: opens an outside path of a yes, less what stays closed in it. If it fails, nothing is opened. */
bool atl_plan_open_granted(struct atl_plan *plan, const struct atl_task *task, const char *what, struct atl_error *err);

/* answered.c: how a yes reached the running job, from the reply of atl_note_answered. */

void atl_read_reach(struct atl_answer *answer, const cJSON *reply, const char *id);

#endif
