#include <errno.h>
#include <sys/socket.h>

#include "private.h"

enum { ROOM = 192 << 10 };

union one_fd {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

void atl_message_widen(int socket)
{
	setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){ ROOM }, sizeof(int));
	setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &(int){ ROOM }, sizeof(int));
}

/* macOS has no sockets that keep messages apart, but these all have one size. */
bool atl_message_pair(int *one, int *other, struct atl_error *err)
{
	int ends[2];

	if (!ATL_STEP(err, socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "make a socket pair"))
		return false;
	*one = ends[0];
	*other = ends[1];
	for (size_t i = 0; i < ATL_COUNT(ends); i++) {
		atl_message_widen(ends[i]);
		if (fcntl(ends[i], F_SETFD, FD_CLOEXEC) < 0)
			return atl_fail_errno(err, ATL_E_FENCE, "cannot make a socket pair");
	}
	return true;
}

bool atl_send_all(int socket, const void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t sent = send(socket, (const char *)data + done, len - done, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return false;
		done += sent > 0 ? (size_t)sent : 0;
	}
	return true;
}

bool atl_receive_all(int socket, void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t got = recv(socket, (char *)data + done, len - done, 0);

		if (!got || (got < 0 && errno != EINTR))
			return false;
		done += got > 0 ? (size_t)got : 0;
	}
	return true;
}

bool atl_message_send(int socket, const struct atl_message *message, int fd)
{
	union one_fd passed = { .bytes = { 0 } };
	struct iovec part = { (void *)message, sizeof(*message) };
	struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };
	ssize_t sent;

	if (fd >= 0) {
		passed.header.cmsg_len = CMSG_LEN(sizeof(fd));
		passed.header.cmsg_level = SOL_SOCKET;
		passed.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&passed.header), &fd, sizeof(fd));
		packet.msg_control = &passed;
		packet.msg_controllen = sizeof(passed);
	}
	do
		sent = sendmsg(socket, &packet, MSG_NOSIGNAL);
	while (sent < 0 && errno == EINTR);
	return sent >= 0 && atl_send_all(socket, (const char *)message + sent, sizeof(*message) - (size_t)sent);
}

bool atl_message_receive(struct atl_message *out, int *fd, int socket)
{
	union one_fd passed = { .bytes = { 0 } };
	struct iovec part = { out, sizeof(*out) };
	struct msghdr packet = {
		.msg_iov = &part, .msg_iovlen = 1, .msg_control = &passed, .msg_controllen = sizeof(passed)
	};
	atl_autoclose int got = -1;
	ssize_t len;

	do
		len = recvmsg(socket, &packet, 0);
	while (len < 0 && errno == EINTR);
	if (len > 0 && packet.msg_controllen >= CMSG_LEN(sizeof(got))) {
		memcpy(&got, CMSG_DATA(&passed.header), sizeof(got));
		fcntl(got, F_SETFD, FD_CLOEXEC);
	}
	if (fd)
		*fd = atl_take_fd(&got);
	return len > 0 && atl_receive_all(socket, (char *)out + len, sizeof(*out) - (size_t)len);
}
