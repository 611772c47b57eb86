/* Sends an admitted request upstream, and passes the reply to the job through the meter and the mask. */
#include <ctype.h>
#include <strings.h>

#include "gateway.h"

enum { MAX_REPLY_HEAD = 128 << 10, ERROR_TEXT = 16 << 10 };

struct relay {
	struct atl_exchange *x;
	const struct atl_net *net;
	int status;
	struct atl_buf fields, error;
	struct atl_meter meter;
	struct atl_tab tab;
	bool metering;
	bool deaf; /* the job has hung up */
	bool cut;  /* by the gateway */
};

static void relay_release(struct relay *r)
{
	atl_buf_release(&r->fields);
	atl_buf_release(&r->error);
	atl_meter_release(&r->meter);
}

static void refuse_key(const struct relay *r)
{
	const struct atl_route *route = r->x->route;

	if (!route->model)
		return;
	if (!*route->key)
		atl_purse_fail(ATL_TIDINGS_KEY_REFUSED, "%s wants a key (%d), and none was given: set %s",
			       route->upstream, r->status, route->name);
	else
		atl_purse_fail(ATL_TIDINGS_KEY_REFUSED, "%s turned the key down (%d): check %s", route->upstream,
			       r->status, route->name);
}

/* Under a budget, a reply is read to its end even for no one, since that is where its usage is. */
static bool wants_more(struct relay *r)
{
	r->cut |= r->deaf && !(r->metering && atl_has_spending_limit(r->net));
	return !r->cut;
}

static void pass_on(struct relay *r, const char *bytes, size_t len, bool at_end)
{
	ATL_AUTO(atl_buf) shown = { 0 };

	atl_mask_pass(&shown, &r->x->outgoing.mask, bytes, len, at_end);
	r->deaf = r->deaf || !atl_http_send_part(r->x->http, shown.data, shown.len);
}

static bool is_passed_field(const struct relay *r, const char *name)
{
	static const char *const kept_back[] = { "Connection", "Keep-Alive", "Transfer-Encoding", "Content-Encoding",
						 "Trailer",    "Upgrade",    "Alt-Svc",		  "Set-Cookie" };

	for (size_t i = 0; i < ATL_COUNT(kept_back); i++)
		if (!strcasecmp(name, kept_back[i]))
			return false;
	for (const char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("-_.", *c))
			return false;
	return *name && (strcasecmp(name, "Content-Length") != 0 || atl_streq(r->x->http->head.method, "HEAD"));
}

static void add_field(struct relay *r, const char *line)
{
	atl_autofree char *name = atl_strndup(line, strcspn(line, ":"));
	const char *value = line + strlen(name), *upstream = r->x->route->upstream;

	if (!*value || strpbrk(value, "\r\n") || !is_passed_field(r, name))
		return;
	value += 1 + strspn(value + 1, " \t");
	/* The job may follow a redirect itself. One within the route leads back here. */
	bool within = !strcasecmp(name, "Location") && atl_starts_with(value, upstream) &&
		      strchr("/?", value[strlen(upstream)]);
	atl_autofree char *door = within ? atl_route_url(r->net, r->x->route) : atl_strdup("");

	atl_buf_addf(&r->fields, "%s: %s%s\r\n", name, door, value + (within ? strlen(upstream) : 0));
}

static bool begin_reply(struct relay *r)
{
	ATL_AUTO(atl_buf) shown = { 0 };

	if (r->status == 401)
		refuse_key(r);
	r->metering = r->x->order.dialect && r->status < 300;
	atl_mask_pass(&shown, &r->x->outgoing.mask, r->fields.data, r->fields.len, true);
	r->deaf = !atl_http_begin_reply(r->x->http, r->status, shown.data);
	return wants_more(r);
}

static bool take_line(void *relay, const char *line)
{
	struct relay *r = relay;

	if (r->x->http->replied)
		return true;
	if (!*line)
		return r->status < 200 || begin_reply(r);
	if (r->status < 200 && atl_starts_with(line, "HTTP/")) {
		r->status = (int)strtol(line + strcspn(line, " "), NULL, 10);
		atl_buf_release(&r->fields);
	} else {
		add_field(r, line);
	}
	return r->fields.len <= MAX_REPLY_HEAD;
}

