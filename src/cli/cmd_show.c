#include <inttypes.h>

#include "cli.h"

static void print_field(struct atl_cli *cli, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	atl_put(cli, ATL_DIM, "%-10s ", label);
	atl_put(cli, ATL_PLAIN, "%s", text);
	atl_end_line(cli);
}

static void print_names(struct atl_cli *cli, const char *label, const cJSON *copy, const char *key)
{
	ATL_AUTO(atl_list) names = { 0 };
	atl_autofree char *count_key = atl_format("%s_count", key);

	atl_json_list(&names, copy, key);
	if (atl_json_int(copy, count_key) > (int64_t)names.len)
		atl_list_take(&names,
			      atl_format("and %" PRId64 " more", atl_json_int(copy, count_key) - (int64_t)names.len));
	atl_autofree char *all = atl_list_brief(&names, names.len);

	print_field(cli, label, all);
}

static void print_task(struct atl_cli *cli, const struct atl_task *task)
{
	atl_autofree char *command = atl_shell_line(&task->lists[ATL_COMMAND]);
	atl_autofree char *id =
		atl_format("%s v%" PRId64 ", fingerprint %.16s", task->id, task->version, task->fingerprint);

	print_field(cli, "Goal", task->goal);
	print_field(cli, "Client", task->client);
	print_field(cli, "Agent", task->agent);
	print_field(cli, "Command", command);
	print_field(cli, "Task", id);
}

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_job) job = { 0 };
	ATL_AUTO(atl_task) task = { 0 };
	ATL_AUTO(atl_change) change = { 0 };

	if (!atl_choose_job(&job, cli, ATL_TO_LOOK))
		return false;
	atl_report_job(cli, &job);
	if (!atl_task_load(&task, &cli->store, job.fingerprint, &cli->err) ||
	    (job.state != ATL_RUNNING && !atl_job_change(&change, &cli->store, &job, &cli->err)))
		return false;
	atl_autofree char *outcome = atl_outcome_text(&job);
	atl_autofree char *project = atl_path_pretty(job.project.path);

	atl_say(cli, ATL_BOLD, "Job %s is %s", job.id.text, atl_job_state_name(job.state));
	print_field(cli, "Outcome", job.state == ATL_RUNNING ? NULL : outcome);
	print_field(cli, "Project", project);
	print_field(cli, "Started", job.started);
	print_task(cli, &task);
	print_field(cli, "Fence", atl_json_text(job.fence, "tier"));
	print_field(cli, "Copy", atl_json_text(job.copy, "method"));
	print_names(cli, "Hidden", job.copy, "hidden");
	print_names(cli, "Not copied", job.copy, "unreadable");
	print_field(cli, "Digest", job.digest);
	if (atl_flag(cli, "--limits"))
		atl_print_limits(cli, atl_json_get(job.fence, "limits"));
	if (change.deltas.len || change.left_out.len)
		atl_end_line(cli);
	atl_print_change(cli, &change, SIZE_MAX);
	atl_print_services(cli, &job);
	return true;
}

static const struct atl_option options[] = {
	{ "--limits", NULL, "Also list what held each limit", true },
	{ 0 },
};

const struct atl_command atl_cmd_show = {
	.name = "show",
	.run = run,
	.traits = ATL_NEEDS_STATE | ATL_NEEDS_PROJECT | ATL_TAKES_JOB,
	.most_arguments = 1,
	.usage = "[JOB]",
	.summary = "Sum up a job: its task, outcome and changes",
	.details = "JOB is an id or its beginning. Left out, it is the project's newest job.",
	.example = "atl show 3fa9",
	.options = options,
};
