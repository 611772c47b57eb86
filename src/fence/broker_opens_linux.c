/*
 * Stand-ins for shared places that the C library insists on: /dev/shm, tmpfile's /tmp, and new terminals. Any other
 * path goes on to Landlock, which refuses the real ones.
 */
#include <unistd.h>

#include "broker_linux.h"

/* Long enough for every path that is of interest here. */
enum { SHORT_PATH = NAME_MAX + 16 };

static const char *shared_memory_name(const char *path)
{
	const char *name = atl_path_below(path, "/dev/shm");

	return name && atl_path_is_clean(name) && !strchr(name, '/') ? name : NULL;
}

/* The job's own folders may lie in /dev/shm too, but never directly. */
char *atl_redirected(const struct atl_call *call, const char *path)
{
	const char *name = shared_memory_name(path);

	return name ? atl_path_join(call->broker->plan->shm, name) : NULL;
}

static bool read_redirected(char **out, const struct atl_call *call, unsigned argument)
{
	char path[SHORT_PATH];

	*out = atl_call_text(path, sizeof(path), call, call->args[argument - 1]) ? NULL : atl_redirected(call, path);
	return *out;
}

/* The kernel says which terminal each of the caller's descriptors is the outer end of. */
static bool holds_outer_end(const struct atl_call *call, uint64_t terminal)
{
	ATL_AUTO(atl_list) numbers = { 0 };
	atl_autoclose int dir = atl_open_dir(call->dir, "fdinfo");
	struct atl_error ignored;

	atl_read_names(&numbers, dir, &ignored);
	atl_each (number, &numbers) {
		atl_autofree char *file = atl_path_join("fdinfo", *number);
		long index = atl_process_fact(call->dir, file, "tty-index:", 10);

		if (index >= 0 && (uint64_t)index == terminal)
			return true;
	}
	return false;
}

static char *stand_in(const struct atl_call *call, const char *path, int flags)
{
	uint64_t terminal;

	if (atl_streq(path, "/tmp") && (flags & O_TMPFILE) == O_TMPFILE)
		return atl_strdup(call->broker->plan->tmp);
	if (atl_parse_number(&terminal, atl_path_below(path, "/dev/pts"), 10) && holds_outer_end(call, terminal))
		return atl_strdup(path);
	return atl_redirected(call, path);
}

static long open_file(const struct atl_call *call)
{
	const uint64_t *args = call->args + call->trap->path - 1;
	int flags = (int)args[1];
	char path[SHORT_PATH];
	atl_autofree char *instead =
		atl_call_text(path, sizeof(path), call, args[0]) ? NULL : stand_in(call, path, flags);

	if (!instead || (flags & O_PATH))
		return ATL_CALL_GOES_ON;
	mode_t mode = (mode_t)args[2] & 0777 & ~(mode_t)atl_process_fact(call->dir, "status", "Umask:", 8);
	/* The job can put a link or a pipe there, and the broker is not bound by Landlock. */
	atl_autoclose int fd = open(instead, flags | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC, mode);

	if (fd < 0 || fcntl(fd, F_SETFL, flags & (O_APPEND | O_NONBLOCK)) < 0)
		return -errno;
	int number = atl_call_answer_with(call, fd, flags & O_CLOEXEC);

	return number < 0 ? number : ATL_CALL_ANSWERED;
}

static long remove_file(const struct atl_call *call)
{
	atl_autofree char *path = NULL;

	return read_redirected(&path, call, call->trap->path) ? atl_result(unlink(path)) : ATL_CALL_GOES_ON;
}

static long link_file(const struct atl_call *call)
{
	atl_autofree char *from = NULL, *to = NULL;

	if (!read_redirected(&from, call, call->trap->path) || !read_redirected(&to, call, 2U * call->trap->path))
		return ATL_CALL_GOES_ON;
	return atl_result(linkat(AT_FDCWD, from, AT_FDCWD, to, 0));
}

/* Few opens are for both reading and writing, or have just the flags of a read-only shm_open, so few come here. */
#define OPENS(call, at)                                                                                                \
	{ call, ATL_WHEN_SHARED, open_file, .path = (at), .flags = (at) + 1, .mask = O_ACCMODE, .bits = O_RDWR },      \
	{                                                                                                              \
		call, ATL_WHEN_SHARED, open_file, .path = (at), .flags = (at) + 1,                                     \
						  .mask = O_NOFOLLOW | O_CLOEXEC | O_DIRECTORY | O_PATH | O_NOCTTY,    \
						  .bits = O_NOFOLLOW | O_CLOEXEC                                       \
	}

const struct atl_trap atl_open_traps[] = {
	OPENS("open", 1),
	OPENS("openat", 2),
/* The C library uses the newer calls for this only where the older are missing. */
#ifdef __NR_unlink
	{ "unlink", ATL_WHEN_SHARED, remove_file, .path = 1 },
	{ "link", ATL_WHEN_SHARED, link_file, .path = 1 },
#else
	{ "unlinkat", ATL_WHEN_SHARED, remove_file, .path = 2 },
	{ "linkat", ATL_WHEN_SHARED, link_file, .path = 2 },
#endif
	{ 0 },
};
