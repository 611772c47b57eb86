/* Runs one of the user's own tools, unfenced, and so with nothing of the project in its way. */
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "private.h"

enum { PATIENCE_S = 20, MAX_ANSWER = 64 << 10, GULP = 4096 };

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares it nowhere */

static bool is_in(const char *path, const char *project)
{
	atl_autofree char *real = atl_path_resolve(path);

	return real && atl_path_below(real, project);
}

/* PATH without the folders that are in the project or whose tool leads there. NULL if the tool is in no other. */
static char *outside_path(const char *tool, const char *project)
{
	ATL_AUTO(atl_buf) kept = { 0 };
	atl_autofree char *path = atl_strdup(getenv("PATH") ? getenv("PATH") : "");
	bool found = false;

	atl_buf_adds(&kept, "PATH=");
	for (char *rest = path, *folder; (folder = atl_split(&rest, ':'));) {
		atl_autofree char *program = atl_path_join(folder, tool);

		if (folder[0] != '/' || is_in(folder, project) || is_in(program, project))
			continue;
		atl_buf_addf(&kept, "%s:", folder);
		found = found || access(program, X_OK) == 0;
	}
	return found ? atl_format("%s/usr/bin:/bin", kept.data) : NULL;
}

/* Such as PYTHONPATH, or NODE_OPTIONS with a script to load. */
static bool leads_into(const char *variable, const char *project)
{
	atl_autofree char *copy = atl_strdup(variable);
	char *rest = NULL;

	for (char *word = strtok_r(copy, "=: \"'", &rest); word; word = strtok_r(NULL, "=: \"'", &rest))
		if (*word == '/' && is_in(word, project))
			return true;
	return strstr(variable, project) && strchr(project, ' ');
}

_Noreturn static void become_tool(int output, const char *script, char **env)
{
	int nothing = open("/dev/null", O_RDWR);

	atl_restore_file_limit();
	signal(SIGPIPE, SIG_DFL);
	if (setsid() >= 0 && chdir("/") == 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
	    dup2(nothing, STDERR_FILENO) >= 0)
		execle("/bin/sh", "sh", "-ec", script, (char *)NULL, env);
	_exit(ATL_EXIT_FAILED);
}

static bool read_answer(struct atl_buf *out, int fd, int64_t until)
{
	for (int64_t left; out->len < MAX_ANSWER && (left = until - atl_ticks_ms()) > 0;) {
		if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, (int)left) <= 0)
			continue;
		ssize_t got = read(fd, atl_buf_reserve(out, GULP), GULP);

		atl_buf_cut(out, out->len + (got > 0 ? (size_t)got : 0));
		if (got <= 0)
			return !got;
	}
	return false;
}

static bool await_end(int *status, pid_t pid, int64_t until)
{
	while (atl_ticks_ms() < until) {
		pid_t ended = waitpid(pid, status, WNOHANG);

		/* Where SIGCHLD is ignored there is no status, and the answer has to speak for itself. */
		if (ended)
			return ended == pid || errno == ECHILD;
		poll(NULL, 0, 1);
	}
	return false;
}

bool atl_ask_tool(struct atl_buf *out, const char *tool, const char *script, const char *project, struct atl_error *err)
{
	ATL_AUTO(atl_list) env = { 0 };
	char *path = outside_path(tool, project);
	int64_t until = atl_ticks_ms() + (int64_t)PATIENCE_S * 1000;
	int ends[2], status = 0;

	if (!path)
		return atl_fail(err, ATL_E_INPUT, "there is none on PATH, outside the project");
	atl_list_take(&env, path);
	for (char **variable = environ; *variable; variable++)
		if (!atl_starts_with(*variable, "PATH=") && !leads_into(*variable, project))
			atl_list_add(&env, *variable);
	if (atl_os_pipe(ends) < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot make a pipe");
	atl_autoclose int answer = ends[0];
	pid_t pid = fork();

	if (!pid)
		become_tool(ends[1], script, env.at);
	atl_close(&ends[1]);
	if (pid < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot start it");
	if (read_answer(out, answer, until) && await_end(&status, pid, until))
		return !status || atl_fail(err, ATL_E_INPUT, "it failed");
	kill(-pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return atl_fail(err, ATL_E_INPUT, "it gave no short answer within %d seconds", PATIENCE_S);
}
