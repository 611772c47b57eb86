/* What the Linux back end's files share. */
#ifndef ATL_FENCE_LINUX_H
#define ATL_FENCE_LINUX_H

#include "private.h"

/* All that the fence's own processes inherit from the supervisor. */
struct atl_launch {
	const struct atl_plan *plan;
	struct atl_streams streams;
	int control, alive;
	int terminal;	  /* the inner end of the private terminal, or -1 */
	int *mount_trees; /* for each mount, a detached tree made by root, or -1 */
	struct atl_landmark landmarks[ATL_LANDMARKS];
};

/* namespaces_linux.c */

/* As fork, into new namespaces. */
bool atl_namespaces_fork(pid_t *out, struct atl_error *err);
/* Called by the parent: gives the new namespace its user and group ids. */
bool atl_namespaces_map(pid_t child, struct atl_owner owner, struct atl_error *err);
bool atl_namespaces_raise_loopback(struct atl_error *err);
/* A user namespace in which one owner's files belong to the job, for an idmapped mount; or -1. */
int atl_namespaces_for_owner(struct atl_owner of_files, struct atl_owner of_job);

/* view_linux.c: the job's own tree of mounts. */

enum { ATL_MAX_PROTECTED_MOUNTS = 2000 };

/* For root: a read-only tree of path in which its owner's files are the job's; or -1. */
int atl_view_lend(const char *path, struct atl_owner owner);
bool atl_view_enter(const struct atl_launch *launch, struct atl_error *err);

/* landlock_linux.c */

/* 0 if there is no Landlock. */
int atl_landlock_abi(void);
bool atl_landlock_require(enum atl_tier tier, struct atl_error *err);
bool atl_landlock_apply(const struct atl_plan *plan, struct atl_error *err);

enum { ATL_ABI_REFER = 2, ATL_ABI_TRUNCATE, ATL_ABI_TCP, ATL_ABI_IOCTL, ATL_ABI_SCOPES, ATL_ABI_SOCKET_PATHS = 9 };

/* seccomp_linux.c */

bool atl_seccomp_apply(const struct atl_plan *plan, struct atl_error *err);

/* keeper_linux.c and command_linux.c: the fence's two processes. */

_Noreturn void atl_keeper_main(struct atl_launch *launch);
/* Confines itself, reports, waits for a message on `go`, and becomes the command. */
_Noreturn void atl_command_main(const struct atl_launch *launch, int go);
_Noreturn void atl_launch_fail(const struct atl_launch *launch, const struct atl_error *err);

#endif
