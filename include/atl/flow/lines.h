/* Telling the running jobs that the hard lines have changed. */
#ifndef ATL_FLOW_LINES_H
#define ATL_FLOW_LINES_H

#include "atl/flow.h"

struct atl_running {
	struct atl_id id;
	bool told;	/* its supervisor has loaded the lines again */
	bool has_ports; /* granted ones, which do not pass the proxy */
};

struct atl_runnings {
	struct atl_running *at;
	size_t len, cap;
};

/* Knocks on each running job of every project, and lists them. */
bool atl_tell_of_lines(struct atl_runnings *out, const struct atl_store *store, struct atl_error *err);
void atl_runnings_release(struct atl_runnings *jobs);

#endif
