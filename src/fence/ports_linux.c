/* Who listens on a TCP port of the machine. */
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "broker_linux.h"

static unsigned whose(const struct atl_broker *broker, ino_t inode)
{
	return broker && atl_sockets_find(&broker->listening, inode) ? ATL_PORT_OURS : ATL_PORT_FOREIGN;
}

/* Gives false if the kernel has no answer. */
static bool ask_kernel(unsigned *found, const struct atl_broker *broker, uint8_t family, unsigned port)
{
	const struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 wanted;
	} request = { { .nlmsg_len = sizeof(request),
			.nlmsg_type = SOCK_DIAG_BY_FAMILY,
			.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		      { .sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_states = 1 << TCP_LISTEN } };
	atl_autoclose int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct nlmsghdr answer[2048];

	if (fd < 0 || write(fd, &request, sizeof(request)) < 0)
		return false;
	for (ssize_t len; (len = read(fd, answer, sizeof(answer))) > 0;) {
		for (const struct nlmsghdr *part = answer; NLMSG_OK(part, len); part = NLMSG_NEXT(part, len)) {
			const struct inet_diag_msg *listener = NLMSG_DATA(part);

			/* The last part starts with the error number. */
			if (part->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return part->nlmsg_type == NLMSG_DONE && !*(const int *)NLMSG_DATA(part);
			if (ntohs(listener->id.idiag_sport) == port)
				*found |= whose(broker, listener->idiag_inode);
		}
	}
	return false;
}

/* In each row, the local address is the second word, the state the fourth and the inode the tenth. */
static unsigned listeners_in(const struct atl_broker *broker, const char *table, unsigned port)
{
	FILE *rows = fopen(table, "re");
	unsigned found = 0;
	char row[512];

	if (!rows)
		return errno == ENOENT && atl_ends_with(table, "6") ? 0 : ATL_PORT_FOREIGN;
	for (bool heading = true; fgets(row, sizeof(row), rows); heading = false) {
		char *words[10] = { 0 }, *rest = NULL;

		for (size_t i = 0; i < ATL_COUNT(words); i++)
			words[i] = strtok_r(i ? NULL : row, " ", &rest);
		if (heading)
			continue;
		/* The listeners come first. */
		if (!words[9] || !atl_streq(words[3], "0A") || !strchr(words[1], ':'))
			break;
		if (strtoul(strchr(words[1], ':') + 1, NULL, 16) == port)
			found |= whose(broker, strtoull(words[9], NULL, 10));
	}
	found |= ferror(rows) ? ATL_PORT_FOREIGN : 0;
	fclose(rows);
	return found;
}

/* The tables in /proc are always there, but reading them takes some milliseconds. */
unsigned atl_port_listeners(const struct atl_broker *broker, unsigned port)
{
	unsigned found = 0;

	if (ask_kernel(&found, broker, AF_INET, port) && ask_kernel(&found, broker, AF_INET6, port))
		return found;
	return listeners_in(broker, "/proc/self/net/tcp", port) | listeners_in(broker, "/proc/self/net/tcp6", port);
}
