/* A Mac has one loopback for everyone, so a port that a job may use must be one that nobody else does. */
#include <errno.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "seatbelt.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un path;
};

static socklen_t length_of(const union address *address)
{
	int family = address->any.sa_family;

	return family == AF_INET    ? sizeof(address->v4)
	       : family == AF_INET6 ? sizeof(address->v6)
				    : sizeof(address->path);
}

static union address loopback(uint16_t port)
{
	return (union address){
		.v4 = { .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK) }
	};
}

static union address at_path(const char *path)
{
	union address address = { .path.sun_family = AF_UNIX };

	strncpy(address.path.sun_path, path, sizeof(address.path.sun_path) - 1);
	return address;
}

/* Connections that are closing do not count as holding a port, or a job could not follow another at once. */
static int bind_to(const union address *address)
{
	atl_autoclose int fd = socket(address->any.sa_family, SOCK_STREAM, 0);

	if (fd < 0 || fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &address->any, length_of(address)) < 0)
		return -1;
	return atl_take_fd(&fd);
}

static bool check_address(union address address, uint16_t port, struct atl_error *err)
{
	*(address.any.sa_family == AF_INET ? &address.v4.sin_port : &address.v6.sin6_port) = htons(port);
	atl_autoclose int fd = bind_to(&address);

	if (fd >= 0 || errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT || errno == EINVAL)
		return true;
	if (errno == EADDRINUSE)
		atl_error_set(
			err, ATL_E_INPUT,
			"--listen %u would open the way to a server that is already on that port, so nothing was run",
			(unsigned)port);
	else
		atl_error_set_errno(err, ATL_E_INPUT, "--listen %u: cannot make sure that the port is free",
				    (unsigned)port);
	return atl_next(err, "Give the job another port, from 1024 up%s.",
			err->errnum && err->errnum != EADDRINUSE ? "" : ", or stop that server");
}

/* Binding clashes only with a server at the very same address, so each of the machine's is tried. Nobody is contacted.
 */
static bool check_port(const struct ifaddrs *own, uint16_t port, struct atl_error *err)
{
	if (!check_address((union address){ .v4.sin_family = AF_INET }, port, err) ||
	    !check_address((union address){ .v6.sin6_family = AF_INET6 }, port, err))
		return false;
	for (; own; own = own->ifa_next) {
		if (!own->ifa_addr || (own->ifa_addr->sa_family != AF_INET && own->ifa_addr->sa_family != AF_INET6))
			continue;
		union address address = { .any.sa_family = own->ifa_addr->sa_family };

		memcpy(&address, own->ifa_addr, length_of(&address));
		if (!check_address(address, port, err))
			return false;
	}
	return true;
}

bool atl_seatbelt_check_ports(const struct atl_ports *ports, struct atl_error *err)
{
	struct ifaddrs *own = NULL;
	bool ok = !ports->len || ATL_STEP(err, getifaddrs(&own) == 0, "list this machine's addresses");

	for (size_t i = 0; ok && i < ports->len; i++)
		ok = check_port(own, ports->at[i], err);
	if (own)
		freeifaddrs(own);
	return ok;
}

/* A port that another job was granted may still be free. Each is a byte of one file, locked until the keeper ends. */
bool atl_seatbelt_claim_ports(const struct atl_plan *plan, struct atl_error *err)
{
	atl_autofree char *all_work = atl_path_parent(plan->work);
	atl_autofree char *path = atl_path_join(all_work, "ports.lock");
	int fd = -1;

	if (plan->listen.len &&
	    !ATL_STEP(err, (fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) >= 0, "open %s", path))
		return false;
	for (size_t i = 0; i < plan->listen.len; i++) {
		struct flock byte = {
			.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = plan->listen.at[i], .l_len = 1
		};

		if (fcntl(fd, F_SETLK, &byte) == 0)
			continue;
		atl_error_set(err, ATL_E_INPUT,
			      "--listen %u would open the way to another job, which was granted that port, so nothing "
			      "was run",
			      (unsigned)plan->listen.at[i]);
		return atl_next(err, "Give this job another port, or wait for that one to end.");
	}
	return true;
}

static int listen_at(union address *address)
{
	atl_autoclose int fd = bind_to(address);

	if (fd < 0 || listen(fd, 1) < 0 || getsockname(fd, &address->any, &(socklen_t){ sizeof(*address) }) < 0)
		return -1;
	return atl_take_fd(&fd);
}

static bool is_granted(const struct atl_plan *plan, uint16_t port)
{
	return atl_ports_have(&plan->listen, port) || atl_ports_have(&plan->ports, port);
}

static bool open_port_decoy(struct atl_launch *launch)
{
	do {
		union address address = loopback(0);

		atl_close(&launch->decoys[0]);
		launch->decoys[0] = listen_at(&address);
		launch->decoy_port = ntohs(address.v4.sin_port);
	} while (launch->decoys[0] >= 0 && is_granted(launch->plan, launch->decoy_port));
	return launch->decoys[0] >= 0;
}

/* The socket's mode lets the job's user in, so that only the fence can keep it out. */
bool atl_seatbelt_open_decoys(struct atl_launch *launch, struct atl_error *err)
{
	atl_autofree char *path = atl_path_join(launch->plan->work, ATL_DECOY_SOCKET);
	union address address = at_path(path);

	/* The checks run one command after another from the same folder. */
	return atl_disk_remove(AT_FDCWD, path, err) &&
	       ATL_STEP(err, open_port_decoy(launch), "open a port for the fence's self-test") &&
	       ATL_STEP(err, (launch->decoys[1] = listen_at(&address)) >= 0 && chmod(path, 0666) == 0,
			"open a socket for the fence's self-test");
}

static bool can_connect(union address address)
{
	atl_autoclose int fd = socket(address.any.sa_family, SOCK_STREAM, 0);

	return fd >= 0 && connect(fd, &address.any, length_of(&address)) == 0;
}

bool atl_can_connect_to_port(uint16_t port)
{
	return can_connect(loopback(port));
}

bool atl_can_connect_to_path(const char *path)
{
	return can_connect(at_path(path));
}

bool atl_can_listen(void)
{
	union address address = loopback(ATL_PROBED_PORT);
	atl_autoclose int fd = listen_at(&address);

	return fd >= 0;
}
