/* The services that a job uses without holding their keys. */
#include <inttypes.h>

#include "meter.h"

enum { MAX_KEY = 16 << 10, MICROS_IN_A_CENT = 10000, MOST_GIT_SETTINGS = 10000 };

void atl_net_release(struct atl_net *net)
{
	atl_each (route, &net->routes) {
		free(route->name);
		free(route->upstream);
		free(route->key);
		free(route->placeholder);
	}
	free(net->routes.at);
	free(net->pass);
	atl_list_release(&net->hosts);
	atl_list_release(&net->lines);
	atl_list_release(&net->tools);
	cJSON_Delete(net->prices);
	*net = (struct atl_net){ 0 };
}

static const struct atl_route *route_named(const struct atl_net *net, const char *name)
{
	atl_each (route, &net->routes)
		if (atl_streq(route->name, name))
			return route;
	return NULL;
}

static bool fits_in_a_header(const char *key)
{
	for (const unsigned char *c = (const unsigned char *)key; *c; c++)
		if (*c < ' ' || *c > '~')
			return false;
	return strlen(key) <= MAX_KEY;
}

bool atl_net_add_route(const struct atl_route **out, struct atl_net *net, const char *name, const char *upstream,
		       const char *key, bool model, struct atl_error *err)
{
	size_t len = strlen(upstream);

	if (!atl_upstream_check(upstream, err))
		return atl_while(err, "%s", name);
	if (!fits_in_a_header(key)) {
		atl_error_set(err, ATL_E_INPUT, "the value of %s is not one line of plain text, as a key is", name);
		return atl_next(err, "Set it again, without line breaks.");
	}
	if (route_named(net, name)) {
		atl_error_set(err, ATL_E_INPUT, "%s is the agent's key already", name);
		return atl_next(err, "Leave out `--secret %s`.", name);
	}
	while (upstream[len - 1] == '/')
		len--;
	struct atl_route *route = atl_push(&net->routes);

	*route = (struct atl_route){ atl_strdup(name), atl_strndup(upstream, len), atl_strdup(key),
				     atl_format("atl-placeholder-%s", atl_random_hex(32).text), model };
	*out = route;
	return true;
}

char *atl_route_url(const struct atl_net *net, const struct atl_route *route)
{
	return atl_format("http://127.0.0.1:%u/%s", (unsigned)net->door, route->name);
}

static char *name_in(const char *setting)
{
	return atl_strndup(setting, strcspn(setting, "="));
}

/* Adds the variables that get a secret's address. True if the secret is a model's key. */
static bool address_variables(struct atl_list *out, const char *name)
{
	atl_profile_section(out, "profiles/model_keys", name);
	atl_list_take(out, atl_format("%s_URL", name));
	return out->len > 1;
}

/* `taken` holds the variables that the job gets in some other way. */
static bool add_secret(struct atl_net *net, struct atl_list *taken, const char *secret, struct atl_error *err)
{
	ATL_AUTO(atl_list) variables = { 0 };
	atl_autofree char *name = name_in(secret);
	const char *value = getenv(name), *url = secret + strlen(name);
	bool model = address_variables(&variables, name);
	const struct atl_route *route;

	if (!value || !*value) {
		atl_error_set(err, ATL_E_INPUT, "the secret %s is not set in your environment", name);
		return atl_next(err, "Export it, and run this again.");
	}
	atl_list_add(&variables, name);
	atl_each (variable, &variables) {
		if (atl_list_has(taken, *variable)) {
			atl_error_set(err, ATL_E_INPUT, "the secret %s sets %s in the job, and so does another option",
				      name, *variable);
			return atl_next(err, "Leave out one of the two.");
		}
		atl_list_add(taken, *variable);
	}
	return atl_net_add_route(&route, net, name, url + (*url == '='), value, model, err);
}

static bool check_tools(const struct atl_net *net, struct atl_error *err)
{
	if (!net->tools.len || net->routes.len || net->tools_by_setting)
		return true;
	atl_error_set(err, ATL_E_UNSUPPORTED,
		      "no model is reached through the gateway, so there is no provider's tool to grant");
	return atl_next(err, "Run an agent with an API key, or give the program one with --secret NAME=URL.");
}

