/* Modes, owners, times and extended attributes, which Landlock does not guard. */
#include <linux/limits.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#include "broker_linux.h"

/* The arguments that follow those that name the file. */
static const uint64_t *values_of(const struct atl_call *call)
{
	return call->args + (call->trap->path ? call->trap->path : call->trap->dir);
}

static int open_target(const struct atl_call *call)
{
	const struct atl_trap *trap = call->trap;
	int dir = trap->dir ? (int)call->args[trap->dir - 1] : AT_FDCWD;
	unsigned flags = trap->flags ? (unsigned)call->args[trap->flags - 1] : 0;
	uint64_t address = trap->path ? call->args[trap->path - 1] : 0;
	char path[PATH_MAX] = "";

	if (flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return -EINVAL;
	if (!address && dir == AT_FDCWD)
		return trap->path ? -EFAULT : -EBADF;
	int problem = address ? atl_call_text(path, sizeof(path), call, address) : 0;

	if (problem || (address && !*path && !(flags & AT_EMPTY_PATH)))
		return problem ? problem : -ENOENT;
	atl_autofree char *moved = atl_redirected(call, path);
	int fd = atl_call_resolve(call, dir, moved ? moved : path, !trap->no_follow && !(flags & AT_SYMLINK_NOFOLLOW));

	if (fd < 0 || atl_call_owns(call, fd))
		return fd;
	close(fd);
	return -EACCES;
}

static long change_mode(const struct atl_call *call)
{
	atl_autoclose int fd = open_target(call);
	struct stat st;

	if (fd < 0)
		return fd;
	if (fstat(fd, &st) == 0 && S_ISLNK(st.st_mode))
		return -EOPNOTSUPP;
	return atl_result(chmod(atl_fd_path(fd).text, (mode_t)values_of(call)[0]));
}

static long change_owner(const struct atl_call *call)
{
	atl_autoclose int fd = open_target(call);
	const uint64_t *ids = values_of(call);

	return fd < 0 ? fd : atl_result(fchownat(fd, "", (uid_t)ids[0], (gid_t)ids[1], AT_EMPTY_PATH));
}

static int read_times(struct timespec out[static 2], const struct atl_call *call, uint64_t address)
{
	struct timeval micro[2] = { { 0 } };
	struct utimbuf whole = { 0 };
	int problem;

	if (atl_streq(call->trap->name, "utimensat"))
		return atl_call_read(out, call, address, 2 * sizeof(*out));
	if (atl_streq(call->trap->name, "utime")) {
		problem = atl_call_read(&whole, call, address, sizeof(whole));
		micro[0].tv_sec = whole.actime;
		micro[1].tv_sec = whole.modtime;
	} else {
		problem = atl_call_read(micro, call, address, sizeof(micro));
	}
	for (int i = 0; i < 2; i++) {
		if (micro[i].tv_usec < 0 || micro[i].tv_usec >= 1000000)
			return -EINVAL;
		out[i] = (struct timespec){ micro[i].tv_sec, micro[i].tv_usec * 1000 };
	}
	return problem;
}

static long change_times(const struct atl_call *call)
{
	atl_autoclose int fd = open_target(call);
	uint64_t address = values_of(call)[0];
	struct timespec times[2];
	int problem = fd < 0 ? fd : address ? read_times(times, call, address) : 0;

	return problem ? problem : atl_result(utimensat(AT_FDCWD, atl_fd_path(fd).text, address ? times : NULL, 0));
}

static long change_attribute(const struct atl_call *call)
{
	atl_autoclose int fd = open_target(call);
	const uint64_t *values = values_of(call);
	char name[XATTR_NAME_MAX + 1];
	int problem = fd < 0 ? fd : atl_call_text(name, sizeof(name), call, values[0]);

	if (problem)
		return problem;
	if (strstr(call->trap->name, "remove"))
		return atl_result(removexattr(atl_fd_path(fd).text, name));
	if (values[2] > XATTR_SIZE_MAX)
		return -E2BIG;
	atl_autofree char *value = atl_alloc(values[2]);

	problem = atl_call_read(value, call, values[1], values[2]);
	return problem ? problem : atl_result(setxattr(atl_fd_path(fd).text, name, value, values[2], (int)values[3]));
}

const struct atl_trap atl_file_traps[] = {
	{ "chmod", ATL_WHEN_SHARED, change_mode, .path = 1 },
	{ "fchmod", ATL_WHEN_SHARED, change_mode, .dir = 1 },
	{ "fchmodat", ATL_WHEN_SHARED, change_mode, .dir = 1, .path = 2 },
	{ "fchmodat2", ATL_WHEN_SHARED, change_mode, .dir = 1, .path = 2, .flags = 4 },
	{ "chown", ATL_WHEN_SHARED, change_owner, .path = 1 },
	{ "lchown", ATL_WHEN_SHARED, change_owner, .path = 1, .no_follow = true },
	{ "fchown", ATL_WHEN_SHARED, change_owner, .dir = 1 },
	{ "fchownat", ATL_WHEN_SHARED, change_owner, .dir = 1, .path = 2, .flags = 5 },
	{ "utime", ATL_WHEN_SHARED, change_times, .path = 1 },
	{ "utimes", ATL_WHEN_SHARED, change_times, .path = 1 },
	{ "futimesat", ATL_WHEN_SHARED, change_times, .dir = 1, .path = 2 },
	{ "utimensat", ATL_WHEN_SHARED, change_times, .dir = 1, .path = 2, .flags = 4 },
	{ "setxattr", ATL_WHEN_SHARED, change_attribute, .path = 1 },
	{ "lsetxattr", ATL_WHEN_SHARED, change_attribute, .path = 1, .no_follow = true },
	{ "fsetxattr", ATL_WHEN_SHARED, change_attribute, .dir = 1 },
	{ "removexattr", ATL_WHEN_SHARED, change_attribute, .path = 1 },
	{ "lremovexattr", ATL_WHEN_SHARED, change_attribute, .path = 1, .no_follow = true },
	{ "fremovexattr", ATL_WHEN_SHARED, change_attribute, .dir = 1 },
	{ 0 },
};
