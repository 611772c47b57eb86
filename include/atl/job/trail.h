/*
 * A job's trail: its latest tool steps and its spending, published in its folder for whoever watches. The text is
 * hostile and stays out of the ledger. The file is not synced, nothing depends on it, and no failure to write it
 * counts.
 *
 *   {"started_ms":N,"steps":N,"latest":[{"number":N,"at_ms":N,"text":TEXT}...],"usage":USAGE}
 *
 * USAGE is as in the job's record, for this round alone, and is there once the gateway has seen a request.
 */
#ifndef ATL_JOB_TRAIL_H
#define ATL_JOB_TRAIL_H

#include "atl/agent.h"

#define ATL_TRAIL_FILE "progress.json"

enum { ATL_TRAIL_STEPS = 64, ATL_TRAIL_TEXT = 240 };

/* All zeros is a trail that publishes nothing. */
struct atl_trail {
	cJSON *now;
	int job_dir;
	const struct atl_agent_run *agent;
	bool changed;
	int64_t next_write;
};

/* It stays silent if job_dir is -1, or the job has neither an agent nor a route through the gateway. */
void atl_trail_begin(struct atl_trail *trail, int job_dir, const struct atl_agent_run *agent,
		     const struct atl_net *net);
/* Takes any request that came through the channel. */
void atl_trail_request(struct atl_trail *trail, const cJSON *request, const char *copy);
/* Takes what atl_agent_read has just given. */
void atl_trail_events(struct atl_trail *trail, const struct atl_buf *shown);
void atl_trail_spent(struct atl_trail *trail, const struct atl_spending *spending);
/* Call it often. It writes only what is new, a few times a second at most. */
void atl_trail_publish(struct atl_trail *trail);
/* Writes what is left. */
void atl_trail_release(struct atl_trail *trail);

#endif
