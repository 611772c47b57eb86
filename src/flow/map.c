/* A job's map, from what a watch has gathered. Nothing here waits or writes. */
#include <inttypes.h>
#include <time.h>

#include "atl/audit.h"
#include "atl/flow/watch.h"

enum station { LOCK, AGENT, REVIEWER, YOU };

static const char *const stations[] = { "lock", "agent", "reviewer", "you" };

enum { UNTIMED = -1 };

/* The ledger's entries about one round. Each may be NULL. */
struct round {
	int number;
	bool is_last;
	const cJSON *first, *end; /* end is the next round's first */
	const cJSON *resumed, *opened, *finished, *reviewed;
};

struct mapper {
	const struct atl_watch *watch;
	const struct atl_job *job;
	int64_t now_ms;
	cJSON *steps;
	struct round round;
	cJSON *checks; /* the last round's */
	bool checking; /* they are under way, or about to be */
	int64_t agent_ms, review_ms;
};

static bool is(const cJSON *entry, const char *type)
{
	return atl_streq(atl_json_text(entry, "type"), type);
}

static const cJSON *body_of(const cJSON *entry)
{
	return atl_json_get(entry, "body");
}

static int64_t time_of(const char *utc)
{
	struct tm parts = { 0 };

	return strptime(utc, "%Y-%m-%dT%H:%M:%SZ", &parts) ? (int64_t)timegm(&parts) * 1000 : 0;
}

static int64_t since(const struct mapper *m, int64_t start_ms)
{
	return !start_ms ? UNTIMED : m->now_ms > start_ms ? m->now_ms - start_ms : 0;
}

static int64_t duration_in(const cJSON *object, const char *key)
{
	return cJSON_IsNumber(atl_json_get(object, key)) ? atl_json_int(object, key) : UNTIMED;
}

static void put_duration(cJSON *object, int64_t ms)
{
	atl_json_put(object, "elapsed_ms", ms < 0 ? cJSON_CreateNull() : cJSON_CreateNumber((double)ms));
}

/* A step's kind and number make an id that stays the same from one look to the next. */
ATL_PRINTF(6, 7)
static cJSON *add_step(const struct mapper *m, enum station station, const char *kind, int64_t number,
		       const char *state, const char *format, ...)
{
	ATL_AUTO(atl_buf) text = { 0 };
	cJSON *step = atl_json_put(m->steps, NULL, atl_json_object());
	atl_autofree char *id = atl_format("%d.%s.%" PRId64, m->round.number, kind, number);
	va_list args;

	va_start(args, format);
	atl_buf_addv(&text, format, args);
	va_end(args);
	atl_json_put_text(step, "id", id);
	atl_json_put_int(step, "round", m->round.number);
	atl_json_put_text(step, "station", stations[station]);
	atl_json_put_text(step, "kind", kind);
	atl_json_put_int(step, "number", number);
	atl_json_put_text(step, "state", state);
	atl_json_put_text(step, "text", atl_buf_text(&text));
	atl_json_put_text(step, "detail", NULL);
	put_duration(step, UNTIMED);
	return step;
}

static void put_detail(cJSON *step, const char *detail)
{
	atl_json_put_text(step, "detail", detail && *detail ? detail : NULL);
}

static struct round find_round(const struct atl_watch *watch, int number)
{
	struct round round = { .number = number, .is_last = number == atl_job_round(&watch->job) };
	const cJSON *resumed = NULL;
	int64_t at = 1, openings = 0;

	atl_json_each (entry, watch->entries) {
		resumed = is(entry, "job.resumed") ? entry : resumed;
		if (is(entry, "job.opened")) {
			openings++;
			at = atl_json_get(body_of(entry), "round") ? atl_json_int(body_of(entry), "round") : openings;
		}
		if (at > number) {
			round.end = entry;
			break;
		}
		if (at < number)
			continue;
		round.first = round.first ? round.first : entry;
		if (is(entry, "job.opened")) {
			round.opened = entry;
			round.resumed = resumed;
		}
		round.finished = is(entry, "job.finished") ? entry : round.finished;
		round.reviewed = is(entry, "review.finished") ? entry : round.reviewed;
	}
	return round;
}

