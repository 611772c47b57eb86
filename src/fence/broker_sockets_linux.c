/* Connecting and listening. A job reaches the servers that it runs itself, the porter and the granted ports. */
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "broker_linux.h"

enum { SWEEP_LISTENERS_EVERY = 256 };

struct connection {
	int socket, file; /* file is the socket that a path led to */
	struct atl_socket_address to;
	int listener;
	uint64_t id;
};

static int option_of(int fd, int name)
{
	int value = -1;

	getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

static struct atl_socket_address own_address(int fd)
{
	struct atl_socket_address own = { .len = sizeof(struct sockaddr_storage) };

	getsockname(fd, &own.any, &own.len);
	return own;
}

unsigned atl_socket_port(const struct atl_socket_address *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

bool atl_socket_is_local(const struct atl_socket_address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;
	const uint8_t *v4 = (const uint8_t *)&address->v4.sin_addr;

	if (address->any.sa_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(v6))
		return IN6_IS_ADDR_LOOPBACK(v6) || IN6_IS_ADDR_UNSPECIFIED(v6);
	if (address->any.sa_family == AF_INET6)
		v4 = v6->s6_addr + 12;
	return v4[0] == 127 || !(v4[0] | v4[1] | v4[2] | v4[3]);
}

/* Whatever its address, options or routes, nothing of this socket then leaves the machine. Only root can undo it. */
static int tie_to_loopback(int fd)
{
	char device[16] = "";

	if (setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof("lo")) == 0)
		return 0;
	getsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device, &(socklen_t){ sizeof(device) });
	return atl_streq(device, "lo") ? 0 : -EACCES;
}

/* At another loopback address, the same port could be another server's. */
static bool is_granted(const struct atl_plan *plan, const struct atl_socket_address *to)
{
	const struct in6_addr *v6 = &to->v6.sin6_addr;
	bool is_v4 = to->any.sa_family == AF_INET;
	const void *v4 = is_v4 ? (const void *)&to->v4.sin_addr : IN6_IS_ADDR_V4MAPPED(v6) ? v6->s6_addr + 12 : NULL;
	uint16_t port = (uint16_t)atl_socket_port(to);

	return (v4 ? memcmp(v4, (uint8_t[]){ 127, 0, 0, 1 }, 4) == 0 : IN6_IS_ADDR_LOOPBACK(v6)) && port &&
	       (port == plan->door || atl_ports_have(&plan->ports, port));
}

static int admit_tcp(struct atl_broker *broker, const struct connection *c)
{
	int family = c->to.any.sa_family;

	if (family != AF_INET && family != AF_INET6)
		return -EAFNOSUPPORT;
	if (!atl_socket_is_local(&c->to))
		return -ENETUNREACH;
	unsigned port = atl_socket_port(&c->to);
	unsigned listeners = is_granted(broker->plan, &c->to) ? ATL_PORT_OURS : atl_port_listeners(broker, port);

	if (listeners & ATL_PORT_FOREIGN)
		atl_watch_port(broker, port);
	if (listeners != ATL_PORT_OURS)
		return -ECONNREFUSED;
	/* This option would put the connection off until some later write. */
	setsockopt(c->socket, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &(int){ 0 }, sizeof(int));
	return tie_to_loopback(c->socket);
}

static int admit_abstract(struct atl_broker *broker, const struct atl_socket_address *to)
{
	atl_sockets_sweep(&broker->listening);
	atl_each (known, &broker->listening)
		if (known->name.len == to->len && memcmp(known->name.data, to->bytes, to->len) == 0)
			return 0;
	return -ECONNREFUSED;
}

/* The connection is made to the very file that was judged, not to its name. */
static int admit_path(const struct atl_call *call, struct connection *c)
{
	c->file = atl_call_resolve(call, AT_FDCWD, c->to.bytes + offsetof(struct sockaddr_un, sun_path), true);
	if (c->file < 0)
		return c->file;
	if (!atl_call_owns(call, c->file))
		return -EACCES;
	struct atl_short path = atl_fd_path(c->file);

	c->to = (struct atl_socket_address){ .local.sun_family = AF_UNIX, .len = sizeof(c->to.local) };
	memcpy(c->to.local.sun_path, path.text, strlen(path.text));
	return 0;
}

static int admit(const struct atl_call *call, struct connection *c)
{
	struct atl_broker *broker = call->broker;
	int family = option_of(c->socket, SO_DOMAIN);

	if (family == AF_UNIX && c->to.any.sa_family == AF_UNIX && c->to.local.sun_path[0])
		return admit_path(call, c);
	if (!broker->policy.shared || family == AF_NETLINK)
		return 0;
	return family == AF_UNIX ? admit_abstract(broker, &c->to) : admit_tcp(broker, c);
}

static long make_connection(struct connection *c)
{
	long result = atl_result(connect(c->socket, &c->to.any, c->to.len));

	atl_close(&c->socket);
	atl_close(&c->file);
	return result;
}

static void *connect_aside(void *context)
{
	atl_autofree struct connection *c = context;

	atl_call_answer(c->listener, c->id, make_connection(c));
	return NULL;
}

