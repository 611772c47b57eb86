#include <errno.h>
#include <unistd.h>

#include "cli.h"

enum { LINES_SHOWN = 20 };

static bool find_task(struct atl_task *out, struct atl_cli *cli)
{
	const char *file;
	bool fresh;

	if (!atl_argument(cli) && !cli->rest.len && !atl_value(cli, "--agent")) {
		atl_usage(cli, "there is nothing to run");
		return atl_next(&cli->err, "Put the command after --, as in `atl run -- make`.");
	}
	if (!atl_find_task(out, &file, cli))
		return false;
	return out->id || atl_lock_from_options(out, &fresh, cli, file) ||
	       (file && cli->err.code == ATL_E_INPUT && access(file, X_OK) == 0 && !atl_ends_with(file, "json") &&
		atl_next(&cli->err, "To run it as a program: atl run -- %s", file));
}

static void explain_no_command(struct atl_cli *cli, const char *program, int errnum)
{
	if (errnum == ENOENT)
		atl_tell(&cli->observer, ATL_EVENT_WARNING,
			 "cannot run %s: it, or its interpreter, is not found inside the job. If it lies outside the "
			 "project and the system's folders, --mount its folder",
			 program);
	else
		atl_tell(&cli->observer, ATL_EVENT_WARNING, "cannot run %s: %s", program, strerror(errnum));
}

static bool summarise(struct atl_cli *cli, const struct atl_job *job)
{
	ATL_AUTO(atl_change) change = { 0 };
	atl_autofree char *outcome = atl_outcome_text(job);

	if (!atl_speaks(cli))
		return true;
	if (!atl_job_change(&change, &cli->store, job, &cli->err))
		return false;
	struct atl_tally tally = atl_change_tally(&change);

	atl_say(cli, job->outcome == ATL_SUCCEEDED ? ATL_BOLD : ATL_RED, "job %s %s after %.1f s, with %zu change%s",
		job->id.text, outcome, (double)job->elapsed_ms / 1000, tally.listed, atl_plural(tally.listed));
	atl_print_change(cli, &change, LINES_SHOWN);
	atl_print_services(cli, job);
	if (tally.listed > tally.held)
		atl_say(cli, ATL_PLAIN, "next: `atl diff`, then `atl keep%s%s` or `atl drop`",
			tally.held ? " --skip-held" : "", job->outcome == ATL_SUCCEEDED ? "" : " --anyway REASON");
	else if (tally.held)
		atl_say(cli, ATL_PLAIN, "next: every change is held; see `atl diff` and `atl keep --help`");
	else if (tally.ignored)
		atl_say(cli, ATL_DIM, "`atl keep --ignored` would bring in the build output");
	return true;
}

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_task) task = { 0 };
	ATL_AUTO(atl_job) job = { 0 };
	struct atl_ending ending;
	const struct atl_run_request request = { &cli->project, &task, atl_value(cli, "--fence"),
						 cli->json ? STDERR_FILENO : STDOUT_FILENO, ATL_OBSERVE_ALL };

	if (!find_task(&task, cli))
		return false;
	bool frozen = atl_run(&job, &ending, &cli->store, &request, &cli->err);

	if (job.task_id)
		atl_report_job(cli, &job);
	if (!frozen)
		return false;
	if (ending.exec_errno)
		explain_no_command(cli, task.lists[ATL_COMMAND].len ? task.lists[ATL_COMMAND].at[0] : task.agent,
				   ending.exec_errno);
	if (!summarise(cli, &job))
		return false;
	if (ending.output_errno)
		return atl_fail(&cli->err, ATL_E_IO, "some of the job's output was lost: %s",
				strerror(ending.output_errno));
	if (job.outcome == ATL_SUCCEEDED)
		return true;
	atl_autofree char *outcome = atl_outcome_text(&job);

	cli->exit = ending.limit				   ? ATL_EXIT_BUDGET
		    : ending.signal				   ? 128 + ending.signal
		    : job.failure && (!job.exit || job.exit > 128) ? ATL_EXIT_NO
		    : job.exit < 0				   ? ATL_EXIT_FAILED
								   : job.exit;
	return atl_fail(&cli->err, ending.limit ? ATL_E_BUDGET : ATL_E_JOB_FAILED, "job %s %s", job.id.text, outcome);
}

static const struct atl_option options[] = {
	ATL_TASK_OPTIONS,
	{ "--fence", "TIER", "Demand this tier; `atl doctor` lists them", false },
	{ .name = "--keep" },
	{ .name = "--name" },
	{ .name = "--record" },
	{ .name = "--set" },
	{ 0 },
};

const struct atl_command atl_cmd_run = {
	.name = "run",
	.run = run,
	.traits = ATL_NEEDS_STATE | ATL_NEEDS_PROJECT | ATL_TAKES_REST | ATL_WRAPS_JOB,
	.most_arguments = 1,
	.usage = "[OPTIONS] (-- COMMAND... | TASK | --agent NAME GOAL)",
	.summary = "Run a command on a copy of the project, inside the fence",
	.details = "TASK is a task file, to which options add, or the id of a locked task.\n"
		   "Patterns are gitignore patterns, and may be given more than once.\n"
		   "The exit code is the command's; 124 past a limit; 125 if it never started.",
	.example = "atl run --hide secrets/ -- sh -c 'make && echo done > notes.txt'",
	.options = options,
};
