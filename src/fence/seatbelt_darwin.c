/* The seatbelt tier's host: the few calls that only a Mac has. */
#include <dlfcn.h>
#include <libproc.h>
#include <mach/mach.h>
#include <sys/clonefile.h>
#include <sys/resource.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "seatbelt.h"

#if __has_include(<servers/bootstrap.h>)
#include <servers/bootstrap.h>
#else
kern_return_t bootstrap_look_up(mach_port_t from, const char *name, mach_port_t *out);
#endif

enum { BY_GLOBAL_NAME = 2, LONGEST_ARGUMENTS = 1 << 20, SPARE_PIDS = 256 };

static void user_folders(struct atl_list *out)
{
	static const int names[] = { _CS_DARWIN_USER_TEMP_DIR, _CS_DARWIN_USER_CACHE_DIR };

	for (size_t i = 0; i < ATL_COUNT(names); i++) {
		char path[PATH_MAX];
		size_t size = confstr(names[i], path, sizeof(path));
		char *real = size && size <= sizeof(path) ? atl_path_resolve(path) : NULL;

		/* Where it cannot ask the system, confstr answers with TMPDIR. */
		if (real && atl_path_below(real, "/private/var/folders"))
			atl_list_add_once(out, real);
		free(real);
	}
}

/* There is no such information about a zombie. */
static bool lives(pid_t pid)
{
	struct proc_bsdshortinfo info;

	return proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof(info)) == sizeof(info) &&
	       info.pbsi_status != SZOMB;
}

static void processes(struct atl_pids *out, uid_t user)
{
	int size = proc_listpids(PROC_UID_ONLY, user, NULL, 0) + SPARE_PIDS * (int)sizeof(pid_t);
	atl_autofree pid_t *pids = atl_alloc((size_t)size);
	int count = proc_listpids(PROC_UID_ONLY, user, pids, size) / (int)sizeof(pid_t);

	for (int i = 0; i < count; i++)
		if (pids[i] > 0 && lives(pids[i]))
			*atl_push(out) = pids[i];
}

/* 0 if the process may look the name up, 1 if not, -1 if there is no telling. The call is private, and may go. */
static int check_lookup(pid_t pid, const char *name)
{
	static int (*check)(pid_t, const char *, int, ...);
	static const int *quietly;

	if (!check) {
		check = (int (*)(pid_t, const char *, int, ...))dlsym(RTLD_DEFAULT, "sandbox_check");
		quietly = dlsym(RTLD_DEFAULT, "SANDBOX_CHECK_NO_REPORT");
	}
	return check && quietly ? check(pid, "mach-lookup", BY_GLOBAL_NAME | *quietly, name) : -1;
}

/*
 * A process in no sandbox, or in a lax one, may look up any name, so ours must also be refused a like one. That is
 * asked first, or a stranger that entered its own sandbox between the two questions would pass for ours.
 */
static bool bears_mark(pid_t pid, const char *mark)
{
	atl_autofree char *like = atl_format("%s0", mark);

	return check_lookup(pid, like) > 0 && check_lookup(pid, mark) == 0;
}

static void measure(uint64_t *threads, uint64_t *memory, pid_t pid)
{
	struct proc_taskinfo task;
	struct rusage_info_v0 usage;

	*threads += proc_pidinfo(pid, PROC_PIDTASKINFO, 0, &task, sizeof(task)) == sizeof(task)
			    ? (uint64_t)task.pti_threadnum
			    : 1;
	if (proc_pid_rusage(pid, RUSAGE_INFO_V0, (rusage_info_t *)&usage) == 0)
		*memory += usage.ri_phys_footprint;
}

static bool can_read_environment(pid_t pid)
{
	int name[] = { CTL_KERN, KERN_PROCARGS2, pid };
	size_t size = LONGEST_ARGUMENTS;
	atl_autofree char *bytes = atl_alloc(size);

	return sysctl(name, ATL_COUNT(name), bytes, &size, NULL, 0) == 0;
}

static const char *find_way_out(pid_t keeper, int terminal, const char *readable_folder, const char *tmp)
{
	static const struct {
		const char *service, *way_out;
	} services[] = {
		{ "com.apple.pasteboard.1", "reach the clipboard" },
		{ "com.apple.SecurityServer", "reach the keychain" },
		{ "com.apple.coreservices.appleevents", "send Apple Events" },
		{ "com.apple.coreservices.launchservicesd", "open apps" },
		{ "com.apple.FSEvents", "watch the events of closed files" },
	};

	for (size_t i = 0; i < ATL_COUNT(services); i++) {
		mach_port_t port = MACH_PORT_NULL;

		if (bootstrap_look_up(bootstrap_port, services[i].service, &port) == KERN_SUCCESS)
			return services[i].way_out;
	}
	atl_autofree char *twin = atl_path_join(tmp, ".atl-self-test");

	if (clonefile(readable_folder, twin, 0) == 0)
		return "clone a whole folder, with whatever is closed in it";
	if (can_read_environment(keeper))
		return "read the environment of a process outside the job";
	return terminal >= 0 && ioctl(terminal, TIOCSTI, " ") == 0 ? "type into its terminal" : NULL;
}

const struct atl_seatbelt_host *atl_seatbelt_host(void)
{
	static const struct atl_seatbelt_host host = { .sandbox_exec = "/usr/bin/sandbox-exec",
						       .system_log = "/usr/bin/log",
						       .user_folders = user_folders,
						       .processes = processes,
						       .bears_mark = bears_mark,
						       .measure = measure,
						       .find_way_out = find_way_out };

	return &host;
}