static const cJSON *earlier_round(const struct mapper *m, int number)
{
	return cJSON_GetArrayItem(m->job->rounds, number - 1);
}

static void add_lock(const struct mapper *m)
{
	const cJSON *opened = body_of(m->round.opened);

	add_step(m, LOCK, "lock", 0, "done", "task v%" PRId64 " locked, fingerprint %.16s",
		 opened ? atl_json_int(opened, "version") : m->watch->task.version,
		 opened ? atl_json_text(opened, "fingerprint") : m->job->fingerprint);
}

static void add_sending_back(const struct mapper *m)
{
	bool unattended = atl_streq(atl_json_text(body_of(m->round.resumed), "by"), "retry");

	put_detail(add_step(m, unattended ? REVIEWER : YOU, "resume", 0, "back", "sent back for round %d",
			    m->round.number),
		   atl_json_text(earlier_round(m, m->round.number - 1), "note"));
}

static void add_copy(const struct mapper *m)
{
	const cJSON *opened = body_of(m->round.opened);
	int64_t hidden = atl_json_int(opened ? opened : m->job->copy, "hidden_count");
	atl_autofree char *less = hidden ? atl_format(", %" PRId64 " hidden", hidden) : atl_strdup("");

	put_duration(add_step(m, LOCK, "copy", 0, "done", "copied into the %s fence%s",
			      atl_json_text(opened ? opened : m->job->fence, "tier"), less),
		     duration_in(opened, "prepared_ms"));
}

/* A step is timed until the next one begins, so its time includes the model's. */
static void add_tools(const struct mapper *m, bool running, int64_t ended_ms)
{
	atl_json_each (tool, atl_json_get(m->watch->trail, "latest")) {
		int64_t began = atl_json_int(tool, "at_ms");
		int64_t ended = tool->next ? atl_json_int(tool->next, "at_ms") : ended_ms;

		put_duration(add_step(m, AGENT, "tool", atl_json_int(tool, "number"),
				      running && !tool->next ? "running" : "done", "%s", atl_json_text(tool, "text")),
			     ended >= began ? ended - began : UNTIMED);
	}
}

static char *name_of_agent(const struct atl_task *task)
{
	const struct atl_list *command = &task->lists[ATL_COMMAND];

	return atl_strdup(task->agent ? task->agent : command->len ? atl_path_base(command->at[0]) : "the command");
}

/* The ledger has the last word, but may have been moved aside since. */
static cJSON *ending_of_round(const struct mapper *m)
{
	if (m->round.finished || !m->round.is_last)
		return cJSON_Duplicate(
			m->round.finished ? body_of(m->round.finished) : earlier_round(m, m->round.number), true);
	cJSON *ending = atl_json_object();

	atl_json_put_text(ending, "outcome", atl_outcome_name(m->job->outcome));
	atl_json_put_int(ending, "exit", m->job->exit);
	atl_json_put_text(ending, "stopped_by", m->job->stopped_by);
	atl_json_put_text(ending, "failure", m->job->failure);
	atl_json_put_int(ending, "elapsed_ms", m->job->elapsed_ms);
	atl_json_put_int(ending, "files", (int64_t)atl_change_tally(&m->watch->change).listed);
	return ending;
}

