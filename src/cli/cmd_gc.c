#include "cli.h"

static bool run(struct atl_cli *cli)
{
	enum { MOST_DAYS = 36500 };
	const char *typed = atl_value(cli, "--older-than");
	uint64_t days = ATL_GC_DAYS;
	struct atl_gc_result result;

	if (typed && (!atl_parse_number(&days, typed, 10) || days > MOST_DAYS))
		return atl_usage(cli, "--older-than takes a whole number of days, not \"%s\"", typed);
	if (!atl_gc(&result, &cli->store, &(struct atl_gc_request){ .thorough = true, .days = (int64_t)days },
		    &cli->err))
		return false;
	atl_json_put_int(cli->result, "freed_bytes", (int64_t)result.freed);
	atl_json_put_int(cli->result, "pruned_jobs", (int64_t)result.pruned);
	atl_json_put_int(cli->result, "unkept_jobs", (int64_t)result.unkept);
	atl_json_put_int(cli->result, "busy_projects", (int64_t)result.busy);
	atl_say(cli, ATL_BOLD, "Freed %s.", atl_size_text(result.freed).text);
	if (result.pruned)
		atl_say(cli, ATL_PLAIN, "Removed the content of %zu old job%s.", result.pruned,
			atl_plural(result.pruned));
	if (result.unkept)
		atl_say(cli, ATL_PLAIN, "Left alone: %zu job%s with unkept work. See `atl jobs --all`.", result.unkept,
			atl_plural(result.unkept));
	if (result.busy)
		atl_say(cli, ATL_PLAIN, "Left alone: %zu project%s with a job under way.", result.busy,
			atl_plural(result.busy));
	return true;
}

static const struct atl_option options[] = {
	{ "--older-than", "DAYS", "When a settled job loses its content; 30 by default", false },
	{ 0 },
};

const struct atl_command atl_cmd_gc = {
	.name = "gc",
	.run = run,
	.traits = ATL_NEEDS_STATE,
	.usage = "[--older-than DAYS]",
	.summary = "Free space, in all projects",
	.details = "It removes kept copies, caches, atl's copies of agents, and the content of old\n"
		   "kept or empty jobs.\n"
		   "It never touches a waiting job, locked tasks or the ledger.",
	.example = "atl gc --older-than 7",
	.options = options,
};
