/* Which ask an answer is for. */
#include "askable.h"

/* Answered asks count too, or a yes that is typed twice could reach a second ask with the same prefix. */
static bool search(char **id, struct atl_job *out, struct atl_list *found, const struct atl_store *store,
		   const struct atl_project *project, const char *name, struct atl_error *err)
{
	ATL_AUTO(atl_jobs) jobs = { 0 };
	struct atl_job *owner = NULL;

	if (!atl_jobs_list(&jobs, store, project, "", err))
		return false;
	atl_each (job, &jobs) {
		ATL_AUTO(atl_asks) asks = { 0 };

		if (!atl_asks_load(&asks, store, job, err)) {
			atl_tell(store->observer, ATL_EVENT_WARNING, "%s", err->message);
			continue;
		}
		atl_each (ask, &asks) {
			if (!atl_starts_with(ask->id, name))
				continue;
			atl_list_take(found, atl_format("%s  %s %s", ask->id, ask->kind, ask->what));
			atl_replace(id, atl_strdup(ask->id));
			owner = job;
		}
	}
	if (owner) {
		*out = *owner;
		*owner = (struct atl_job){ 0 };
	}
	return true;
}

bool atl_pick_ask(char **id, struct atl_job *job, struct atl_list *choices, const struct atl_store *store,
		  const struct atl_project *project, const char *name, struct atl_error *err)
{
	ATL_AUTO(atl_list) found = { 0 };

	if (*name && project && !search(id, job, &found, store, project, name, err))
		return false;
	/* Only a whole id reaches into another project: a mistyped prefix must not grant something out of sight. */
	if (!found.len && strlen(name) == ATL_ASK_ID_DIGITS && !search(id, job, &found, store, NULL, name, err))
		return false;
	if (found.len == 1)
		return true;
	atl_list_extend(choices, &found);
	if (found.len)
		return atl_fail(err, ATL_E_AMBIGUOUS, "%zu asks have an id that starts with %s", found.len, name);
	atl_error_set(err, ATL_E_NOT_FOUND, "there is no ask \"%s\" here", name);
	return atl_next(err, "See `atl asks`.");
}
