/* Events: how long work tells a front end what is going on, without printing anything itself. */
#ifndef ATL_BASE_EVENT_H
#define ATL_BASE_EVENT_H

#include "atl/base/mem.h"

enum atl_event_kind {
	ATL_EVENT_NOTE,	      /* text */
	ATL_EVENT_WARNING,    /* text */
	ATL_EVENT_PROGRESS,   /* text names the work; done of total, and done == total at its end */
	ATL_EVENT_JOB_OPENED, /* subject is a struct atl_opening; the command starts once this returns */
	ATL_EVENT_QUESTION,   /* text; *yes is set only if a person says so */
};

struct atl_event {
	enum atl_event_kind kind;
	const char *text;
	uint64_t done, total;
	const void *subject;
	bool *yes;
};

struct atl_observer {
	void (*see)(void *context, const struct atl_event *event);
	void *context;
};

/* The observer may be NULL. */
void atl_emit(const struct atl_observer *observer, const struct atl_event *event);
void atl_tell(const struct atl_observer *observer, enum atl_event_kind kind, const char *format, ...) ATL_PRINTF(3, 4);
void atl_progress(const struct atl_observer *observer, const char *work, uint64_t done, uint64_t total);

#endif
