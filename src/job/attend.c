#include "attend.h"

#include <signal.h>
#include <stdio.h>

enum { TICK_MS = 1000, PORTER_PATIENCE_MS = 2000 };

bool atl_attend_start(struct atl_attendant *a, struct atl_fenced *fenced, struct atl_error *err)
{
	if (!a->services)
		return true;
	atl_gates_move(&fenced->gates, a->services->gates);
	bool started = atl_porter_start(&a->porter, a->services->net, &fenced->gates, err);

	atl_gates_release(&fenced->gates);
	return started;
}

/* The first reason stands. */
static bool is_ending(const struct atl_attendant *a)
{
	return a->ending->limit || a->ending->failure[0];
}

static void fail(const struct atl_attendant *a, const char *why)
{
	if (why && !is_ending(a))
		snprintf(a->ending->failure, sizeof(a->ending->failure), "%.*s", (int)sizeof(a->ending->failure) - 1,
			 why);
}

static void pass_limit(const struct atl_attendant *a, enum atl_limit limit)
{
	if (!is_ending(a))
		a->ending->limit = limit;
}

/* What cannot be recorded must not go on. */
static void refuse(const struct atl_attendant *a, const struct atl_refusal *refusal)
{
	struct atl_error err;

	if (!a->services->refused(a->services->context, refusal, &err))
		fail(a, err.message);
}

static void answer(struct atl_attendant *a, const struct atl_tidings *tidings)
{
	struct atl_channel *channel = a->services->channel;
	struct atl_refusal refusal = { 0 };
	atl_autojson *reply = atl_channel_answer(&refusal, channel, tidings->request);
	int64_t most_steps = channel->task->limits[ATL_MAX_STEPS];

	if (refusal.kind[0])
		refuse(a, &refusal);
	if (most_steps && channel->steps > most_steps)
		pass_limit(a, ATL_LIMIT_STEPS);
	/* With no answer, the step waits until the job is ended. */
	if (!is_ending(a))
		atl_porter_answer(&a->porter, tidings->id, reply);
}

static void hear(struct atl_attendant *a, bool dismissed)
{
	while (a->porter.line >= 0) {
		ATL_AUTO(atl_tidings) tidings = { 0 };

		if (!atl_porter_hear(&tidings, &a->porter))
			return;
		switch (tidings.kind) {
		case ATL_TIDINGS_REFUSAL:
			refuse(a, &tidings.refusal);
			break;
		case ATL_TIDINGS_SPENT:
			a->ending->spending = tidings.spending;
			break;
		case ATL_TIDINGS_OVER_BUDGET:
			pass_limit(a, tidings.limit);
			break;
		case ATL_TIDINGS_KEY_REFUSED:
		case ATL_TIDINGS_UNMETERED:
			fail(a, tidings.text);
			break;
		case ATL_TIDINGS_TROUBLE:
			a->services->troubled(a->services->context, tidings.text);
			break;
		case ATL_TIDINGS_REQUEST:
			answer(a, &tidings);
			break;
		case ATL_TIDINGS_GONE:
			fail(a, dismissed ? NULL : "atl's proxy ended while the job ran");
			atl_porter_release(&a->porter);
			return;
		}
	}
}

bool atl_attend(struct atl_attendant *a)
{
	if (!a->services)
		return false;
	struct atl_agent_run *agent = a->services->agent;

	hear(a, false);
	if (agent && atl_ticks_ms() >= a->next_tick) {
		atl_agent_tick(agent);
		a->next_tick = atl_ticks_ms() + TICK_MS;
	}
	fail(a, agent ? atl_agent_is_doomed(agent) : NULL);
	return is_ending(a);
}

int atl_attend_fd(const struct atl_attendant *a)
{
	return a->porter.line;
}

bool atl_attend_can_wait(const struct atl_attendant *a)
{
	return !a->services;
}

void atl_attend_answered(struct atl_attendant *a, int line)
{
	(void)a, (void)line;
}

void atl_attend_output(struct atl_buf *out, void *attendant, const char *bytes, size_t len)
{
	ATL_AUTO(atl_buf) shown = { 0 };
	const struct atl_attendant *a = attendant;

	atl_agent_read(&shown, a->services->agent, bytes, len);
	if (a->to_terminal)
		atl_buf_add(out, shown.data, shown.len);
	else
		atl_buf_add(out, bytes, len);
}

/* Only silence counts against it: on a slow disk, recording all that it has said can take longer than that. */
void atl_attend_dismiss(struct atl_attendant *a)
{
	int64_t until = atl_ticks_ms() + PORTER_PATIENCE_MS, left;

	if (a->porter.line >= 0)
		atl_porter_dismiss(&a->porter);
	while (a->porter.line >= 0 && (left = until - atl_ticks_ms()) > 0) {
		if (poll(&(struct pollfd){ a->porter.line, POLLIN, 0 }, 1, (int)left) <= 0)
			continue;
		hear(a, true);
		until = atl_ticks_ms() + PORTER_PATIENCE_MS;
	}
	atl_porter_release(&a->porter);
}

/* A job that was ended from outside has no last event, and that is no fault of the agent's. */
void atl_attend_conclude(struct atl_attendant *a, bool interrupted)
{
	const char *failure = a->services && a->services->agent ? atl_agent_end(a->services->agent) : NULL;

	if (!failure)
		return;
	/* Some agents give up on Ctrl-C and exit with 0. */
	if (interrupted)
		a->ending->signal = SIGINT;
	if (!a->ending->signal && !a->ending->stopped && a->ending->exit >= 0 && !a->ending->exec_errno)
		fail(a, failure);
}