static void fail_to_meter(struct relay *r, const char *why)
{
	atl_purse_fail(ATL_TIDINGS_UNMETERED, "a reply from %s cannot be metered, so the budget cannot be held: %s",
		       r->x->route->upstream, why);
	r->cut = true;
}

static void pass_metered(struct relay *r, bool at_end)
{
	ATL_AUTO(atl_buf) counted = { 0 };
	bool budgeted = atl_has_spending_limit(r->net) || r->net->allowance.steps;

	for (size_t before = 0; !r->cut && atl_meter_next(&counted, &r->meter, at_end); before = counted.len) {
		if (r->meter.flaw && budgeted)
			fail_to_meter(r, r->meter.flaw);
		r->cut |= !atl_tab_update(&r->tab, r->net, &r->meter);
		if (r->cut && counted.len)
			atl_buf_cut(&counted, before);
	}
	pass_on(r, counted.data, counted.len, false);
}

static bool take_data(void *relay, const char *bytes, size_t len)
{
	struct relay *r = relay;

	/* Gemini's word for a 401. */
	if (r->status == 400 && r->error.len < ERROR_TEXT) {
		atl_buf_add(&r->error, bytes, len);
		if (strstr(r->error.data, "\"API_KEY_INVALID\""))
			refuse_key(r);
	}
	if (r->metering) {
		atl_meter_feed(&r->meter, bytes, len);
		pass_metered(r, false);
	} else {
		pass_on(r, bytes, len, false);
	}
	return wants_more(r);
}

/* A reply that breaks off, or ends in the provider's own error, is charged by estimate, and the agent may try again. */
static void finish_metering(struct relay *r)
{
	pass_metered(r, true);
	if (r->cut || r->meter.seen.counted || r->meter.seen.failed)
		return;
	if (atl_has_spending_limit(r->net))
		fail_to_meter(r, "it does not say how many tokens it used");
	else
		atl_porter_tell_trouble("%s did not say how many tokens a reply used, so they are estimated",
					r->x->route->upstream);
}

static void report(struct relay *r, const char *why)
{
	ATL_AUTO(atl_buf) shown = { 0 };
	struct atl_exchange *x = r->x;

	atl_buf_release(&x->outgoing.mask.held);
	atl_mask_pass(&shown, &x->outgoing.mask, why, strlen(why), true);
	if (x->http->replied) {
		atl_porter_tell_trouble("a reply from %s broke off: %s", x->route->upstream, atl_buf_text(&shown));
		return;
	}
	atl_porter_tell_trouble("cannot reach %s: %s", x->route->upstream, atl_buf_text(&shown));
	atl_exchange_refuse(x, 502, "cannot reach %s: %s", x->route->upstream, atl_buf_text(&shown));
}

void atl_exchange_relay(struct atl_exchange *x)
{
	ATL_AUTO(relay) r = { .x = x, .net = &x->orders->net, .meter.order = &x->order };
	struct atl_transfer transfer = { .method = x->http->head.method,
					 .request = &x->outgoing,
					 .body = x->body_read ? &x->body : NULL,
					 .source = x->http,
					 .line = take_line,
					 .data = take_data,
					 .context = &r };
	struct atl_error err;

	if (x->order.dialect && !atl_tab_open(&r.tab, r.net, &x->order)) {
		atl_exchange_refuse(x, 400, "this job may spend no more, and is being ended");
		return;
	}
	bool whole = atl_transfer_run(&transfer, &x->orders->variables, &err);

	if (whole && r.metering)
		finish_metering(&r);
	if (x->order.dialect)
		atl_tab_close(&r.tab, r.net, r.metering || (transfer.sent && !r.status) ? &r.meter : NULL);
	if (r.cut)
		return;
	if (!whole || !x->http->replied) {
		report(&r, whole ? "it gave no reply" : err.message);
		return;
	}
	pass_on(&r, NULL, 0, true);
	if (!r.deaf)
		atl_http_end_reply(x->http);
}
