/* What the supervisor does for a job besides carrying its streams: it hears the porter, and watches the agent. */
#ifndef ATL_JOB_ATTEND_H
#define ATL_JOB_ATTEND_H

#include "atl/job.h"
#include "atl/job/trail.h"

struct atl_attendant {
	const struct atl_services *services; /* NULL if the job has none */
	struct atl_ending *ending;
	struct atl_porter porter;
	int job_dir; /* or -1 */
	struct atl_trail trail;
	bool briefing;	  /* the porter has not yet taken the new hosts */
	bool to_terminal; /* a headless agent's output */
	int64_t next_tick;
};

/* A porter that may well have nothing to do is started only when somebody comes to the door. */
bool atl_attend_start(struct atl_attendant *a, struct atl_fenced *fenced, struct atl_error *err);
/* Deals with all that is waiting. Gives true if the job has to be ended; the reason is then in the ending. */
bool atl_attend(struct atl_attendant *a);
/* The descriptor that is readable when there is something to attend to, or -1. */
int atl_attend_fd(const struct atl_attendant *a);
/* True if nothing needs attention before that. */
bool atl_attend_can_wait(const struct atl_attendant *a);
/* Takes up the owner's answers and hard lines. The owner waits at the other end of the line, unless that is -1. */
void atl_attend_answered(struct atl_attendant *a, int line);
/* For the relay: takes a headless agent's output, and adds what is to be passed on. */
void atl_attend_output(struct atl_buf *out, void *attendant, const char *bytes, size_t len);
/* Once the job's processes are gone. */
void atl_attend_dismiss(struct atl_attendant *a);
/* Once its output is read, too. */
void atl_attend_conclude(struct atl_attendant *a, bool interrupted);

/* door.c: the other end of atl_door_hear. It waits only briefly for a caller who does not read. */
void atl_door_reply(int line, const cJSON *reply);

#endif
