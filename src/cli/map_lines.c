/* A job's map as plain lines, each printed once. */
#include <inttypes.h>

#include "asks.h"
#include "map_text.h"

static void add_usage(struct atl_buf *text, const cJSON *usage)
{
	if (!atl_json_bool(usage, "measured")) {
		atl_buf_adds(text, "not measured");
		return;
	}
	if (cJSON_IsNumber(atl_json_get(usage, "usd_micros")))
		atl_buf_addf(text, "about $%.4f", (double)atl_json_int(usage, "usd_micros") / 1e6);
	else
		atl_buf_adds(text, "not measured");
	atl_buf_addf(text, " (%" PRId64 " tokens in, %" PRId64 " out)", atl_json_int(usage, "input_tokens"),
		     atl_json_int(usage, "output_tokens"));
}

char *atl_map_cost(const cJSON *map)
{
	struct atl_buf text = { 0 };
	const cJSON *usage = atl_json_get(map, "usage"), *reviewer = atl_json_get(map, "reviewer_usage");

	add_usage(&text, usage);
	if (cJSON_IsObject(reviewer) && (atl_json_bool(usage, "measured") || atl_json_bool(reviewer, "measured"))) {
		atl_buf_adds(&text, "; reviewer ");
		add_usage(&text, reviewer);
	}
	return atl_buf_detach(&text);
}

static bool is_news(struct atl_told *told, const char *id, const char *state)
{
	if (atl_streq(atl_json_text(told->states, id), state))
		return false;
	atl_json_put_text(told->states, id, state);
	return true;
}

static void begin_line(struct atl_cli *cli, const char *station, const char *state)
{
	atl_put(cli, ATL_PLAIN, "%-9s %-8s ", station, state);
}

/* Tool steps are told as they begin. There can be any number, so only the last one's number is remembered. */
static void tell_tool(struct atl_cli *cli, struct atl_told *told, const cJSON *step)
{
	int64_t number = atl_json_int(step, "number");

	if (told->round != atl_json_int(step, "round"))
		told->tool = 0;
	told->round = atl_json_int(step, "round");
	if (number <= told->tool)
		return;
	if (number > told->tool + 1) {
		begin_line(cli, "agent", "step");
		atl_put(cli, ATL_PLAIN, "(%" PRId64 " not shown)", number - told->tool - 1);
		atl_end_line(cli);
	}
	told->tool = number;
	begin_line(cli, "agent", "step");
	atl_put(cli, ATL_PLAIN, "%s", atl_json_text(step, "text"));
	atl_end_line(cli);
}

static bool is_tool(const cJSON *step)
{
	return atl_streq(atl_json_text(step, "kind"), "tool");
}

static void tell_step(struct atl_cli *cli, struct atl_told *told, const cJSON *step)
{
	const char *state = atl_json_text(step, "state"), *detail = atl_json_text(step, "detail");
	bool running = atl_streq(state, "running");

	/* What an agent did comes before how it ended. */
	for (const cJSON *tool = step->next; !running && !is_tool(step) && is_tool(tool); tool = tool->next)
		tell_tool(cli, told, tool);
	if (is_tool(step))
		tell_tool(cli, told, step);
	if (is_tool(step) || atl_streq(state, "pending") || !is_news(told, atl_json_text(step, "id"), state))
		return;
	begin_line(cli, atl_json_text(step, "station"), state);
	atl_put(cli, ATL_PLAIN, "%s%s%s", atl_json_text(step, "text"), *detail ? ": " : "", detail);
	if (!running && cJSON_IsNumber(atl_json_get(step, "elapsed_ms")))
		atl_put(cli, ATL_PLAIN, " (%s)", atl_duration_text(atl_json_int(step, "elapsed_ms")).text);
	atl_end_line(cli);
}

static void tell_ask(struct atl_cli *cli, const cJSON *ask)
{
	atl_autofree char *subject = atl_ask_subject(atl_json_text(ask, "kind"), atl_json_text(ask, "what"));

	begin_line(cli, "you", "ask");
	atl_put(cli, ATL_PLAIN, "%s: ", subject);
	if (*atl_json_text(ask, "yes"))
		atl_put(cli, ATL_PLAIN, "`%s` or `%s`", atl_json_text(ask, "yes"), atl_json_text(ask, "no"));
	else
		atl_put(cli, ATL_PLAIN, "cannot be granted: %s", atl_json_text(ask, "barred"));
	atl_end_line(cli);
}

static void tell_field(struct atl_cli *cli, const char *label, const char *first, const char *second)
{
	atl_put(cli, ATL_PLAIN, "%-9s ", label);
	atl_put(cli, ATL_PLAIN, "%s%s%s", first, *second ? "  " : "", second);
	atl_end_line(cli);
}

void atl_map_tell(struct atl_cli *cli, struct atl_told *told, const cJSON *map, bool last)
{
	if (!told->states) {
		told->states = atl_json_object();
		tell_field(cli, "job", atl_json_text(map, "job"), atl_json_text(map, "title"));
	}
	atl_json_each (step, atl_json_get(map, "steps"))
		tell_step(cli, told, step);
	atl_json_each (ask, atl_json_get(map, "asks"))
		if (is_news(told, atl_json_text(ask, "id"), "open"))
			tell_ask(cli, ask);
	if (!last)
		return;
	atl_autofree char *cost = atl_map_cost(map);

	tell_field(cli, "cost", cost, "");
	atl_json_each (next, atl_json_get(map, "next"))
		tell_field(cli, "next", atl_json_text(next, "command"), "");
}

void atl_told_release(struct atl_told *told)
{
	atl_json_free_at(&told->states);
}