static void add_agent(struct mapper *m)
{
	atl_autofree char *name = name_of_agent(&m->watch->task);
	int64_t started_ms = atl_json_int(m->watch->trail, "started_ms");

	if (m->round.is_last && m->job->state == ATL_RUNNING) {
		m->agent_ms = since(m, started_ms ? started_ms : time_of(atl_json_text(m->round.opened, "ts")));
		put_duration(add_step(m, AGENT, "agent", 0, "running", "%s is at work", name), m->agent_ms);
		add_tools(m, true, m->now_ms);
		return;
	}
	atl_autojson *ending = ending_of_round(m);
	atl_autofree char *words = atl_ending_summary(ending);
	bool succeeded = atl_outcome_parse(atl_json_text(ending, "outcome")) == ATL_SUCCEEDED;
	cJSON *step = add_step(m, AGENT, "agent", 0, succeeded ? "done" : "failed", "%s %s", name, words);

	m->agent_ms =
		atl_streq(atl_json_text(ending, "stopped_by"), "crash") ? UNTIMED : duration_in(ending, "elapsed_ms");
	put_duration(step, m->agent_ms);
	if (m->round.is_last)
		add_tools(m, false, started_ms + m->agent_ms);
}

/* What the owner did meanwhile: the round's entries from one seq to before another. */
static void add_decisions(const struct mapper *m, int64_t from, int64_t before)
{
	static const struct {
		const char *type, *kind, *lead;
		enum station station;
	} known[] = {
		{ "task.changed", "yes", "yes to", LOCK }, { "task.change_declined", "no", "no to", YOU },
		{ "keep.finished", "keep", "kept", YOU },  { "keep.undone", "undo", "took back", YOU },
		{ "job.dropped", "drop", "dropped", YOU },
	};

	for (const cJSON *entry = m->round.first; entry && entry != m->round.end; entry = entry->next) {
		int64_t seq = atl_json_int(entry, "seq");

		for (size_t i = 0; seq >= from && seq < before && i < ATL_COUNT(known); i++) {
			if (!is(entry, known[i].type))
				continue;
			atl_autofree char *words = atl_entry_summary(entry);

			add_step(m, known[i].station, known[i].kind, seq, "done", "%s%s%s", known[i].lead,
				 *words ? " " : "", words);
		}
	}
}

static bool is_kind(const cJSON *check, const char *kind)
{
	return atl_streq(atl_json_text(check, "kind"), kind);
}

/* A judge item's reason is the reviewer's own words. */
static char *where_and_why(const cJSON *check)
{
	ATL_AUTO(atl_buf) text = { 0 };
	const char *file = atl_json_text(check, "file"), *reason = atl_json_text(check, "output");
	const char *why = is_kind(check, "judge") && *reason ? reason : atl_json_text(check, "detail");

	if (atl_json_int(check, "line"))
		atl_buf_addf(&text, "%s:%" PRId64, file, atl_json_int(check, "line"));
	else if (!atl_starts_with(atl_json_text(check, "text"), file))
		atl_buf_adds(&text, file);
	atl_buf_addf(&text, "%s%s", text.len && *why ? ": " : "", why);
	return atl_buf_detach(&text);
}

static void add_reviewer(const struct mapper *m, const cJSON *review, bool running)
{
	const cJSON *reviewer = atl_json_get(review, "reviewer");

	if (running)
		put_duration(add_step(m, REVIEWER, "reviewer", 0, "running", "the reviewer is at work"),
			     since(m, atl_json_int(review, "doing_since_ms")));
	else if (cJSON_IsObject(reviewer))
		put_duration(add_step(m, REVIEWER, "reviewer", 0, "done", "put to the reviewer: %s",
				      atl_json_text(reviewer, "name")),
			     duration_in(reviewer, "elapsed_ms"));
}

static void add_setup(const struct mapper *m, const cJSON *review, const char *doing)
{
	int64_t number = 0;

	atl_json_each (step, atl_json_get(review, "setup"))
		put_duration(add_step(m, REVIEWER, "setup", number++, atl_check_is(step, ATL_MET) ? "done" : "failed",
				      "%s (setup)", atl_json_text(step, "text")),
			     duration_in(step, "elapsed_ms"));
	if (*doing)
		put_duration(add_step(m, REVIEWER, "setup", number, "running", "%s", doing),
			     since(m, atl_json_int(review, "doing_since_ms")));
}

