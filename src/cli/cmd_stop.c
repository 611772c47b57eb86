#include "cli.h"

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_job) job = { 0 };

	if (!atl_choose_job(&job, cli, ATL_TO_STOP))
		return false;
	bool stopped = atl_stop(&cli->store, &job, &cli->err);

	atl_report_job(cli, &job);
	if (stopped)
		atl_say(cli, ATL_BOLD, "Job %s has ended, and its work is frozen. See `atl diff %s`.", job.id.text,
			job.id.text);
	return stopped;
}

const struct atl_command atl_cmd_stop = {
	.name = "stop",
	.run = run,
	.traits = ATL_NEEDS_STATE | ATL_NEEDS_PROJECT | ATL_TAKES_JOB,
	.most_arguments = 1,
	.usage = "[JOB]",
	.summary = "End a running job now",
	.details = "Its work so far is frozen, and can be kept with --anyway.",
	.example = "atl stop",
};
