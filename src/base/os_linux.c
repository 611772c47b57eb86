#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "atl/base/hash.h"
#include "atl/base/os.h"
#include "atl/base/text.h"

int atl_os_clone(int src, int dir, const char *name)
{
	atl_autoclose int fd = openat(dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || ioctl(fd, FICLONE, src) == 0)
		return atl_take_fd(&fd);
	int saved = errno;

	unlinkat(dir, name, 0);
	errno = saved;
	return -1;
}

ssize_t atl_os_copy_range(int dst, int src, uint64_t offset, size_t len)
{
	off_t from = (off_t)offset, to = (off_t)offset;
	ssize_t got = copy_file_range(src, &from, dst, &to, len, 0);
	char chunk[64 * 1024];

	if (got > 0)
		return got;
	got = pread(src, chunk, ATL_MIN(len, sizeof(chunk)), (off_t)offset);
	return got <= 0 ? got : pwrite(dst, chunk, (size_t)got, (off_t)offset);
}

int atl_os_sync(int fd)
{
	return fsync(fd);
}

int atl_os_rename_new(int from_dir, const char *from, int to_dir, const char *to)
{
	return renameat2(from_dir, from, to_dir, to, RENAME_NOREPLACE);
}

int atl_os_rename_swap(int from_dir, const char *from, int to_dir, const char *to)
{
	return renameat2(from_dir, from, to_dir, to, RENAME_EXCHANGE);
}

/* The bytes are one line for each attribute: its name, percent-escaped, a space, and its value in hex. */
int atl_os_attributes_get(struct atl_buf *out, int fd)
{
	ssize_t len = flistxattr(fd, NULL, 0);

	if (len <= 0)
		return len == 0 || errno == ENOTSUP ? 0 : -1;
	atl_autofree char *names = atl_alloc(XATTR_LIST_MAX);
	atl_autofree char *value = atl_alloc(XATTR_SIZE_MAX);

	len = flistxattr(fd, names, XATTR_LIST_MAX);
	for (const char *name = names; name - names < len; name += strlen(name) + 1) {
		/* The others there are capabilities and signatures, which belong to the old content. */
		if (atl_starts_with(name, "security.") && !atl_streq(name, "security.selinux"))
			continue;
		ssize_t size = fgetxattr(fd, name, value, XATTR_SIZE_MAX);

		if (size < 0)
			return -1;
		atl_buf_add_percent(out, name);
		atl_buf_addc(out, ' ');
		atl_buf_add_hex(out, value, (size_t)size);
		atl_buf_addc(out, '\n');
	}
	return len < 0 ? -1 : 0;
}

static int set_attributes(int fd, const struct atl_buf *attributes, bool acls)
{
	atl_autofree char *text = atl_strdup(atl_buf_text(attributes));

	for (char *rest = text, *line; (line = atl_split(&rest, '\n'));) {
		ATL_AUTO(atl_buf) value = { 0 };
		char *name = atl_split(&line, ' ');

		errno = EINVAL;
		if (!name || !line || !atl_unpercent(name) || !atl_buf_add_unhex(&value, line))
			return -1;
		if (atl_starts_with(name, "system.") == acls &&
		    fsetxattr(fd, name, atl_buf_text(&value), value.len, 0) < 0)
			return -1;
	}
	return 0;
}

int atl_os_attributes_set(int fd, const struct atl_buf *attributes)
{
	/* A new file inherits its folder's default ACL, which the one that it replaces may not have had. */
	fremovexattr(fd, "system.posix_acl_access");
	fremovexattr(fd, "system.posix_acl_default");
	/* An ACL may take away the right to set the others. */
	return set_attributes(fd, attributes, false) < 0 ? -1 : set_attributes(fd, attributes, true);
}

void atl_os_attributes_clear(int fd)
{
	if (flistxattr(fd, NULL, 0) <= 0)
		return;
	atl_autofree char *names = atl_alloc(XATTR_LIST_MAX);
	ssize_t len = flistxattr(fd, names, XATTR_LIST_MAX);

	for (const char *name = names; name - names < len; name += strlen(name) + 1)
		if (!atl_starts_with(name, "security."))
			fremovexattr(fd, name);
}

void atl_os_start_writeback(int fd)
{
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

int atl_os_open_uncached(int dir, const char *name)
{
	return openat(dir, name, O_WRONLY | O_DIRECT | O_NOFOLLOW | O_CLOEXEC);
}

char *atl_os_boot_id(void)
{
	atl_autoclose int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char text[36];

	return read(fd, text, sizeof(text)) == (ssize_t)sizeof(text) ? atl_strndup(text, sizeof(text)) : NULL;
}

struct timespec atl_os_mtime(const struct stat *st)
{
	return st->st_mtim;
}

struct timespec atl_os_ctime(const struct stat *st)
{
	return st->st_ctim;
}

/* On tmpfs, for one, a write through a memory mapping moves no time stamp. */
bool atl_os_trusts_ctime(int fd)
{
	struct statfs fs;

	if (fstatfs(fd, &fs) < 0)
		return false;
	uint32_t type = (uint32_t)fs.f_type;

	return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC;
}

pid_t atl_os_peer(int socket)
{
	struct ucred peer;

	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0 ? peer.pid : -1;
}

int atl_os_pipe(int ends[2])
{
	return pipe2(ends, O_CLOEXEC);
}

int atl_os_pipe_narrow(int fd)
{
	return fcntl(fd, F_SETPIPE_SZ, 1) < 0 ? -1 : 0;
}

ssize_t atl_os_pipe_peek(int from, int to)
{
	return tee(from, to, 1 << 16, SPLICE_F_NONBLOCK);
}
