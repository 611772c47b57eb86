/* What a job reaches beyond the fence, what it was refused, and what it spent, as people read them. */
#include <inttypes.h>

#include "job_text.h"

enum { NAMES_SHOWN = 6 };

static void say_list(struct atl_cli *cli, const char *label, const struct atl_list *names)
{
	atl_autofree char *brief = atl_list_brief(names, NAMES_SHOWN);

	if (names->len)
		atl_say(cli, ATL_PLAIN, "  %s: %s", label, brief);
}

static void say_ports(struct atl_cli *cli, const char *label, const struct atl_ports *ports)
{
	atl_autofree char *text = atl_ports_text(ports);

	if (ports->len)
		atl_say(cli, ATL_PLAIN, "%s: %s", label, text);
}

void atl_print_network(struct atl_cli *cli, const struct atl_opening *opening)
{
	ATL_AUTO(atl_list) keyed = { 0 };
	ATL_AUTO(atl_list) local = { 0 };
	const struct atl_plan *plan = opening->plan;
	const struct atl_task *task = opening->task;

	atl_each (route, &opening->net->routes)
		atl_list_add_once(*route->key ? &keyed : &local, route->upstream);
	say_list(cli, "with your key, which it does not get", &keyed);
	say_list(cli, "your local model", &local);
	say_list(cli, "hosts", &plan->hosts);
	say_list(cli, "tools at the model's provider", &task->tools);
	say_ports(cli, "  your servers on ports", &plan->ports);
	say_ports(cli, "publishes on 127.0.0.1", &plan->publish);
	if (plan->tier == ATL_SEATBELT && !plan->listen.len)
		atl_say(cli, ATL_PLAIN, "ports for its own servers: none (see --listen)");
	else if (plan->tier == ATL_SEATBELT)
		say_ports(cli, "ports for its own servers", &plan->listen);
	if (task->hosts.len || task->tools.len || task->ports.len || task->lists[ATL_SECRETS].len)
		atl_say(cli, ATL_YELLOW, "what the job sends or does there cannot be undone");
}

char *atl_usage_text(const struct atl_job *job)
{
	const cJSON *usage = job->usage;
	int64_t steps = atl_json_int(usage, "steps");
	atl_autofree char *cost = cJSON_IsNumber(atl_json_get(usage, "usd_micros"))
					  ? atl_format("about $%.4f", (double)atl_json_int(usage, "usd_micros") / 1e6)
					  : atl_strdup("cost not measured");

	if (atl_json_bool(usage, "measured"))
		return atl_format("%" PRId64 " tokens in, %" PRId64 " out, %" PRId64 " step%s, %s",
				  atl_json_int(usage, "input_tokens"), atl_json_int(usage, "output_tokens"), steps,
				  atl_plural((uint64_t)steps), cost);
	return job->agent && job->state != ATL_RUNNING ? atl_strdup("not measured") : NULL;
}

void atl_print_services(struct atl_cli *cli, const struct atl_job *job)
{
	atl_autofree char *usage = atl_usage_text(job);

	atl_print_refusals(cli, job);
	if (usage)
		atl_say(cli, ATL_PLAIN, "used: %s", usage);
}
