#ifndef ATL_AGENT_PRIVATE_H
#define ATL_AGENT_PRIVATE_H

#include "template.h"

/* An error names the line. */
bool atl_profile_check(const cJSON *profile, struct atl_error *err);

#endif