/* A blocking connection may wait for the job's own server, whose calls must be served meanwhile. */
static long connect_patiently(struct connection *c)
{
	struct connection *own = atl_alloc(sizeof(*own));
	pthread_t thread;

	*own = *c;
	if (pthread_create(&thread, NULL, connect_aside, own) == 0) {
		pthread_detach(thread);
		return ATL_CALL_ANSWERED;
	}
	free(own);
	atl_close(&c->socket);
	atl_close(&c->file);
	return -EAGAIN;
}

static long connect_socket(const struct atl_call *call)
{
	struct connection c = { .socket = atl_socket_of(call, (int)call->args[0]),
				.file = -1,
				.to.len = (socklen_t)call->args[2],
				.listener = call->broker->listener,
				.id = call->id };
	int problem = c.socket < 0 ? c.socket : c.to.len > sizeof(struct sockaddr_storage) ? -EINVAL : 0;

	problem = problem ? problem : atl_call_read(c.to.bytes, call, call->args[1], c.to.len);
	problem = problem ? problem : admit(call, &c);
	if (problem) {
		atl_close(&c.socket);
		atl_close(&c.file);
		return problem;
	}
	if (!(fcntl(c.socket, F_GETFL) & O_NONBLOCK)) {
		atl_sockets_let_go(&call->broker->made, c.socket);
		return connect_patiently(&c);
	}
	atl_autoclose int socket = dup(c.socket);
	long result = make_connection(&c);

	if (!result || result == -EINPROGRESS)
		atl_sockets_let_go(&call->broker->made, socket);
	return result;
}

/* Sharing a port with one of the user's servers would take its connections. So would standing in for one that is down.
 */
static bool is_taken(const struct atl_broker *broker, const struct atl_socket_address *address)
{
	return atl_ports_have(&broker->plan->reserved, (uint16_t)atl_socket_port(address)) ||
	       (atl_port_listeners(broker, atl_socket_port(address)) & ATL_PORT_FOREIGN);
}

static long start_server(const struct atl_broker *broker, int fd, int backlog)
{
	struct atl_socket_address before = own_address(fd);

	if (!broker->policy.shared || (before.any.sa_family != AF_INET && before.any.sa_family != AF_INET6))
		return atl_result(listen(fd, backlog));
	if (is_taken(broker, &before))
		return -EADDRINUSE;
	long problem = tie_to_loopback(fd);

	problem = problem ? problem : atl_result(listen(fd, backlog));
	struct atl_socket_address after = own_address(fd);

	if (problem || atl_socket_port(&after) == atl_socket_port(&before))
		return problem;
	/* It had no port, or another thread has just given it one. */
	if (!is_taken(broker, &after))
		return 0;
	shutdown(fd, SHUT_RDWR);
	return -EADDRINUSE;
}

static long listen_on_socket(const struct atl_call *call)
{
	struct atl_broker *broker = call->broker;
	atl_autoclose int fd = atl_socket_of(call, (int)call->args[0]);

	if (fd < 0)
		return fd == -EALREADY ? 0 : fd == -EISCONN ? -EINVAL : fd;
	if (broker->listening.len % SWEEP_LISTENERS_EVERY == SWEEP_LISTENERS_EVERY - 1)
		atl_sockets_sweep(&broker->listening);
	struct atl_known_socket *known = atl_sockets_note(&broker->listening, call, fd, (int)call->args[0]);
	long problem = start_server(broker, fd, (int)call->args[1]);
	struct atl_socket_address own = own_address(fd);

	if (problem)
		return problem;
	atl_buf_cut(&known->name, 0);
	atl_buf_add(&known->name, own.bytes, own.len);
	atl_sockets_let_go(&broker->made, fd);
	return 0;
}

/* A broker that cannot borrow descriptors makes each socket itself, and keeps one until it is connected. */
static long make_socket(const struct atl_call *call)
{
	int type = (int)call->args[1];
	atl_autoclose int fd = socket((int)call->args[0], type | SOCK_CLOEXEC, (int)call->args[2]);
	int number = fd < 0 ? -errno : atl_call_answer_with(call, fd, type & SOCK_CLOEXEC);

	if (number < 0)
		return number;
	atl_sockets_note(&call->broker->made, call, fd, number)->fd = fd;
	atl_take_fd(&fd);
	return ATL_CALL_ANSWERED;
}

/* Binding reaches nobody. But an address that the job has given up must not still be taken by the broker's copy. */
static long bind_socket(const struct atl_call *call)
{
	atl_sockets_sweep(&call->broker->made);
	return ATL_CALL_GOES_ON;
}

const struct atl_trap atl_socket_traps[] = {
	{ .name = "connect", .when = ATL_WHEN_SOCKETS, .handle = connect_socket },
	{ .name = "listen", .when = ATL_WHEN_SOCKETS, .handle = listen_on_socket },
	{ .name = "socket", .when = ATL_WHEN_NOT_BORROWING, .handle = make_socket },
	{ .name = "bind", .when = ATL_WHEN_NOT_BORROWING, .handle = bind_socket },
	{ 0 },
};
