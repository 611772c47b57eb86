#include "cli.h"

static bool forget(struct atl_cli *cli, const char *agent)
{
	bool had;

	if (atl_value(cli, "--program"))
		return atl_usage(cli, "--forget takes no --program");
	if (!atl_pin_forget(&had, agent, &cli->store, &cli->err))
		return false;
	atl_json_put_bool(cli->result, "forgotten", had);
	atl_say(cli, ATL_PLAIN, had ? "Unpinned %s. Its next use pins whatever is installed." : "%s was not pinned.",
		agent);
	return true;
}

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_agent) agent = { 0 };
	ATL_AUTO(atl_pin) pin = { 0 };
	const struct atl_setting setting = atl_setting_here(cli);

	if (!atl_agent_load(&agent, &cli->store, atl_argument(cli), &cli->err))
		return false;
	atl_json_put_text(cli->result, "agent", agent.name);
	if (atl_flag(cli, "--forget"))
		return forget(cli, agent.name);
	if (!atl_pin_look(&pin, &agent, atl_value(cli, "--program"), &cli->store, setting.project, &cli->err))
		return false;
	const struct atl_hex before = pin.accepted;
	bool fresh = pin.state != ATL_PINNED;
	atl_autofree char *path = atl_path_pretty(pin.root);

	if (!atl_pin_accept(&pin, "command", &cli->store, &cli->err))
		return false;
	atl_json_put_path(cli->result, "files", pin.root);
	atl_json_put_text(cli->result, "sha256", pin.sha256.text);
	atl_json_put_text(cli->result, "previous", before.text[0] ? before.text : NULL);
	atl_say(cli, ATL_BOLD, fresh ? "Pinned %s: %s" : "%s is pinned already: %s", agent.name, path);
	atl_say(cli, ATL_PLAIN, "  is  %s", pin.sha256.text);
	if (fresh && before.text[0])
		atl_say(cli, ATL_DIM, "  was %s", before.text);
	return true;
}

static const struct atl_option options[] = {
	{ "--program", "PATH", "This program, instead of the one on PATH", false },
	{ "--forget", NULL, "Remove the pin, and atl's copy of the program", true },
	{ 0 },
};

const struct atl_command atl_cmd_pin = {
	.name = "pin",
	.run = run,
	.traits = ATL_NEEDS_STATE,
	.least_arguments = 1,
	.most_arguments = 1,
	.usage = "AGENT [--program PATH | --forget]",
	.summary = "Accept an agent's program as it is now, as after an update",
	.details = "An agent is pinned by its hash at first use, and refused once it has changed.",
	.example = "atl pin claude",
	.options = options,
};
