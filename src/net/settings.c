/* Leads a job's programs to the proxy and the channel. */
#include <unistd.h>

#include "proxy.h"

#define OWN_HOSTS "localhost,127.0.0.1,::1,0.0.0.0,127.0.0.0/8"
#define NODE_SCRIPT "proxy.cjs"
#define CARGO_MIRROR "CARGO_REGISTRIES_ATL_MIRROR_INDEX"

static bool set_proxies(struct atl_list *env, const struct atl_net *net, struct atl_error *err)
{
	ATL_AUTO(atl_list) names = { 0 };
	atl_autofree char *url =
		atl_format("http://" ATL_PROXY_USER ":%s@127.0.0.1:%u", net->pass, (unsigned)net->door);
	const char *given = atl_variable_get(env, atl_variable_get(env, "no_proxy") ? "no_proxy" : "NO_PROXY");
	atl_autofree char *direct = atl_strdup(given ? given : OWN_HOSTS);

	atl_profile_section(&names, ATL_NETWORK_PROFILE, "proxy");
	atl_each (name, &names) {
		if (atl_variable_get(env, *name)) {
			atl_error_set(err, ATL_E_INPUT, "%s cannot be passed: it leads the job to atl's proxy", *name);
			return atl_next(err,
					"Leave it out. atl itself uses the proxy that your own environment names.");
		}
		atl_variable_set(env, *name, url);
	}
	atl_variable_set(env, "no_proxy", direct);
	atl_variable_set(env, "NO_PROXY", direct);
	return true;
}

static void pass_certificates(struct atl_plan *plan)
{
	ATL_AUTO(atl_list) names = { 0 };

	atl_profile_section(&names, ATL_NETWORK_PROFILE, "certificates");
	atl_each (name, &names) {
		const char *given = getenv(*name);
		atl_autofree char *path = given ? atl_path_resolve(given) : NULL;

		if (path && atl_plan_reads(plan, path) && !atl_variable_get(&plan->env, *name))
			atl_variable_set(&plan->env, *name, path);
	}
}

static void lead_node(struct atl_plan *plan)
{
	ATL_AUTO(atl_buf) options = { 0 };
	const char *given = atl_variable_get(&plan->env, "NODE_OPTIONS");

	atl_buf_adds(&options, "--require \"");
	for (const char *c = plan->shims; *c; c++)
		atl_buf_addf(&options, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
	atl_buf_addf(&options, "/" NODE_SCRIPT "\"%s%s", given ? " " : "", given ? given : "");
	atl_variable_set(&plan->env, "NODE_OPTIONS", options.data);
}

static bool write_node_script(int shims, struct atl_error *err)
{
	const char *script = atl_embedded_text("profiles/shims/" NODE_SCRIPT);

	return atl_disk_overwrite(shims, NODE_SCRIPT, script, strlen(script), err) &&
	       atl_disk_chmod_at(shims, NODE_SCRIPT, 0444, err);
}

/* No variable can replace cargo's default registry, so the preset's mirror needs a file as well. */
static bool lead_cargo(const struct atl_plan *plan, struct atl_error *err)
{
	static const char settings[] = "[source.crates-io]\nreplace-with = \"atl-mirror\"\n";
	atl_autofree char *path = atl_path_join(plan->work, ATL_WORK_HOME);
	atl_autoclose int home = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), dir = -1, file = -1;

	return !atl_variable_get(&plan->env, CARGO_MIRROR) ||
	       (atl_home_make_way(&dir, home, ".cargo/config.toml", err) &&
		(atl_exists(dir, "config.toml") ||
		 (atl_disk_create(&file, dir, "config.toml", 0600, err) &&
		  atl_disk_write(file, settings, strlen(settings), err) && atl_disk_chmod(file, 0644, err))));
}

/* A proxy that cannot be used is better named now than at each request. */
static bool check_upstream(struct atl_error *err)
{
	ATL_AUTO(atl_list) variables = { 0 };
	ATL_AUTO(atl_upstream) upstream = { 0 };

	atl_upstream_variables(&variables);
	return atl_upstream_for(&upstream, &variables, true, "any.invalid", 443, err);
}

bool atl_net_set_variables(struct atl_plan *plan, const struct atl_net *net, struct atl_error *err)
{
	atl_autofree char *channel = atl_format("http://127.0.0.1:%u/atl/channel", (unsigned)net->door);

	atl_variable_set(&plan->env, "ATL_CHANNEL", channel);
	atl_variable_set(&plan->env, "ATL_CHANNEL_PASS", net->pass);
	/* With no host granted, the proxy still says why and records what was wanted, and a yes may bring one. */
	if (!set_proxies(&plan->env, net, err))
		return false;
	pass_certificates(plan);
	lead_node(plan);
	return true;
}

bool atl_net_set_proxy(struct atl_plan *plan, const struct atl_net *net, int shims, struct atl_error *err)
{
	return atl_net_set_variables(plan, net, err) && (!net->hosts.len || check_upstream(err)) &&
	       write_node_script(shims, err) && lead_cargo(plan, err);
}
