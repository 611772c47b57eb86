/* What the fence's portable files and each system's share. */
#ifndef ATL_FENCE_PRIVATE_H
#define ATL_FENCE_PRIVATE_H

#include "atl/fence.h"

/* The profile that lists this system's paths. */
extern const char atl_system_profile[];

/* Sets the paths at which the job finds its tree, home, temporary folder and notice. */
void atl_plan_place(struct atl_plan *plan);

/* Holds the work folders that cannot lie in the state. */
char *atl_open_work_base(void);

/* message.c: what the supervisor and the fence's own processes tell each other. */

enum atl_message_kind {
	/* Inward. */
	ATL_MSG_PROCEED,
	ATL_MSG_SIGNAL,
	ATL_MSG_GUEST,	/* with the socket */
	ATL_MSG_STREAM, /* from a guest, three times, each with a descriptor unless it is to be the terminal */
	/* Outward. */
	ATL_MSG_TERMINAL, /* with the descriptor */
	ATL_MSG_LISTENER, /* likewise, from the command to the keeper */
	ATL_MSG_READY,
	ATL_MSG_FAILED,
	ATL_MSG_NEWS,
};

struct atl_message {
	enum atl_message_kind kind;
	int signal, grace_ms;
	struct atl_news news;
	struct atl_streams streams;
	struct atl_error error;
};

/* fd is a descriptor to pass along, or -1. */
bool atl_message_send(int socket, const struct atl_message *message, int fd);
/* False when the other end is gone. *fd, if asked for, is -1 unless one came along. */
bool atl_message_receive(struct atl_message *out, int *fd, int socket);

/* control.c */

bool atl_await_ready(struct atl_fenced *fenced, struct atl_error *err);

/* Each system's own: ends whatever a keeper that was killed has left to the supervisor. */
void atl_end_orphans(void);

/* selftest.c */

/* A real folder that the job must not reach, whatever stands at its path inside the fence. */
struct atl_landmark {
	const char *path;
	dev_t device;
	ino_t inode;
	bool try_writing;
};

enum { ATL_LANDMARKS = 3 };

/* Call this outside the fence, and the next inside. */
void atl_landmarks_note(struct atl_landmark out[static ATL_LANDMARKS], const struct atl_plan *plan);
bool atl_self_test(const struct atl_landmark landmarks[static ATL_LANDMARKS], const struct atl_plan *plan,
		   struct atl_error *err);

/* Runs one call of the set-up. The condition is true on success, and sets errno otherwise. */
#define ATL_STEP(err, succeeded, ...)                                                                                  \
	((!atl_fault("fence") && (succeeded)) || atl_fail_errno(err, ATL_E_FENCE, "cannot " __VA_ARGS__))

#endif
