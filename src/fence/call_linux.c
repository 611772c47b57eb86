/* Reads a waiting call's arguments, and answers it. */
#include <linux/seccomp.h>
#include <stdio.h>
#include <unistd.h>

#include "broker_linux.h"

long atl_result(long result)
{
	return result < 0 ? -errno : result;
}

/* Reading stops early at memory that is not there. A process that has made itself unreadable is refused. */
static long read_memory(void *out, const struct atl_call *call, uint64_t address, size_t len)
{
	atl_autoclose int memory = openat(call->dir, "mem", O_RDONLY | O_CLOEXEC);

	if (memory < 0)
		return -EPERM;
	ssize_t got = pread(memory, out, len, (off_t)address);

	return got < 0 ? -EFAULT : got;
}

int atl_call_read(void *out, const struct atl_call *call, uint64_t address, size_t len)
{
	long got = len ? read_memory(out, call, address, len) : 0;

	return got < 0 ? (int)got : (size_t)got == len ? 0 : -EFAULT;
}

int atl_call_text(char *out, size_t size, const struct atl_call *call, uint64_t address)
{
	long got = read_memory(out, call, address, size);

	if (got < 0)
		return (int)got;
	return memchr(out, '\0', (size_t)got) ? 0 : (size_t)got == size ? -ENAMETOOLONG : -EFAULT;
}

struct atl_short atl_fd_path(int fd)
{
	struct atl_short path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

/* "self" has to mean the caller. Should it slip through as the broker, the result is judged all the same. */
static char *from_callers_folder(const char *path)
{
	static const char *const selves[] = { "/proc/self", "/proc/thread-self" };
	static const char *const streams[] = { "/dev/stdin", "/dev/stdout", "/dev/stderr" };
	int stream = atl_name_index(path, streams, ATL_COUNT(streams));

	for (size_t i = 0; i < ATL_COUNT(selves); i++)
		if (atl_path_below(path, selves[i]))
			return atl_format("./%s", atl_path_below(path, selves[i]));
	if (stream >= 0)
		return atl_format("fd/%d", stream);
	return atl_path_below(path, "/dev/fd") ? atl_strdup(path + strlen("/dev/")) : NULL;
}

int atl_call_resolve(const struct atl_call *call, int dir, const char *path, bool follow)
{
	int flags = O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW);
	atl_autofree char *own = from_callers_folder(path);

	if (path[0] == '/')
		return (int)atl_result(openat(call->dir, own ? own : path, flags));
	atl_autofree char *start = dir == AT_FDCWD ? atl_strdup("cwd") : atl_format("fd/%d", dir);
	atl_autoclose int base = openat(call->dir, start, O_PATH | O_CLOEXEC);

	if (base < 0)
		return errno == ENOENT ? -EBADF : -EPERM;
	return *path ? (int)atl_result(openat(base, path, flags)) : atl_take_fd(&base);
}

/* The kernel names the file that was really opened, and nothing can be linked or moved in from outside. */
bool atl_call_owns(const struct atl_call *call, int fd)
{
	atl_autofree char *path = atl_read_link(AT_FDCWD, atl_fd_path(fd).text);

	/* Pipes and sockets that have no path. */
	if (!path || path[0] != '/')
		return path && (atl_starts_with(path, "pipe:") || atl_starts_with(path, "socket:"));
	atl_each (root, &call->broker->writable)
		if (atl_path_below(path, *root))
			return true;
	return false;
}

void atl_call_answer(int listener, uint64_t id, long result)
{
	struct seccomp_notif_resp answer = { .id = id };

	if (result == ATL_CALL_GOES_ON)
		answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else if (result < 0)
		answer.error = (int32_t)result;
	else
		answer.val = result;
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

int atl_call_answer_with(const struct atl_call *call, int fd, bool close_on_exec)
{
	struct seccomp_notif_addfd gift = { .id = call->id,
					    .flags = SECCOMP_ADDFD_FLAG_SEND,
					    .srcfd = (uint32_t)fd,
					    .newfd_flags = close_on_exec ? O_CLOEXEC : 0 };

	return (int)atl_result(ioctl(call->broker->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift));
}
