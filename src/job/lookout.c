#include "lookout.h"

#include <stdio.h>

/* After each look the supervisor rests, for so many times as long as it took, so a job cannot keep it busy. */
enum {
	LEAST_REST_MS = 10,
	MOST_REST_MS = 500,
	REST_FACTOR = 3,
	MOST_HELD = 1000,
	MOST_GUESSES = 50,
	MOST_REPEATS = 10000
};
/* Reading the system's log takes about a second, which a short job that went well is spared. */
enum { LONG_JOB_MS = 10000 };

void atl_lookout_start(struct atl_lookout *l, const struct atl_services *services, struct atl_fenced *fenced,
		       struct atl_ending *ending)
{
	*l = (struct atl_lookout){ .ending = ending, .sightings = atl_take_fd(&fenced->sightings) };
	if (!services || fenced->plan->observe == ATL_OBSERVE_OFF)
		return;
	l->services = services;
	atl_bench_init(&l->bench, services->channel);
}

/* What cannot be recorded must not go on. */
static void judge(struct atl_lookout *l, const struct atl_sighting *sighting, const char *seen_by)
{
	struct atl_ending *ending = l->ending;
	struct atl_refusal refusal = { 0 };
	struct atl_error err;

	if (!atl_verdict(&refusal, &l->bench, sighting))
		return;
	snprintf(refusal.seen_by, sizeof(refusal.seen_by), "%s", seen_by);
	for (unsigned i = 0; i < ATL_MIN(sighting->count, (unsigned)MOST_REPEATS); i++) {
		if (l->services->refused(l->services->context, &refusal, &err))
			continue;
		if (!ending->limit && !ending->failure[0])
			snprintf(ending->failure, sizeof(ending->failure), "%.*s", (int)sizeof(ending->failure) - 1,
				 err.message);
		return;
	}
}

static void see(void *lookout, const struct atl_sighting *sighting)
{
	judge(lookout, sighting, "fence");
}

static void hold(struct atl_lookout *l, enum atl_attempt attempt, const char *folder,
		 const struct atl_complaint *complaint)
{
	const struct atl_plan *plan = l->bench.job->plan;

	if (l->held.len < MOST_HELD)
		*atl_push(&l->held) = (struct atl_held_sighting){ attempt, atl_strdup(complaint->program),
								  atl_path_absolute(folder, complaint->path),
								  plan->tier == ATL_SEATBELT && !complaint->missing };
}

/* A compiler does not say where it looked: beside the file that wants it, in include/, or where something is hidden. */
static void hold_header(struct atl_lookout *l, const struct atl_complaint *complaint)
{
	const struct atl_channel *job = l->bench.job;
	ATL_AUTO(atl_list) folders = { 0 };
	atl_autofree char *includer = atl_path_absolute(job->plan->cwd, complaint->includer);
	atl_autofree char *beside = atl_path_absolute(includer, ".."),
			  *usual = atl_path_join(job->plan->cwd, "include");

	atl_list_add(&folders, job->plan->cwd);
	atl_list_add_once(&folders, beside);
	atl_list_add_once(&folders, usual);
	for (size_t i = 0; i < ATL_MIN(job->copy->hidden.len, (size_t)MOST_GUESSES); i++) {
		const char *hidden = job->copy->hidden.at[i];
		atl_autofree char *path = atl_path_absolute(job->plan->tree, hidden);
		atl_autofree char *folder = atl_path_absolute(path, atl_ends_with(hidden, "/") ? "." : "..");

		if (atl_ends_with(hidden, "/") || atl_streq(atl_path_base(hidden), complaint->path))
			atl_list_add_once(&folders, folder);
	}
	atl_each (folder, &folders)
		hold(l, ATL_TRY_READ, *folder, complaint);
}

/*
 * In the copy, what may not be read is missing, and Linux says of a protected path that it is read-only. Seatbelt has
 * the same words for a write there as for a read through a link that leads out.
 */
static bool tells_of_write(struct atl_lookout *l, const struct atl_complaint *complaint, const char *path)
{
	const struct atl_plan *plan = l->bench.job->plan;
	const char *in_copy = atl_path_below(path, plan->tree);

	if (!in_copy)
		return complaint->writing;
	return !complaint->missing &&
	       (complaint->writing || (plan->tier == ATL_SEATBELT && !atl_bench_leads_out(&l->bench, in_copy)));
}

/* The line does not say which folder its program was in. The one that the job started in is the best guess. */
static void heed(void *lookout, const struct atl_complaint *complaint)
{
	struct atl_lookout *l = lookout;
	const struct atl_plan *plan = l->bench.job->plan;

	if (l->held.len == MOST_HELD)
		return;
	atl_autofree char *path = atl_path_absolute(plan->cwd, complaint->path);

	l->complained = true;
	l->denied |= !complaint->missing;
	if (complaint->includer && complaint->missing && complaint->path[0] != '/') {
		hold_header(l, complaint);
		return;
	}
	hold(l, tells_of_write(l, complaint, path) ? ATL_TRY_WRITE : ATL_TRY_READ, plan->cwd, complaint);
}

