/* Signals, where Landlock is too old to keep them within the job. */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "broker_linux.h"

struct sending {
	int signal;
	siginfo_t *info;
	pid_t group, sender; /* with no group, all but the sender */
	long result;
};

/* A process's folder in /proc stands for that very process, whatever becomes of its id. */
static long send_to(const struct atl_process *process, const struct sending *sending)
{
	return atl_result(syscall(SYS_pidfd_send_signal, process->dir, sending->signal, sending->info, 0));
}

static long open_ours(struct atl_process *out, pid_t pid)
{
	return !atl_process_open(out, pid) ? -ESRCH : atl_process_is_ours(out) ? 0 : -EPERM;
}

static void send_if_meant(void *context, const struct atl_process *process)
{
	struct sending *sending = context;

	if ((sending->group ? process->group == sending->group : process->pid != sending->sender) &&
	    send_to(process, sending) == 0)
		sending->result = 0;
}

static pid_t caller_of(const struct atl_call *call)
{
	return (pid_t)atl_process_fact(call->dir, "status", "Tgid:", 10);
}

static long signal_process(const struct atl_call *call)
{
	ATL_AUTO(atl_process) process = { .dir = -1 };
	pid_t pid = (pid_t)call->args[0];
	struct sending sending = { .signal = (int)call->args[1], .sender = caller_of(call), .result = -ESRCH };
	long problem = pid == INT_MIN ? -ESRCH : open_ours(&process, pid > 0 ? pid : sending.sender);

	if (problem || pid > 0)
		return problem ? problem : send_to(&process, &sending);
	sending.group = pid == -1 ? 0 : pid ? -pid : process.group;
	atl_processes_each(send_if_meant, &sending);
	return sending.result;
}

static long signal_with_value(const struct atl_call *call)
{
	ATL_AUTO(atl_process) process = { .dir = -1 };
	siginfo_t info;
	long problem = open_ours(&process, (pid_t)call->args[0]);

	problem = problem ? problem : atl_call_read(&info, call, call->args[2], sizeof(info));
	return problem ? problem : send_to(&process, &(struct sending){ .signal = (int)call->args[1], .info = &info });
}

/*
 * The C library heeds its own signals only if they come from the process itself, so those go on. That is safe: the
 * target is in a register, which nothing can change while the call waits, and it is the caller's own id.
 */
static long signal_thread(const struct atl_call *call)
{
	ATL_AUTO(atl_process) process = { .dir = -1 };
	pid_t pid = (pid_t)call->args[0];

	if (pid == caller_of(call))
		return ATL_CALL_GOES_ON;
	long problem = atl_streq(call->trap->name, "tgkill") ? open_ours(&process, pid) : -EPERM;

	return problem ? problem : atl_result(tgkill(pid, (pid_t)call->args[1], (int)call->args[2]));
}

static long signal_own_thread(const struct atl_call *call)
{
	return atl_result(tgkill(caller_of(call), (pid_t)call->args[0], (int)call->args[1]));
}

const struct atl_trap atl_signal_traps[] = {
	{ .name = "kill", .when = ATL_WHEN_SIGNALS, .handle = signal_process },
	{ .name = "rt_sigqueueinfo", .when = ATL_WHEN_SIGNALS, .handle = signal_with_value },
	{ .name = "tgkill", .when = ATL_WHEN_SIGNALS, .handle = signal_thread },
	{ .name = "rt_tgsigqueueinfo", .when = ATL_WHEN_SIGNALS, .handle = signal_thread },
	{ .name = "tkill", .when = ATL_WHEN_SIGNALS, .handle = signal_own_thread },
	{ 0 },
};
