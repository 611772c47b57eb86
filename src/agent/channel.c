/* The closed table of requests, and the checking of their shape. */
#include <stdio.h>

#include "atl/task/hosts.h"
#include "judge.h"

enum { PATIENCE_MS = 500, MOST_TOOL = 400, HOSTS_SHOWN = 8 };

struct step {
	const struct atl_judge *judge;
	const char *tool;
	struct atl_ruling ruling;
};

/* Each of these is false if the use is not well formed. */

static bool on_path(struct step *step, const cJSON *use, enum atl_use_kind kind)
{
	atl_autofree char *path = atl_json_path(use, "path");

	if (path[0] != '/' || (path[1] && !atl_path_is_clean(path + 1)) || strlen(path) > ATL_MAX_PATH)
		return false;
	atl_judge_path(&step->ruling, step->judge, (struct atl_use){ kind, atl_json_bool(use, "shell") }, path);
	return true;
}

static bool is_granted(const struct step *step, const cJSON *use)
{
	return atl_list_has(&step->judge->task->tools, atl_json_text(use, "grant"));
}

static bool is_loopback(const struct atl_host *host)
{
	const char *class = host->is_address ? atl_address_class(&host->address) : NULL;

	return atl_streq(host->name, "localhost") || (class && atl_streq(class, "loopback"));
}

static bool on_fetch(struct step *step, const cJSON *use)
{
	const struct atl_list *hosts = &step->judge->plan->hosts;
	struct atl_host host;

	if (atl_host_parse(&host, atl_json_text(use, "host")) || host.wildcard || !host.port)
		return false;
	/* The job's own servers are on loopback. */
	if (is_loopback(&host) || is_granted(step, use) || atl_hosts_grant(hosts, &host))
		return true;
	atl_autofree char *what = atl_host_for_record(host);
	atl_autofree char *granted = hosts->len ? atl_list_brief(hosts, HOSTS_SHOWN) : atl_strdup("none");

	return atl_refuse(&step->ruling, "host", what, "%s is not among this job's hosts (%s). " ATL_JUDGE_ADVICE, what,
			  granted);
}

static bool on_web(struct step *step, const cJSON *use)
{
	return is_granted(step, use) || atl_refuse(&step->ruling, "tool", step->tool,
						   "%s reaches the web, which this job may not. Work with what is in "
						   "the project. " ATL_JUDGE_ADVICE,
						   step->tool);
}

static bool judge_use(struct step *step, const cJSON *use)
{
	static const char *const on_paths[] = {
		[ATL_USE_READ] = "read", [ATL_USE_WRITE] = "write", [ATL_USE_REMOVE] = "remove"
	};
	const char *name = atl_json_text(use, "use");
	int kind = atl_name_index(name, on_paths, ATL_COUNT(on_paths));

	if (kind >= 0)
		return on_path(step, use, (enum atl_use_kind)kind);
	return atl_streq(name, "fetch") ? on_fetch(step, use) : atl_streq(name, "web") && on_web(step, use);
}

static const char *answer_step(cJSON *answer, struct atl_refusal *refusal, struct atl_channel *channel,
			       const cJSON *request)
{
	const cJSON *uses = atl_json_get(request, "uses");
	struct step step = { .tool = atl_json_text(request, "tool") };

	if (!*step.tool || strlen(step.tool) > MOST_TOOL || !cJSON_IsArray(uses) ||
	    cJSON_GetArraySize(uses) > ATL_STEP_MOST_USES)
		return "a step needs a tool and a short list of uses";
	channel->steps++;
	step.judge = channel->judge = channel->judge ? channel->judge : atl_judge_new(channel);
	/* The supervisor also relays the terminal. What it has no time for is left to the fence. */
	int64_t until = atl_ticks_ms() + PATIENCE_MS;

	for (const cJSON *use = uses->child; use && !step.ruling.kind && atl_ticks_ms() < until; use = use->next)
		if (!judge_use(&step, use))
			return "a use is not well formed";
	atl_json_put_text(answer, "decision", step.ruling.kind ? "deny" : "allow");
	if (step.ruling.kind) {
		atl_json_put_text(answer, "reason", step.ruling.reason);
		snprintf(refusal->kind, sizeof(refusal->kind), "%s", step.ruling.kind);
		snprintf(refusal->seen_by, sizeof(refusal->seen_by), "hook");
		snprintf(refusal->what, sizeof(refusal->what), "%s", step.ruling.what);
	}
	atl_ruling_release(&step.ruling);
	return NULL;
}

static const struct {
	const char *name;
	/* Gives what is wrong with the request, or NULL. */
	const char *(*answer)(cJSON *answer, struct atl_refusal *refusal, struct atl_channel *channel,
			      const cJSON *request);
} requests[] = {
	{ "step", answer_step },
};

cJSON *atl_channel_answer(struct atl_refusal *refusal, struct atl_channel *channel, const cJSON *request)
{
	cJSON *answer = atl_json_object();
	const char *flaw = "there is no such request";

	for (size_t i = 0; i < ATL_COUNT(requests); i++)
		if (atl_streq(atl_json_text(request, "request"), requests[i].name))
			flaw = requests[i].answer(answer, refusal, channel, request);
	if (flaw)
		atl_json_put_text(answer, "error", flaw);
	return answer;
}

void atl_channel_release(struct atl_channel *channel)
{
	atl_judge_free(atl_take(&channel->judge));
}
