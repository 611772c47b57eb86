/* The job's end of a pre-step hook: from what an agent says of a step to a request for the channel, and back. */
#ifndef ATL_AGENT_HOOK_H
#define ATL_AGENT_HOOK_H

#include "atl/base.h"

enum { ATL_HOOK_MOST_INPUT = 256 << 20 };

/* The names of those in profiles/hooks. */
void atl_hook_dialects(struct atl_list *out);
bool atl_hook_dialect(cJSON **out, const char *name, struct atl_error *err);
/* It looks at the file system as the job sees it. */
bool atl_hook_request(cJSON **out, const cJSON *dialect, const struct atl_buf *input, struct atl_error *err);
/* From the channel's answer: why the step is refused, or NULL if it is not. */
bool atl_hook_verdict(const char **reason, const cJSON *answer, struct atl_error *err);
/* What the agent is to be told, which may be nothing. */
void atl_hook_reply(struct atl_buf *out, const cJSON *dialect, const char *reason);

#endif
