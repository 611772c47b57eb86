/* Seatbelt tells a job only "Operation not permitted". What it refused is in the system's log, under the job's mark. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "seatbelt.h"

enum { PATIENCE_MS = 3000, MOST_MINUTES = 10, LONGEST_LOG = 4 << 20, CHUNK = 16384, PORTS_SHOWN = 8 };

static pid_t start_reader(int output, const char *mark, int64_t elapsed_ms)
{
	const char *program = atl_seatbelt_host()->system_log;
	atl_autofree char *span = atl_format("%" PRId64 "m", ATL_MIN(elapsed_ms / 60000 + 2, (int64_t)MOST_MINUTES));
	atl_autofree char *predicate =
		atl_format("eventMessage CONTAINS \"%s\" AND eventMessage CONTAINS \"network-\"", mark);
	const char *words[] = { program, "show", "--style", "ndjson", "--last", span, "--predicate", predicate, NULL };
	posix_spawn_file_actions_t actions;
	pid_t reader = -1;

	if (!program || posix_spawn_file_actions_init(&actions))
		return -1;
	bool failed = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
		      posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
		      posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) ||
		      posix_spawn(&reader, program, &actions, NULL, (char **)words, (char *[]){ NULL });

	posix_spawn_file_actions_destroy(&actions);
	return failed ? -1 : reader;
}

/* Gives what there is after a few seconds. */
static void read_log(struct atl_buf *out, const char *mark, int64_t elapsed_ms)
{
	int ends[2];

	if (atl_os_pipe(ends) < 0)
		return;
	pid_t reader = start_reader(ends[1], mark, elapsed_ms);
	int64_t until = atl_ticks_ms() + PATIENCE_MS, left;

	close(ends[1]);
	while (out->len < LONGEST_LOG && (left = until - atl_ticks_ms()) > 0 &&
	       poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, (int)left) == 1) {
		ssize_t got = read(ends[0], atl_buf_reserve(out, CHUNK), CHUNK);

		atl_buf_cut(out, out->len + (got > 0 ? (size_t)got : 0));
		if (got <= 0)
			break;
	}
	close(ends[0]);
	if (reader <= 0)
		return;
	kill(reader, SIGKILL);
	while (waitpid(reader, NULL, 0) < 0 && errno == EINTR)
		continue;
}

/* A record reads "Sandbox: node(12) deny(1) network-bind local:*:3000", with the mark on a second line. */
static bool refused_port(uint64_t *out, const char *record, const char *mark)
{
	atl_autofree char *line = atl_strndup(record, strcspn(record, "\n"));
	const char *colon = strrchr(line, ':');

	return strstr(record, mark) && (strstr(line, ") network-bind ") || strstr(line, ") network-inbound ")) &&
	       colon && !strstr(line, " /") && atl_parse_number(out, colon + 1, 10) && *out <= UINT16_MAX;
}

void atl_fence_review_ports(const struct atl_plan *plan, int64_t elapsed_ms, const struct atl_observer *observer)
{
	ATL_AUTO(atl_buf) log = { 0 };
	ATL_AUTO(atl_buf) words = { 0 };
	ATL_AUTO(atl_list) options = { 0 };
	struct atl_mark mark = atl_seatbelt_mark(plan->work);
	bool any_port = false;

	if (plan->tier != ATL_SEATBELT)
		return;
	read_log(&log, mark.text, elapsed_ms);
	for (char *rest = log.data, *line; (line = atl_split(&rest, '\n'));) {
		atl_autojson *record = NULL;
		struct atl_error ignored;
		uint64_t port;

		if (!atl_json_parse(&record, line, strlen(line), ATL_JSON_TYPED, &ignored) ||
		    !refused_port(&port, atl_json_text(record, "eventMessage"), mark.text) || port == ATL_PROBED_PORT)
			continue;
		atl_autofree char *option = atl_format("--listen %" PRIu64, port);

		any_port |= !port;
		if (port)
			atl_list_add_once(&options, option);
	}
	for (size_t i = 0; i < ATL_MIN(options.len, PORTS_SHOWN); i++)
		atl_buf_addf(&words, " %s", options.at[i]);
	if (options.len)
		atl_tell(observer, ATL_EVENT_WARNING,
			 "the fence refused the job a port for a server of its own. To grant it, add%s", words.data);
	if (any_port)
		atl_tell(
			observer, ATL_EVENT_WARNING,
			"the fence refused the job a server on a port of the system's choice (port 0), which cannot be "
			"granted. Have it use a fixed port, and add --listen PORT");
}
