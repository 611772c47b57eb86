/* What the gateway's files share. */
#ifndef ATL_NET_GATEWAY_H
#define ATL_NET_GATEWAY_H

#include "meter.h"
#include "porter.h"

/* gateway_path.c */

struct atl_endpoint {
	enum atl_model_dialect dialect; /* if its body is a model's request */
	bool metered;			/* and not one that only counts tokens */
	bool known;			/* a model route passes it */
	bool unmeterable;		/* it spends on a model in a way that the meter cannot follow */
	char *model;			/* if the path names one */
};

/* False for what some server might take to lie outside the route. `rest` is as for atl_gateway_serve. */
bool atl_endpoint_read(struct atl_endpoint *out, const char *method, const char *upstream, const char *rest);
void atl_endpoint_release(struct atl_endpoint *endpoint);
/* As a URL's parts are decoded. An escape of NUL, or a broken one, stays. */
char *atl_url_decoded(const char *text, size_t len);

/* gateway_mask.c: keeps a key out of a stream, wherever that is cut. */

struct atl_mask {
	struct atl_list secrets;
	const char *cover;
	struct atl_buf held; /* what may be the start of a secret */
};

/* Adds a secret as it is, and as a URL or JSON would spell it. */
void atl_mask_add(struct atl_mask *mask, const char *secret);
void atl_mask_pass(struct atl_buf *out, struct atl_mask *mask, const char *bytes, size_t len, bool at_end);
void atl_mask_release(struct atl_mask *mask);
void atl_buf_add_url_part(struct atl_buf *out, const char *text);

/* gateway_key.c */

/* A request as it goes upstream. */
struct atl_outgoing {
	struct atl_buf url;
	struct atl_list fields; /* whole lines, without their ends */
	struct atl_mask mask;
};

/* Puts the key where the placeholder is, and leaves out every other credential. False if there is no placeholder. */
bool atl_outgoing_make(struct atl_outgoing *out, const struct atl_route *route, const char *rest,
		       const struct atl_http_head *head);
void atl_outgoing_release(struct atl_outgoing *outgoing);

/* gateway_purse.c: what all of a job's requests have spent. */

/* One request's share, while it is under way. */
struct atl_tab {
	struct atl_tab *next;
	const struct atl_order *order;
	struct atl_spending most, known, likely;
};

/* Waits while the requests under way could use up the budget. False if it is spent. */
bool atl_tab_open(struct atl_tab *tab, const struct atl_net *net, const struct atl_order *order);
/* False if what the meter has just read must not reach the job. */
bool atl_tab_update(struct atl_tab *tab, const struct atl_net *net, const struct atl_meter *meter);
/* With no meter, nothing was spent. */
void atl_tab_close(struct atl_tab *tab, const struct atl_net *net, const struct atl_meter *meter);
/* Ends the job, and its spending. */
void atl_purse_fail(enum atl_tidings_kind kind, const char *format, ...) ATL_PRINTF(2, 3);
/* Tells the total, with an estimate for what is still under way. */
void atl_purse_settle(void);
bool atl_has_spending_limit(const struct atl_net *net);

/* gateway_curl.c */

struct atl_transfer {
	const char *method;
	const struct atl_outgoing *request;
	const struct atl_buf *body; /* NULL to stream it from `source`, if that has one */
	struct atl_http *source;
	/* Each gives false to end the transfer. A line of the head has no line end. */
	bool (*line)(void *context, const char *line);
	bool (*data)(void *context, const char *bytes, size_t len);
	void *context;
	bool sent; /* set if the upstream may have got the request */
};

/* Call it before any thread starts. If it fails, each transfer says why. */
void atl_curl_load(void);
bool atl_transfer_run(struct atl_transfer *transfer, const struct atl_list *variables, struct atl_error *err);

/* gateway.c and gateway_relay.c */

/* A request of the job's. */
struct atl_exchange {
	const struct atl_orders *orders;
	const struct atl_route *route;
	const char *rest;
	struct atl_http *http;
	struct atl_endpoint endpoint;
	struct atl_outgoing outgoing;
	struct atl_buf body;
	bool body_read;
	int64_t room;		/* that it holds, of the memory for bodies */
	struct atl_order order; /* with no dialect, the reply is not metered */
};

/* Answers in the shape that the client's dialect gives to errors. It gives false. */
bool atl_exchange_refuse(const struct atl_exchange *x, int status, const char *format, ...) ATL_PRINTF(3, 4);
void atl_exchange_relay(struct atl_exchange *x);

#endif
