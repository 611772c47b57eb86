/* Asks an agent's program for its version. Whatever it prints is a stranger's text. */
#include <unistd.h>

#include "private.h"

/* One of them first unpacks a few hundred megabytes. */
enum { PROBE_SECONDS = 60, MOST_OUTPUT = 4096, LONGEST_VERSION = 60 };

/* Gives the last news. A program that goes on printing finds the pipe closed. */
static struct atl_news hear_out(char output[static MOST_OUTPUT], const struct atl_fenced *fenced, int *from)
{
	for (size_t len = 0;;) {
		struct pollfd watched[] = { { *from, POLLIN, 0 }, { fenced->control, POLLIN, 0 } };

		if (poll(watched, ATL_COUNT(watched), -1) <= 0)
			continue;
		if (watched[0].revents) {
			ssize_t got = read(*from, output + len, MOST_OUTPUT - 1 - len);

			len += got > 0 ? (size_t)got : 0;
			if (got <= 0)
				atl_close(from);
			continue;
		}
		struct atl_news news = atl_fence_hear(fenced);

		if (news.kind != ATL_NEWS_PAUSED && news.kind != ATL_NEWS_NO_COMMAND)
			return news;
	}
}

static bool run(char output[static MOST_OUTPUT], const struct atl_errand *e, struct atl_error *err)
{
	ATL_AUTO(atl_fenced) fenced = ATL_FENCED_INIT;
	atl_autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int ends[2];

	if (null < 0 || atl_os_pipe(ends) < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot make a pipe");
	atl_autoclose int from = ends[0], to = ends[1];

	if (!atl_fence_spawn(&fenced, &e->plan, &(struct atl_streams){ .fds = { null, to, null } }, e->marker, err))
		return false;
	atl_close(&to);
	atl_fence_start(&fenced);
	struct atl_news news = hear_out(output, &fenced, &from);

	if (news.kind != ATL_NEWS_ENDED)
		return atl_fail(err, ATL_E_NOT_READY, "it did not end within its limits");
	return !news.value || atl_fail(err, ATL_E_NOT_READY, "it exits with %d", news.value);
}

/* The first line, short, and in plain ASCII. */
static const char *tame(char *output)
{
	char *line = atl_trim(output);

	line[ATL_MIN(strcspn(line, "\r\n"), LONGEST_VERSION)] = '\0';
	for (char *c = line; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	return line;
}

bool atl_probe_version(struct atl_pin *pin, const struct atl_agent *agent, const struct atl_store *store,
		       const struct atl_setting *setting, struct atl_error *err)
{
	ATL_AUTO(atl_errand) e = ATL_ERRAND_INIT(store);
	char output[MOST_OUTPUT] = "";

	if (pin->version)
		return true;
	e.task.seconds = PROBE_SECONDS;
	if (!atl_pin_hold(pin, store, err) || !atl_errand_prepare(&e, setting, pin, err))
		return false;
	atl_json_list(&e.plan.argv, agent->profile, "version");
	if (e.plan.argv.len == 1)
		atl_list_add(&e.plan.argv, "--version");
	if (run(output, &e, err) && (*atl_trim(output) || atl_fail(err, ATL_E_NOT_READY, "it prints nothing")))
		return atl_pin_note_version(pin, tame(output), store, err);
	if (err->code == ATL_E_NOT_READY)
		atl_error_set_next(err, "See why with `atl run -- %s %s`, or install it again.",
				   atl_path_base(pin->found), e.plan.argv.at[1]);
	return atl_while(err, "cannot get the version of %s inside a fence", agent->name);
}
