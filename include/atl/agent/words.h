/* What a headless agent said in the end. */
#ifndef ATL_AGENT_WORDS_H
#define ATL_AGENT_WORDS_H

#include "atl/agent.h"

/* Gives its own words after its last step, and nothing that a tool printed. `events` may have lost its beginning. */
void atl_agent_last_words(struct atl_buf *out, const struct atl_agent *agent, const struct atl_buf *events);

#endif
