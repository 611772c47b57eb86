/* Turns what is seen of a job's attempts into refusals. Nothing of what it finds out goes back to the job. */
#ifndef ATL_JOB_LOOKOUT_H
#define ATL_JOB_LOOKOUT_H

#include "atl/fence/sighting.h"
#include "atl/job.h"

/* probes.c: what programs try by themselves; see profiles/probes. */

enum atl_probe_set {
	ATL_PROBES_MACHINE,
	ATL_PROBES_PROJECT,
	ATL_PROBES_HOME,
	ATL_PROBES_LOGINS,
	ATL_PROBES_ABOVE,
	ATL_PROBE_SETS
};

struct atl_probes {
	bool ready;
	struct atl_patterns sets[ATL_PROBE_SETS];
	struct atl_list plain, secrets;
};

bool atl_probes_cover(struct atl_probes *probes, enum atl_probe_set set, const char *path);
/* True for a program that opens only what it is told to. */
bool atl_probes_plain(struct atl_probes *probes, const char *program);
/* For a path from the home folder. */
bool atl_probes_secret(struct atl_probes *probes, const char *path);
void atl_probes_release(struct atl_probes *probes);

/* verdict.c: would it have worked outside, and did the fence refuse it? */

struct atl_bench {
	const struct atl_channel *job; /* for its task, plan and copy, which a yes changes */
	struct atl_probes probes;
	struct atl_finder finder;
	struct atl_rules rules;
	int64_t version; /* of the task that the rules are from, or 0 */
	char *home;	 /* the real one, or NULL */
};

void atl_bench_init(struct atl_bench *bench, const struct atl_channel *job);
/* If it was a refusal, fills in the kind and what it was of. */
bool atl_verdict(struct atl_refusal *out, struct atl_bench *bench, const struct atl_sighting *sighting);
/* True if a link of the user's own takes this path out of the project. */
bool atl_bench_leads_out(struct atl_bench *bench, const char *path);
void atl_bench_release(struct atl_bench *bench);

/* complaints.c: a program's own error lines. */

struct atl_complaint {
	const char *program, *path; /* as written */
	const char *includer;	    /* for a header that a compiler missed: the file that wants it; or NULL */
	bool missing;		    /* or else denied */
	bool writing;		    /* as far as the words tell */
};

struct atl_complaints {
	struct atl_buf line; /* the last one, if it has not ended yet */
	int64_t spent, since;
	bool interrupted; /* a line told of EINTR */
};

typedef void atl_complaint_fn(void *context, const struct atl_complaint *complaint);

/* Reads one stream. Of a torrent it reads only a part, so that the relay is not slowed. */
void atl_complaints_read(struct atl_complaints *stream, const char *bytes, size_t len, atl_complaint_fn *heed,
			 void *context);

/* lookout.c */

struct atl_held_sighting {
	enum atl_attempt attempt;
	char *program, *what;
	bool can_be_logged;
};

struct atl_lookout {
	const struct atl_services *services; /* NULL if nothing is watched */
	struct atl_ending *ending;
	struct atl_bench bench;
	int sightings;
	int64_t rests_until;
	struct atl_complaints streams[3];
	ATL_VEC(struct atl_held_sighting) held; /* from the output, until the others have had their say */
	bool complained;			/* since the last look */
	bool denied;				/* the output told of a denial */
};

/* Takes over fenced->sightings. */
void atl_lookout_start(struct atl_lookout *l, const struct atl_services *services, struct atl_fenced *fenced,
		       struct atl_ending *ending);
/* The descriptor to wait for, or -1. It may shorten *wait_ms, where -1 is for ever. */
int atl_lookout_wish(const struct atl_lookout *l, int *wait_ms);
void atl_lookout_look(struct atl_lookout *l, bool readable);
/* For the relay. */
void atl_lookout_overhear(void *lookout, size_t stream, const char *bytes, size_t len);
void atl_lookout_unseen(const struct atl_lookout *l, enum atl_unseen unseen);
/* Once the job is gone and its output is read. */
void atl_lookout_finish(struct atl_lookout *l);
void atl_lookout_release(struct atl_lookout *l);

#endif
