/* An agent's later rounds: its saved conversation, and what it is started with. */
#ifndef ATL_AGENT_RESUME_H
#define ATL_AGENT_RESUME_H

#include "atl/agent/conversation.h"
#include "private.h"

struct atl_restored {
	bool found;
	char *session; /* the latest one's id, if the profile asks for it */
	char *old_cwd; /* NULL if the job starts where it did */
};

/* Puts the saved conversation, if there is a whole one, into the job's home. `values` are those for templates. */
bool atl_conversation_restore(struct atl_restored *out, const struct atl_agent_run *run, const struct atl_plan *plan,
			      const cJSON *values, int job_dir, int home, struct atl_error *err);
void atl_restored_release(struct atl_restored *restored);
/* Once the home is complete: leaves word of what atl_conversation_save is to take out of it. */
bool atl_conversation_expect(const struct atl_agent_run *run, const struct atl_plan *plan, const cJSON *values,
			     struct atl_error *err);

/* In a later round, restores the conversation and changes the variables and the templates' values to suit. */
bool atl_resume_settle(struct atl_agent_run *run, cJSON *values, struct atl_plan *plan, int home,
		       struct atl_error *err);
void atl_resume_announce(const struct atl_agent_run *run, const struct atl_observer *observer);

#endif
