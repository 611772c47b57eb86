/* Leads a job's programs to the proxy and the channel. */
#include "proxy.h"

#define OWN_HOSTS "localhost,127.0.0.1,::1"

bool atl_net_set_proxy(struct atl_plan *plan, const struct atl_net *net, int shims, struct atl_error *err)
{
	ATL_AUTO(atl_list) names = { 0 };
	atl_autofree char *channel = atl_format("http://127.0.0.1:%u/atl/channel", (unsigned)net->door);
	atl_autofree char *proxy =
		atl_format("http://" ATL_PROXY_USER ":%s@127.0.0.1:%u", net->pass, (unsigned)net->door);

	(void)shims, (void)err;
	atl_variable_set(&plan->env, "ATL_CHANNEL", channel);
	atl_variable_set(&plan->env, "ATL_CHANNEL_PASS", net->pass);
	atl_profile_section(&names, ATL_NETWORK_PROFILE, "proxy");
	atl_each (name, &names)
		atl_variable_set(&plan->env, *name, proxy);
	atl_variable_set(&plan->env, "no_proxy", OWN_HOSTS);
	atl_variable_set(&plan->env, "NO_PROXY", OWN_HOSTS);
	return true;
}
