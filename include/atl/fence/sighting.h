/* Attempts that were seen from outside a job. Whether one was a refusal is judged later. All their text is hostile. */
#ifndef ATL_FENCE_SIGHTING_H
#define ATL_FENCE_SIGHTING_H

#include "atl/fence.h"

enum atl_attempt {
	ATL_TRY_READ,	/* or list, or run */
	ATL_TRY_WRITE,	/* a file that may be new */
	ATL_TRY_UPDATE, /* one that has to be there */
	ATL_TRY_CREATE, /* a name that must not be there */
	ATL_TRY_REMOVE,
	ATL_TRY_SOCKET,
	ATL_TRY_HOST, /* ADDRESS:PORT, with * for an address that is not known */
	ATL_TRY_PORT, /* on loopback */
	ATL_ATTEMPTS
};

struct atl_sighting {
	enum atl_attempt attempt;
	const char *program; /* as it calls itself, or "" */
	const char *what;    /* a path is absolute, as the job knows it */
	unsigned count;
};

struct atl_sighter {
	void (*see)(void *context, const struct atl_sighting *sighting);
	void *context;
};

/* Takes what is waiting at atl_fenced.sightings. False once nothing more can come. */
bool atl_sightings_hear(int sightings, struct atl_sighter sighter);
/* On the seatbelt tier, for a job that has just ended. It takes about a second. */
void atl_sightings_from_log(const struct atl_plan *plan, int64_t elapsed_ms, struct atl_sighter sighter);
/* One record of that log, which has to bear the job's mark. Those of the program `launcher` are its self-test's. */
void atl_sightings_from_record(const char *record, const char *mark, const char *launcher, struct atl_sighter sighter);

/* Looks at the machine on behalf of paths that a job chose. */
struct atl_finder {
	const struct atl_plan *plan;
	bool ready;
	struct atl_list remote; /* mounts where a look-up could hang, or send the job's text over the network */
};

/*
 * Where a path leads from a folder that has no link in its name. *type is 0 if only the last part is missing. NULL if
 * more is, or if the way is through a remote mount that holds neither the project nor the home.
 */
char *atl_find(mode_t *type, struct atl_finder *finder, const char *from, const char *path);
void atl_finder_release(struct atl_finder *finder);
/* True if something on this machine listens on a TCP port. It contacts nobody. */
bool atl_port_is_served(uint16_t port);

#endif
