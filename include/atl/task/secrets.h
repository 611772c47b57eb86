/* Taking secrets out of text that leaves for a reviewer. task.h has the functions that only recognise them. */
#ifndef ATL_TASK_SECRETS_H
#define ATL_TASK_SECRETS_H

#include "atl/base.h"

#define ATL_SCRUBBED "[secret removed]"

/*
 * Adds the text with ATL_SCRUBBED for each recognisable secret. Every line keeps its number. Only what is shaped like
 * a value goes, so that code cannot be hidden from the reader by dressing it as a key. Scrub first and cut afterwards.
 */
void atl_buf_add_scrubbed(struct atl_buf *out, const char *text);

#endif
