#include "asks.h"

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_job) job = { 0 };
	ATL_AUTO(atl_answer) answer = { 0 };

	if (!atl_answer_named(&answer, &job, cli, false))
		return false;
	atl_autofree char *subject =
		atl_ask_subject(atl_json_text(answer.ask, "kind"), atl_json_text(answer.ask, "what"));

	atl_say(cli, ATL_BOLD, "Declined: %s", subject);
	atl_say(cli, ATL_PLAIN, "Job %s will not ask for it again.", job.id.text);
	return true;
}

const struct atl_command atl_cmd_no = {
	.name = "no",
	.run = run,
	.traits = ATL_NEEDS_STATE | ATL_NEEDS_PROJECT | ATL_TAKES_JOB,
	.least_arguments = 1,
	.most_arguments = 1,
	.usage = "ASK",
	.summary = "Decline an ask",
	.details = "ASK is an id from `atl asks`, or its beginning. The answer is recorded.",
	.example = "atl no 3fa9",
};
