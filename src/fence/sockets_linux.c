/* Keeps track of the job's sockets on a network that it shares with the machine. */
#include <sys/syscall.h>
#include <unistd.h>

#include "broker_linux.h"

struct atl_known_socket *atl_sockets_find(const struct atl_sockets *set, ino_t inode)
{
	atl_each (known, set)
		if (known->inode == inode)
			return known;
	return NULL;
}

static bool socket_inode(ino_t *out, int dir, const char *path)
{
	struct stat st;

	if (fstatat(dir, path, &st, 0) < 0 || !S_ISSOCK(st.st_mode))
		return false;
	*out = st.st_ino;
	return true;
}

int atl_socket_of(const struct atl_call *call, int number)
{
	const struct atl_broker *broker = call->broker;
	atl_autofree char *path = atl_format("fd/%d", number);
	ino_t inode;

	errno = ENOTSOCK;
	if (!socket_inode(&inode, call->dir, path))
		return errno == ENOENT ? -EBADF : errno == ENOTSOCK ? -ENOTSOCK : -EPERM;
	if (broker->borrows) {
		atl_autoclose int process =
			(int)syscall(SYS_pidfd_open, atl_process_fact(call->dir, "status", "Tgid:", 10), 0);
		int fd = (int)syscall(SYS_pidfd_getfd, process, number, 0);

		/* Had the caller ended meanwhile, its id could by now be a stranger's. */
		if (fd >= 0 && !atl_exists(call->dir, "fd"))
			atl_close(&fd);
		return fd < 0 ? -EPERM : fd;
	}
	const struct atl_known_socket *made = atl_sockets_find(&broker->made, inode);

	if (made)
		return (int)atl_result(fcntl(made->fd, F_DUPFD_CLOEXEC, 0));
	return atl_sockets_find(&broker->listening, inode) ? -EALREADY : -EISCONN;
}

struct atl_known_socket *atl_sockets_note(struct atl_sockets *set, const struct atl_call *call, int fd, int number)
{
	ino_t inode = 0;

	socket_inode(&inode, AT_FDCWD, atl_fd_path(fd).text);
	struct atl_known_socket *known = atl_sockets_find(set, inode);

	if (!known) {
		known = atl_push(set);
		*known = (struct atl_known_socket){ .inode = inode, .fd = -1, .pid = call->thread, .number = number };
	}
	return known;
}

static void forget(struct atl_sockets *set, struct atl_known_socket *known)
{
	atl_close(&known->fd);
	atl_buf_release(&known->name);
	*known = set->at[--set->len];
}

void atl_sockets_let_go(struct atl_sockets *set, int fd)
{
	ino_t inode = 0;
	struct atl_known_socket *known =
		socket_inode(&inode, AT_FDCWD, atl_fd_path(fd).text) ? atl_sockets_find(set, inode) : NULL;

	if (known)
		forget(set, known);
}

static bool is_where_last_seen(const struct atl_known_socket *known)
{
	atl_autofree char *path = atl_format("/proc/%d/fd/%d", (int)known->pid, known->number);
	ino_t inode;

	return socket_inode(&inode, AT_FDCWD, path) && inode == known->inode;
}

static void look_in(void *context, const struct atl_process *process)
{
	ATL_AUTO(atl_list) numbers = { 0 };
	atl_autoclose int dir = atl_open_dir(process->dir, "fd");
	struct atl_error ignored;

	atl_read_names(&numbers, dir, &ignored);
	atl_each (number, &numbers) {
		ino_t inode;
		struct atl_known_socket *known =
			socket_inode(&inode, dir, *number) ? atl_sockets_find(context, inode) : NULL;

		if (known) {
			known->pid = process->pid;
			known->number = (int)strtol(*number, NULL, 10);
		}
	}
}

void atl_sockets_sweep(struct atl_sockets *set)
{
	bool moved = false;

	atl_each (known, set) {
		if (!is_where_last_seen(known)) {
			known->pid = 0;
			moved = true;
		}
	}
	if (moved)
		atl_processes_each(look_in, set);
	for (size_t i = set->len; i-- > 0;)
		if (!set->at[i].pid)
			forget(set, &set->at[i]);
}
