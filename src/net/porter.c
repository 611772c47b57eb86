/* The porter's process: it accepts at the gates, and gives each connection a thread. */
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "dial.h"
#include "line.h"

/* Each kind of gate has this many connections to itself. More wait in the listener's queue. */
enum { MOST_CONNECTIONS = 256, DESCRIPTORS = 4096, STACK = 1 << 20, REST_MS = 10, LINGER_MS = 2000 };

static struct atl_orders orders;
static struct atl_gates gates;
static int well = -1;
static atomic_int serving[ATL_GATE_WELL];

struct visit {
	const struct atl_gate *gate;
	int family, fd;
};

static int draw_socket(int family)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&turn);
	int fd = atl_gates_draw(well, family);

	pthread_mutex_unlock(&turn);
	return fd;
}

static int reach_loopback(const struct atl_gate *gate, int family)
{
	struct atl_address loopback = atl_address_loopback(family);
	atl_autoclose int fd = gate->kind == ATL_GATE_PUBLISHED ? draw_socket(family) : socket(family, SOCK_STREAM, 0);

	return atl_dial_with(fd, &loopback, gate->port) ? atl_take_fd(&fd) : -1;
}

/* Many servers listen at only one of the two addresses that "localhost" has. */
static void forward(const struct visit *visit)
{
	atl_autoclose int far = reach_loopback(visit->gate, visit->family);

	if (far < 0)
		far = reach_loopback(visit->gate, visit->family == AF_INET ? AF_INET6 : AF_INET);
	if (far >= 0) {
		atl_socket_join(visit->fd, far, -1);
		return;
	}
	if (visit->gate->kind == ATL_GATE_GRANTED)
		atl_porter_tell_trouble("the job tried port %u, where nothing on this machine was listening",
					(unsigned)visit->gate->port);
	/* A reset is the nearest thing to a refused connection. */
	setsockopt(visit->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
}

/* Closing with bytes unread would reset the connection, and the client might lose the reply. */
static void linger(int fd)
{
	int64_t until = atl_ticks_ms() + LINGER_MS;
	char unread[4096];

	shutdown(fd, SHUT_WR);
	while (atl_socket_receive(fd, unread, sizeof(unread), until) > 0)
		continue;
}

static void *serve(void *given)
{
	atl_autofree struct visit *visit = given;

	if (visit->gate->kind == ATL_GATE_DOOR) {
		atl_porter_serve_door(&orders, visit->fd);
		linger(visit->fd);
	} else {
		forward(visit);
	}
	close(visit->fd);
	serving[visit->gate->kind]--;
	return NULL;
}

static bool start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (pthread_attr_init(&attributes))
		return false;
	bool started = !pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED) &&
		       !pthread_attr_setstacksize(&attributes, STACK) &&
		       !pthread_create(&thread, &attributes, run, argument);

	pthread_attr_destroy(&attributes);
	return started;
}

/* False if something has run short. */
static bool admit(const struct atl_gate *gate)
{
	struct sockaddr_storage peer = { 0 };
	atl_autoclose int fd = accept(gate->fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) });

	if (fd < 0 || !atl_socket_prepare(fd))
		return errno == EAGAIN || errno == ECONNABORTED;
	atl_autofree struct visit *visit = atl_alloc(sizeof(*visit));

	*visit = (struct visit){ gate, peer.ss_family == AF_INET6 ? AF_INET6 : AF_INET, fd };
	serving[gate->kind]++;
	if (!start_thread(serve, visit)) {
		serving[gate->kind]--;
		return false;
	}
	atl_take_fd(&fd);
	return atl_take(&visit);
}

static bool has_room(const struct atl_gate *gate)
{
	return gate->kind != ATL_GATE_WELL && serving[gate->kind] < MOST_CONNECTIONS;
}

_Noreturn static void *keep_gates(void *unused)
{
	struct pollfd *watched = atl_resize(NULL, gates.len + 1, sizeof(*watched));

	(void)unused;
	for (;;) {
		bool full = false;

		for (size_t i = 0; i < gates.len; i++) {
			watched[i] = (struct pollfd){ has_room(&gates.at[i]) ? gates.at[i].fd : -1, POLLIN, 0 };
			full = full || (watched[i].fd < 0 && gates.at[i].kind != ATL_GATE_WELL);
		}
		poll(watched, (nfds_t)gates.len, full ? REST_MS : -1);
		for (size_t i = 0; i < gates.len; i++)
			if (watched[i].revents && has_room(&gates.at[i]) && !admit(&gates.at[i]))
				poll(NULL, 0, REST_MS);
	}
}

static bool set_up(void)
{
	struct rlimit limit;

	signal(SIGPIPE, SIG_IGN);
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < DESCRIPTORS)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ ATL_MIN(limit.rlim_max, DESCRIPTORS), limit.rlim_max });
	if (!atl_porter_seclude() || chdir("/") < 0 || sodium_init() < 0 || !atl_gates_receive(&gates, STDIN_FILENO) ||
	    !atl_line_take_orders(&orders))
		return false;
	atl_each (gate, &gates) {
		if (gate->kind == ATL_GATE_WELL)
			well = gate->fd;
		else if (fcntl(gate->fd, F_SETFL, O_NONBLOCK) < 0)
			return false;
	}
	atl_gateway_start(&orders);
	return start_thread(keep_gates, NULL);
}

void atl_porter_resume(int argc, char **argv)
{
	struct stat st;

	if (argc != 2 || !atl_streq(argv[1], ATL_PORTER_ARGUMENT) || fstat(STDIN_FILENO, &st) < 0 ||
	    !S_ISSOCK(st.st_mode))
		return;
	if (!set_up())
		_exit(ATL_EXIT_FAILED);
	atl_line_attend();
}
