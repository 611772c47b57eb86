#include "atl/task/asks.h"
#include "job_text.h"

static size_t count_missed(const struct atl_store *store, const struct atl_job *job, const struct atl_task *task)
{
	ATL_AUTO(atl_change) change = { 0 };
	struct atl_error ignored;

	if (job->state == ATL_RUNNING || (job->state == ATL_EMPTY && !atl_task_has_checks(task)) ||
	    !atl_job_change(&change, store, job, &ignored))
		return 0;
	atl_autojson *checks = atl_job_checks(store, job, task, &change);
	struct atl_score score = atl_checks_score(checks);

	return score.missed + !score.in_scope;
}

static size_t count_open_asks(const struct atl_store *store, const struct atl_job *job)
{
	atl_autojson *asks = NULL;
	struct atl_error ignored;
	size_t open = 0;

	atl_asks_of(&asks, store, job, &ignored);
	atl_json_each (ask, asks)
		open += atl_streq(atl_json_text(ask, "state"), "open");
	return open;
}

/* What wants attention comes before the title, which is what a narrow terminal cuts. */
static void print_job(struct atl_cli *cli, const struct atl_job *job)
{
	ATL_AUTO(atl_task) task = { 0 };
	struct atl_error ignored;
	bool loaded = atl_task_load(&task, &cli->store, job->fingerprint, &ignored);
	bool settled = job->state == ATL_KEPT || job->state == ATL_DROPPED;
	size_t missed = settled || !loaded ? 0 : count_missed(&cli->store, job, &task);
	size_t asks = settled ? 0 : count_open_asks(&cli->store, job);
	enum atl_style style = job->state == ATL_WAITING || job->state == ATL_RUNNING ? ATL_BOLD : ATL_PLAIN;
	atl_autofree char *columns = atl_job_columns(job);
	atl_autofree char *title = loaded ? atl_short_title(&task) : atl_strdup("?");

	atl_put(cli, style, "%s", columns);
	if (missed)
		atl_put(cli, ATL_RED, "%zu missed%s", missed, asks ? ", " : "  ");
	if (asks)
		atl_put(cli, ATL_YELLOW, "%zu ask%s  ", asks, atl_plural(asks));
	atl_put(cli, ATL_PLAIN, "%s", title);
	atl_end_clipped_line(cli);
}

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
		atl_autofree char *pretty = atl_path_pretty(job->project.path);

		if (all && !atl_streq(project, job->project.path))
			atl_say(cli, ATL_CYAN, "%s", pretty);
		project = job->project.path;
		print_job(cli, job);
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
