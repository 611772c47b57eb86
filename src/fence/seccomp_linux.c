/* The system calls that no job may make. */
#include <errno.h>
#include <sched.h>
#include <sys/socket.h>

#include "filter_linux.h"

#define REFUSE SCMP_ACT_ERRNO(EPERM)
/* For what programs do without when the kernel lacks it. */
#define ABSENT SCMP_ACT_ERRNO(ENOSYS)

static void refuse_kernel_reach(struct atl_filter *filter)
{
	atl_filter_all(filter, ABSENT, "io_uring_setup io_uring_enter io_uring_register");
	atl_filter_all(filter, REFUSE, "bpf perf_event_open userfaultfd add_key keyctl request_key syslog");
	atl_filter_all(filter, REFUSE, "open_by_handle_at fanotify_init quotactl");
	atl_filter_if(filter, REFUSE, "ioctl", ATL_ARG_IS(1, TIOCSTI));
	atl_filter_if(filter, REFUSE, "ioctl", ATL_ARG_IS(1, TIOCLINUX));
	atl_filter_if(filter, REFUSE, "ioctl", ATL_ARG_IS(1, TIOCSETD));
}

static void refuse_new_namespaces(struct atl_filter *filter)
{
	atl_filter_all(filter, REFUSE, "mount umount2 pivot_root chroot setns open_tree move_mount");
	atl_filter_all(filter, REFUSE, "fsopen fsconfig fsmount fspick mount_setattr");
	atl_filter_if(filter, REFUSE, "clone unshare", ATL_ARG_BITS(0, CLONE_NEWUSER, CLONE_NEWUSER));
	/* Its flags lie in memory, where a filter cannot look. The C library then uses clone. */
	atl_filter_all(filter, ABSENT, "clone3");
}

/* Other families, such as VSOCK, reach past any network namespace. */
static void refuse_strange_sockets(struct atl_filter *filter)
{
	const uint32_t refuse = SCMP_ACT_ERRNO(EAFNOSUPPORT);

	for (unsigned family = 0; family < AF_NETLINK; family++)
		if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
			atl_filter_if(filter, refuse, "socket socketpair", ATL_ARG_IS(0, family));
	atl_filter_if(filter, refuse, "socket socketpair", ATL_ARG_ABOVE(0, AF_NETLINK));
}

bool atl_seccomp_apply(const struct atl_plan *plan, struct atl_error *err)
{
	ATL_AUTO(atl_filter) filter = atl_filter_new();

	(void)plan;
	refuse_kernel_reach(&filter);
	refuse_new_namespaces(&filter);
	refuse_strange_sockets(&filter);
	return ATL_STEP(err, atl_filter_load(&filter, 0) == 0, "apply the seccomp filter");
}
