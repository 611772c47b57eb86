/* What the porter is told, as JSON. */
#include "line.h"

static cJSON *route_json(const struct atl_route *route)
{
	cJSON *row = atl_json_object();

	atl_json_put_text(row, "name", route->name);
	atl_json_put_text(row, "upstream", route->upstream);
	atl_json_put_path(row, "key", route->key);
	atl_json_put_text(row, "placeholder", route->placeholder);
	atl_json_put_bool(row, "model", route->model);
	return row;
}

static struct atl_route route_from(const cJSON *row)
{
	return (struct atl_route){ .name = atl_strdup(atl_json_text(row, "name")),
				   .upstream = atl_strdup(atl_json_text(row, "upstream")),
				   .key = atl_json_path(row, "key"),
				   .placeholder = atl_strdup(atl_json_text(row, "placeholder")),
				   .model = atl_json_bool(row, "model") };
}

void atl_orders_write(struct atl_buf *out, const struct atl_net *net)
{
	ATL_AUTO(atl_list) variables = { 0 };
	atl_autojson *orders = atl_json_object();
	cJSON *routes = atl_json_put(orders, "routes", atl_json_array());

	atl_upstream_variables(&variables);
	atl_json_put_int(orders, "frame", sizeof(struct atl_frame));
	atl_json_put_list(orders, "variables", &variables);
	atl_json_put_int(orders, "door", net->door);
	atl_json_put_text(orders, "pass", net->pass);
	atl_json_put_bool(orders, "own_loopback", net->own_loopback);
	atl_json_put_bool(orders, "asks", net->asks);
	atl_reach_write(orders, net);
	atl_json_put_list(orders, "tools", &net->tools);
	atl_each (route, &net->routes)
		atl_json_put(routes, NULL, route_json(route));
	atl_json_put_int(orders, "tokens", net->allowance.input_tokens);
	atl_json_put_int(orders, "steps", net->allowance.steps);
	atl_json_put_int(orders, "usd_micros", net->allowance.usd_micros);
	if (net->prices)
		atl_json_put_copy(orders, "prices", net->prices);
	atl_json_print(out, orders);
}

bool atl_orders_read(struct atl_orders *out, const struct atl_buf *text)
{
	struct atl_net *net = &out->net;
	atl_autojson *orders = NULL;
	struct atl_error err;

	/* On a Mac, another version may have taken this program's place. */
	if (!atl_json_parse(&orders, text->data, text->len, ATL_JSON_TYPED, &err) ||
	    atl_json_int(orders, "frame") != sizeof(struct atl_frame))
		return false;
	atl_json_list(&out->variables, orders, "variables");
	net->door = (uint16_t)atl_json_int(orders, "door");
	net->pass = atl_strdup(atl_json_text(orders, "pass"));
	net->own_loopback = atl_json_bool(orders, "own_loopback");
	net->asks = atl_json_bool(orders, "asks");
	atl_json_list(&net->tools, orders, "tools");
	atl_json_each (row, atl_json_get(orders, "routes"))
		*atl_push(&net->routes) = route_from(row);
	net->allowance = (struct atl_spending){ .input_tokens = atl_json_int(orders, "tokens"),
						.steps = atl_json_int(orders, "steps"),
						.usd_micros = atl_json_int(orders, "usd_micros") };
	net->prices = cJSON_DetachItemFromObjectCaseSensitive(orders, "prices");
	return *net->pass;
}
