#include <signal.h>
#include <unistd.h>

#include "atl/agent/hook.h"
#include "cli.h"

/* Some agents run the step after any other ending. All of them stop it on this code, given a reason on stderr. */
enum { EXIT_BLOCK = 2 };
enum { USUAL_WAIT = 10, LONGEST_WAIT = 3600 };

static void give_up(int number)
{
	static const char late[] = "atl: the step is blocked, since it could not be judged in time. Try it again.\n";
	static const char ended[] = "atl: the step is blocked, since its hook was ended. Try it again.\n";
	ssize_t written = number == SIGALRM ? write(STDERR_FILENO, late, sizeof(late) - 1)
					    : write(STDERR_FILENO, ended, sizeof(ended) - 1);

	(void)written;
	_exit(EXIT_BLOCK);
}

static void block_on_signals(unsigned seconds)
{
	static const int numbers[] = { SIGALRM, SIGTERM, SIGHUP, SIGINT, SIGABRT, SIGBUS, SIGSEGV };
	sigset_t none;

	for (size_t i = 0; i < ATL_COUNT(numbers); i++)
		signal(numbers[i], give_up);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	alarm(seconds);
}

static bool list(struct atl_cli *cli)
{
	ATL_AUTO(atl_list) names = { 0 };

	if (cli->arguments.len || atl_value(cli, "--wait"))
		return atl_usage(cli, "--list takes nothing else");
	atl_hook_dialects(&names);
	atl_json_put_list(cli->result, "dialects", &names);
	atl_each (name, &names)
		atl_say(cli, ATL_PLAIN, "%s", *name);
	return true;
}

/* Not by way of atl_put_exact: silence allows the step, so -q must not swallow this. */
static bool reply(struct atl_cli *cli, const cJSON *dialect, const char *reason)
{
	ATL_AUTO(atl_buf) text = { 0 };

	if (cli->json) {
		atl_json_put_text(cli->result, "decision", reason ? "deny" : "allow");
		return !reason || atl_fail(&cli->err, ATL_E_INPUT, "%s", reason);
	}
	atl_hook_reply(&text, dialect, reason);
	return (fputs(atl_buf_text(&text), stdout) >= 0 && fflush(stdout) == 0) ||
	       atl_fail_errno(&cli->err, ATL_E_IO, "cannot write the reply");
}

static bool judge(struct atl_cli *cli, int patience_ms)
{
	ATL_AUTO(atl_buf) input = { 0 };
	atl_autojson *dialect = NULL, *request = NULL, *answer = NULL;
	struct atl_error *err = &cli->err;
	const char *reason;

	if (!atl_hook_dialect(&dialect, atl_argument(cli), err))
		return false;
	if (isatty(STDIN_FILENO))
		return atl_usage(cli, "an agent runs this, and describes its step on standard input");
	return atl_read_fd(&input, STDIN_FILENO, ATL_HOOK_MOST_INPUT, "the step", err) &&
	       atl_hook_request(&request, dialect, &input, err) &&
	       atl_channel_call(&answer, request, patience_ms, err) && atl_hook_verdict(&reason, answer, err) &&
	       reply(cli, dialect, reason);
}

static bool run(struct atl_cli *cli)
{
	const char *wait = atl_value(cli, "--wait");
	uint64_t seconds = USUAL_WAIT;

	if (atl_flag(cli, "--list"))
		return list(cli);
	if (!cli->arguments.len)
		return atl_usage(cli, "no dialect was given");
	if (wait && (!atl_parse_number(&seconds, wait, 10) || !seconds || seconds > LONGEST_WAIT))
		return atl_usage(cli, "--wait takes whole seconds, from 1 to %d", LONGEST_WAIT);
	block_on_signals((unsigned)seconds);
	if (judge(cli, (int)seconds * 1000))
		return true;
	if (!cli->err.next[0])
		atl_error_set_next(&cli->err, "The step was not run. If this goes on, say so in your output.");
	/* Whatever went wrong has to leave with EXIT_BLOCK, which is the code of bad input. */
	if (atl_code_exit(cli->err.code) != EXIT_BLOCK)
		cli->err.code = ATL_E_INPUT;
	clearerr(stdout);
	return false;
}

static const struct atl_option options[] = {
	{ "--wait", "SECONDS", "Block the step after this long; default 10", false },
	{ "--list", NULL, "List the dialects instead", false },
	{ 0 },
};

const struct atl_command atl_cmd_hook = {
	.name = "hook",
	.run = run,
	.most_arguments = 1,
	.usage = "DIALECT",
	.summary = "Inside a job: tell an agent why a step would fail",
	.details = "An agent runs it before each step, with that step as JSON on standard input.\n"
		   "If it cannot judge the step, it blocks it, with exit code 2.",
	.example = "atl hook claude < step.json",
	.options = options,
};
