/* The services that a job uses without holding their keys. */
#include "atl/net.h"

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
	cJSON_Delete(net->prices);
	*net = (struct atl_net){ 0 };
}

bool atl_net_add_route(const struct atl_route **out, struct atl_net *net, const char *name, const char *upstream,
		       const char *key, bool model, struct atl_error *err)
{
	struct atl_route *route = atl_push(&net->routes);

	(void)err;
	*route = (struct atl_route){ atl_strdup(name), atl_strdup(upstream), atl_strdup(key),
				     atl_format("atl-placeholder-%s", atl_random_hex(32).text), model };
	*out = route;
	return true;
}

char *atl_route_url(const struct atl_net *net, const struct atl_route *route)
{
	return atl_format("http://127.0.0.1:%u/%s", (unsigned)net->door, route->name);
}

bool atl_net_add_task(struct atl_net *net, const struct atl_task *task, const struct atl_store *store,
		      struct atl_error *err)
{
	(void)net, (void)store;
	return !(task->lists[ATL_SECRETS].len || task->limits[ATL_MAX_TOKENS] || task->limits[ATL_MAX_CENTS]) ||
	       atl_fail(err, ATL_E_UNSUPPORTED, "this atl has no gateway");
}

void atl_net_set_secrets(struct atl_plan *plan, const struct atl_net *net, const struct atl_task *task)
{
	(void)plan, (void)net, (void)task;
}
