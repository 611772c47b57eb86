/*
 * Looks at calls on their way to the kernel, and tells the supervisor of those that the fence may be about to refuse.
 * It never decides a call, and never waits for the supervisor.
 */
#include <arpa/inet.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "broker_linux.h"

enum { LONGEST_PATH = 1024, LONGEST_PROGRAM = 16, SMALLEST_PAGE = 4096, OWN_PORT_MS = 1000 };

static void send_sighting(struct atl_broker *broker, enum atl_attempt attempt, const char *program, const char *what)
{
	char record[PIPE_BUF];
	int len = snprintf(record, sizeof(record), "%c%s%c%s", ATL_ATTEMPT_MARK + attempt, program, '\0', what);

	if (broker->observe && (size_t)len < sizeof(record) && write(broker->sightings, record, (size_t)len + 1) < 0)
		broker->unseen = ATL_UNSEEN_SOME;
}

static void tell(const struct atl_call *call, enum atl_attempt attempt, const char *what)
{
	atl_autofree char *file = atl_format("/proc/%d/comm", (int)call->thread);
	atl_autoclose int fd = open(file, O_RDONLY | O_CLOEXEC);
	char program[LONGEST_PROGRAM + 1] = "";

	if (fd >= 0 && read(fd, program, LONGEST_PROGRAM) > 0)
		program[strcspn(program, "\n")] = '\0';
	/* If the call no longer waits, what was read may have been a later process's. */
	if (ioctl(call->broker->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0)
		send_sighting(call->broker, attempt, program, what);
}

/* Gives how much it read. One call does what takes three through /proc, but some containers forbid it. */
static size_t peek(void *out, const struct atl_call *call, uint64_t address, size_t len)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's */
	struct iovec here = { out, len }, there = { (void *)(uintptr_t)address, len };
	ssize_t got = syscall(SYS_process_vm_readv, call->thread, &here, 1, &there, 1, 0);

	if (got < 0 && errno != EFAULT) {
		atl_autofree char *file = atl_format("/proc/%d/mem", (int)call->thread);
		atl_autoclose int memory = open(file, O_RDONLY | O_CLOEXEC);

		got = memory < 0 ? -1 : pread(memory, out, len, (off_t)address);
	}
	return got < 0 ? 0 : (size_t)got;
}

/* The page after the text's own may not be there. */
static bool peek_text(char out[static LONGEST_PATH], const struct atl_call *call, uint64_t address)
{
	size_t got = peek(out, call, address, ATL_MIN(SMALLEST_PAGE - address % SMALLEST_PAGE, (uint64_t)LONGEST_PATH));

	if (got && got < LONGEST_PATH && !memchr(out, '\0', got))
		got += peek(out + got, call, address + got, LONGEST_PATH - got);
	return memchr(out, '\0', got) && out[0];
}

static char *whole_path(const struct atl_call *call, int dir, const char *path)
{
	char link[64], base[PATH_MAX];

	if (path[0] == '/')
		return atl_path_absolute("/", path);
	if (dir == AT_FDCWD)
		snprintf(link, sizeof(link), "/proc/%d/cwd", (int)call->thread);
	else
		snprintf(link, sizeof(link), "/proc/%d/fd/%d", (int)call->thread, dir);
	ssize_t len = readlink(link, base, sizeof(base) - 1);

	if (len <= 0 || base[0] != '/')
		return NULL;
	base[len] = '\0';
	return atl_path_absolute(base, path);
}

static bool is_own(const struct atl_broker *broker, const char *path)
{
	atl_each (folder, &broker->writable)
		if (atl_path_below(path, *folder))
			return true;
	return atl_path_below(path, broker->plan->tree);
}

static bool is_readable(const struct atl_plan *plan, const char *path)
{
	if (atl_plan_reads(plan, path))
		return true;
	atl_each (link, &plan->links) {
		const char *rest = atl_path_below(path, link->path);
		atl_autofree char *real = rest ? atl_path_join(link->target, rest) : NULL;

		if (real)
			return atl_plan_reads(plan, real);
	}
	return false;
}

/* Landlock does not bind the broker, which gets through a link of the project's where the job may not. */
static bool leads_out(const struct atl_broker *broker, const char *path, bool writes)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };

	if (!broker->policy.shared || !atl_path_below(path, broker->plan->tree))
		return false;
	atl_autoclose int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	atl_autofree char *real = fd < 0 && errno == ELOOP ? atl_path_real(path) : NULL;

	return real && !is_own(broker, real) && (writes || !is_readable(broker->plan, real));
}

