#include <unistd.h>

#include "atl/agent/login.h"
#include "cli.h"

static bool forget(struct atl_cli *cli, const char *agent)
{
	bool had;

	if (cli->rest.len || atl_value(cli, "--fence"))
		return atl_usage(cli, "--forget runs nothing, so it takes no --fence and no words after --");
	if (!atl_login_forget(&had, &cli->store, agent, &cli->err))
		return false;
	atl_json_put_bool(cli->result, "forgotten", had);
	atl_say(cli, ATL_PLAIN,
		had ? "Forgot the login of %s. Its tokens stay valid until you revoke them with the provider."
		    : "atl has no login for %s.",
		agent);
	return true;
}

static bool run(struct atl_cli *cli)
{
	ATL_AUTO(atl_agent) agent = { 0 };
	const struct atl_setting setting = atl_setting_here(cli);

	if (!atl_agent_load(&agent, &cli->store, atl_argument(cli), &cli->err))
		return false;
	atl_json_put_text(cli->result, "agent", agent.name);
	if (atl_flag(cli, "--forget"))
		return forget(cli, agent.name);
	if (atl_json_bool(atl_json_get(agent.profile, "login"), "asks") && !isatty(STDIN_FILENO)) {
		atl_usage(cli, "signing in to %s takes an answer from you, and there is no terminal", agent.name);
		return atl_next(&cli->err, "Run this at a terminal. In a script, use an API key.");
	}
	if (!atl_sign_in(&agent, &cli->rest, cli->json ? STDERR_FILENO : STDOUT_FILENO, &cli->store, &setting,
			 &cli->err))
		return false;
	const char *variable = atl_agent_key_variable(&agent);

	atl_say(cli, ATL_BOLD, "%s is signed in, for all projects. Its jobs can read this login.", agent.name);
	if (variable)
		atl_tell(&cli->observer, ATL_EVENT_NOTE, "while %s is set, jobs use that instead", variable);
	return true;
}

static const struct atl_option options[] = {
	{ "--forget", NULL, "Remove the login that atl keeps", true },
	{ "--fence", "TIER", "Demand this tier; `atl doctor` lists them", false },
	{ 0 },
};

const struct atl_command atl_cmd_login = {
	.name = "login",
	.run = run,
	.traits = ATL_NEEDS_STATE | ATL_TAKES_REST,
	.least_arguments = 1,
	.most_arguments = 1,
	.usage = "AGENT [--forget] [-- ARGUMENT...]",
	.summary = "Sign an agent in with your subscription, once for all projects",
	.details = "The agent's own login command runs in a fence that reaches only its provider.\n"
		   "Words after -- are added to that command.",
	.example = "atl login claude",
	.options = options,
};
