/*
 * The job's spending, against its budgets. Requests run side by side only while the most that all of them can use fits
 * in what is left, so no more than one of them goes past a budget.
 */
#include <poll.h>
#include <pthread.h>

#include "gateway.h"

enum { SETTLING_MS = 500, GLANCE_MS = 5 };

/* Keeps a sum of costs from overflowing. */
#define DEAREST 1e14

static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct atl_tab *tabs;
	struct atl_spending closed;
	bool ended;
} purse = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

enum view { KNOWN, LIKELY, MOST };

bool atl_has_spending_limit(const struct atl_net *net)
{
	return net->allowance.input_tokens || net->allowance.usd_micros;
}

static struct atl_spending value_of(const struct atl_net *net, const struct atl_order *order, struct atl_tokens tokens,
				    int64_t steps)
{
	double cost = atl_price(net->prices, order->model, order->mode, &tokens);

	return (struct atl_spending){ .requests = 1,
				      .input_tokens = tokens.input,
				      .output_tokens = tokens.output,
				      .steps = steps,
				      .usd_micros = cost < 0 ? 0 : (int64_t)(ATL_MIN(cost, DEAREST) + 0.5),
				      .unpriced = cost < 0 };
}

static void add(struct atl_spending *sum, const struct atl_spending *more)
{
	sum->requests += more->requests;
	sum->input_tokens += more->input_tokens;
	sum->output_tokens += more->output_tokens;
	sum->steps += more->steps;
	sum->usd_micros = ATL_MIN(sum->usd_micros + more->usd_micros, (int64_t)DEAREST);
	sum->unpriced |= more->unpriced;
}

static struct atl_spending total(enum view view)
{
	struct atl_spending sum = purse.closed;

	for (const struct atl_tab *tab = purse.tabs; tab; tab = tab->next)
		add(&sum, view == KNOWN ? &tab->known : view == LIKELY ? &tab->likely : &tab->most);
	return sum;
}

static enum atl_limit limit_passed(const struct atl_net *net, struct atl_spending spent, struct atl_spending more)
{
	const struct atl_spending *allowed = &net->allowance;

	add(&spent, &more);
	if (allowed->steps && spent.steps > allowed->steps)
		return ATL_LIMIT_STEPS;
	if (allowed->input_tokens && spent.input_tokens + spent.output_tokens > allowed->input_tokens)
		return ATL_LIMIT_TOKENS;
	return allowed->usd_micros && spent.usd_micros > allowed->usd_micros ? ATL_LIMIT_COST : ATL_LIMIT_NONE;
}

static void end(const struct atl_tidings *why)
{
	if (!purse.ended)
		atl_porter_tell(why);
	purse.ended = true;
	pthread_cond_broadcast(&purse.changed);
}

static void end_if_passed(const struct atl_net *net, struct atl_spending more)
{
	enum atl_limit limit = limit_passed(net, total(KNOWN), more);

	if (limit)
		end(&(struct atl_tidings){ .kind = ATL_TIDINGS_OVER_BUDGET, .limit = limit });
}

static void tell_total(enum view view)
{
	atl_porter_tell(&(struct atl_tidings){ .kind = ATL_TIDINGS_SPENT, .spending = total(view) });
}

bool atl_tab_open(struct atl_tab *tab, const struct atl_net *net, const struct atl_order *order)
{
	*tab = (struct atl_tab){ .order = order,
				 .most = value_of(net, order, order->most, 0),
				 .likely = value_of(net, order, atl_meter_tokens(&(struct atl_meter){ .order = order }),
						    0) };
	pthread_mutex_lock(&purse.lock);
	while (!purse.ended && purse.tabs && limit_passed(net, total(MOST), tab->most))
		pthread_cond_wait(&purse.changed, &purse.lock);
	/* No request is free. */
	end_if_passed(net, (struct atl_spending){ .input_tokens = 1, .usd_micros = tab->most.usd_micros > 0 });
	bool open = !purse.ended;

	if (open) {
		tab->next = purse.tabs;
		purse.tabs = tab;
	}
	pthread_mutex_unlock(&purse.lock);
	return open;
}

bool atl_tab_update(struct atl_tab *tab, const struct atl_net *net, const struct atl_meter *meter)
{
	struct atl_spending known = value_of(net, tab->order, meter->seen.tokens, meter->seen.steps);
	struct atl_spending likely = value_of(net, tab->order, atl_meter_tokens(meter), meter->seen.steps);

	pthread_mutex_lock(&purse.lock);
	int64_t steps_before = tab->known.steps;
	bool news = known.input_tokens != tab->known.input_tokens || known.output_tokens != tab->known.output_tokens ||
		    known.steps != steps_before;

	tab->known = known;
	tab->likely = likely;
	end_if_passed(net, (struct atl_spending){ 0 });
	bool go_on = !purse.ended;

	/* A call that is kept from the agent is no step. */
	if (!go_on)
		tab->known.steps = tab->likely.steps = steps_before;
	if (news)
		tell_total(KNOWN);
	pthread_mutex_unlock(&purse.lock);
	return go_on;
}

void atl_tab_close(struct atl_tab *tab, const struct atl_net *net, const struct atl_meter *meter)
{
	pthread_mutex_lock(&purse.lock);
	for (struct atl_tab **link = &purse.tabs; *link; link = &(*link)->next) {
		if (*link == tab) {
			*link = tab->next;
			break;
		}
	}
	if (meter) {
		struct atl_spending spent = value_of(net, tab->order, atl_meter_tokens(meter), tab->known.steps);

		add(&purse.closed, &spent);
		tell_total(KNOWN);
		end_if_passed(net, (struct atl_spending){ 0 });
	}
	pthread_cond_broadcast(&purse.changed);
	pthread_mutex_unlock(&purse.lock);
}

void atl_purse_fail(enum atl_tidings_kind kind, const char *format, ...)
{
	ATL_AUTO(atl_buf) text = { 0 };
	va_list args;

	va_start(args, format);
	atl_buf_addv(&text, format, args);
	va_end(args);
	pthread_mutex_lock(&purse.lock);
	end(&(struct atl_tidings){ .kind = kind, .text = text.data });
	pthread_mutex_unlock(&purse.lock);
}

void atl_purse_settle(void)
{
	int64_t until = atl_ticks_ms() + SETTLING_MS;

	pthread_mutex_lock(&purse.lock);
	/* A reply that is about to end is better counted than guessed at. */
	while (purse.tabs && !purse.ended && atl_ticks_ms() < until) {
		pthread_mutex_unlock(&purse.lock);
		poll(NULL, 0, GLANCE_MS);
		pthread_mutex_lock(&purse.lock);
	}
	if (purse.tabs)
		tell_total(LIKELY);
	/* The lock is kept, so that this is the last word. */
}
