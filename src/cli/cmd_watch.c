#include <signal.h>
#include <unistd.h>

#include "atl/flow/watch.h"
#include "display.h"

enum { LOOK_EVERY_MS = 200, START_EVERY_MS = 50, HEAD_START_MS = 200 };

struct watcher {
	struct atl_cli *cli;
	struct atl_watch watch;
	struct atl_display display;
	struct atl_told told;
	int signals;
	bool draws; /* a picture, and not lines */
	bool hears; /* keys */
	bool stale; /* the picture, whether or not the map is */
	bool leaving;
	int signal; /* that ended it */
};

static void watcher_release(struct watcher *w)
{
	atl_display_release(&w->display);
	atl_signals_restore();
	atl_told_release(&w->told);
	atl_watch_release(&w->watch);
}

/* Caught also with no picture, so that a stopped watch is never holding one of the job's locks. */
static void suspend(struct watcher *w)
{
	struct sigaction before;

	atl_display_release(&w->display);
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &before);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &before, NULL);
}

static void on_signal(struct watcher *w, int number)
{
	if (number == SIGTSTP)
		suspend(w);
	else if (number == SIGCONT) /* after a SIGSTOP, the shell has set modes of its own */
		atl_display_release(&w->display);
	else if (number == SIGWINCH)
		atl_display_forget(&w->display);
	else
		w->signal = number;
	w->leaving = w->leaving || w->signal;
	w->stale = true;
}

static void on_keys(struct watcher *w)
{
	char keys[64];
	ssize_t len = read(STDIN_FILENO, keys, sizeof(keys));

	w->hears = len > 0;
	w->leaving = w->leaving || (len > 0 && (memchr(keys, 'q', (size_t)len) || memchr(keys, 'Q', (size_t)len)));
}

static bool reader_is_gone(void)
{
	struct pollfd output = { STDOUT_FILENO, POLLOUT, 0 };

	return ferror(stdout) || (poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP)));
}

static void rest(struct watcher *w)
{
	struct pollfd watched[] = { { w->signals, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };
	bool listens = w->hears && w->display.taken && atl_display_is_ours();

	atl_poll(watched, listens ? 2 : 1, LOOK_EVERY_MS);
	if (listens && watched[1].revents)
		on_keys(w);
	for (int number; (number = atl_signals_next());)
		on_signal(w, number);
	w->leaving = w->leaving || reader_is_gone();
}

static void draw(struct watcher *w)
{
	ATL_AUTO(atl_list) lines = { 0 };
	struct atl_canvas canvas = atl_canvas_here();

	if (!w->stale || !atl_display_is_ours())
		return;
	w->stale = false;
	canvas.hint = w->hears ? "q leaves" : NULL;
	atl_map_draw(&lines, w->watch.map, &canvas);
	atl_display_show(&w->display, &lines);
}

/* One row is left for the prompt. */
static void leave_picture(struct watcher *w)
{
	ATL_AUTO(atl_list) lines = { 0 };
	ATL_AUTO(atl_buf) text = { 0 };
	struct atl_canvas canvas = atl_canvas_here();

	atl_display_release(&w->display);
	canvas.rows -= canvas.rows > 1;
	atl_map_draw(&lines, w->watch.map, &canvas);
	atl_each (line, &lines)
		atl_buf_addf(&text, "%s\n", *line);
	atl_put_exact(w->cli, &text);
}

static bool follow(struct watcher *w)
{
	for (bool fresh;; rest(w)) {
		if (!atl_watch_look(&w->watch, &fresh, &w->cli->err))
			return false;
		bool last = w->leaving || !w->watch.at_work;

		w->stale = w->stale || fresh;
		if (w->draws && last)
			leave_picture(w);
		else if (w->draws)
			draw(w);
		else if (fresh || last)
			atl_map_tell(w->cli, &w->told, w->watch.map, last);
		fflush(stdout);
		if (last)
			return true;
	}
}

/* So that `atl run ... & atl watch` does not show the job before. */
static void await_start(struct atl_cli *cli)
{
	for (int waited_ms = 0;; waited_ms += START_EVERY_MS) {
		enum atl_activity activity = atl_project_activity(&cli->store, &cli->project);

		if (activity == ATL_JOB_UNDER_WAY || (activity == ATL_ALL_QUIET && waited_ms >= HEAD_START_MS))
			return;
		if (waited_ms == 1000)
			atl_tell(&cli->observer, ATL_EVENT_NOTE, "waiting for a job that is still being copied");
		poll(NULL, 0, START_EVERY_MS);
	}
}

static bool run(struct atl_cli *cli)
{
	static const int heeded[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH, 0 };
	ATL_AUTO(atl_job) job = { 0 };
	ATL_AUTO(watcher) w = { .cli = cli, .leaving = atl_flag(cli, "--once"), .hears = isatty(STDIN_FILENO) };

	if (!atl_argument(cli) && !w.leaving)
		await_start(cli);
	if (!atl_choose_job(&job, cli, ATL_TO_LOOK) || !atl_signals_catch(&w.signals, heeded, &cli->err))
		return false;
	w.draws = atl_speaks(cli) && atl_can_draw(stdout) && atl_display_is_ours();
	atl_watch_begin(&w.watch, &cli->store, &job);
	if (!follow(&w))
		return false;
	atl_report_job(cli, &w.watch.job);
	atl_json_put_copy(cli->result, "map", w.watch.map);
	if (!w.signal)
		return true;
	cli->exit = 128 + w.signal;
	atl_error_set(&cli->err, ATL_E_JOB_STATE, "watching job %s was interrupted", w.watch.job.id.text);
	return atl_next(&cli->err, "The job itself is not affected; `atl watch` takes it up again.");
}

static const struct atl_option options[] = {
	{ "--once", NULL, "Show it as it is now, and do not wait", true },
	{ 0 },
};

const struct atl_command atl_cmd_watch = {
	.name = "watch",
	.run = run,
	.traits = ATL_NEEDS_STATE | ATL_NEEDS_PROJECT | ATL_TAKES_JOB,
	.most_arguments = 1,
	.usage = "[JOB] [--once]",
	.summary = "Follow a job live: lock, agent, reviewer and you",
	.details = "It ends once the job needs only you. Leaving with q or Ctrl-C stops nothing.\n"
		   "When piped, it prints a plain line for each step as it happens.",
	.example = "atl watch",
	.options = options,
};
