/* The listener's filter, and the loop that hands each call to its handler. */
#include "broker_linux.h"

#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 5.19, 6.6 and 6.6. */
enum { WAIT_KILLABLE_RECV = 1 << 5, SYNC_WAKE_UP = 1, SWEEP_MS = 20 };
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, uint64_t)

static const struct atl_trap *const tables[] = { atl_file_traps, atl_open_traps, atl_socket_traps, atl_signal_traps };

static bool can_borrow(void)
{
	atl_autoclose int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
	atl_autoclose int copy = self < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, self, self, 0);

	return copy >= 0;
}

static bool applies(const struct atl_trap *trap, const struct atl_broker *broker)
{
	switch (trap->when) {
	case ATL_WHEN_SHARED:
		return broker->policy.shared;
	case ATL_WHEN_SOCKETS:
		return broker->policy.broker_sockets;
	case ATL_WHEN_NOT_BORROWING:
		return broker->policy.broker_sockets && !broker->borrows;
	case ATL_WHEN_SIGNALS:
		return broker->policy.broker_signals;
	}
	return false;
}

struct atl_broker *atl_broker_new(const struct atl_plan *plan, int sightings)
{
	struct atl_policy policy = atl_policy_of(plan);

	if (!policy.broker_sockets && sightings < 0)
		return NULL;
	struct atl_broker *broker = atl_alloc(sizeof(*broker));
	const char *writable[] = { plan->home, plan->tmp, plan->shm };

	*broker = (struct atl_broker){ .plan = plan, .policy = policy, .listener = -1, .sightings = sightings };
	broker->borrows = policy.broker_sockets && can_borrow();
	if (sightings >= 0 && atl_calls_are_readable())
		broker->observe = plan->observe;
	else if (sightings >= 0)
		broker->unseen = ATL_UNSEEN_ALL;
	for (size_t i = 0; i < ATL_COUNT(writable); i++)
		atl_list_take(&broker->writable, atl_path_real(writable[i]));
	if (!plan->read_only)
		atl_list_take(&broker->writable, atl_path_real(plan->tree));
	return broker;
}

enum atl_unseen atl_broker_unseen(const struct atl_broker *broker)
{
	return broker->unseen;
}

static bool is_watched(const struct atl_broker *broker, const char *name)
{
	for (const struct atl_watch *watch = atl_watches; watch->name; watch++)
		if (broker->observe >= watch->from && atl_streq(watch->name, name))
			return true;
	return false;
}

bool atl_broker_listen(int *out, const struct atl_broker *broker, struct atl_error *err)
{
	ATL_AUTO(atl_filter) filter = atl_filter_new();

	for (const struct atl_watch *watch = atl_watches; watch->name; watch++)
		if (broker->observe >= watch->from)
			atl_watch_add(&filter, watch);
	for (size_t i = 0; i < ATL_COUNT(tables); i++) {
		for (const struct atl_trap *trap = tables[i]; trap->name; trap++) {
			if (!applies(trap, broker) || is_watched(broker, trap->name))
				continue;
			if (trap->mask)
				atl_filter_if(&filter, SCMP_ACT_NOTIFY, trap->name,
					      ATL_ARG_BITS(trap->flags - 1U, trap->mask, trap->bits));
			else
				atl_filter_all(&filter, SCMP_ACT_NOTIFY, trap->name);
		}
	}
	if (ATL_STEP(err, (*out = atl_filter_load(&filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLE_RECV)) >= 0,
		     "set up the seccomp broker"))
		return true;
	if (err->errnum == EBUSY && !broker->policy.broker_sockets)
		return true;
	return err->errnum == EBUSY &&
	       atl_next(err, "atl is itself running inside a sandbox that watches its calls. Run it outside that one.");
}

/* What is done with the calls of one number. A trap's rows follow one another. */
struct route {
	const struct atl_watch *watch;
	const struct atl_trap *first_trap;
};

static void find_routes(struct route routes[static ATL_LAST_CALL + 1], const struct atl_broker *broker)
{
	for (size_t i = 0; i < ATL_COUNT(tables); i++) {
		for (const struct atl_trap *trap = tables[i]; trap->name; trap++) {
			int number = applies(trap, broker) ? atl_call_number(trap->name) : -1;

			if (number >= 0 && number <= ATL_LAST_CALL && !routes[number].first_trap)
				routes[number].first_trap = trap;
		}
	}
	for (const struct atl_watch *watch = atl_watches; watch->name; watch++) {
		int number = broker->observe >= watch->from ? atl_call_number(watch->name) : -1;

		if (number >= 0 && number <= ATL_LAST_CALL)
			routes[number].watch = watch;
	}
}

/* A trap gets the very calls that it would get if nothing were watched. */
static const struct atl_trap *trap_for(const struct atl_trap *first, const uint64_t *args)
{
	for (const struct atl_trap *trap = first; trap && atl_streq(trap->name, first->name); trap++)
		if (!trap->mask || (args[trap->flags - 1] & trap->mask) == trap->bits)
			return trap;
	return NULL;
}

static long spring(struct atl_call call, const struct atl_trap *trap)
{
	atl_autofree char *path = atl_format("/proc/%d", (int)call.thread);
	atl_autoclose int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	/* While the call still waits, the folder is the caller's and not that of a later process with its id. */
	if (ioctl(call.broker->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) < 0)
		return ATL_CALL_ANSWERED;
	call.trap = trap;
	call.dir = dir;
	return trap->handle(&call);
}

/* Waits for a call. False if none came. */
static bool serve(struct atl_broker *broker, const struct route *routes)
{
	struct seccomp_notif request = { 0 };

	if (ioctl(broker->listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
		return false;
	struct atl_call call = { broker, NULL, request.id, { 0 }, (pid_t)request.pid, -1 };
	bool known = request.data.nr >= 0 && request.data.nr <= ATL_LAST_CALL;
	struct route route = known ? routes[request.data.nr] : (struct route){ 0 };

	memcpy(call.args, request.data.args, sizeof(call.args));
	if (route.watch)
		route.watch->look(&call, route.watch);
	const struct atl_trap *trap = trap_for(route.first_trap, call.args);
	long result = trap ? spring(call, trap) : route.watch ? ATL_CALL_GOES_ON : -ENOSYS;

	if (result != ATL_CALL_ANSWERED)
		atl_call_answer(broker->listener, request.id, result);
	return true;
}

static void *broker_main(void *context)
{
	struct atl_broker *broker = context;
	struct route routes[ATL_LAST_CALL + 1] = { { 0 } };

	find_routes(routes, broker);
	/* The broker applies each caller's own mask, and the keeper's must stay as it is. */
	if (unshare(CLONE_FS) == 0)
		umask(0);
	ioctl(broker->listener, SET_LISTENER_FLAGS, SYNC_WAKE_UP);
	for (;;) {
		struct pollfd waiting = { broker->listener, POLLIN, 0 };

		if (poll(&waiting, 1, broker->made.len ? SWEEP_MS : -1) == 0)
			atl_sockets_sweep(&broker->made);
		else if (waiting.revents & POLLIN)
			while (serve(broker, routes) && !broker->made.len)
				continue;
		else if (waiting.revents)
			return NULL;
	}
}

bool atl_broker_start(struct atl_broker *broker, int listener, struct atl_error *err)
{
	pthread_t thread;

	broker->listener = listener;
	if (listener < 0 && !broker->policy.broker_sockets) {
		broker->unseen = ATL_UNSEEN_ALL;
		return true;
	}
	return ATL_STEP(err, !(errno = pthread_create(&thread, NULL, broker_main, broker)), "start the broker");
}
