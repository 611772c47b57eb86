/* The gateway: decides whether a request may go upstream with the user's key. */
#include "gateway.h"

#include <pthread.h>
#include <strings.h>

#include "lines.h"

/* A body up to this size is read whole, and can so use a connection that is open already. */
enum { SMALL_BODY = 1 << 20, NAME_SHOWN = 100 };

/* The porter's memory is outside the job's budget, so bodies wait for room, and only one at a time is a tree. */
static struct {
	pthread_mutex_t lock, parsing;
	pthread_cond_t freed;
	int64_t left;
} room = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
	   4 * (int64_t)ATL_MAX_MODEL_MESSAGE };

/* Holds that many bytes for the request, in place of what it held. */
static void hold_room(struct atl_exchange *x, int64_t bytes)
{
	pthread_mutex_lock(&room.lock);
	while (room.left + x->room < bytes)
		pthread_cond_wait(&room.freed, &room.lock);
	room.left += x->room - bytes;
	x->room = bytes;
	pthread_cond_broadcast(&room.freed);
	pthread_mutex_unlock(&room.lock);
}

void atl_gateway_start(const struct atl_orders *orders)
{
	if (orders->net.routes.len)
		atl_curl_load();
}

void atl_gateway_dismiss(void)
{
	atl_purse_settle();
}

static cJSON *error_json(enum atl_model_dialect dialect, int status, const char *message)
{
	cJSON *body = atl_json_object(), *error = atl_json_put(body, "error", atl_json_object());

	atl_json_put_text(error, "message", message);
	if (dialect == ATL_GEMINI) {
		atl_json_put_int(error, "code", status);
		atl_json_put_text(error, "status",
				  status == 401	  ? "UNAUTHENTICATED"
				  : status >= 500 ? "UNAVAILABLE"
						  : "INVALID_ARGUMENT");
		return body;
	}
	atl_json_put_text(error, "type",
			  status == 401	  ? "authentication_error"
			  : status >= 500 ? "api_error"
					  : "invalid_request_error");
	if (dialect == ATL_ANTHROPIC) {
		atl_json_put_text(body, "type", "error");
	} else {
		atl_json_put_text(error, "param", NULL);
		atl_json_put_text(error, "code", NULL);
	}
	return body;
}

bool atl_exchange_refuse(const struct atl_exchange *x, int status, const char *format, ...)
{
	ATL_AUTO(atl_buf) message = { 0 }, text = { 0 };
	va_list args;

	va_start(args, format);
	atl_buf_addv(&message, format, args);
	va_end(args);
	if (!x->endpoint.dialect && !x->route->model) {
		atl_http_refuse(x->http, status, "%s", message.data);
		return false;
	}
	atl_autofree char *signed_message = atl_format("atl: %s", message.data);
	atl_autojson *body = error_json(x->endpoint.dialect, status, signed_message);

	atl_json_print(&text, body);
	atl_http_reply(x->http, status, "Content-Type: application/json\r\n", text.data, text.len);
	return false;
}

/* A 403 would send an agent's user to sign in again. */
static bool refuse_request(const struct atl_exchange *x, const char *why)
{
	atl_autofree char *what = atl_format("%.16s $%s%.*s", x->http->head.method, x->route->name,
					     (int)ATL_MIN(strcspn(x->rest, "?"), NAME_SHOWN), x->rest);

	atl_porter_tell_refusal("request", "gateway", what);
	return atl_exchange_refuse(x, x->route->model ? 400 : 403, "this request is refused: %s", why);
}

static bool admit_head(struct atl_exchange *x)
{
	static const char *const methods[] = { "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS" };
	const struct atl_http_head *head = &x->http->head;
	bool within = atl_endpoint_read(&x->endpoint, head->method, x->route->upstream, x->rest);

	/* Codex falls back to HTTP at once on a 426, and on nothing else. */
	if (atl_http_field(head, "Upgrade") && !strcasecmp(atl_http_field(head, "Upgrade"), "websocket"))
		return atl_exchange_refuse(x, 426, "the gateway carries no WebSocket; use plain HTTP");
	if (!atl_outgoing_make(&x->outgoing, x->route, x->rest, head))
		return atl_exchange_refuse(
			x, 401, "this request does not carry the job's placeholder for %s as its key", x->route->name);
	if (!within)
		return refuse_request(x, "its path could lead outside the granted URL");
	if (atl_name_index(head->method, methods, ATL_COUNT(methods)) < 0)
		return refuse_request(x, "the gateway does not pass its method");
	if (x->route->model && !x->endpoint.known)
		return refuse_request(x, "a model's key serves only for replies, counting tokens and listing models");
	if (x->endpoint.unmeterable && atl_has_spending_limit(&x->orders->net))
		return refuse_request(x, "what it spends cannot be metered, and this job has a budget");
	return true;
}

static bool admit_tools(const struct atl_exchange *x, const cJSON *request)
{
	ATL_AUTO(atl_list) tools = { 0 };
	const char *first = NULL;

	atl_provider_tools(&tools, x->order.dialect, x->order.model, request);
	atl_each (tool, &tools) {
		if (atl_list_has(&x->orders->net.tools, *tool))
			continue;
		atl_porter_tell_refusal("tool", "gateway", *tool);
		first = first ? first : *tool;
	}
	return !first || atl_exchange_refuse(x, 400,
					     "this job may not have the provider use \"%s\". Go on without it, or have "
					     "the user run the job again with --allow-tool %s",
					     first, first);
}