/* The broker has the job's user and mounts, so in the job's own folders it gets the answer that the job will. */
static bool may_be_refused(const struct atl_broker *broker, enum atl_attempt attempt, const char *path)
{
	bool writes = attempt != ATL_TRY_READ && attempt != ATL_TRY_SOCKET;

	if (!is_own(broker, path))
		return !atl_path_below(path, "/proc") && !atl_path_below(path, "/dev") &&
		       (attempt != ATL_TRY_READ || !is_readable(broker->plan, path));
	int problem = access(path, writes ? W_OK : F_OK) == 0 ? 0 : errno;

	if (!problem || (writes && problem == EACCES))
		return attempt != ATL_TRY_REMOVE && leads_out(broker, path, attempt != ATL_TRY_READ);
	if (!writes || problem != ENOENT)
		return !writes || problem == EROFS;
	if (attempt == ATL_TRY_UPDATE)
		return true;
	atl_autofree char *folder = atl_path_parent(path);

	return access(folder, W_OK) < 0;
}

static void consider(const struct atl_call *call, enum atl_attempt attempt, int dir, const char *name)
{
	atl_autofree char *path = whole_path(call, dir, name);

	if (path && may_be_refused(call->broker, attempt, path))
		tell(call, attempt, path);
}

static void watch_name(const struct atl_call *call, enum atl_attempt attempt, unsigned dir, unsigned path)
{
	char name[LONGEST_PATH];

	if (peek_text(name, call, call->args[path - 1]))
		consider(call, attempt, dir ? (int)call->args[dir - 1] : AT_FDCWD, name);
}

static void watch_plain(const struct atl_call *call, const struct atl_watch *watch)
{
	watch_name(call, watch->attempt, watch->dir, watch->path);
}

static void watch_rename(const struct atl_call *call, const struct atl_watch *watch)
{
	watch_name(call, ATL_TRY_REMOVE, watch->dir, watch->path);
	watch_name(call, ATL_TRY_WRITE, watch->dir ? watch->path + 1U : 0, 2U * watch->path);
}

static void watch_with_flags(const struct atl_call *call, const struct atl_watch *watch, uint64_t flags)
{
	enum atl_attempt attempt = ATL_TRY_READ;

	if ((flags & O_PATH) || (flags & O_TMPFILE) == O_TMPFILE)
		return;
	if (flags & O_CREAT)
		attempt = flags & O_EXCL ? ATL_TRY_CREATE : ATL_TRY_WRITE;
	else if ((flags & O_ACCMODE) != O_RDONLY)
		attempt = ATL_TRY_UPDATE;
	watch_name(call, attempt, watch->dir, watch->path);
}

static void watch_open(const struct atl_call *call, const struct atl_watch *watch)
{
	watch_with_flags(call, watch, call->args[watch->path]);
}

static void watch_open_how(const struct atl_call *call, const struct atl_watch *watch)
{
	uint64_t flags;

	if (peek(&flags, call, call->args[watch->path], sizeof(flags)) == sizeof(flags))
		watch_with_flags(call, watch, flags);
}