void atl_lookout_overhear(void *lookout, size_t stream, const char *bytes, size_t len)
{
	struct atl_lookout *l = lookout;

	if (l->services)
		atl_complaints_read(&l->streams[stream], bytes, len, heed, l);
}

static void judge_held(struct atl_lookout *l, bool log_is_read)
{
	size_t left = 0;

	atl_each (held, &l->held) {
		if (held->can_be_logged && !log_is_read) {
			l->held.at[left++] = *held;
			continue;
		}
		judge(l, &(struct atl_sighting){ held->attempt, held->program, held->what, 1 }, "output");
		free(held->program);
		free(held->what);
	}
	l->held.len = left;
	l->complained = false;
}

int atl_lookout_wish(const struct atl_lookout *l, int *wait_ms)
{
	int64_t rest = l->rests_until - atl_ticks_ms();

	if (!l->services)
		return -1;
	if ((rest > 0 || l->complained) && (*wait_ms < 0 || rest < *wait_ms))
		*wait_ms = rest > 0 ? (int)rest : 0;
	return rest > 0 ? -1 : l->sightings;
}

/* An attempt is in the pipe before its program can complain of it. */
static void hear(struct atl_lookout *l)
{
	if (l->sightings >= 0 && !atl_sightings_hear(l->sightings, (struct atl_sighter){ see, l }))
		atl_close(&l->sightings);
}

void atl_lookout_look(struct atl_lookout *l, bool readable)
{
	if (!readable && !l->complained)
		return;
	int64_t began = atl_ticks_ms();

	if (began < l->rests_until)
		return;
	hear(l);
	judge_held(l, false);
	int64_t now = atl_ticks_ms();

	l->rests_until = now + ATL_MIN(LEAST_REST_MS + REST_FACTOR * (now - began), (int64_t)MOST_REST_MS);
}

void atl_lookout_unseen(const struct atl_lookout *l, enum atl_unseen unseen)
{
	if (l->services)
		l->services->troubled(
			l->services->context,
			unseen == ATL_UNSEEN_SOME
				? "the job's attempts came too fast for all to be looked at, so some refusals may be "
				  "missing or counted short. The fence held all the same"
				: "this machine does not let atl watch the job's calls, so few refusals can be listed. "
				  "The fence held all the same");
}

/* Seatbelt makes no call wait. */
static void warn_of_interruptions(const struct atl_lookout *l)
{
	const struct atl_plan *plan = l->bench.job->plan;
	bool interrupted = false;

	for (size_t i = 0; i < ATL_COUNT(l->streams); i++)
		interrupted |= l->streams[i].interrupted;
	if (!interrupted || plan->tier == ATL_SEATBELT)
		return;
	atl_autofree char *text =
		atl_format("the job's output tells of an interrupted system call (EINTR). Watching for "
			   "refusals can cause that. If it did harm, run the job with `--observe %s`",
			   plan->observe == ATL_OBSERVE_ALL ? "light" : "off");

	l->services->troubled(l->services->context, text);
}

void atl_lookout_finish(struct atl_lookout *l)
{
	if (!l->services)
		return;
	const struct atl_ending *ending = l->ending;
	const struct atl_plan *plan = l->bench.job->plan;
	bool cut_short = ending->signal || ending->stopped;

	hear(l);
	/* Until it has become the command, the job's first process cannot be read. */
	if (ending->exec_errno && plan->argv.len && strchr(plan->argv.at[0], '/')) {
		atl_autofree char *path = atl_path_absolute(plan->cwd, plan->argv.at[0]);

		see(l, &(struct atl_sighting){ ATL_TRY_READ, "", path, 1 });
	}
	if (plan->tier == ATL_SEATBELT && !ending->exec_errno &&
	    ((ending->exit && !cut_short) || l->denied || ending->elapsed_ms >= LONG_JOB_MS))
		atl_sightings_from_log(plan, ending->elapsed_ms, (struct atl_sighter){ see, l });
	judge_held(l, true);
	warn_of_interruptions(l);
}

void atl_lookout_release(struct atl_lookout *l)
{
	atl_close(&l->sightings);
	atl_bench_release(&l->bench);
	for (size_t i = 0; i < ATL_COUNT(l->streams); i++)
		atl_buf_release(&l->streams[i].line);
	atl_each (held, &l->held) {
		free(held->program);
		free(held->what);
	}
	free(l->held.at);
}
