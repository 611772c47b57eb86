#include <inttypes.h>

#include "asks.h"

bool atl_answer_named(struct atl_answer *out, struct atl_job *job, struct atl_cli *cli, bool yes)
{
	atl_autofree char *id = NULL;

	if (!atl_pick_ask(&id, job, &cli->details, &cli->store, cli->project.path ? &cli->project : NULL,
			  atl_argument(cli), &cli->err))
		return false;
	bool answered = atl_answer(out, &cli->store, job, id, yes, &cli->err);

	if (out->ask)
		atl_json_put_copy(cli->result, "ask", out->ask);
	return answered;
}

/* A change that the job has made needs only to be checked. One that it was refused is still to be made. */
static void advise_frozen(struct atl_cli *cli, const struct atl_job *job, const struct atl_answer *answer)
{
	ATL_AUTO(atl_change) change = { 0 };
	atl_autofree char *path = atl_json_path(answer->ask, "what");
	const char *id = job->id.text;
	const struct atl_delta *freed = NULL, *held = NULL;
	struct atl_error ignored;

	if (job->state == ATL_KEPT || job->state == ATL_DROPPED) {
		atl_say(cli, ATL_PLAIN, "Job %s was %s. `atl run %s` runs the task with it.", id,
			atl_job_state_name(job->state), answer->task.id);
		return;
	}
	if (atl_streq(atl_json_text(answer->ask, "kind"), "change"))
		atl_job_change(&change, &cli->store, job, &ignored);
	if (atl_ends_with(path, "/"))
		path[strlen(path) - 1] = '\0';
	atl_each (delta, &change.deltas)
		if (atl_path_below(delta->path, path) && atl_delta_is_listed(delta))
			*(delta->outside ? &held : &freed) = delta;
	if (held)
		atl_say(cli, ATL_YELLOW, "The change to %s is still held: %s.", held->path, held->outside);
	else if (!freed)
		atl_say(cli, ATL_PLAIN, "Next: `atl resume %s` lets the job go on with it.", id);
	else if (atl_task_has_checks(&answer->task))
		atl_say(cli, ATL_PLAIN, "That change is now within the task. Next: `atl check %s`.", id);
	else
		atl_say(cli, ATL_PLAIN, "That change is now within the task. Next: `atl diff %s`.", id);
}

static void advise(struct atl_cli *cli, const struct atl_job *job, const struct atl_answer *answer)
{
	const char *id = job->id.text;

	switch (answer->reach) {
	case ATL_REACH_FROZEN:
		advise_frozen(cli, job, answer);
		break;
	case ATL_REACH_NOW:
		atl_say(cli, ATL_PLAIN, "Job %s has it now.", id);
		break;
	case ATL_REACH_OWN_FILE:
		atl_say(cli, ATL_YELLOW, "Job %s has made its own there, which stays.", id);
		break;
	case ATL_REACH_KEEP:
		atl_say(cli, ATL_PLAIN, "Job %s may change it now.", id);
		break;
	case ATL_REACH_ON_RESUME:
		if (answer->problem)
			atl_say(cli, ATL_YELLOW, "It could not be added to the copy of job %s.", id);
		else
			atl_say(cli, ATL_YELLOW,
				"A fence that stands cannot open that. Once the job has ended, `atl resume %s` goes on "
				"with it.",
				id);
		break;
	case ATL_REACH_UNHEARD:
		atl_say(cli, ATL_YELLOW,
			"Job %s has not got it yet. It will when it goes on, if it is suspended, and else when it "
			"ends.",
			id);
		break;
	}
	if (answer->problem)
		atl_tell(&cli->observer, ATL_EVENT_WARNING, "%s", answer->problem);
}

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_job) job = { 0 };
	ATL_AUTO(atl_answer) answer = { 0 };

	if (!atl_answer_named(&answer, &job, cli, true))
		return false;
	const char *kind = atl_json_text(answer.ask, "kind"), *what = atl_json_text(answer.ask, "what");
	atl_autofree char *subject = atl_ask_subject(kind, what);

	atl_json_put(cli->result, "task", atl_task_json(&cli->store, &answer.task));
	atl_json_put_text(cli->result, "reach", atl_reach_name(answer.reach));
	atl_say(cli, ATL_BOLD, "Granted: %s%s", subject, atl_ends_with(what, "/") ? ", the whole folder" : "");
	atl_say(cli, ATL_PLAIN, "Task %s is now version %" PRId64 ", fingerprint %.16s.", answer.task.id,
		answer.task.version, answer.task.fingerprint);
	if (!atl_ask_kind_is_path(kind))
		atl_say(cli, ATL_YELLOW, "What the job sends or does there cannot be undone.");
	advise(cli, &job, &answer);
	return true;
}

static const struct atl_option options[] = {
	{ .name = "--always" },
	{ 0 },
};

const struct atl_command atl_cmd_yes = {
	.name = "yes",
	.run = run,
	.traits = ATL_NEEDS_STATE | ATL_NEEDS_PROJECT | ATL_TAKES_JOB,
	.least_arguments = 1,
	.most_arguments = 1,
	.usage = "ASK",
	.summary = "Grant an ask, in the task's next version",
	.details = "ASK is an id from `atl asks`, or its beginning.\n"
		   "A running job gets a file of the project, or a host, at once.",
	.example = "atl yes 3fa9",
	.options = options,
};
