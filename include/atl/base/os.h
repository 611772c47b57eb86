/* Calls that differ between systems. Each system has one file of these. Failures give -1 and set errno. */
#ifndef ATL_BASE_OS_H
#define ATL_BASE_OS_H

#include <sys/stat.h>
#include <sys/types.h>

#include "atl/base/buf.h"

/* Creates name as a clone of src and opens it. Leaves nothing behind on failure. */
int atl_os_clone(int src, int dir, const char *name);
/* Copies up to len bytes at one offset of both files, within the kernel if it can. */
ssize_t atl_os_copy_range(int dst, int src, uint64_t offset, size_t len);
int atl_os_sync(int fd);
int atl_os_rename_new(int from_dir, const char *from, int to_dir, const char *to);
int atl_os_rename_swap(int from_dir, const char *from, int to_dir, const char *to);

/* A file's ACL and extended attributes as opaque bytes, less any that grant privilege. */
int atl_os_attributes_get(struct atl_buf *out, int fd);
/* Gives the file those attributes, and no ACL but theirs. */
int atl_os_attributes_set(int fd, const struct atl_buf *attributes);

struct timespec atl_os_mtime(const struct stat *st);
struct timespec atl_os_ctime(const struct stat *st);
/* False if a write can leave a file's ctime as it was on this file system. */
bool atl_os_trusts_ctime(int fd);

/* Removes a folder's ACLs and extended attributes, as far as that is allowed. */
void atl_os_attributes_clear(int fd);
/* Starts writing a file out, after which a write through a mapping moves its time stamps again. */
void atl_os_start_writeback(int fd);
/* Opens a file for writes that bypass the cache. Their memory, offset and length are multiples of ATL_BLOCK. */
int atl_os_open_uncached(int dir, const char *name);

enum { ATL_BLOCK = 4096 };

/* A word that is different after each start of the machine, or NULL. */
char *atl_os_boot_id(void);

/* The process that listens at the other end of a Unix socket, or -1. */
pid_t atl_os_peer(int socket);
/* A pipe whose ends are closed on exec. */
int atl_os_pipe(int ends[2]);
/* Makes a pipe writable only while it is empty. */
int atl_os_pipe_narrow(int fd);
/* Passes bytes from one pipe to another without taking them out of the first. */
ssize_t atl_os_pipe_peek(int from, int to);

/* Milliseconds since 1970. */
int64_t atl_now_ms(void);
/* Milliseconds on a clock that is never set. */
int64_t atl_ticks_ms(void);

#endif
