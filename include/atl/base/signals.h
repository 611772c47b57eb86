/* Signals as bytes on a pipe, for a poll loop. A process has one such pipe at a time. */
#ifndef ATL_BASE_SIGNALS_H
#define ATL_BASE_SIGNALS_H

#include "atl/base/error.h"

/* Catches the signals, of which the last must be 0, and gives the descriptor to poll. */
bool atl_signals_catch(int *out, const int *signals, struct atl_error *err);
/* The next signal that arrived, or 0. */
int atl_signals_next(void);
/* Puts back what was there before. */
void atl_signals_restore(void);

/* While held, requests to end wait, so that work which is under way is finished first. */
void atl_signals_hold(bool hold);

#endif