bool atl_net_add_task(struct atl_net *net, const struct atl_task *task, struct atl_error *err)
{
	ATL_AUTO(atl_list) taken = { 0 };

	atl_each (variable, &task->lists[ATL_ENV])
		atl_list_take(&taken, name_in(*variable));
	atl_each (secret, &task->lists[ATL_SECRETS])
		if (!add_secret(net, &taken, *secret, err))
			return false;
	atl_list_extend(&net->tools, &task->tools);
	net->allowance = (struct atl_spending){ .input_tokens = task->limits[ATL_MAX_TOKENS],
						.steps = task->limits[ATL_MAX_STEPS],
						.usd_micros = task->limits[ATL_MAX_CENTS] * MICROS_IN_A_CENT };
	return check_tools(net, err) && (!net->routes.len || atl_prices_load(&net->prices, err));
}

static bool deduct(int64_t *allowed, int64_t spent, const char *what, const char *option, struct atl_error *err)
{
	if (*allowed && spent >= *allowed) {
		atl_error_set(err, ATL_E_BUDGET, "the job's earlier rounds have used up its budget of %s", what);
		return atl_next(err, "Keep the work so far, or start a new job with a larger %s.", option);
	}
	*allowed -= *allowed ? spent : 0;
	return true;
}

bool atl_net_deduct(struct atl_net *net, const struct atl_spending *earlier, struct atl_error *err)
{
	struct atl_spending *allowed = &net->allowance;

	if (allowed->usd_micros && earlier->unpriced) {
		atl_error_set(err, ATL_E_BUDGET, "an earlier round's cost is not known, so the budget cannot be held");
		return atl_next(err, "Keep the work so far, or start a new job.");
	}
	return deduct(&allowed->input_tokens, earlier->input_tokens + earlier->output_tokens, "tokens", "--max-tokens",
		      err) &&
	       deduct(&allowed->usd_micros, earlier->usd_micros, "cost", "--max-cents", err) &&
	       deduct(&allowed->steps, earlier->steps, "steps", "--max-steps", err);
}

/* After any that the user has passed. */
static void add_git_setting(struct atl_list *env, const char *key, const char *value)
{
	const char *given = atl_variable_get(env, "GIT_CONFIG_COUNT");
	uint64_t count;

	if (!given || !atl_parse_number(&count, given, 10) || count > MOST_GIT_SETTINGS)
		count = 0;
	atl_autofree char *key_name = atl_format("GIT_CONFIG_KEY_%" PRIu64, count);
	atl_autofree char *value_name = atl_format("GIT_CONFIG_VALUE_%" PRIu64, count);
	atl_autofree char *total = atl_format("%" PRIu64, count + 1);

	atl_variable_set(env, key_name, key);
	atl_variable_set(env, value_name, value);
	atl_variable_set(env, "GIT_CONFIG_COUNT", total);
}

/* A repository is named with or without .git, and a whole host or owner with more after it. */
static void lead_git(struct atl_list *env, const struct atl_route *route, const char *url)
{
	ATL_AUTO(atl_buf) header = { 0 };
	size_t len = strlen(route->upstream) - (atl_ends_with(route->upstream, ".git") ? strlen(".git") : 0);
	atl_autofree char *bare = atl_strndup(route->upstream, len), *dotted = atl_format("%s.git", bare);
	atl_autofree char *instead = atl_format("url.%s.insteadOf", url),
			  *extra = atl_format("http.%s.extraHeader", url);
	atl_autofree char *login = atl_format("x-access-token:%s", route->placeholder);

	atl_buf_adds(&header, "Authorization: Basic ");
	atl_buf_add_base64(&header, login, strlen(login));
	add_git_setting(env, instead, bare);
	add_git_setting(env, instead, dotted);
	add_git_setting(env, extra, header.data);
}

void atl_net_set_secrets(struct atl_plan *plan, const struct atl_net *net, const struct atl_task *task)
{
	atl_each (secret, &task->lists[ATL_SECRETS]) {
		ATL_AUTO(atl_list) variables = { 0 };
		atl_autofree char *name = name_in(*secret);
		const struct atl_route *route = route_named(net, name);
		atl_autofree char *url = route ? atl_route_url(net, route) : NULL;

		if (!route)
			continue;
		if (!address_variables(&variables, name))
			lead_git(&plan->env, route, url);
		atl_variable_set(&plan->env, name, route->placeholder);
		atl_each (variable, &variables)
			atl_variable_set(&plan->env, *variable, url);
	}
}