/* review is NULL unless it belongs to these checks. */
static void add_checks(const struct mapper *m, const cJSON *checks, const cJSON *review)
{
	bool unsettled = m->round.is_last && (m->checking || m->job->state == ATL_RUNNING);
	const char *doing = unsettled ? atl_json_text(review, "doing") : "";
	int64_t number = 0, doing_ms = since(m, atl_json_int(review, "doing_since_ms"));
	bool is_item = false;

	atl_json_each (check, checks)
		is_item = is_item || (is_kind(check, "run") && atl_streq(atl_json_text(check, "text"), doing));
	bool judging = !is_item && atl_streq(doing, "reviewer");

	add_setup(m, review, is_item || judging ? "" : doing);
	atl_json_each (check, checks) {
		const char *text = atl_json_text(check, "text");
		bool waits =
			unsettled && (!review || (atl_check_is(check, ATL_OPEN) && !*atl_json_text(check, "detail")));
		bool running = waits && atl_streq(text, doing);

		cJSON *step = add_step(m, REVIEWER, "check", number++,
				       running ? "running"
				       : waits ? "pending"
					       : atl_json_text(check, "result"),
				       "%s", text);
		atl_autofree char *detail = waits || atl_check_is(check, ATL_MET) ? NULL : where_and_why(check);

		put_detail(step, detail);
		put_duration(step, running ? doing_ms : duration_in(check, "elapsed_ms"));
		doing = running ? "" : doing;
	}
	add_reviewer(m, review, judging);
}

/* A round that changes nothing has the digest of the one before, so only the ledger tells whose a review is. */
static void add_last_checks(struct mapper *m)
{
	const struct atl_watch *watch = m->watch;
	bool ended = m->job->state != ATL_RUNNING, under_way = ended && atl_json_bool(watch->review, "running");

	m->checking = under_way || (ended && watch->at_work && !m->round.reviewed && atl_task_has_checks(&watch->task));
	m->checks = under_way ? cJSON_Duplicate(atl_json_get(watch->review, "checks"), true)
			      : atl_job_checks(&watch->store, m->job, &watch->task, ended ? &watch->change : NULL);
	const cJSON *review = under_way || (ended && m->round.reviewed) ? watch->review : NULL;

	m->review_ms =
		under_way ? since(m, time_of(atl_json_text(review, "started"))) : duration_in(review, "elapsed_ms");
	add_checks(m, m->checks, review);
}

static void add_round(struct mapper *m, int number)
{
	m->round = find_round(m->watch, number);
	const cJSON *review = atl_json_get(earlier_round(m, number), "review");
	const cJSON *turn = m->round.reviewed ? m->round.reviewed : m->round.finished;
	int64_t checked_at = turn ? atl_json_int(turn, "seq") : INT64_MAX;

	if (number == 1)
		add_lock(m);
	else
		add_sending_back(m);
	add_copy(m);
	add_agent(m);
	add_decisions(m, 0, checked_at);
	if (m->round.is_last)
		add_last_checks(m);
	else
		add_checks(m, atl_json_get(review, "checks"), review);
	add_decisions(m, checked_at, INT64_MAX);
}

static void add_next(cJSON *next, const struct atl_job *job, const char *command, const char *more, const char *text)
{
	cJSON *row = atl_json_put(next, NULL, atl_json_object());
	atl_autofree char *line = atl_format("atl %s %s%s", command, job->id.text, more);

	atl_json_put_text(row, "command", line);
	atl_json_put_text(row, "text", text);
}

static bool lacks_checking(const cJSON *checks)
{
	atl_json_each (check, checks)
		if (atl_json_bool(check, "unchecked"))
			return true;
	return false;
}

