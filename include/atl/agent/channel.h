/*
 * The supervisor's end of the channel: a closed table of what a job may ask. All that comes through it is hostile.
 *
 *   {"request":"step","tool":NAME,"uses":[USE...]}  gives {"decision":"allow"} or {"decision":"deny","reason":TEXT}
 *
 * A USE is {"use":"read"|"write"|"remove","path":ABSOLUTE}, with "shell":true if it comes from a command line;
 * {"use":"fetch","host":"HOST:PORT"}; or {"use":"web"}, where the host is not known. Those two may have a
 * "grant", which lets them pass if the task's tools list it.
 *
 *   {"request":"ask","kind":KIND,"what":TEXT,"why":TEXT,"present":BOOL}  gives {"result":RESULT}
 *
 * That one goes to the services' `asked`, where a job has it. A path is absolute, as the job sees it, and `present`
 * says that the job finds something there. RESULT is "noted", "allowed", "granted", "declined", "full", or "barred"
 * with a "reason". All else gives {"error":TEXT}.
 */
#ifndef ATL_AGENT_CHANNEL_H
#define ATL_AGENT_CHANNEL_H

#include "atl/agent.h"

enum { ATL_STEP_MOST_USES = 256 };

struct atl_channel {
	const struct atl_task *task;
	const struct atl_plan *plan;
	const struct atl_copy_report *copy;
	int64_t steps;		 /* that hooks have asked about */
	struct atl_judge *judge; /* made for the first of them */
};

/* refusal->kind is empty unless something was refused. */
cJSON *atl_channel_answer(struct atl_refusal *refusal, struct atl_channel *channel, const cJSON *request);
void atl_channel_release(struct atl_channel *channel);

#endif
