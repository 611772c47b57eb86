/* What a model's request asks for, and what its reply used and cost. Nothing here touches the network. */
#ifndef ATL_NET_METER_H
#define ATL_NET_METER_H

#include "atl/net.h"

enum atl_model_dialect { ATL_NO_DIALECT, ATL_ANTHROPIC, ATL_RESPONSES, ATL_CHAT, ATL_GEMINI };

/* `input` includes what was read from and written to a cache, and `output` includes reasoning. */
struct atl_tokens {
	int64_t input, output;
	int64_t cache_read, cache_write, cache_write_hour; /* the last is part of the one before */
};

/* prices.c */

/* Adds or replaces the models in a table as people write it. */
bool atl_prices_add(cJSON *prices, const char *text, size_t len, struct atl_error *err);
/* The shipped table with the user's on top. */
bool atl_prices_load(cJSON **out, struct atl_error *err);
/* In millionths of a dollar, or negative if there is no price. `mode` is "" or a dearer service, such as "priority". */
double atl_price(const cJSON *prices, const char *model, const char *mode, const struct atl_tokens *tokens);

/* meter_request.c */

/* A model's request. */
struct atl_order {
	enum atl_model_dialect dialect;
	char *model, *mode;
	struct atl_tokens most; /* that it can use */
	int64_t size;
	bool many;	  /* asks for several replies at once */
	bool ambiguous;	  /* some server might use another model than the one that is priced */
	bool background;  /* its reply would be fetched later */
	bool usage_added; /* the client did not ask for the usage that its stream will have */
};

/* Reads a request, whose model is named in its path or else in its body. It may add to `body`, so as to get usage. */
void atl_order_read(struct atl_order *out, enum atl_model_dialect dialect, const char *model, cJSON *request,
		    struct atl_buf *body);
void atl_order_release(struct atl_order *order);
/* Whether a key of a request is this one. Some servers ignore letter case, and Gemini takes either a_b or aB. */
bool atl_field_is(const cJSON *member, const char *name);

/* gateway_tools.c: adds the names of all that a request would have the provider run or fetch. */
void atl_provider_tools(struct atl_list *out, enum atl_model_dialect dialect, const char *model, const cJSON *request);

/* meter_reply.c */

struct atl_reckoning {
	struct atl_tokens tokens;
	int64_t steps;
	bool counted;	      /* the final usage has come */
	bool failed;	      /* the provider has reported an error */
	int64_t written;      /* bytes of text and arguments, for an estimate */
	int64_t begun, ended; /* calls, where a stream tells of each twice */
	struct atl_list calls;
};

/* Takes in one event of a stream, or a whole reply. */
void atl_reckoning_add(struct atl_reckoning *r, enum atl_model_dialect dialect, const cJSON *event);

/* meter.c */

enum { ATL_MAX_MODEL_MESSAGE = 64 << 20 };

/* Reads a reply as it comes, and gives it back in pieces that it has accounted for. */
struct atl_meter {
	const struct atl_order *order;
	struct atl_reckoning seen;
	const char *flaw; /* why some of the reply could not be read */
	struct atl_buf held;
	size_t start, scanned;
	enum { ATL_UNSEEN, ATL_EVENTS, ATL_WHOLE, ATL_UNREAD } form;
};

void atl_meter_feed(struct atl_meter *meter, const char *bytes, size_t len);
/* Adds the next event to `out`, or at the end of the reply all that is left. False if there is none yet. */
bool atl_meter_next(struct atl_buf *out, struct atl_meter *meter, bool at_end);
/* What the provider has counted, or if it has not finished counting, an estimate. */
struct atl_tokens atl_meter_tokens(const struct atl_meter *meter);
void atl_meter_release(struct atl_meter *meter);

#endif
