/* The supervisor's end of the channel: a closed table of what a job may ask. All that comes through it is hostile. */
#ifndef ATL_AGENT_CHANNEL_H
#define ATL_AGENT_CHANNEL_H

#include "atl/agent.h"

struct atl_channel {
	const struct atl_task *task;
	const struct atl_plan *plan;
	const struct atl_copy_report *copy;
	int64_t steps; /* that hooks have asked about */
};

/* refusal->kind is empty unless something was refused. */
cJSON *atl_channel_answer(struct atl_refusal *refusal, struct atl_channel *channel, const cJSON *request);

#endif
