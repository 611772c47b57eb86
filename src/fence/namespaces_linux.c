/* User, mount, process, network, IPC, host-name and cgroup namespaces. */
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "linux.h"

static pid_t fork_into(unsigned long namespaces)
{
	return (pid_t)syscall(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0);
}

bool atl_namespaces_fork(pid_t *out, struct atl_error *err)
{
	const unsigned long all = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
				  CLONE_NEWUTS | CLONE_NEWCGROUP;

	return ATL_STEP(err, (*out = fork_into(all)) >= 0, "create namespaces");
}

static bool tell_kernel(pid_t pid, const char *file, const char *text)
{
	atl_autofree char *path = atl_format("/proc/%d/%s", (int)pid, file);
	atl_autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

/* Root builds the mounts as itself, and only then becomes the job's user. */
static char *id_map(unsigned id)
{
	return geteuid() ? atl_format("%u %u 1\n", id, id) : atl_format("0 0 1\n%u %u 1\n", id, id);
}

bool atl_namespaces_map(pid_t child, struct atl_owner owner, struct atl_error *err)
{
	atl_autofree char *users = id_map(owner.uid);
	atl_autofree char *groups = id_map(owner.gid);

	return ATL_STEP(err, tell_kernel(child, "uid_map", users), "map the user id into the namespace") &&
	       ATL_STEP(err,
			(!geteuid() || tell_kernel(child, "setgroups", "deny")) &&
				tell_kernel(child, "gid_map", groups),
			"map the group id into the namespace");
}

bool atl_namespaces_raise_loopback(struct atl_error *err)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
	atl_autoclose int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return ATL_STEP(err, fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0, "bring up the job's own loopback");
}

static bool open_gate(struct atl_gates *gates, enum atl_gate_kind kind, uint16_t port, struct atl_error *err)
{
	return ATL_STEP(err, atl_gates_listen(gates, kind, &port), "listen on port %u for the job", (unsigned)port);
}

bool atl_namespaces_open_gates(struct atl_launch *launch, struct atl_error *err)
{
	ATL_AUTO(atl_gates) gates = { 0 };
	const struct atl_plan *plan = launch->plan;
	int outer;

	if (plan->door && !open_gate(&gates, ATL_GATE_DOOR, plan->door, err))
		return false;
	for (size_t i = 0; i < plan->ports.len; i++)
		if (!open_gate(&gates, ATL_GATE_GRANTED, plan->ports.at[i], err))
			return false;
	if (plan->publish.len) {
		if (!atl_message_pair(&launch->well, &outer, err))
			return false;
		*atl_push(&gates) = (struct atl_gate){ ATL_GATE_WELL, 0, outer };
	}
	atl_each (gate, &gates)
		if (!ATL_STEP(err,
			      atl_message_send(launch->control,
					       &(struct atl_message){ .kind = ATL_MSG_GATE, .gate = *gate }, gate->fd),
			      "hand over the job's ports"))
			return false;
	return true;
}

int atl_namespaces_for_owner(struct atl_owner of_files, struct atl_owner of_job)
{
	atl_autofree char *users = atl_format("%u %u 1\n", (unsigned)of_files.uid, (unsigned)of_job.uid);
	atl_autofree char *groups = atl_format("%u %u 1\n", (unsigned)of_files.gid, (unsigned)of_job.gid);
	int ends[2], users_fd = -1;
	char byte;

	if (atl_os_pipe(ends) < 0)
		return -1;
	pid_t holder = fork_into(CLONE_NEWUSER);

	if (!holder) {
		close(ends[1]);
		_exit(read(ends[0], &byte, 1) != 0);
	}
	atl_autofree char *path = atl_format("/proc/%d/ns/user", (int)holder);

	if (holder > 0 && tell_kernel(holder, "uid_map", users) && tell_kernel(holder, "gid_map", groups))
		users_fd = open(path, O_RDONLY | O_CLOEXEC);
	close(ends[0]);
	close(ends[1]);
	if (holder > 0)
		waitpid(holder, NULL, 0);
	return users_fd;
}