/* The C library connects datagram sockets only to learn of routes. */
static bool is_tcp(const struct atl_call *call)
{
	atl_autofree char *socket = atl_format("/proc/%d/fd/%d", (int)call->thread, (int)call->args[0]);
	char protocol[16] = "";

	return getxattr(socket, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
	       atl_starts_with(protocol, "TCP");
}

/* In the job's own namespace, whatever listens is the job's or the porter's. Asking the kernel is slow. */
static void watch_own_loopback(const struct atl_call *call, uint16_t port)
{
	struct atl_broker *broker = call->broker;

	if (port == broker->plan->door || (port == broker->own_port && atl_ticks_ms() < broker->own_until) ||
	    !is_tcp(call))
		return;
	if (atl_port_listeners(NULL, port)) {
		broker->own_port = port;
		broker->own_until = atl_ticks_ms() + OWN_PORT_MS;
		return;
	}
	atl_watch_port(broker, port);
}

void atl_watch_port(struct atl_broker *broker, unsigned port)
{
	atl_autofree char *what = atl_format("%u", port);

	send_sighting(broker, ATL_TRY_PORT, "", what);
}

static void watch_address(const struct atl_call *call, const struct atl_socket_address *to)
{
	bool is_v4 = to->any.sa_family == AF_INET;
	char address[INET6_ADDRSTRLEN];

	/* Where the loopback is the machine's, the broker refuses the port itself, and tells of it. */
	if (atl_socket_is_local(to)) {
		if (!call->broker->policy.shared)
			watch_own_loopback(call, (uint16_t)atl_socket_port(to));
		return;
	}
	if (!is_tcp(call) || !inet_ntop(to->any.sa_family, is_v4 ? (const void *)&to->v4.sin_addr : &to->v6.sin6_addr,
					address, sizeof(address)))
		return;
	atl_autofree char *what = atl_format(is_v4 ? "%s:%u" : "[%s]:%u", address, atl_socket_port(to));

	tell(call, ATL_TRY_HOST, what);
}

static void watch_connect(const struct atl_call *call, const struct atl_watch *watch)
{
	struct atl_socket_address to = { .len = (socklen_t)call->args[2] };

	(void)watch;
	if (to.len > sizeof(struct sockaddr_storage) || peek(to.bytes, call, call->args[1], to.len) != to.len)
		return;
	if (to.any.sa_family == AF_INET || to.any.sa_family == AF_INET6)
		watch_address(call, &to);
	else if (to.any.sa_family == AF_UNIX && to.local.sun_path[0])
		consider(call, ATL_TRY_SOCKET, AT_FDCWD, to.bytes + offsetof(struct sockaddr_un, sun_path));
}

/*
 * Nineteen in twenty of a C build's opens are GCC's search for headers, so the filter lets those pass. They have just
 * O_NOCTTY, and a name on the heap. grep uses the same flags, but its arguments lie on the stack, far above.
 * Folders pass too, since even Python does not repeat an opendir after EINTR.
 */
void atl_watch_add(struct atl_filter *filter, const struct atl_watch *watch)
{
	static const unsigned not_for_headers[] = { O_WRONLY, O_CREAT, O_NONBLOCK, O_NOFOLLOW, O_CLOEXEC };
	const unsigned no_file = O_DIRECTORY | O_PATH;
	uint64_t stack = (uintptr_t)__builtin_frame_address(0);

	if (watch->look != watch_open) {
		atl_filter_all(filter, SCMP_ACT_NOTIFY, watch->name);
		return;
	}
	atl_filter_if(filter, SCMP_ACT_NOTIFY, watch->name, ATL_ARG_BITS(watch->path, O_RDWR, O_RDWR));
	atl_filter_if(filter, SCMP_ACT_NOTIFY, watch->name, ATL_ARG_BITS(watch->path, no_file | O_NOCTTY, 0));
	for (const unsigned *flag = not_for_headers; flag < not_for_headers + ATL_COUNT(not_for_headers); flag++)
		atl_filter_if(filter, SCMP_ACT_NOTIFY, watch->name, ATL_ARG_BITS(watch->path, no_file | *flag, *flag));
	atl_filter_if(filter, SCMP_ACT_NOTIFY, watch->name, ATL_ARG_ABOVE(watch->path - 1U, stack - stack / 8),
		      ATL_ARG_BITS(watch->path, no_file, 0));
}

/*
 * A signal can fail a watched call with EINTR, and hardly a program then repeats a mkdir, a link or an unlink. Those
 * are left to their error lines. A rename's line often names only a scratch file. The stat family would make compiling
 * half as slow again.
 */
const struct atl_watch atl_watches[] = {
	{ "connect", ATL_OBSERVE_LIGHT, watch_connect, ATL_TRY_SOCKET, 0, 0 },
	{ "execve", ATL_OBSERVE_LIGHT, watch_plain, ATL_TRY_READ, 0, 1 },
	{ "execveat", ATL_OBSERVE_LIGHT, watch_plain, ATL_TRY_READ, 1, 2 },
	{ "open", ATL_OBSERVE_ALL, watch_open, ATL_TRY_READ, 0, 1 },
	{ "openat", ATL_OBSERVE_ALL, watch_open, ATL_TRY_READ, 1, 2 },
	{ "openat2", ATL_OBSERVE_ALL, watch_open_how, ATL_TRY_READ, 1, 2 },
	{ "creat", ATL_OBSERVE_ALL, watch_plain, ATL_TRY_WRITE, 0, 1 },
	{ "rename", ATL_OBSERVE_ALL, watch_rename, ATL_TRY_REMOVE, 0, 1 },
	{ "renameat", ATL_OBSERVE_ALL, watch_rename, ATL_TRY_REMOVE, 1, 2 },
	{ "renameat2", ATL_OBSERVE_ALL, watch_rename, ATL_TRY_REMOVE, 1, 2 },
	{ 0 },
};
