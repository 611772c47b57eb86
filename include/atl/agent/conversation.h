/* An agent's conversation, which is kept with its job so that a later round can go on with it. */
#ifndef ATL_AGENT_CONVERSATION_H
#define ATL_AGENT_CONVERSATION_H

#include "atl/agent.h"

/* Takes it out of the home in job->work, once no process is left. It can be repeated, and a failure is a warning. */
void atl_conversation_save(const struct atl_store *store, const struct atl_job *job);
/*
 * For a later round, between atl_agent_begin and atl_agent_settle: the agent is to go on where it was, and be told
 * `message`, which may be NULL. With `afresh`, or with nothing saved, it starts anew from the goal and the message.
 */
void atl_agent_continue(struct atl_agent_run *run, const struct atl_job *job, const char *message, bool afresh);
/* Removes it from a job's folder. */
bool atl_conversation_discard(int job_dir, struct atl_error *err);

#endif
