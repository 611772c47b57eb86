#include "atl/agent/conversation.h"

void atl_conversation_save(const struct atl_store *store, const struct atl_job *job)
{
	(void)store, (void)job;
}

void atl_agent_continue(struct atl_agent_run *run, const struct atl_job *job, const char *message, bool afresh)
{
	(void)run, (void)job, (void)message, (void)afresh;
}

bool atl_conversation_discard(int job_dir, struct atl_error *err)
{
	(void)job_dir, (void)err;
	return true;
}
