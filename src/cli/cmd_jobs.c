#include "cli.h"

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_jobs) jobs = { 0 };
	bool all = atl_flag(cli, "--all");
	const char *project = NULL;

	if (!atl_jobs_list(&jobs, &cli->store, all ? NULL : &cli->project, "", &cli->err))
		return false;
	cJSON *listed = atl_json_put(cli->result, "jobs", atl_json_array());

	if (!jobs.len)
		atl_say(cli, ATL_PLAIN, "No jobs yet. Start one with `atl run -- COMMAND`.");
	atl_each (job, &jobs) {
		if (cli->json) {
			atl_json_put(listed, NULL, atl_job_json(&cli->store, job, NULL));
			continue;
		}
		atl_autofree char *line = atl_job_line(&cli->store, job);
		atl_autofree char *pretty = atl_path_pretty(job->project.path);

		if (all && !atl_streq(project, job->project.path))
			atl_say(cli, ATL_CYAN, "%s", pretty);
		project = job->project.path;
		atl_say(cli, job->state == ATL_WAITING || job->state == ATL_RUNNING ? ATL_BOLD : ATL_PLAIN, "%s", line);
	}
	return true;
}

static const struct atl_option options[] = {
	{ "--all", NULL, "Of every project", true },
	{ 0 },
};

const struct atl_command atl_cmd_jobs = {
	.name = "jobs",
	.run = run,
	.traits = ATL_NEEDS_STATE | ATL_NEEDS_PROJECT,
	.usage = "[--all]",
	.summary = "List the project's jobs, oldest first",
	.example = "atl jobs --all",
	.options = options,
};
