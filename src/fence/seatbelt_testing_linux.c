/*
 * A host for the seatbelt tier in the test build, so that Linux runs all of that tier's portable code. ATL_SANDBOX_EXEC
 * names a stand-in such as tests/seatbelt/standin.py, which marks a job through RLIMIT_LOCKS, and ATL_SYSTEM_LOG one
 * for the log's reader. ATL_USER_FOLDER stands for the user's temporary folder.
 */
#include <sys/resource.h>
#include <unistd.h>

#include "linux.h"
#include "seatbelt.h"

enum { MARK_DIGITS = 7 };

static void user_folders(struct atl_list *out)
{
	const char *chosen = getenv("ATL_USER_FOLDER");

	atl_list_take(out, atl_path_real(chosen ? chosen : "/var/tmp"));
}

static long fact(pid_t pid, const char *label)
{
	atl_autofree char *status = atl_format("/proc/%d/status", (int)pid);

	return atl_process_fact(AT_FDCWD, status, label, 10);
}

/* A zombie has no table of descriptors. */
static void processes(struct atl_pids *out, uid_t user)
{
	ATL_AUTO(atl_list) names = { 0 };
	atl_autoclose int proc = atl_open_listed(&names, "/proc");
	uint64_t pid;

	for (size_t i = 0; proc >= 0 && i < names.len; i++)
		if (atl_parse_number(&pid, names.at[i], 10) && fact((pid_t)pid, "Uid:") == user &&
		    fact((pid_t)pid, "FDSize:") > 0)
			*atl_push(out) = (pid_t)pid;
}

static bool bears_mark(pid_t pid, const char *mark)
{
	atl_autofree char *digits = atl_strndup(strrchr(mark, '.') + 1, MARK_DIGITS);
	atl_autofree char *limits = atl_format("/proc/%d/limits", (int)pid);

	return atl_process_fact(AT_FDCWD, limits, "Max file locks", 10) == strtol(digits, NULL, 16);
}

static void measure(uint64_t *threads, uint64_t *memory, pid_t pid)
{
	long count = fact(pid, "Threads:"), kb = fact(pid, "RssAnon:");

	*threads += count > 0 ? (uint64_t)count : 1;
	*memory += kb > 0 ? (uint64_t)kb * 1024 : 0;
}

static const char *find_way_out(pid_t keeper, int terminal, const char *readable_folder, const char *tmp)
{
	atl_autofree char *environment = atl_format("/proc/%d/environ", (int)keeper);

	(void)terminal, (void)readable_folder, (void)tmp;
	return atl_can_read(environment) ? "read the environment of a process outside the job" : NULL;
}

const struct atl_seatbelt_host *atl_seatbelt_host(void)
{
	static struct atl_seatbelt_host host = { .user_folders = user_folders,
						 .processes = processes,
						 .bears_mark = bears_mark,
						 .measure = measure,
						 .find_way_out = find_way_out };
	struct rlimit mark;

	host.sandbox_exec = getenv("ATL_SANDBOX_EXEC");
	host.system_log = getenv("ATL_SYSTEM_LOG");
	/* Inside the fence there are no variables yet, but there is the mark. */
	return host.sandbox_exec || (!*environ && getrlimit(RLIMIT_LOCKS, &mark) == 0 && mark.rlim_max != RLIM_INFINITY)
		       ? &host
		       : NULL;
}