cJSON *atl_job_next(const struct atl_job *job, const struct atl_change *change, const cJSON *checks)
{
	cJSON *next = atl_json_array();
	struct atl_score score = atl_checks_score(checks);
	struct atl_tally tally = atl_change_tally(change);
	bool unfinished = score.missed || job->outcome != ATL_SUCCEEDED;
	bool waits = job->state == ATL_WAITING || job->state == ATL_UNDONE;

	if (job->pruned || (!waits && job->state != ATL_EMPTY))
		return next;
	if (waits)
		add_next(next, job, "diff", "", "read the change");
	if (unfinished)
		add_next(next, job, "resume", "", "send it back for more work");
	else if (lacks_checking(checks))
		add_next(next, job, "check", "", "go down the done list");
	else if (score.open)
		add_next(next, job, "check", " --reviewer WHO", "have it judged");
	else if (waits && tally.listed > tally.held + tally.kept)
		add_next(next, job, "keep", tally.held ? " --skip-held" : "",
			 tally.held ? "keep what is not held" : "keep it");
	if (waits)
		add_next(next, job, "drop", "", "discard it");
	return next;
}

static void add_asks(cJSON *open, const cJSON *asks)
{
	atl_json_each (ask, asks) {
		if (!atl_streq(atl_json_text(ask, "state"), "open"))
			continue;
		cJSON *row = atl_json_put_copy(open, NULL, ask);
		atl_autofree char *yes = atl_format("atl yes %s", atl_json_text(ask, "id"));
		atl_autofree char *no = atl_format("atl no %s", atl_json_text(ask, "id"));

		atl_json_put_text(row, "yes", *atl_json_text(ask, "barred") ? NULL : yes);
		atl_json_put_text(row, "no", no);
	}
}

/* A sum is measured once any part is, and has a cost only if each measured part has one. */
static void add_usage(cJSON *sum, const cJSON *usage)
{
	static const char *const keys[] = { "input_tokens", "output_tokens", "usd_micros" };

	if (!atl_json_bool(usage, "measured"))
		return;
	atl_json_put_bool(sum, "measured", true);
	for (size_t i = 0; i < ATL_COUNT(keys); i++)
		if (cJSON_IsNull(atl_json_get(sum, keys[i])) || !cJSON_IsNumber(atl_json_get(usage, keys[i])))
			atl_json_put(sum, keys[i], cJSON_CreateNull());
		else
			atl_json_put_int(sum, keys[i], atl_json_int(sum, keys[i]) + atl_json_int(usage, keys[i]));
}

static cJSON *no_usage(void)
{
	cJSON *usage = atl_json_object();

	atl_json_put_bool(usage, "measured", false);
	return usage;
}

static void put_usage(cJSON *map, const struct mapper *m)
{
	cJSON *usage = atl_json_put(map, "usage", no_usage()), *reviewers = NULL;
	const cJSON *round = m->job->rounds ? m->job->rounds->child : NULL;

	if (m->job->state != ATL_RUNNING) {
		add_usage(usage, m->job->usage);
	} else if (!atl_streq(atl_json_text(m->job->agent, "access"), "login")) {
		atl_json_each (earlier, m->job->rounds)
			add_usage(usage, atl_json_get(earlier, "usage"));
		add_usage(usage, atl_json_get(m->watch->trail, "usage"));
	}
	for (int number = 1; number <= m->round.number; number++, round = round ? round->next : NULL) {
		const cJSON *review = round		  ? atl_json_get(round, "review")
				      : m->round.reviewed ? m->watch->review
							  : NULL;

		if (!cJSON_IsObject(atl_json_get(review, "reviewer")))
			continue;
		reviewers = reviewers ? reviewers : no_usage();
		add_usage(reviewers, atl_json_get(atl_json_get(review, "reviewer"), "usage"));
	}
	atl_json_put(map, "reviewer_usage", reviewers ? reviewers : cJSON_CreateNull());
}

