/* One job, from the choice of tier to the frozen change. */
#include "outfit.h"

enum { NAMES_RECORDED = 200 };

struct run {
	const struct atl_store *store;
	const struct atl_run_request *request;
	struct atl_job *job;
	enum atl_tier tier;
	struct atl_list passed_over; /* the stronger tiers, each with its problem */
	struct atl_copy_report copy;
	struct atl_plan plan;
	struct atl_outfit outfit;
	int marker, job_dir, life, place;
	bool on_trust;			 /* the tier was not tried first, since it worked last time */
	const struct atl_job *revisited; /* for a shell: the job whose change is laid over the copy */
};

#define RUN_INIT(...)                                                                                                  \
	{                                                                                                              \
		.marker = -1, .job_dir = -1, .life = -1, .place = -1, __VA_ARGS__                                      \
	}
#define WORKED_FILE "strongest-tier-works"

static void run_release(struct run *r)
{
	atl_outfit_release(&r->outfit);
	atl_copy_report_release(&r->copy);
	atl_plan_release(&r->plan);
	atl_list_release(&r->passed_over);
	atl_close(&r->place);
	atl_close(&r->life);
	atl_close(&r->job_dir);
	atl_close(&r->marker);
}

static bool attempt(cJSON **limits, const struct atl_store *store, enum atl_tier tier, const char *id,
		    struct atl_error *err)
{
	atl_autofree char *work = atl_work_path(tier, store, id);
	bool works = atl_work_create(tier, work, err) && atl_fence_try(limits, tier, store->path, work, err);
	struct atl_error ignored;

	atl_work_remove(work, &ignored);
	return works;
}

bool atl_try_tier(cJSON **limits, const struct atl_store *store, enum atl_tier tier, struct atl_error *err)
{
	return attempt(limits, store, tier, atl_new_id().text, err);
}

/* A tier is passed over only if the machine refuses its whole set-up. Whatever else fails refuses the job. */
static bool choose_tier(struct run *r, struct atl_error *err)
{
	struct atl_tiers here = atl_tiers_here();

	if (r->request->tier)
		return atl_tier_parse(&r->tier, r->request->tier, err);
	r->tier = here.strongest;
	r->on_trust = here.strongest != here.weakest && atl_exists(r->store->dir, WORKED_FILE);
	for (; !r->on_trust && r->tier < here.weakest; r->tier++) {
		if (attempt(NULL, r->store, r->tier, r->job->id.text, err))
			return r->tier != here.strongest || atl_disk_overwrite(r->store->dir, WORKED_FILE, "", 0, err);
		if (err->code != ATL_E_FENCE)
			return false;
		atl_list_take(&r->passed_over, atl_format("%s: %s", atl_tier_name(r->tier), err->message));
	}
	return true;
}

static bool make_folders(struct run *r, struct atl_error *err)
{
	r->job->work = atl_work_path(r->tier, r->store, r->job->id.text);
	return atl_work_create(r->tier, r->job->work, err);
}

static bool make_plan(struct run *r, struct atl_error *err)
{
	atl_plan_release(&r->plan);
	if (!atl_plan_for(&r->plan, r->tier, r->store, r->job, r->request->task, &r->copy,
			  r->revisited ? NULL : &r->outfit.net, err))
		return false;
	r->plan.observe = r->request->observe;
	return true;
}

static bool make_copy(struct run *r, struct atl_error *err)
{
	const struct atl_project *project = &r->job->project;
	const struct atl_task *task = r->request->task;
	ATL_AUTO(atl_change) change = { 0 };
	atl_autoclose int hold = -1, place = -1, tree = -1, start = -1;

	if (!atl_project_hold(&hold, r->store, project, err) || !atl_place_claim(&r->place, r->store, r->job, err) ||
	    !atl_place_open(&place, &tree, r->job->place, true, err) ||
	    !atl_copy_make(&r->copy, &(struct atl_copy){ r->store, project, task, r->job_dir, place, tree, 0 },
			   atl_fence_owner(), err))
		return false;
	if (r->revisited && !(atl_job_change(&change, r->store, r->revisited, err) &&
			      atl_copy_overlay(tree, &change, atl_fence_owner(), err)))
		return false;
	start = atl_open_dir(tree, project->subfolder);
	if (start >= 0)
		return true;
	atl_error_set(err, ATL_E_INPUT, "the job cannot start in %s, which it may not see", project->subfolder);
	return atl_next(err, "Run atl from the project's root.");
}

static void put_names(cJSON *object, const char *key, const struct atl_list *names)
{
	atl_autofree char *count_key = atl_format("%s_count", key);

	atl_json_put_list(object, key, &(struct atl_list){ names->at, ATL_MIN(names->len, NAMES_RECORDED), 0 });
	atl_json_put_int(object, count_key, (int64_t)names->len);
}

