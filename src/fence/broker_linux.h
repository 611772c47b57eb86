/*
 * The broker makes, for the job, the calls that neither Landlock nor a filter can judge. It is a thread of the keeper,
 * with the job's user and no privileges.
 *
 * It copies a call's arguments once, decides on that copy, and makes the call itself. It lets the job's own call go on
 * only where doing so grants nothing: the call is then judged by the kernel as if the broker were not there.
 *
 * A job can have one listener, so whatever else wants to see calls adds rows to these tables.
 */
#ifndef ATL_FENCE_BROKER_LINUX_H
#define ATL_FENCE_BROKER_LINUX_H

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "filter_linux.h"

struct atl_known_socket {
	ino_t inode;
	int fd;	   /* the broker's own descriptor of a socket that it made; or -1 */
	pid_t pid; /* where it was last seen, and as which descriptor */
	int number;
	struct atl_buf name; /* the address of one that listens */
};

struct atl_sockets {
	struct atl_known_socket *at;
	size_t len, cap;
};

struct atl_broker {
	const struct atl_plan *plan;
	struct atl_policy policy;
	int listener;
	bool borrows; /* it can take a descriptor from the job; Docker's default filter forbids that */
	struct atl_list writable;
	struct atl_sockets made, listening;
	/* For watching. */
	enum atl_observe observe;
	int sightings;
	_Atomic enum atl_unseen unseen;
	uint16_t own_port; /* a server of the job's was lately seen there */
	int64_t own_until;
};

struct atl_call {
	struct atl_broker *broker;
	const struct atl_trap *trap;
	uint64_t id, args[6];
	pid_t thread;
	int dir; /* the caller's folder in /proc */
};

/* A handler gives the call's result, a negative errno, or one of these. */
#define ATL_CALL_GOES_ON LONG_MIN
#define ATL_CALL_ANSWERED (LONG_MIN + 1)

enum atl_trap_when { ATL_WHEN_SHARED, ATL_WHEN_SOCKETS, ATL_WHEN_NOT_BORROWING, ATL_WHEN_SIGNALS };

struct atl_trap {
	const char *name;
	enum atl_trap_when when;
	long (*handle)(const struct atl_call *call);
	/* Which arguments name the file, each counted from 1, or 0 if the call has no such argument. */
	unsigned char dir, path, flags;
	bool no_follow;
	/* If mask is not 0, only calls whose flags have these bits come here. */
	unsigned mask, bits;
};

/* Each ends with an empty row. */
extern const struct atl_trap atl_file_traps[], atl_open_traps[], atl_socket_traps[], atl_signal_traps[];

/* call_linux.c. Results are 0 or a descriptor, or a negative errno. */

/* The result of a system call, in that form. */
long atl_result(long result);
int atl_call_read(void *out, const struct atl_call *call, uint64_t address, size_t len);
int atl_call_text(char *out, size_t size, const struct atl_call *call, uint64_t address);
/* Finds a path as the caller would, and gives an O_PATH descriptor. "" is `dir` itself. */
int atl_call_resolve(const struct atl_call *call, int dir, const char *path, bool follow);
/* True if the open file lies in what the job may write. */
bool atl_call_owns(const struct atl_call *call, int fd);
/* The path through which a call that takes no descriptor reaches an open file. */
struct atl_short atl_fd_path(int fd);
void atl_call_answer(int listener, uint64_t id, long result);
/* Answers the call with a copy of fd, and gives that copy's number. */
int atl_call_answer_with(const struct atl_call *call, int fd, bool close_on_exec);

/* broker_opens_linux.c: where a path in /dev/shm lies for this job, or NULL for any other. */

char *atl_redirected(const struct atl_call *call, const char *path);

/* sockets_linux.c: which sockets are the job's. */

/* The broker's own descriptor for one of the caller's sockets. One that was let go gives -EISCONN or -EALREADY. */
int atl_socket_of(const struct atl_call *call, int number);
struct atl_known_socket *atl_sockets_note(struct atl_sockets *set, const struct atl_call *call, int fd, int number);
struct atl_known_socket *atl_sockets_find(const struct atl_sockets *set, ino_t inode);
/* Lets go of a socket that needs no more help, or its peer would never see it close. */
void atl_sockets_let_go(struct atl_sockets *set, int fd);
/* Forgets the sockets that the job has closed. */
void atl_sockets_sweep(struct atl_sockets *set);

/* broker_sockets_linux.c */

struct atl_socket_address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
		char bytes[sizeof(struct sockaddr_storage) + 1];
	};
	socklen_t len;
};

/* Both are for AF_INET and AF_INET6. */
unsigned atl_socket_port(const struct atl_socket_address *address);
bool atl_socket_is_local(const struct atl_socket_address *address);

/* watch_linux.c. A watch looks at a call before any trap does. Its call has no trap and no folder. */

struct atl_watch {
	const char *name;
	enum atl_observe from;
	void (*look)(const struct atl_call *call, const struct atl_watch *watch);
	enum atl_attempt attempt;
	unsigned char dir, path; /* as in a trap */
};

extern const struct atl_watch atl_watches[];

/* Sends the watch's calls to the listener. They include all that a trap of the same name wants. */
void atl_watch_add(struct atl_filter *filter, const struct atl_watch *watch);
/* Tells the supervisor of a refused connection to a port on loopback. */
void atl_watch_port(struct atl_broker *broker, unsigned port);

#endif