static void add_station(cJSON *list, enum station station, const char *state, char *text, int64_t ms)
{
	cJSON *row = atl_json_put(list, NULL, atl_json_object());

	atl_json_put_text(row, "name", stations[station]);
	atl_json_put_text(row, "state", state);
	atl_json_put_text(row, "text", text);
	put_duration(row, ms);
	free(text);
}

/* The scope check counts as one of them. */
static void add_reviewer_station(cJSON *list, const struct mapper *m)
{
	struct atl_score score = atl_checks_score(m->checks);
	size_t all = score.met + score.missed + score.open + 1, met = score.met + score.in_scope;
	const char *verdict = met == all ? "met" : score.missed || !score.in_scope ? "missed" : "open";

	if (m->job->state == ATL_RUNNING)
		add_station(list, REVIEWER, "pending", atl_format("%zu check%s", all, atl_plural(all)), UNTIMED);
	else if (m->checking)
		add_station(list, REVIEWER, "running", atl_strdup("checking"), m->review_ms);
	else
		add_station(list, REVIEWER, verdict, atl_format("%zu of %zu met", met, all), m->review_ms);
}

static void put_stations(cJSON *map, const struct mapper *m, bool yours)
{
	static const char *const settled[] = {
		[ATL_EMPTY] = "no change", [ATL_KEPT] = "kept", [ATL_UNDONE] = "undone", [ATL_DROPPED] = "dropped"
	};
	const struct atl_job *job = m->job;
	cJSON *list = atl_json_put(map, "stations", atl_json_array());
	size_t asks = (size_t)cJSON_GetArraySize(atl_json_get(map, "asks"));

	add_station(list, LOCK, "done", atl_format("task v%" PRId64, m->watch->task.version), UNTIMED);
	add_station(list, AGENT,
		    job->state == ATL_RUNNING	    ? "running"
		    : job->outcome == ATL_SUCCEEDED ? "done"
						    : "failed",
		    atl_format("round %d", m->round.number), m->agent_ms);
	add_reviewer_station(list, m);
	if (asks && job->state != ATL_KEPT)
		add_station(list, YOU, "waiting", atl_format("%zu ask%s", asks, atl_plural(asks)), UNTIMED);
	else if (yours)
		add_station(list, YOU, "waiting", atl_strdup("your turn"), UNTIMED);
	else if (m->watch->at_work)
		add_station(list, YOU, "pending", atl_strdup(""), UNTIMED);
	else
		add_station(list, YOU, "done", atl_strdup(settled[job->state]), UNTIMED);
}

cJSON *atl_map_make(const struct atl_watch *watch, int64_t now_ms)
{
	const struct atl_job *job = &watch->job;
	cJSON *map = atl_json_object();
	atl_autofree char *title = atl_task_title(&watch->task);

	atl_json_put_text(map, "job", job->id.text);
	atl_json_put_text(map, "title", title);
	atl_json_put_int(map, "round", atl_job_round(job));
	atl_json_put_bool(map, "at_work", watch->at_work);
	struct mapper m = {
		.watch = watch, .job = job, .now_ms = now_ms, .steps = atl_json_put(map, "steps", atl_json_array())
	};

	for (int number = 1; number <= atl_job_round(job); number++)
		add_round(&m, number);
	cJSON *next = atl_json_put(map, "next",
				   watch->at_work ? atl_json_array() : atl_job_next(job, &watch->change, m.checks));
	bool yours = !watch->at_work && (next->child || job->state == ATL_WAITING);

	if (yours)
		add_step(&m, YOU, "wait", 0, "waiting", "waiting for you");
	add_asks(atl_json_put(map, "asks", atl_json_array()), job->state == ATL_DROPPED ? NULL : watch->asks);
	put_usage(map, &m);
	put_stations(map, &m, yours);
	cJSON_Delete(m.checks);
	return map;
}
