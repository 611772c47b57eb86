/* How an agent reaches its model: with a key, through the gateway; else by its own stored login. */
#include "private.h"

/* The variable that a key's field names, unless it is unset or empty. */
static const char *variable(const cJSON *key, const char *field)
{
	const char *value = getenv(atl_json_text(key, field));

	return value && *value ? value : NULL;
}

/* This only decides whether a key is needed. The gateway judges where one may go. */
static bool is_local(const char *url)
{
	const char *host = url ? strstr(url, "://") : NULL;

	if (!host)
		return false;
	host += strlen("://");
	atl_autofree char *name = atl_strndup(host, *host == '[' ? strcspn(host, "]") : strcspn(host, ":/"));

	return atl_streq(name, "localhost") || atl_streq(name, "[::1") ||
	       (atl_starts_with(name, "127.") && !name[strspn(name, "0123456789.")]);
}

/* A model that is written PROVIDER/NAME rules out the other providers. */
static bool suits(const cJSON *key, const char *model)
{
	return !model || !strchr(model, '/') || atl_starts_with(model, atl_json_text(key, "prefix"));
}

static bool is_named(const cJSON *key, const char *model)
{
	return model && atl_json_get(key, "prefix") && atl_starts_with(model, atl_json_text(key, "prefix"));
}

/* The first key that is set, and with `url` only among those for that variable. */
static const cJSON *find_set_key(const struct atl_agent_run *run, const char *url)
{
	atl_json_each (key, atl_json_get(run->agent.profile, "keys"))
		if (suits(key, run->model) && variable(key, "key") &&
		    (url ? atl_streq(atl_json_text(key, "url"), url) : atl_json_get(key, "upstream") != NULL))
			return key;
	return NULL;
}

/* A base URL, or a provider in the model's name, says what the user wants. A key may just be lying about. */
static const cJSON *find_meant_key(const struct atl_agent_run *run)
{
	atl_json_each (key, atl_json_get(run->agent.profile, "keys")) {
		const char *url = variable(key, "url");

		if (!suits(key, run->model))
			continue;
		if (variable(key, "key") && (url || (is_named(key, run->model) && atl_json_get(key, "upstream"))))
			return key;
		if (is_local(url)) {
			const cJSON *set = find_set_key(run, atl_json_text(key, "url"));

			return set ? set : key;
		}
	}
	return NULL;
}

const char *atl_agent_key_variable(const struct atl_agent *agent)
{
	const struct atl_agent_run run = { .agent = *agent };
	const cJSON *key = find_meant_key(&run);

	key = key ? key : find_set_key(&run, NULL);
	return key ? atl_json_text(key, variable(key, "key") ? "key" : "url") : NULL;
}

/* The user's settings stay behind, so without this the key and the project would go to the default provider. */
static bool check_not_moved(const struct atl_agent_run *run, const cJSON *key, struct atl_error *err)
{
	atl_json_each (setting, atl_json_get(key, "moved_by")) {
		if (variable(key, "url") || !atl_list_has(&run->moved_by, setting->valuestring))
			continue;
		atl_error_set(err, ATL_E_INPUT,
			      "your settings for %s choose another provider with %s, which atl does not follow",
			      run->agent.name, setting->valuestring);
		atl_json_each (same, atl_json_get(run->agent.profile, "keys"))
			if (atl_streq(atl_json_text(same, "key"), atl_json_text(key, "key")) &&
			    atl_json_get(same, "url"))
				return atl_next(err, "Export that provider's base URL as %s, and its key as %s.",
						atl_json_text(same, "url"), atl_json_text(key, "key"));
		return atl_next(err, "Remove that setting, or choose another provider's model.");
	}
	return true;
}

static bool use_key(struct atl_agent_run *run, struct atl_net *net, struct atl_error *err)
{
	const char *url = variable(run->key, "url"), *key = variable(run->key, "key");
	const struct atl_route *route;

	if (atl_json_bool(run->key, "needs_model") && !run->model) {
		atl_error_set(err, ATL_E_USAGE, "%s has to be told which model to ask for", run->agent.name);
		return atl_next(err, "Add --model NAME.");
	}
	run->keyless = !key;
	run->route = net->routes.len;
	return atl_net_add_route(&route, net, atl_json_text(run->key, "key"),
				 url ? url : atl_json_text(run->key, "upstream"), key ? key : "", true, err) ||
	       (url && atl_while(err, "%s", atl_json_text(run->key, "url")));
}

static bool refuse(const struct atl_agent_run *run, struct atl_error *err)
{
	ATL_AUTO(atl_list) ways = { 0 };
	ATL_AUTO(atl_buf) next = { 0 };
	const char *name = run->agent.name;

	atl_json_each (key, atl_json_get(run->agent.profile, "keys")) {
		atl_autofree char *both =
			atl_format("%s with %s", atl_json_text(key, "key"), atl_json_text(key, "url"));

		if (suits(key, run->model))
			atl_list_add_once(&ways, atl_json_get(key, "upstream") ? atl_json_text(key, "key") : both);
	}
	atl_each (way, &ways)
		atl_buf_addf(&next, "%s%s", next.len ? " or " : "Set ", *way);
	if (next.len)
		atl_buf_adds(&next, ", which stays outside the job");
	if (atl_json_get(run->agent.profile, "login"))
		atl_buf_addf(&next, "%s in once with `atl login %s`", next.len ? "; or sign" : "Sign", name);
	atl_error_set(err, ATL_E_INPUT, "%s has no way to its model: there is no key, and atl holds no login for it",
		      name);
	return atl_next(err, "%s.", next.len ? next.data : "Choose another model");
}

/* A login or another key goes straight to its provider, which is not what someone who has set a base URL wants. */
static bool check_no_url(const struct atl_agent_run *run, struct atl_error *err)
{
	atl_json_each (key, atl_json_get(run->agent.profile, "keys")) {
		if (variable(key, "url") && suits(key, run->model)) {
			atl_error_set(err, ATL_E_INPUT, "%s is set, but not the key for it", atl_json_text(key, "url"));
			return atl_next(err, "Set %s; or unset %s, to use the default provider.",
					atl_json_text(key, "key"), atl_json_text(key, "url"));
		}
	}
	return true;
}

bool atl_access_is_needless(const struct atl_agent_run *run)
{
	const struct atl_list *command = &run->task->lists[ATL_COMMAND];

	atl_json_each (word, atl_json_get(run->agent.profile, "offline"))
		for (size_t i = 1; i < command->len && !atl_streq(command->at[i], "--"); i++)
			if (atl_streq(command->at[i], word->valuestring))
				return true;
	return false;
}

bool atl_access_choose(struct atl_agent_run *run, struct atl_net *net, struct atl_error *err)
{
	const cJSON *profile = run->agent.profile;

	if (atl_access_is_needless(run) || (!atl_json_get(profile, "keys") && !atl_json_get(profile, "login")))
		return true;
	run->key = find_meant_key(run);
	if (!run->key && !check_no_url(run, err))
		return false;
	run->key = run->key ? run->key : find_set_key(run, NULL);
	if (run->key)
		return check_not_moved(run, run->key, err) && use_key(run, net, err);
	atl_json_each (key, atl_json_get(profile, "keys"))
		if (suits(key, run->model) && !check_not_moved(run, key, err))
			return false;
	if (!atl_login_exists(run->store, &run->agent))
		return refuse(run, err);
	return atl_login_begin(&run->login, net, &run->agent, run->store, err);
}