static bool record_opening(const struct run *r, struct atl_error *err)
{
	const struct atl_job *job = r->job;
	atl_autojson *body = atl_json_object();

	atl_json_put_int(body, "version", r->request->task->version);
	atl_json_put_text(body, "fingerprint", job->fingerprint);
	atl_json_put_path(body, "project", job->project.path);
	atl_json_put_text(body, "tier", atl_tier_name(r->tier));
	atl_json_put_list(body, "passed_over", &r->passed_over);
	atl_json_put_text(body, "plan", atl_json_text(job->fence, "plan"));
	if (r->tier == ATL_SEATBELT)
		atl_json_put_text(body, "profile", atl_json_text(job->fence, "profile"));
	atl_json_put_text(body, "copy", r->copy.method);
	put_names(body, "hidden", &r->copy.hidden);
	cJSON *held = atl_json_put(body, "held_by", atl_json_object());

	atl_json_each (limit, atl_json_get(job->fence, "limits"))
		atl_json_put_text(held, atl_json_text(limit, "limit"), atl_json_text(limit, "held_by"));
	if (job->agent)
		atl_json_put_copy(body, "agent", job->agent);
	atl_json_put_list(body, "hosts", &r->plan.hosts);
	atl_json_put(body, "kernel", atl_fence_kernel());
	atl_json_put_text(body, "atl", ATL_VERSION);
	return atl_job_record(r->store, job, "job.opened", body, err);
}

static bool store_profile(const struct run *r, struct atl_error *err)
{
	ATL_AUTO(atl_buf) profile = { 0 };

	if (r->tier != ATL_SEATBELT)
		return true;
	if (!atl_plan_profile(&profile, &r->plan, err))
		return false;
	atl_json_put_text(r->job->fence, "profile", atl_sha256_hex(profile.data, profile.len).text);
	return atl_disk_overwrite(r->job_dir, ATL_WORK_PROFILE, profile.data, profile.len, err);
}

static bool open_job(void *context, const struct atl_fenced *fenced, struct atl_error *err)
{
	ATL_AUTO(atl_buf) plan = { 0 };
	struct run *r = context;
	struct atl_job *job = r->job;
	const struct atl_opening opening = { job, r->request->task, &r->plan, &r->copy, &r->outfit.net };

	atl_plan_text(&plan, &r->plan);
	job->fence = atl_json_object();
	atl_json_put_text(job->fence, "tier", atl_tier_name(r->tier));
	atl_json_put_list(job->fence, "passed_over", &r->passed_over);
	atl_json_put_text(job->fence, "plan", atl_sha256_hex(plan.data, plan.len).text);
	atl_json_put_text(job->fence, "observe",
			  r->plan.observe == ATL_OBSERVE_ALL	 ? "all"
			  : r->plan.observe == ATL_OBSERVE_LIGHT ? "light"
								 : "off");
	atl_json_put(job->fence, "limits", atl_plan_limits(&r->plan, fenced));
	atl_outfit_describe(&r->outfit);
	job->copy = atl_json_object();
	atl_json_put_text(job->copy, "method", r->copy.method);
	atl_json_put_int(job->copy, "files", (int64_t)r->copy.files);
	atl_json_put_int(job->copy, "copied", (int64_t)r->copy.copied);
	atl_json_put_int(job->copy, "bytes", (int64_t)r->copy.bytes);
	put_names(job->copy, "hidden", &r->copy.hidden);
	put_names(job->copy, "unreadable", &r->copy.unreadable);
	if (!atl_disk_overwrite(r->job_dir, "plan", plan.data, plan.len, err) || !store_profile(r, err) ||
	    !record_opening(r, err) || !atl_job_save(r->store, job, err))
		return false;
	atl_emit(r->store->observer, &(struct atl_event){ .kind = ATL_EVENT_JOB_OPENED, .subject = &opening });
	if (r->outfit.agent)
		atl_agent_announce(r->outfit.agent, r->store->observer);
	atl_plan_review(&r->plan, r->request->task, &r->copy, r->store->observer);
	return true;
}

static bool open_shell(void *context, const struct atl_fenced *fenced, struct atl_error *err)
{
	const struct run *r = context;
	atl_autojson *body = atl_json_object();

	(void)fenced;
	atl_json_put_bool(body, "running", false);
	return atl_job_record(r->store, r->revisited, "job.shell", body, err);
}

