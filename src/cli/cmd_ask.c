#include "atl/task/hosts.h"
#include "cli.h"

enum { PATIENCE_MS = 30000, MOST_WHY_SENT = 2000, MOST_LINKS = 32 };

static const struct {
	const char *result;
	bool ok;
	const char *text;
} results[] = {
	{ "noted", true, "noted for the owner. Go on without it for now." },
	{ "allowed", true, "already allowed." },
	{ "granted", true, "granted, but it takes effect only when the job is resumed." },
	{ "declined", false, "declined by the owner" },
	{ "full", false, "only counted, since this job has too many open asks" },
	{ "barred", false, "cannot be granted" },
};

/* Links are followed as the job sees them, which is what its own use of the path would do. */
static bool put_path(cJSON *request, struct atl_cli *cli, const char *typed)
{
	const char *home = getenv("HOME"), *rest = home ? atl_path_below(typed, "~") : NULL;
	atl_autofree char *here = rest || typed[0] == '/' ? atl_strdup(rest ? home : "") : atl_path_resolve(".");

	if (!here)
		return atl_fail_errno(&cli->err, ATL_E_INPUT, "cannot find the current folder");
	if (!*typed || strlen(typed) > ATL_MAX_PATH)
		return atl_usage(cli, *typed ? "that path is too long" : "the path is empty");
	atl_autofree char *whole = atl_path_join(here, rest ? rest : typed);
	atl_autofree char *real = atl_path_real(whole);

	/* A link to something hidden leads nowhere here, and it is its target that the job wants. */
	for (int links = 0; links < MOST_LINKS; links++) {
		atl_autofree char *target = atl_path_link_target(real);

		if (!target)
			break;
		atl_replace(&real, atl_path_real(target));
	}
	atl_json_put_path(request, "what", real);
	atl_json_put_path(request, "typed", whole);
	atl_json_put_bool(request, "present", atl_exists(AT_FDCWD, real));
	return true;
}

/* Of a URL, only the host and port leave the job. */
static bool put_host(cJSON *request, struct atl_cli *cli, const char *typed)
{
	ATL_AUTO(atl_url) url = { 0 };
	const char *flaw = strstr(typed, "://") ? atl_url_parse(&url, typed) : atl_host_parse(&url.host, typed);

	if (flaw || url.host.wildcard) {
		atl_error_set(&cli->err, ATL_E_INPUT, "that is not one host: %s", flaw ? flaw : "it is a wildcard");
		return atl_next(&cli->err, "Ask for one at a time, as in example.org or example.org:8443.");
	}
	atl_autofree char *host = atl_host_text(&url.host);

	atl_json_put_text(request, "what", host);
	return true;
}

static bool put_subject(cJSON *request, struct atl_cli *cli, const char *kind, const char *what)
{
	uint64_t port;

	atl_json_put_text(request, "kind", kind);
	if (atl_streq(kind, "read") || atl_streq(kind, "change"))
		return put_path(request, cli, what);
	if (atl_streq(kind, "host"))
		return put_host(request, cli, what);
	if (!atl_streq(kind, "port"))
		return atl_usage(cli, "\"%s\" is no kind of ask: there are read, change, host and port", kind);
	atl_json_put_text(request, "what", what);
	return (atl_parse_number(&port, what, 10) && port && port <= UINT16_MAX) ||
	       atl_usage(cli, "\"%s\" is not a port from 1 to 65535", what);
}

static bool report(struct atl_cli *cli, const cJSON *reply)
{
	const char *result = atl_json_text(reply, "result"), *reason = atl_json_text(reply, "reason");
	const char *kind = cli->arguments.at[0], *what = cli->arguments.at[1];

	for (size_t i = 0; i < ATL_COUNT(results); i++) {
		if (!atl_streq(results[i].result, result))
			continue;
		atl_json_put_text(cli->result, "result", result);
		if (results[i].ok) {
			atl_say(cli, ATL_PLAIN, "%s %s: %s", kind, what, results[i].text);
			return true;
		}
		atl_error_set(&cli->err, ATL_E_ASK, "%s %s: %s%s%s", kind, what, results[i].text, *reason ? ": " : "",
			      reason);
		return atl_next(&cli->err, "Go on without it, and say so in your output. Do not work around it.");
	}
	atl_error_set(&cli->err, ATL_E_INPUT, "the ask was not taken: %s", atl_json_text(reply, "error"));
	return atl_next(&cli->err, "Say in your output what you need.");
}

static bool run(struct atl_cli *cli)
{
	atl_autojson *request = atl_json_object(), *reply = NULL;
	const char *why = atl_value(cli, "--why"), *job = getenv("ATL_JOB");
	atl_autofree char *short_why = why ? atl_strndup(why, ATL_MIN(strlen(why), (size_t)MOST_WHY_SENT)) : NULL;

	if (!job || !*job) {
		atl_error_set(&cli->err, ATL_E_USAGE, "`atl ask` works only inside a job");
		return atl_next(&cli->err, "To see what jobs have asked for, run `atl asks`.");
	}
	atl_json_put_text(request, "request", "ask");
	atl_json_put_text(request, "why", short_why);
	return put_subject(request, cli, cli->arguments.at[0], cli->arguments.at[1]) &&
	       atl_channel_call(&reply, request, PATIENCE_MS, &cli->err) && report(cli, reply);
}

static const struct atl_option options[] = {
	{ "--why", "TEXT", "What it is needed for, in a sentence", false },
	{ 0 },
};

const struct atl_command atl_cmd_ask = {
	.name = "ask",
	.run = run,
	.least_arguments = 2,
	.most_arguments = 2,
	.usage = "KIND WHAT [--why TEXT]",
	.summary = "Inside a job: ask its owner for a path, host or port",
	.details = "KIND is read, change, host or port. It does not wait for the answer;\n"
		   "asking again tells you whether there is one.",
	.example = "atl ask read .env --why 'the tests need DATABASE_URL'",
	.options = options,
};
