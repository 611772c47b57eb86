/* A profile's templates: JSON in which "${name}" takes a value of the job, and an "if NAME" key holds what is optional.
 */
#ifndef ATL_AGENT_TEMPLATE_H
#define ATL_AGENT_TEMPLATE_H

#include "atl/agent.h"

/* Refuses a name, filter or condition that does not exist. The error names the line. */
bool atl_template_check(const cJSON *template, struct atl_error *err);
/* Fills in a checked template from an object of values. What a value holds is never filled in again. */
cJSON *atl_template_fill(const cJSON *template, const cJSON *values);
/* The same for a list of words. */
void atl_template_words(struct atl_list *out, const cJSON *template, const cJSON *values);
/* True if the template uses this name, as a value or in a condition. */
bool atl_template_uses(const cJSON *template, const char *name);

#endif
