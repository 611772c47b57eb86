/* This process: its limit on descriptors, and waiting for them. */
#ifndef ATL_BASE_PROCESS_H
#define ATL_BASE_PROCESS_H

#include <poll.h>
#include <stddef.h>

/* Raises the soft limit on descriptors to what the copying threads and the deepest walks need, if that is allowed. */
void atl_raise_file_limit(void);
/* Puts back the limit that atl was started with: for a child that is about to run the user's command. */
void atl_restore_file_limit(void);

/*
 * poll() that also works on terminals and other devices on macOS. It knows POLLIN and POLLOUT. An end or an error
 * counts as ready, and shows in the read or write that follows.
 */
int atl_poll(struct pollfd *watched, size_t count, int timeout_ms);

#endif