static bool admit_price(const struct atl_exchange *x)
{
	const struct atl_net *net = &x->orders->net;
	const struct atl_order *order = &x->order;

	if (!net->allowance.usd_micros || atl_price(net->prices, order->model, order->mode, &order->most) >= 0)
		return true;
	atl_autofree char *why = atl_format("the model \"%.60s\" has no price%s%.20s, so the cost budget cannot be "
					    "held: choose another with --model, add one to the "
					    "file `prices` in atl's config folder, or use --max-tokens",
					    order->model, *order->mode ? " for the mode " : "", order->mode);

	atl_purse_fail(ATL_TIDINGS_UNMETERED, "%s", why);
	return atl_exchange_refuse(x, 400, "%s", why);
}

/* So that the upstream reads the body as the gateway has. */
static void declare_json(struct atl_list *fields)
{
	ATL_AUTO(atl_list) old = *fields;

	*fields = (struct atl_list){ 0 };
	atl_each (field, &old)
		if (strncasecmp(*field, "Content-", strlen("Content-")) != 0)
			atl_list_add(fields, *field);
	atl_list_add(fields, "Content-Type: application/json");
}

/* Other services have a /messages or /responses too, and their requests name no model. */
static bool is_for_a_model(const struct atl_exchange *x, const cJSON *request)
{
	if (x->route->model || x->endpoint.model || x->endpoint.dialect == ATL_CHAT)
		return true;
	atl_json_each (member, request)
		if (atl_field_is(member, "model") || atl_field_is(member, "prompt"))
			return true;
	return !request &&
	       (atl_has_spending_limit(&x->orders->net) || x->orders->net.allowance.steps ||
		atl_http_field(&x->http->head, "Content-Encoding") || strstr(atl_buf_text(&x->body), "\"model\""));
}

static bool admit_order(struct atl_exchange *x)
{
	atl_autojson *request = NULL;
	struct atl_error err;
	bool parsed = atl_json_parse(&request, atl_buf_text(&x->body), x->body.len, ATL_JSON_WIRE, &err);

	if (!is_for_a_model(x, request))
		return true;
	if (!cJSON_IsObject(request) || !request->child)
		return atl_exchange_refuse(x, 400, "a model's request must be one JSON object, not compressed%s%.200s",
					   parsed ? "" : ": ", parsed ? "" : err.message);
	declare_json(&x->outgoing.fields);
	atl_order_read(&x->order, x->endpoint.dialect, x->endpoint.model, request, &x->body);
	if (x->order.ambiguous)
		return refuse_request(x, "it names a model in more than one way");
	if (x->order.background)
		return refuse_request(x, "a reply that is made in the background cannot be metered");
	if (x->order.many && atl_has_spending_limit(&x->orders->net))
		return refuse_request(x, "under a budget, ask for one reply at a time");
	if (!admit_tools(x, request))
		return false;
	if (!x->endpoint.metered)
		atl_order_release(&x->order);
	return !x->endpoint.metered || admit_price(x);
}

static bool admit_body(struct atl_exchange *x)
{
	int64_t length = x->http->head.length;

	x->body_read = x->endpoint.dialect || (length >= 0 && length <= SMALL_BODY);
	if (!x->body_read)
		return true;
	hold_room(x, length < 0 ? ATL_MAX_MODEL_MESSAGE : ATL_MIN(length, ATL_MAX_MODEL_MESSAGE));
	if (!atl_http_read_body(&x->body, x->http, ATL_MAX_MODEL_MESSAGE))
		return false;
	hold_room(x, (int64_t)x->body.len);
	if (!x->endpoint.dialect)
		return true;
	pthread_mutex_lock(&room.parsing);
	bool admitted = admit_order(x);

	pthread_mutex_unlock(&room.parsing);
	return admitted;
}

/* Routes were checked before the job started, but a line may have been added since, or a name have moved. */
static bool admit_upstream(const struct atl_exchange *x)
{
	ATL_AUTO(atl_list) lines = { 0 };
	struct atl_host barred;

	atl_reach_lines(&lines);
	if (!atl_lines_bar_route(&barred, &lines, x->route))
		return true;
	atl_autofree char *what = atl_host_for_record(barred);

	atl_porter_tell_refusal("host", "gateway", what);
	return atl_exchange_refuse(x, 403, "%s " ATL_BEHIND_A_LINE, what);
}

void atl_gateway_serve(const struct atl_orders *orders, const struct atl_route *route, const char *rest,
		       struct atl_http *http)
{
	struct atl_exchange x = { .orders = orders, .route = route, .rest = rest, .http = http };

	if (admit_head(&x) && admit_upstream(&x) && admit_body(&x))
		atl_exchange_relay(&x);
	atl_endpoint_release(&x.endpoint);
	atl_outgoing_release(&x.outgoing);
	atl_buf_release(&x.body);
	atl_order_release(&x.order);
	hold_room(&x, 0);
}
