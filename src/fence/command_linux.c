/* The process that confines itself for good, tests the fence, and becomes the job's command. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "linux.h"

static bool take_foreground(const struct atl_launch *launch, struct atl_error *err)
{
	signal(SIGTTOU, SIG_IGN);
	return ATL_STEP(err, setpgid(0, 0) == 0 && (launch->terminal < 0 || tcsetpgrp(launch->terminal, getpid()) == 0),
			"start a process group");
}

static bool take_streams(const struct atl_launch *launch, struct atl_error *err)
{
	const int *fds = launch->streams.fds;

	return ATL_STEP(err, dup2(fds[0], 0) == 0 && dup2(fds[1], 1) == 1 && dup2(fds[2], 2) == 2,
			"connect the job's input and output");
}

/* A core dump of 1 byte is how Linux is told not to hand one to a program outside the fence. */
static void reset_inherited_state(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 });
}

static bool lower_limit(int resource, uint64_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return false;
	limit = (struct rlimit){ ATL_MIN(limit.rlim_cur, value), ATL_MIN(limit.rlim_max, value) };
	return setrlimit(resource, &limit) == 0;
}

/* Outside a user namespace, the kernel would count all of the user's processes. The keeper counts as one. */
static bool set_limits(const struct atl_plan *plan, struct atl_error *err)
{
	return ATL_STEP(err,
			lower_limit(RLIMIT_FSIZE, plan->budget.file) &&
				(plan->tier != ATL_NAMESPACES || lower_limit(RLIMIT_NPROC, plan->budget.processes + 1)),
			"set the job's limits");
}

static bool meet_broker(const struct atl_launch *launch, int keeper, struct atl_error *err)
{
	struct atl_message message = { .kind = ATL_MSG_LISTENER };
	atl_autoclose int listener = -1;

	if (!launch->broker)
		return true;
	if (!atl_broker_listen(&listener, launch->broker, err))
		return false;
	if (!atl_message_send(keeper, &message, listener) || !atl_message_receive(&message, NULL, keeper))
		_exit(ATL_EXIT_FAILED);
	return true;
}

static bool confine(const struct atl_launch *launch, int keeper, struct atl_error *err)
{
	const struct atl_plan *plan = launch->plan;

	if (!take_foreground(launch, err))
		return false;
	reset_inherited_state();
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	return ATL_STEP(err, chdir(plan->cwd) == 0, "start in %s", plan->cwd) &&
	       atl_landlock_apply(plan, launch->terminal, err) && atl_seccomp_apply(plan, err) &&
	       meet_broker(launch, keeper, err) && atl_self_test(launch->landmarks, plan, err) &&
	       set_limits(plan, err) && take_streams(launch, err);
}

static void become_shell(void)
{
	const char *own = getenv("SHELL");

	if (own)
		execl(own, own, (char *)NULL);
	execl("/bin/sh", "/bin/sh", (char *)NULL);
}

_Noreturn void atl_command_main(const struct atl_launch *launch, int go)
{
	struct atl_message message = { .kind = ATL_MSG_READY };

	if (!confine(launch, go, &message.error))
		atl_launch_fail(launch, &message.error);
	if (!atl_message_send(launch->control, &message, -1) || !atl_message_receive(&message, NULL, go))
		_exit(ATL_EXIT_FAILED);
	environ = launch->plan->env.at;
	if (launch->guest || !launch->plan->argv.len)
		become_shell();
	else
		execvp(launch->plan->argv.at[0], launch->plan->argv.at);
	message = (struct atl_message){ .kind = ATL_MSG_NEWS, .news = { ATL_NEWS_NO_COMMAND, errno } };
	atl_message_send(launch->control, &message, -1);
	_exit(message.news.value == ENOENT || message.news.value == ENOTDIR ? 127 : 126);
}