/* With mounts, the plan is made before the copy too, so that a bad one is refused before a long wait. */
static bool prepare(struct run *r, struct atl_error *err)
{
	const struct atl_task *task = r->request->task;
	struct atl_job *job = r->job;

	*job = (struct atl_job){ .id = atl_new_id(),
				 .exit = -1,
				 .started = atl_strdup(atl_time_text().text),
				 .task_id = atl_strdup(task->id),
				 .fingerprint = atl_strdup(task->fingerprint),
				 .client_id = atl_strdup(task->client_id) };
	atl_project_at(&job->project, r->request->project->path);
	r->outfit = (struct atl_outfit){ .store = r->store, .job = job, .task = r->request->task };
	return atl_project_next_order(&job->order, r->store, &job->project, err) &&
	       atl_ledger_bookmark(&job->bookmark, &r->store->ledger, err) &&
	       atl_active_claim(&r->marker, r->store, job, err) && atl_job_create(&r->job_dir, r->store, job, err) &&
	       atl_active_life_lock(&r->life, r->job_dir, ATL_LOCK_WAIT_EXISTING, err) && choose_tier(r, err) &&
	       make_folders(r, err) && atl_hard_lines_admit(r->request->task, r->store, &job->project, err) &&
	       (r->revisited || atl_outfit_begin(&r->outfit, r->tier, err)) &&
	       (!task->lists[ATL_MOUNT].len || make_plan(r, err)) && make_copy(r, err) && make_plan(r, err) &&
	       (r->revisited || atl_caches_lend(r->store, r->job, task, &r->copy, err)) &&
	       atl_furnish(&r->plan, task, &r->copy, err) && atl_outfit_settle(&r->outfit, &r->plan, &r->copy, err);
}

static void abandon(struct run *r, const struct atl_error *why)
{
	struct atl_error err;

	if (!atl_abandon(r->store, r->job, why, &err))
		atl_tell(r->store->observer, ATL_EVENT_WARNING, "%s; the next atl command will tidy up", err.message);
	atl_job_release(r->job);
}

static bool launch(struct run *r, struct atl_ending *ending, struct atl_error *err)
{
	struct run again = RUN_INIT(.store = r->store, .request = r->request, .job = r->job, .revisited = r->revisited);
	struct atl_error refusal;

	if (prepare(r, err)) {
		if (r->revisited) {
			atl_list_release(&r->plan.argv);
			r->plan.seconds = 0;
		}
		const struct atl_supervision supervision = { &r->plan,
							     r->request->output,
							     r->revisited ? -1 : r->job_dir,
							     r->life,
							     r->revisited ? open_shell : open_job,
							     r,
							     r->outfit.served ? &r->outfit.services : NULL,
							     { NULL, NULL } };

		if (atl_supervise(ending, &supervision, err))
			return true;
	}
	/* The machine may have stopped allowing the tier that worked last time. */
	bool changed = r->on_trust && err->code == ATL_E_FENCE && !atl_try_tier(NULL, r->store, r->tier, &refusal) &&
		       atl_disk_remove(r->store->dir, WORKED_FILE, &refusal);

	abandon(r, changed ? NULL : err);
	if (!changed)
		return false;
	run_release(r);
	*r = again;
	return launch(r, ending, err);
}

static void note_ending(struct atl_job *job, const struct atl_ending *ending)
{
	static const char *const limits[] = {
		NULL, "timeout", "memory", "disk", "processes", "tokens", "cost", "steps"
	};
	const char *cause = ending->stopped ? "stop" : ending->signal ? "signal" : limits[ending->limit];

	job->exit = ending->exit;
	job->elapsed_ms = ending->elapsed_ms;
	job->stopped_by = atl_strdup(ending->exit < 0 ? "crash" : cause);
	job->failure = ending->failure[0] ? atl_strdup(ending->failure) : NULL;
	job->outcome = job->stopped_by ? ATL_STOPPED : ending->exit || job->failure ? ATL_FAILED : ATL_SUCCEEDED;
}

bool atl_run(struct atl_job *job, struct atl_ending *ending, const struct atl_store *store,
	     const struct atl_run_request *request, struct atl_error *err)
{
	ATL_AUTO(run) r = RUN_INIT(.store = store, .request = request, .job = job);

	if (!launch(&r, ending, err))
		return false;
	note_ending(job, ending);
	atl_outfit_end(&r.outfit, ending);
	/* Dying now would turn a job that succeeded into one that was stopped. */
	atl_signals_hold(true);
	bool frozen = atl_conclude(store, job, err);

	atl_signals_hold(false);
	if (frozen) {
		if (job->outcome == ATL_FAILED && !ending->exec_errno && !job->failure)
			atl_fence_review_ports(&r.plan, ending->elapsed_ms, store->observer);
		atl_tidy_up(store, &job->project, r.copy.store_is_untidy);
		return true;
	}
	atl_autofree char *next = atl_strdup(atl_error_next(err));

	atl_error_prefix(err, "job %s ran, but its work is not frozen yet", job->id.text);
	return atl_next(err, "%s Nothing is lost: the next atl command freezes it.", next);
}

bool atl_revisit(struct atl_ending *ending, const struct atl_store *store, const struct atl_job *job, int output,
		 struct atl_error *err)
{
	ATL_AUTO(atl_task) task = { 0 };
	ATL_AUTO(atl_job) scratch = { 0 };
	const struct atl_run_request request = { &job->project, &task, atl_json_text(job->fence, "tier"), output,
						 ATL_OBSERVE_OFF };
	ATL_AUTO(run) r = RUN_INIT(.store = store, .request = &request, .job = &scratch, .revisited = job);

	if (!atl_job_has_content(job, err) || !atl_task_load(&task, store, job->fingerprint, err) ||
	    !launch(&r, ending, err))
		return false;
	abandon(&r, NULL);
	return true;
}
