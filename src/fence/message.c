#include <errno.h>
#include <sys/socket.h>

#include "private.h"

union one_fd {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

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
	return sent == (ssize_t)sizeof(*message);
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
		len = recvmsg(socket, &packet, MSG_WAITALL);
	while (len < 0 && errno == EINTR);
	if (len > 0 && packet.msg_controllen >= CMSG_LEN(sizeof(got))) {
		memcpy(&got, CMSG_DATA(&passed.header), sizeof(got));
		fcntl(got, F_SETFD, FD_CLOEXEC);
	}
	if (fd)
		*fd = atl_take_fd(&got);
	return len == (ssize_t)sizeof(*out);
}
